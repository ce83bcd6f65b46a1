import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from skill_server import SkillServer
from world import skill_text


def refreshed(world):
    return [(d.kind, d.name, d.summary) for d in world.ask("remote_refresh")]


def test_first_fetch_then_no_request_then_304(world, server, published):
    assert [(s.name, s.source) for s in world.ask("list")] == [
        ("a", "url"),
        ("b", "url"),
        ("local", "project"),
    ]
    assert server.statuses == [200] * 4
    assert (world.ask("get", "a").content, len(server.requests)) == ("one", 4)
    world.expire()
    assert (world.names(), world.warnings) == (["a", "b", "local"], [])
    assert server.statuses[4:] == [304] * 4
    (status,) = world.json("remote", "status")
    file = status["entries"][0]["files"][1]
    assert (status["state"], file["url"], file["size"]) == (
        "fresh",
        server.url + "a/scripts/run.sh",
        5,
    )
    assert all(file[key] for key in ("etag", "sha256", "fetched_at", "checked_at", "due_at"))
    assert len(world.ask("permissions")) == 3


@pytest.mark.parametrize(
    ("header", "seconds"), [("", 3600), ("max-age=1", 60), ("public, max-age=999999", 86400)]
)
def test_how_long_a_copy_is_fresh(world, server, published, header, seconds):
    server.headers["Cache-Control"] = header
    world.names()
    assert world.sql("SELECT round(due_at - checked_at) FROM remote_sources") == [(seconds,)]


def test_a_clock_set_back_makes_a_copy_due(world, server, published):
    world.names()
    for table in ("remote_sources", "remote_entries"):
        world.sql(f"UPDATE {table} SET checked_at = checked_at + 1e6, due_at = due_at + 1e6")
    server.files["a/SKILL.md"] = skill_text("a", "two").encode()
    assert world.ask("get", "a").content == "two"


def test_changes_to_skills_and_files(world, server, published):
    world.names()
    old = Path(world.ask("get", "a").location)
    server.files["a/scripts/run.sh"] = b"false\n"  # The index stays the same.
    server.statuses.clear()
    assert refreshed(world) == [("changed", "a", "scripts/run.sh edited")]
    assert sorted(server.statuses) == [200, 304, 304, 304]
    assert (old.parent / "scripts/run.sh").read_bytes() == b"true\n"

    a = {"SKILL.md": skill_text("renamed").encode()}
    server.publish({"a": a, "c": {"SKILL.md": skill_text("c").encode()}})
    assert refreshed(world) == [
        ("removed", "b", ""),
        ("added", "c", ""),
        ("changed", "renamed", "renamed from a; SKILL.md edited; scripts/run.sh removed"),
    ]
    assert world.names() == ["c", "local", "renamed"]
    assert os.listdir(Path(world.ask("get", "renamed").location).parent) == ["SKILL.md"]
    assert [change.event for change in world.ask("log", "a")] == [
        "changed",
        "changed",
        "first-seen",
    ]


def test_later_entries_and_later_servers_win_and_never_mix(world, server, published):
    def named(body):
        return {"SKILL.md": skill_text("deploy", body).encode()}

    for order in ("zy", "yz"):
        server.publish({entry: named(entry) for entry in order})
        world.ask("remote_refresh")
        assert world.ask("get", "deploy").content == order[-1]
    other = SkillServer()
    other.publish({"z": named("other")})
    world.config(urls=[server.url, other.url.rstrip("/")])
    assert [skill.content for skill in world.ask("list", all=True)[:3]] == ["other", "z", "y"]
    other.stop()


def test_plain_http_server_with_odd_names_and_a_rollback(world):
    files = {"SKILL.md": skill_text("a", "new").encode(), "x y/#%41?.bin": bytes(range(256))}
    for path, data in files.items():
        os.utime(world.write(f"../site/a b/{path}", data), (2e9 - 1e9, 2e9 - 1e9))
    world.write(
        "../site/index.json", json.dumps({"skills": [{"name": "a b", "files": list(files)}]})
    )
    command = [sys.executable, "-u", "-m", "http.server", "0", "--bind", "127.0.0.1"]
    with subprocess.Popen(
        command, cwd=world.root / "site", stdout=-1, stderr=subprocess.DEVNULL
    ) as site:
        try:
            world.config(urls=[re.search(r"http://[\d.:]+", site.stdout.readline().decode())[0]])
            folder = Path(world.ask("get", "a").location).parent
            assert {path: (folder / path).read_bytes() for path in files} == files
            world.expire()
            world.names()
            assert world.sql("SELECT status FROM remote_files") == [(304,), (304,)]
            os.utime(world.write("../site/a b/SKILL.md", skill_text("a", "old")), (1e8, 1e8))
            assert refreshed(world) == [("changed", "a", "SKILL.md edited")]
        finally:
            site.kill()


@pytest.mark.parametrize("damage", ["SKILL.md", "scripts/run.sh", "planted.py", "emptied"])
def test_a_damaged_cache_is_fetched_again_and_never_served(
    world, server, published, settle, damage
):
    folder = Path(world.ask("get", "a").location).parent
    settle()
    world.names()
    shutil.rmtree(world.cache) if damage == "emptied" else (folder / damage).write_text(
        skill_text("a", "bad")
    )
    asked = len(server.requests)
    assert "a" not in world.names(offline=True)
    assert ("remote-failed" in world.codes, len(server.requests)) == (True, asked)
    assert (world.ask("get", "a").content, world.warnings) == ("one", [])
    assert sorted(p.name for p in folder.rglob("*.*")) == ["SKILL.md", "run.sh"]
    assert [change.event for change in world.ask("log", "a")] == ["cache-damaged", "first-seen"]


def test_offline_makes_no_request(world, server, published):
    assert (world.names(offline=True), world.codes) == (["local"], ["remote-failed"])
    world.run("--offline", "remote", "refresh", status=2)
    world.run("remote", "status")
    assert server.requests == []


@pytest.mark.parametrize("command", ["usage", "provenance", "export", "--offline scan"])
def test_a_url_that_nobody_has_asked_yet_is_not_blamed(world, server, published, command):
    warning = world.run(*command.split(), status=3).stderr
    assert "not fetched yet, and this run makes no request; run `skilldb remote refresh`" in warning
    assert server.requests == []
    world.run("remote", "refresh")
    assert "not fetched" not in world.run(*command.split()).stderr


def test_an_unwritable_database_still_knows_the_cache(world, server, published, ordinary_user):
    world.names()
    world.db.chmod(0o400)
    world.skill(".zeroxzero/skills/new")
    assert world.names(offline=True) == ["a", "b", "local", "new"]


def test_two_processes_refresh_at_once(world, server, published):
    server.delay = 0.1
    both = [world.start("remote", "refresh") for _ in range(2)]
    assert [(p.communicate()[1], p.returncode) for p in both] == [(b"", 0)] * 2
    assert [change.event for change in world.ask("log", "a")] == ["first-seen"]


def test_a_kill_in_mid_download(world, server, published):
    world.names()
    server.files["a/SKILL.md"] = skill_text("a", "two").encode()
    server.faults["a/scripts/run.sh"] = lambda handler: (process.kill(), time.sleep(0.1))
    process = world.start("remote", "refresh")
    assert process.wait() < 0
    assert (world.ask("get", "a").content, world.warnings) == ("one", [])
    server.faults.clear()
    assert refreshed(world) == [("changed", "a", "SKILL.md edited")]


def test_running_a_skills_script_does_not_damage_it(world, server, published):
    folder = Path(world.ask("get", "a").location).parent
    world.write(folder / "scripts/__pycache__/run.pyc", b"")
    assert (world.names(offline=True), world.warnings) == (["a", "b", "local"], [])
