"""One damaged block, anywhere: lookups stay right, `db check` sees it, and history is saved."""

import gzip
import os
import random
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from save_database import SAVED
from world import ROOT, skill_text

from skilldb.store import recovery

BLOCK, PAGE = 4096, 16384


def overwrite(world, start, data=bytes(BLOCK)):
    with world.db.open("r+b") as file:
        file.seek(start)
        file.write(data)


def contents(world):
    """Every row of every table, and whether SQLite finds the file sound."""
    try:
        with closing(sqlite3.connect(world.db)) as connection:
            connection.text_factory = bytes
            query = "SELECT name FROM sqlite_master WHERE rootpage AND type = 'table'"
            tables = [name.decode() for (name,) in connection.execute(query)]
            rows = [connection.execute(f"SELECT * FROM {name}").fetchall() for name in tables]
            return rows, connection.execute("PRAGMA integrity_check").fetchall()
    except sqlite3.Error, UnicodeDecodeError:
        return None


@pytest.mark.parametrize(("filler", "part"), [("zeros", 0), ("zeros", 1), ("noise", 0)])
def test_after_any_damaged_block_answers_are_right_and_check_has_found_it(
    world, settle, filler, part
):
    dice = random.Random(1)
    words = [f"w{number}x" for number in range(300)]
    for number in range(40):
        body = " ".join(dice.choices(words, k=dice.choice([50, 100, 300, 1000] * 4 + [4000])))
        world.skill(f"{ROOT}/s{number}", body=body, description=" ".join(dice.choices(words, k=40)))
        world.write(f"{ROOT}/s{number}/run.sh", str(number))
    world.write(".zeroxzero/config.yaml", "permission: {skill: {s1: deny}}")

    def answers(index):
        hits = index.search("w1x w150x w299x", world.repo, limit=50)
        return (
            index.get("s7", world.repo).content,
            [(s.to_json(), s.content, s.metadata) for s in index.list(world.repo)],
            [(hit.skill.name, hit.score) for hit in hits],
        )

    settle()
    world.ask("scan")
    with world.index(events=False) as index:
        right = answers(index)
    whole, rows, harmed = world.db.read_bytes(), contents(world), 0
    stride = 2 if filler == "zeros" else 5
    for block in range(part, len(whole) // BLOCK, stride):
        world.db.write_bytes(whole)
        overwrite(
            world, block * BLOCK, bytes(BLOCK) if filler == "zeros" else dice.randbytes(BLOCK)
        )
        if contents(world) == rows:
            continue  # The block was free space.
        harmed += 1
        with world.index(events=False) as index:
            assert index.db_check(), block
            assert answers(index) == right, block
            assert {change.kind for change in index.scan(world.repo)} <= {"added"}, block
    assert harmed > 15 and "database-unusable" not in world.codes


@pytest.fixture
def long_history(world):
    """Enough of a log to fill several pages of each table."""
    with world.index(events=False) as index:
        for version in range(400):
            world.skill(f"{ROOT}/s{version % 8}", body=f"Version {version}\n" * 20)
            index.list(world.repo)
    return world.ask("log", patch=True)


def pages_of(world, name):
    """The root page, or else the first leaf below it, and how many rows lie there."""
    ((root,),) = world.sql("SELECT rootpage FROM sqlite_master WHERE name = ?", name)
    data = world.db.read_bytes()
    page = data[(root - 1) * PAGE :]
    if page[0] in (2, 5):  # An inner page. Its first cell starts with its first child's number.
        first_cell = int.from_bytes(page[12:14])
        root = int.from_bytes(page[first_cell : first_cell + 4])
    start = (root - 1) * PAGE
    return start, int.from_bytes(data[start + 3 : start + 5])


@pytest.mark.parametrize("table", ["changes", "passes", "texts"])
def test_a_lost_page_costs_only_its_own_rows(world, long_history, table):
    start, lost = pages_of(world, table)
    overwrite(world, start, bytes(PAGE))
    log = world.ask("log", patch=True)
    kept = {name: 400 - lost * (name == table) for name in ("changes", "texts")}
    assert 0 < lost < 400 and world.codes == ["database-damaged"]
    assert f"{kept['changes']} log rows and {kept['texts']} texts" in str(world.warnings[0])
    events = [[(c.event, c.location, c.sha256) for c in each] for each in (log, long_history)]
    assert events[0] == events[1][: kept["changes"]]
    assert world.run("db", "check").stdout == "ok\n"


def test_remote_skills_survive_a_recovery_with_no_request(world, server):
    server.publish({"far": {"SKILL.md": skill_text("far").encode()}})
    world.config(urls=[server.url])
    before = world.names(), world.ask("remote_status"), len(server.requests)
    overwrite(world, pages_of(world, "skills")[0])
    assert (world.names(), world.codes) == (["far"], ["database-damaged"])
    assert (world.names(), world.ask("remote_status"), len(server.requests)) == before
    overwrite(world, pages_of(world, "remote_entries")[0] + PAGE - BLOCK)
    assert world.names() == ["far"]
    assert [change.event for change in world.ask("log", "far")] == ["first-seen"]


@pytest.mark.parametrize("trouble", ["interrupt", "full disk", "crowd"])
def test_a_recovery_that_is_disturbed_loses_nothing(world, long_history, monkeypatch, trouble):
    overwrite(world, pages_of(world, "sqlite_autoindex_sources_1")[0])
    if trouble == "interrupt":
        copy = shutil.copyfileobj

        def interrupt(*files):
            copy(*files)
            raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(recovery.shutil, "copyfileobj", interrupt)
            world.names()
    elif trouble == "full disk":
        limit = (100_000, 100_000)
        result = world.run(
            "list", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
        )
        assert (len(result.stdout.splitlines()), "from memory" in result.stderr) == (8, True)
    else:
        for process in [world.start("list") for _ in range(4)]:
            assert len(process.communicate()[0].splitlines()) == 8
    world.names()
    assert world.ask("log", patch=True) == long_history
    assert len(list(world.db.parent.glob("*.damaged-*"))) == 1


@pytest.mark.parametrize("vacuumed", [False, True])
@pytest.mark.parametrize("block", [0, 3])
def test_history_outlives_the_page_that_lists_the_tables(world, long_history, block, vacuumed):
    if vacuumed:
        world.sql("VACUUM")
    overwrite(world, block * BLOCK)
    assert world.ask("log", patch=True) == long_history


def test_a_damaged_database_of_the_first_revision_is_never_upgraded_as_it_is(world):
    whole = gzip.decompress((SAVED / "0001.db.gz").read_bytes())
    world.write(world.db, whole)
    assert world.run("db", "check").stdout == "ok\n"
    texts = world.sql("SELECT sha256, body FROM texts ORDER BY 1")
    for name in (
        "alembic_version",
        "sqlite_autoindex_alembic_version_1",
        "sqlite_autoindex_texts_1",
    ):
        for offset in (0, PAGE - BLOCK):
            world.db.write_bytes(whole)
            overwrite(world, pages_of(world, name)[0] + offset)
            assert "damaged" in world.run("db", "check", status=1).stdout
            assert (world.names(), world.codes) == ([], ["database-damaged"])
            assert world.sql("SELECT sha256, body FROM texts ORDER BY 1") == texts


def test_a_damaged_index_hides_no_text_from_the_log(world, long_history):
    overwrite(world, pages_of(world, "sqlite_autoindex_texts_1")[0] + PAGE - BLOCK)
    assert world.ask("log", patch=True) == long_history


def test_a_recovery_keeps_its_lock_for_as_long_as_its_journal(world, long_history, monkeypatch):
    """Or closing it would delete the journal of whoever has begun to write meanwhile."""
    write = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('VACUUM')"
    attempts = []

    class Watched(recovery.Database):
        def close(self):
            if self.path and os.path.exists(f"{self.path}-journal"):
                command = [sys.executable, "-c", write, self.path]
                attempts.append(subprocess.run(command, capture_output=True, text=True).stderr)
            super().close()

    monkeypatch.setattr(recovery, "Database", Watched)
    ((page,),) = world.sql("SELECT rootpage FROM sqlite_master WHERE name = 'skills'")
    overwrite(world, (page - 1) * PAGE)
    assert recovery.recover(str(world.db), is_default=True, wait=5)
    assert ["database is locked" in errors for errors in attempts] == [True]
