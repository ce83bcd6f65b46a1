"""Search by meaning. Most of these need the model, in the folder that $SKILLDB_TEST_MODEL names."""

import os
from pathlib import Path

import pytest
from world import ROOT, skip_without

from skilldb.serve import model_files

MODEL = os.environ.get("SKILLDB_TEST_MODEL")
needs_model = pytest.mark.skipif(not MODEL, reason="SKILLDB_TEST_MODEL names no folder")
ON_HUB = "Xenova/all-MiniLM-L6-v2/resolve/main/"


@pytest.fixture(autouse=True)
def collection(world, server):
    world.env["HF_ENDPOINT"] = server.url
    world.skill(f"{ROOT}/cars", description="Repair an automobile engine")
    world.skill(f"{ROOT}/bread", description="Bake sourdough loaves")
    world.skill(f"{ROOT}/vehicle", description="Write poems")


def found(world, query, **options):
    return [hit.skill.name for hit in world.ask("search", query, **options)]


def test_another_file_is_refused_and_no_search_asks_for_the_model(world, server):
    if not model_files.has_extra():
        skip_without("the extra semantic")
    server.files = {ON_HUB + path: b"{}" for path in model_files.PINNED}
    assert (found(world, "bake"), server.requests) == (["bread"], [])
    assert "SHA-256" in world.run("search", "--setup", status=2).stderr
    assert "cannot be read" in world.run("search", "--setup", ".", status=2).stderr
    assert "--offline" in world.run("search", "--setup", "--offline", status=2).stderr
    assert not world.path("~/.local/share").exists()


@needs_model
def test_once_set_up_every_search_goes_by_meaning_too(world, server):
    for path in model_files.PINNED:
        server.files[ON_HUB + path] = Path(MODEL, os.path.basename(path)).read_bytes()
    query = "my truck motor is broken"
    assert found(world, query) == []
    for _ in range(2):
        world.run("search", "--setup")
    assert len(server.requests) == 2

    assert (found(world, query)[0], found(world, query, lexical=True)) == ("cars", [])
    assert world.json("prompt", "--for", query)["included"][0] == "cars"
    assert found(world, "vehicle")[0] == "vehicle"
    assert found(world, "quarterly tax audit") == found(world, "zzqx") == found(world, "") == []
    world.skill(f"{ROOT}/cars", description="Knit scarves")
    world.skill(f"{ROOT}/bread", description="Repair an automobile engine")
    assert found(world, query)[0] == "bread"


@needs_model
def test_a_damaged_model_is_named(world):
    folder = Path(world.json("search", "--setup", MODEL)["path"])
    (folder / model_files.NETWORK).write_bytes(b"x")
    assert "--setup" in world.run("search", "bake", status=2).stderr
    world.run("search", "--lexical", "bake")
