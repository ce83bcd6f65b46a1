"""Wherever a skill lies, an audit covers it or says that it could not."""

import json
import shutil

import pytest
from world import not_on_windows

pytestmark = not_on_windows
SKILLS = ".claude/skills"


@pytest.fixture
def locked(world):
    world.skill(f"{SKILLS}/good")
    world.skill("lib/kept")
    world.ask("lock")
    world.commit()


@pytest.mark.parametrize("skill", [f"~/{SKILLS}/a", f"{SKILLS}/a"])
def test_a_linked_folder_that_was_not_read_is_told_of(world, skill):
    world.commit()
    world.skill(skill)
    script = world.write("../shared/x.sh", "NEEDLE\n")
    world.link(f"{skill}/scripts", script.parent.resolve())
    for command in (["where", "--text", "NEEDLE"], ["where", script], ["export"]):
        assert f"{skill.lstrip('~')}/scripts: the link" in world.run(*command, status=3).stderr
    world.run("where", "--name", "absent", status=1)


def test_a_link_into_another_skill_hides_nothing(world):
    world.skill(f"~/{SKILLS}/a")
    world.skill(f"~/{SKILLS}/b")
    world.write(f"~/{SKILLS}/b/scripts/x.sh", "true\n")
    world.link(f"~/{SKILLS}/a/scripts", "../b/scripts")
    world.run("where", "--text", "absent", status=1)


def test_outside_git_the_working_directory_is_the_project(world):
    world.skill("skills/plain")
    world.skill(f"pkg/{SKILLS}/packaged")
    shutil.rmtree(world.path(".git"))
    rows = {row.skill.name: row.skill.status for row in world.ask("provenance")}
    assert rows == {"plain": "unread", "packaged": "active"}
    found = world.ask("where", name="p*")
    assert sorted(row.name for row in found) == ["packaged", "plain"]
    assert "1 folder outside git" in found.searched


def test_the_home_is_not_searched_as_a_project(world):
    world.skill("~/Documents/draft")
    assert world.ask("provenance", cwd="~/") == []


def test_where_brings_a_known_project_outside_git_up_to_date(world):
    world.skill(f"../plain/{SKILLS}/a")
    world.names(cwd="../plain")
    world.write(f"../plain/{SKILLS}/a/x.sh", "NEEDLE\n")
    assert [row.file for row in world.ask("where", text="NEEDLE")] == ["x.sh"]


@pytest.mark.parametrize("is_in_git", [True, False])
def test_a_linked_skill_that_no_agent_reads_is_found(world, is_in_git):
    folder = world.skill("../elsewhere/far", body="NEEDLE\n").parent.resolve()
    world.link("skills/far", folder)
    if not is_in_git:
        shutil.rmtree(world.path(".git"))
    exported = [json.loads(line) for line in world.ask("export").text.splitlines()]
    assert [each["name"] for each in exported if each["type"] == "skill"] == ["far"]
    assert [row.name for row in world.ask("where", text="NEEDLE")] == ["far"]


@pytest.mark.parametrize("command", ["verify", "lock", "diff HEAD --worktree --exit-code"])
@pytest.mark.parametrize(
    ("folder", "mode"),
    [("pkg", 0), ("lib/kept/new", 0), (f"{SKILLS}/good", 0), ("lib/kept", 0o444)],
)
def test_the_gate_tells_of_a_folder_that_git_passed_over(
    world, locked, ordinary_programs, command, folder, mode
):
    if not world.path(folder).exists():
        world.skill(f"{folder}/{SKILLS}/new")
    world.path(folder).chmod(mode)
    assert f"{folder}" in world.run(*command.split(), status=3).stderr


def test_an_unreadable_folder_that_git_ignores_does_not_trouble_the_gate(
    world, locked, ordinary_programs
):
    world.write(".gitignore", "/data\n")
    world.write("data/inner/file", "").parent.chmod(0)
    world.path("data").chmod(0)
    assert world.run("verify").stderr == ""


@pytest.mark.parametrize(("folder", "mode"), [("lib/kept", 0o444), ("lib/new", 0)])
@pytest.mark.parametrize("cwd", [".", "lib"])
def test_doctor_tells_of_what_git_has_and_cannot_be_read(
    world, locked, ordinary_programs, folder, mode, cwd
):
    world.skill(folder)
    world.path(folder).chmod(mode)
    found = [(each.code, world.short(each.path)) for each in world.ask("doctor", cwd=cwd)]
    assert found == [("unreadable", folder)]


@pytest.mark.parametrize("obstacle", ["unreadable", "link"])
def test_files_that_were_not_read_are_not_called_identical(world, ordinary_programs, obstacle):
    for number, agent in enumerate((".claude", ".agents")):
        world.skill(f"{agent}/skills/a")
        if obstacle == "link":
            script = world.write(f"../outside{number}/x.sh", f"{number}\n")
            world.link(f"{agent}/skills/a/scripts", script.parent.resolve())
        else:
            world.write(f"{agent}/skills/a/x.sh", f"{number}\n").chmod(0)
    assert [repeat.kind for repeat in world.ask("shadows")] == ["conflict"]
    assert set(world.codes) == {obstacle} - {"link"}
