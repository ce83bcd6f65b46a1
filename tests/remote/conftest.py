import pytest
from world import ROOT, skill_text


@pytest.fixture
def published(world, server):
    """A local skill, and a configured server with two."""
    world.skill(f"{ROOT}/local")
    world.config(urls=[server.url])
    skills = {
        "a": {"SKILL.md": skill_text("a", "one").encode(), "scripts/run.sh": b"true\n"},
        "b": {"SKILL.md": skill_text("b").encode()},
    }
    server.publish(skills)
    yield skills
    allowed = (world.cache, world.db.parent, world.repo / ".git", world.repo / ".zeroxzero")
    files = (path for path in world.root.rglob("*") if not path.is_dir())
    assert [path for path in files if not any(map(path.is_relative_to, allowed))] == []
