"""What went wrong on Windows. These run on every system, and there through scripts/test-on-wine."""

import json
import os
import sys
from pathlib import Path

import pytest
from world import HAS_GIT

from skilldb.agents.system_folders import on_this_system
from skilldb.paths import within


def test_every_path_in_an_answer_has_one_kind_of_separator(world):
    file = world.skill(".claude/skills/deploy")
    world.write(".claude/skills/deploy/scripts/run.sh", "echo")
    world.skill("~/.agents/skills/notes")
    world.skill("apps/web/.agents/skills/ui")
    commands = (
        "list",
        "list --all",
        "show deploy",
        "why deploy",
        "scan --all",
        "where --name deploy",
    )
    for command in (*commands, "agents", "doctor --all", "provenance", "cost", "log"):
        answer = world.start(*command.split(), "--json", cwd="apps/web").communicate()[0].decode()
        assert json.loads(answer) is not None and "\\\\" not in answer, command
    assert world.ask("get", "deploy").location == file.as_posix()


def test_a_path_is_taken_as_the_system_writes_it(world):
    file = world.skill("more/deploy")
    world.config(paths=[str(file.parent.parent)])
    assert world.names(agent="0x0") == ["deploy"]
    typed = os.path.relpath(file, world.repo)
    assert file.as_posix() in world.run("--agent", "0x0", "why", typed, "--json").stdout


def test_a_folder_holds_a_path_from_git(world):
    folder = world.repo.as_posix()
    world.skill(".agents/skills/a")
    assert within(world.ask("get", "a").location, f"{folder}/.agents/skills")


def test_sarif_has_uris_and_not_paths(world):
    world.skill(".agents/skills/a b", body="[x](gone.md)")
    world.skill("~/.agents/skills/c", body="[x](gone.md)")
    answer = world.run("doctor", "--format", "sarif", status=0 if HAS_GIT else 1)
    (run,) = json.loads(answer.stdout)["runs"]
    places = [each["locations"][0]["physicalLocation"] for each in run["results"]]
    uris = {place["artifactLocation"]["uri"] for place in places}
    assert ".agents/skills/a%20b/SKILL.md" in uris
    assert (world.home / ".agents/skills/c/SKILL.md").as_uri() in uris
    assert not any("%5C" in uri for uri in uris)


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(world, settle):
    file = world.skill(".agents/skills/a", description="one")
    os.utime(file, (1_700_000_000, 1_700_000_000))
    settle()
    assert world.ask("get", "a").description == "one"
    with open(file, "r+b") as opened:
        opened.write(Path(file).read_bytes().replace(b"one", b"two"))
    os.utime(file, (1_700_000_000, 1_700_000_000))
    settle()
    assert world.ask("get", "a").description == "two"


def test_a_changed_supporting_file_is_named_by_its_path_in_the_skill(world):
    world.skill(".agents/skills/a")
    world.write(".agents/skills/a/scripts/run.sh", "one")
    world.run("scan")
    world.write(".agents/skills/a/scripts/run.sh", "two")
    assert "scripts/run.sh" in world.run("scan", "--json").stdout


@pytest.mark.parametrize(("system", "folder"), [("linux", "l"), ("darwin", "m"), ("win32", "w")])
def test_each_system_has_its_own_folder_for_all_users(monkeypatch, system, folder):
    monkeypatch.setattr(sys, "platform", system)
    assert on_this_system(linux="l", macos="m", windows="w") == folder
