import json
import random
import resource
import shutil
import sqlite3
import time
from contextlib import closing

import pytest
from chaos import Chaos, run_chaos
from sqlalchemy.engine.default import DefaultDialect
from world import ROOT

from skilldb import SkilldbError
from skilldb.lookup import passes
from skilldb.store import store as session


@pytest.fixture(autouse=True)
def one_skill(world):
    world.skill(f"{ROOT}/a", body="old")


def test_the_database_is_private(world):
    world.names()
    assert (world.db.stat().st_mode & 0o777, world.db.parent.stat().st_mode & 0o777) == (
        0o600,
        0o700,
    )


def test_thirty_processes_start_together(world):
    started = [world.start("list", "--json") for _ in range(30)]
    for process in started:
        out, err = process.communicate()
        assert ([skill["name"] for skill in json.loads(out)], err) == (["a"], b"")
    assert [change.event for change in world.ask("log")] == ["first-seen"]


def test_killed_processes_leave_a_usable_database(tmp_path):
    report = run_chaos(tmp_path / "chaos", seed=7, kills=6, lookups=20)
    assert (report.faults, report.kills >= 6) == ([], True)


def test_chaos_excuses_an_unfetched_remote_only_before_the_first_lookup(tmp_path):
    chaos, dice = Chaos(tmp_path / "chaos", seed=7), random.Random(7)
    try:
        chaos.command(dice, "usage", "--json")
        assert chaos.report.faults == []
        chaos.report.lookups = 1
        chaos.command(dice, "usage", "--json")
        assert ["exit 3" in fault for fault in chaos.report.faults] == [True]
    finally:
        chaos.server.stop()


def test_a_slower_pass_does_not_overwrite_a_newer_one(world, monkeypatch):
    world.names()
    world.skill(f"{ROOT}/a", body="slow")
    commit = passes._FileReader.read

    def overtaken(*given):
        monkeypatch.setattr(passes._FileReader, "read", commit)
        outcomes = commit(*given)
        world.skill(f"{ROOT}/a", body="newest")
        world.run("list")
        return outcomes

    monkeypatch.setattr(passes._FileReader, "read", overtaken)
    assert world.ask("get", "a").content == "newest"
    assert [change.event for change in world.ask("log")] == ["changed", "first-seen"]


def answers_from_memory(world, cause):
    world.skill(f"{ROOT}/a", body="new")
    assert world.ask("get", "a").content == "new"
    assert {w.code for w in world.warnings} == {"database-unusable"}
    assert cause in world.warnings[0].cause


@pytest.mark.parametrize("has_database", [False, True])
def test_a_read_only_home(world, ordinary_user, has_database):
    if has_database:
        world.names()
    locked = [world.db, world.db.parent] if has_database else [world.home]
    for path in locked:
        path.chmod(0o500)
    answers_from_memory(world, "readonly" if has_database else "Permission denied")
    assert [hit.skill.name for hit in world.ask("search", "new")] == ["a"]
    with pytest.raises(SkilldbError):
        world.ask("log")
    for path in locked:
        path.chmod(0o700)


def test_a_full_disk(world):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    world.names()
    world.skill(f"{ROOT}/a", body="new")
    result = world.run("show", "a", preexec_fn=no_room)
    assert (result.stdout, "from memory" in result.stderr) == ("new", True)
    assert world.run("db", "check").stdout == "ok\n"


@pytest.mark.parametrize("lock", ["IMMEDIATE", "EXCLUSIVE"])
def test_a_lock_held_too_long(world, monkeypatch, lock):
    monkeypatch.setattr(session, "LOOKUP_LOCK_WAIT", 0.05)
    world.names()
    with closing(sqlite3.connect(world.db)) as holder:
        holder.execute(f"BEGIN {lock}")
        answers_from_memory(world, "locked")


def test_a_newer_database_is_left_untouched(world):
    world.names()
    world.sql("UPDATE alembic_version SET version_num = '9999'")
    before = world.db.read_bytes()
    answers_from_memory(world, "newer skilldb")
    for command in ("upgrade", "rebuild", "gc"):
        assert "newer" in world.run("db", command, status=2).stderr
    assert world.db.read_bytes() == before


@pytest.mark.parametrize("kind", ["database", "text"])
def test_another_programs_file_is_never_changed(world, kind):
    world.db = world.root / "theirs"
    world.env["SKILLDB_DB"] = str(world.db)
    world.sql("CREATE TABLE notes (text)") if kind == "database" else world.db.write_text("x" * 999)
    before = world.db.read_bytes(), world.db.stat().st_mode
    answers_from_memory(world, "not a skilldb database")
    assert (world.db.read_bytes(), world.db.stat().st_mode) == before


@pytest.mark.parametrize("damage", [lambda d: b"junk" * 999, lambda d: d[: len(d) // 2]])
def test_a_damaged_database_is_set_aside(world, damage):
    world.names()
    world.db.write_bytes(damaged := damage(world.db.read_bytes()))
    world.run("db", "check", status=1)
    assert (world.names(), world.codes) == (["a"], ["database-damaged"])
    assert [file.read_bytes() for file in world.db.parent.glob("*.damaged-*")] == [damaged]
    assert (world.names(), world.codes) == (["a"], [])


@pytest.mark.parametrize("damage", ["table dropped", "cut short"])
def test_history_that_can_be_read_survives_damage(world, damage):
    world.names()
    world.skill(f"{ROOT}/a", body="new")
    if damage == "table dropped":
        world.sql("DROP TABLE configs")
    else:
        world.db.write_bytes(world.db.read_bytes()[:-16384])
    assert "damaged" in world.run("db", "check", status=1).stdout
    (change,) = [c for c in world.ask("log", patch=True) if c.event == "changed"]
    assert "\n-old" in change.diff and "\n+new" in change.diff


def test_an_open_index_survives_the_deletion_of_its_database(world):
    with world.index() as index:
        index.list(world.repo)
        shutil.rmtree(world.db.parent)
        world.skill(f"{ROOT}/b")
        assert (len(index.list(world.repo)), world.warnings) == (2, [])
    assert world.db.exists()


def test_a_clock_set_back(world, monkeypatch):
    world.ask("scan")
    earlier = time.time() - 86400
    monkeypatch.setattr(time, "time", lambda: earlier)
    monkeypatch.setattr(time, "time_ns", lambda: int(earlier * 1e9))
    world.skill(f"{ROOT}/a", body="newer")
    assert [difference.kind for difference in world.ask("scan")] == ["changed"]
    assert [change.event for change in world.ask("log")] == ["changed", "first-seen"]


def test_an_interrupt_inside_a_statement_is_passed_on_and_the_index_lives(world, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    world.skill(f"{ROOT}/a")
    with world.index() as index:
        index.list(world.repo)
        world.skill(f"{ROOT}/b")
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(DefaultDialect, "do_execute", interrupt)
            index.log(cwd=world.repo)
        assert [change.name for change in index.log(cwd=world.repo)] == ["b", "a"]
    assert world.codes == []


def test_a_skill_from_memory_keeps_the_text_that_its_hash_is_of(world):
    world.db.mkdir(parents=True)
    with world.index() as index:
        (skill,) = index.list(world.repo)
        world.skill(f"{ROOT}/a", body="new")
        assert skill.content == "old"


def test_a_text_that_is_not_stored_is_never_newer_than_its_hash(world):
    world.write(".claude/skills/bare/SKILL.md", "Old")
    (skill,) = world.ask("list", agent="claude")
    world.write(".claude/skills/bare/SKILL.md", "New")
    with pytest.raises(SkilldbError, match="changed since"):
        skill.metadata  # noqa: B018


def test_an_old_sqlite_is_named_as_the_cause(world, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    with pytest.raises(SkilldbError, match=r"needs SQLite 3\.32 or later"):
        world.names()


def test_log_and_where_make_no_request(world, server):
    world.config(urls=[server.url])
    world.ask("log")
    world.ask("where", f"{ROOT}/a")
    assert server.requests == []


def test_the_work_of_a_lookup_after_an_edit_does_not_grow_with_the_log(world, monkeypatch):
    world.config(paths=[".zeroxzero"])  # Two sources then hold the same file.
    steps, connect = [], sqlite3.connect

    def counting(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(lambda: steps.append(1), 100)
        return connection

    def work_after_an_edit(body):
        world.skill(f"{ROOT}/a", body=body)
        steps.clear()
        world.names()
        return len(steps)

    world.names()
    monkeypatch.setattr(sqlite3, "connect", counting)
    short = work_after_an_edit("one")
    for _ in range(12):
        columns = "pass_id, event, folder, name, sha256, previous_folder"
        world.sql(f"INSERT INTO changes ({columns}) SELECT {columns} FROM changes ORDER BY id")
    assert work_after_an_edit("two") <= short + 5
