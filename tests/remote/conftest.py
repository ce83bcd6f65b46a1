import os
from pathlib import Path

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
    # A download that was given up may still be removing its folder, which os.walk tolerates.
    files = [Path(folder, name) for folder, _, names in os.walk(world.root) for name in names]
    assert [path for path in files if not any(map(path.is_relative_to, allowed))] == []
