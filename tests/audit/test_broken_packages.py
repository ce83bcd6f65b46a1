import shutil

import pytest
from world import ROOT

COMMANDS = ["scan --all", "shadows --all", "doctor --all", "verify --local"]


@pytest.fixture(autouse=True)
def packages(world):
    world.write(".gitignore", "vendor/\n")
    for folder in (f"{ROOT}/a", f"web/{ROOT}/b", f"vendor/x/{ROOT}/a", f"vendor/x/{ROOT}/c"):
        world.skill(folder)
    world.skill("shared/d")
    world.config("vendor/x/.zeroxzero", paths=["../../shared"])
    world.ask("lock")


@pytest.mark.parametrize("command", COMMANDS)
def test_a_broken_config_that_git_ignores_is_a_warning(world, command):
    world.write("vendor/x/.zeroxzero/config.yaml", "skills: [")
    done = world.run(*command.split())
    assert "git-ignored file were skipped" in done.stdout + done.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_any_other_broken_config_is_an_error(world, command):
    for package in ("vendor/x", "web"):
        world.write(f"{package}/.zeroxzero/config.yaml", "skills: [")
    for choice, status in (("0x0", 2), ("all", 2 if "verify" in command else 3)):
        done = world.run(
            "--agent", choice, *command.split(), status=1 if "doctor" in command else status
        )
        assert "web/.zeroxzero/config.yaml" in done.stdout + done.stderr


def test_the_skills_of_a_skipped_package_are_not_removed(world):
    assert len(world.ask("scan", all=True)) == 5
    world.write("vendor/x/.zeroxzero/config.yaml", "skills: [")
    shutil.rmtree(world.path(f"web/{ROOT}/b"))
    assert [change[:2] for change in world.ask("scan", all=True)] == [("removed", "b")]
    assert world.codes == ["package-skipped"]
    assert world.ask("scan", all=True) == []
    world.config("vendor/x/.zeroxzero", paths=["../../shared"])
    assert world.ask("scan", all=True) == []
