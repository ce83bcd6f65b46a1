import json
import shutil
import signal
import time

import pytest
from world import ROOT

A = f"{ROOT}/a"
EDITOR_FILES = [
    *(".SKILL.md.swp", ".SKILL.md.swo", "4913", "SKILL.md~", "#SKILL.md#"),
    *("lib/run.sh___jb_tmp___", "lib/run.sh___jb_old___", ".run.sh.kate-swp"),
]


def logged(world):
    return sorted((change.event, change.file) for change in world.ask("log") if change.file)


def test_editor_files_stay_out_of_watch_but_not_out_of_scan(world, settle):
    world.skill(A)
    world.ask("scan")
    names = sorted([*EDITOR_FILES, ".#SKILL.md"])
    with world.index() as index:
        changes = index.watch(world.repo)
        for name in EDITOR_FILES:
            world.write(f"{A}/{name}", "draft")
        world.link(f"{A}/.#SKILL.md", "me@host.1234")
        world.skill(A, body="two")
        settle()
        assert next(changes).summary == "SKILL.md edited"
        assert (world.warnings, logged(world)) == ([], [])
        assert {file.path for file in world.ask("scan")[0].files} == {*names, "SKILL.md"}
        assert logged(world) == [("added", name) for name in names]

        for name in names:
            world.path(f"{A}/{name}").unlink()
        world.skill(A, body="three")
        settle()
        assert next(changes).summary == "SKILL.md edited"
        assert len(logged(world)) == len(names)
    world.ask("scan")
    assert logged(world)[len(names) :] == [("removed", name) for name in names]


@pytest.mark.parametrize("vanishing", ["", ".zeroxzero", A, f"{A}/lib"])
def test_a_gap_is_not_reported(world, monkeypatch, vanishing):
    world.skill(f"pkg/{A}")
    world.write(f"pkg/{A}/lib/run.sh", "")
    folder, away = world.path(f"pkg/{vanishing}"), world.root / "away"
    pauses = []

    def pause(seconds):
        """The watch's own pauses are the clock, so the gap lasts for four of them."""
        pauses.append(seconds)
        if len(pauses) == 5:
            away.rename(folder)
        if len(pauses) == 10:
            world.skill(f"pkg/{ROOT}/b")

    with world.index() as index:
        changes = index.watch(world.path("pkg"))
        monkeypatch.setattr(time, "sleep", pause)
        monkeypatch.setattr(time, "monotonic", lambda: len(pauses) * 0.05)
        folder.rename(away)
        assert next(changes)[:2] == ("added", "b")


def test_watch_outlives_its_working_directory(world):
    world.skill(f"pkg/{A}")
    world.link(f"pkg/{ROOT}/dangling", "nowhere")  # Its warning says that the watch has begun.
    process = world.start("watch", "--json", cwd="pkg")
    try:
        assert b"dangling" in process.stderr.readline()
        shutil.rmtree(world.path("pkg"))
        assert json.loads(process.stdout.readline())["kind"] == "removed"
        world.skill("ready/.zeroxzero/skills/a")
        world.path("ready").rename(world.path("pkg"))
        assert json.loads(process.stdout.readline())["kind"] == "added"
    finally:
        process.send_signal(signal.SIGINT)
    assert process.wait() == 130
