import shutil

import pytest
from world import ROOT, skill_text

from skilldb import SkilldbError
from skilldb.store.views import VIEWS


@pytest.fixture(autouse=True)
def history(world):
    for body in ("one", "two"):
        world.skill(f"{ROOT}/a", body=body)
        world.ask("scan")


def test_every_view_has_its_documented_columns(world):
    for name, view in VIEWS.items():
        assert world.ask("sql", f"SELECT * FROM {name}").columns == list(view.columns)
    query = (
        "SELECT name, content, x'00ff' AS b, 1e999 AS big"
        " FROM effective_skills JOIN texts USING (sha256), json_each('[1]')"
    )
    assert world.json("sql", query) == [{"name": "a", "content": "two", "b": "00ff", "big": "inf"}]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM main.changes",
        "WITH x AS (SELECT 1) DELETE FROM main.texts",
        "UPDATE sqlite_master SET sql = ''",
        "CREATE TEMP TABLE t (x)",
        "ATTACH '{}/new.db' AS other",
        "VACUUM INTO '{}/new.db'",
        "PRAGMA query_only = off",
        "SELECT 1; DROP TABLE main.skills",
        "SELECT load_extension('x')",
    ],
)
def test_sql_can_only_read(world, query):
    before = world.sql("SELECT * FROM changes, texts")
    with pytest.raises(SkilldbError):
        world.ask("sql", query.format(world.root))
    assert world.sql("SELECT * FROM changes, texts") == before
    assert not (world.root / "new.db").exists()


def test_status_check_and_backup(world):
    assert world.json("db", "status")["counts"]["texts"] == 2
    assert world.json("--db", "new.db", "db", "status")["revision"] is None
    assert world.json("--db", "new.db", "db", "upgrade")["revision"]
    world.run("db", "backup", "copy.db")
    assert "exists" in world.run("db", "backup", "copy.db", status=2).stderr
    assert world.json("--db", "copy.db", "log", "-p") == world.json("log", "-p")
    world.sql("DELETE FROM texts")
    assert "text of a is missing" in world.run("db", "check", status=1).stdout


def test_rebuild_mends_the_index_and_keeps_history(world):
    before = world.json("log", "-p")
    world.sql("UPDATE skills SET description = 'wrong'")
    world.run("db", "rebuild")
    assert world.sql("SELECT description FROM skills") == [("About a",)]
    assert (world.json("log", "-p"), world.ask("scan")) == (before, [])


def test_gc_drops_what_vanished_and_history_only_when_asked(world, server):
    world.skill(f"pkg/{ROOT}/b")
    world.config(urls=[server.url])
    agents_own = world.write("~/.cache/zeroxzero/skills/r/SKILL.md", "0x0's copy")
    for body in ("one", "two"):
        server.publish({"r": {"SKILL.md": skill_text("r", body).encode()}})
        world.ask("remote_refresh", cwd="pkg")
    world.ask("search", "about", cwd="pkg")
    shutil.rmtree(world.path("pkg"))
    planned = world.json("db", "gc", "--dry-run")
    assert (planned["sources"], len(planned["cache_folders"])) == (
        [str(world.path(f"pkg/{ROOT}"))],
        1,
    )
    assert world.json("db", "gc") == planned
    assert (world.ask("get", "r", offline=True).content, len(world.ask("search", "about"))) == (
        "two",
        2,
    )
    assert [change.event for change in world.ask("log", "b")] == ["removed", "first-seen"]

    world.config(urls=[])
    assert world.json("db", "gc", "--older-than", "1d")["events"] == 0
    assert list(world.cache.iterdir()) == [agents_own.parent]
    assert world.json("db", "gc", "--older-than", "2999-01-01")["texts"] == 4
    assert (world.ask("log"), world.ask("get", "a").content) == ([], "two")
    world.run("db", "check")
    assert [each.present for each in world.ask("where", f"{ROOT}/a")] == [True]


def test_gc_drops_a_source_whose_token_was_replaced(world, server):
    server.publish({"r": {"SKILL.md": skill_text("r").encode()}})
    for token in "ab":
        world.config(urls=[f"{server.url}?token={token}"])
        world.names()
    world.ask("db_gc")
    assert (len(list(world.cache.iterdir())), world.names(offline=True)) == (1, ["a", "r"])
