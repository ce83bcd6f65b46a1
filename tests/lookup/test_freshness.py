import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from world import ROOT

from skilldb.fs import stamps
from skilldb.fs import watcher as events
from skilldb.lookup import read_skill as skill_file
from skilldb.model import faults


def answer(index, world):
    world.warnings.clear()
    found = index.list(world.path("pkg"), all=True)
    texts = [(s.to_json(), s.content) for s in found if s.status == "active"]
    return [skill.to_json() for skill in found], texts, sorted(world.warnings)


@pytest.mark.parametrize("mode", ["one-shot", "events", "no-events"])
@pytest.mark.parametrize("seed", range(3))
def test_the_index_always_equals_a_discovery_from_nothing(world, settle, seed, mode):
    world.path("pkg").mkdir()
    dice, seen = random.Random(seed), set()
    command = [sys.executable, Path(__file__).with_name("mischief.py"), world.repo, str(seed)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with (
        subprocess.Popen(command, **pipes) as editor,
        world.index(events=mode == "events") as index,
    ):
        for step in range(120):
            editor.stdin.write(b"\n")
            assert editor.stdout.readline()
            got = answer(index, world)
            with world.index(db=world.root / "new.db") as fresh:
                assert got == answer(fresh, world), f"step {step}"
            (world.root / "new.db").unlink()
            seen.add(repr(got))
            if dice.random() < 0.5:
                settle()  # So that the next change meets stamps that are trusted.
            for _ in range(2):  # The second call sets the watches, and the third relies on them.
                assert answer(index, world) == got
            if mode == "one-shot":
                index.close()
    assert len(seen) > 30


def test_a_recent_stamp_proves_nothing(world, monkeypatch):
    """On a file system with a coarse clock, a quick edit leaves every field as it was."""
    monkeypatch.setattr(stamps, "_FIELDS", lambda status: (status.st_size, status.st_ino))
    for body in ("one", "two"):
        world.skill(f"{ROOT}/a", body=body)
        assert world.ask("get", "a").content == body


def test_only_what_changed_is_read_or_written(world, settle, monkeypatch):
    for name in "abc":
        world.skill(f"{ROOT}/{name}")
    world.path("pkg").mkdir()
    settle()
    world.names()
    opened, read = [], skill_file.read_bytes
    monkeypatch.setattr(
        skill_file, "read_bytes", lambda path, limit: opened.append(path) or read(path, limit)
    )
    before = world.db.read_bytes()
    assert world.names(cwd="pkg") == list("abc")
    assert (opened, world.db.read_bytes()) == ([], before)
    edited = world.skill(f"{ROOT}/b", body="New")
    assert world.ask("get", "b").content == "New"
    assert opened == [str(edited)]


def test_a_new_parser_reads_again_and_logs_nothing(world, monkeypatch):
    world.skill(f"{ROOT}/a")
    world.names()
    world.sql("UPDATE skills SET description = 'As the old parser read it'")
    monkeypatch.setattr(faults, "PARSER_VERSION", faults.PARSER_VERSION + 1)
    assert world.ask("get", "a").description == "About a"
    assert [change.event for change in world.ask("log")] == ["first-seen"]


def count_checks(monkeypatch):
    checks, stale = [], stamps.Snapshot.stale
    monkeypatch.setattr(stamps.Snapshot, "stale", lambda *given: checks.append(1) or stale(*given))
    return checks


def test_events_let_an_open_index_skip_the_check(world, monkeypatch):
    world.skill(f"{ROOT}/a")
    with world.index() as index:
        for _ in range(2):
            index.get("a", world.repo)
        checks = count_checks(monkeypatch)
        world.write("unrelated.txt", "x")
        assert (index.get("a", world.repo).name, checks) == ("a", [])


@pytest.mark.parametrize("trouble", ["network disk", "no watches", "overflow", "fork"])
def test_the_check_runs_where_events_cannot_be_relied_on(world, monkeypatch, trouble):
    def refuse(*_):
        raise OSError(28, "No space left on device")

    if trouble == "network disk":
        monkeypatch.setattr(events, "_LOCAL", frozenset())
    if trouble == "no watches":
        monkeypatch.setattr(events.INotify, "add_watch", refuse)
    world.skill(f"{ROOT}/a", body="old")
    with world.index() as index:
        for _ in range(3):
            index.get("a", world.repo)
        if trouble == "overflow":
            for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())):
                world.path(f"noise{number % 2}").touch()
        world.skill(f"{ROOT}/a", body="new")
        if trouble == "fork":
            if (child := os.fork()) == 0:
                os._exit(index.get("a", world.repo).content != "new")
            assert os.waitpid(child, 0)[1] == 0
        assert index.get("a", world.repo).content == "new"


def test_threads_share_an_index(world):
    def edit_and_ask(number):
        for turn in range(15):
            draft = world.skill(f"draft{number}", f"s{number}", body=str(turn))
            world.path(f"{ROOT}/s{number}").mkdir(parents=True, exist_ok=True)
            draft.replace(world.path(f"{ROOT}/s{number}/SKILL.md"))
            assert index.get(f"s{number}", world.repo).content == str(turn)

    with world.index() as index, ThreadPoolExecutor(6) as pool:
        list(pool.map(edit_and_ask, range(6)))
    assert world.warnings == []


def test_a_skill_keeps_its_text_after_the_file_changes_and_the_index_closes(world):
    world.skill(f"{ROOT}/a", body="old")
    (skill,) = world.ask("list")
    world.skill(f"{ROOT}/a", body="new")
    assert (skill.content, world.ask("get", "a").content) == ("old", "new")
