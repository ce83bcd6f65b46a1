import pytest
from world import ROOT


@pytest.fixture
def locked(world):
    """A committed repository with its lock."""
    world.skill(f"{ROOT}/deploy")
    world.write(f"{ROOT}/deploy/run.sh", "true\n").chmod(0o755)
    world.write("shared/one.md", "One\n")
    world.write("shared/two.md", "Two\n")
    world.link(f"{ROOT}/deploy/notes.md", "../../../shared/one.md")
    world.skill("library/linked")
    world.skill("library/spare", "linked", body="Spare.\n")
    world.link(f"{ROOT}/linked", "../../library/linked")
    world.skill(f"{ROOT}/secret")
    world.skill(f"web/{ROOT}/ui")
    world.skill("vendor/lib")
    world.skill(".claude/skills/review")
    world.write(
        ".zeroxzero/config.yaml",
        "key: API-KEY\nskills: {paths: [vendor]}\npermission: {skill: {secret: deny}}\n",
    )
    world.write(".gitignore", "*.log\n")
    world.ask("lock")
    world.commit("Lock")
