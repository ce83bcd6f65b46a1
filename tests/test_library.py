"""Results are plain values, and their types are public."""

import copy
import inspect
import json
import os
import pickle
import shutil
import subprocess
import sys
import tomllib
import typing
from pathlib import Path

import pytest
from world import ROOT, skill_text

import skilldb
from skilldb.agents.config_reader import ConfigReader
from skilldb.fs import stamps
from skilldb.lookup.query import config_reader
from skilldb.lookup.sync import record_config_changes
from skilldb.model.context import Context
from skilldb.store.store import Store


def types_in(hint):
    yield hint
    for inner in typing.get_args(hint):
        yield from types_in(inner)


def test_every_type_in_a_signature_or_a_result_is_importable_from_skilldb():
    methods = [m for name, m in inspect.getmembers(skilldb.Index) if not name.startswith("_")]
    waiting, seen = [*methods, skilldb.Index.__init__], set()
    while waiting:
        for hint in typing.get_type_hints(waiting.pop()).values():
            for kind in filter(inspect.isclass, types_in(hint)):
                if kind.__module__.startswith("skilldb") and kind not in seen:
                    seen.add(kind)
                    waiting.append(kind)
    assert len(seen) > 20
    assert [kind for kind in seen if getattr(skilldb, kind.__name__, None) is not kind] == []
    assert all(getattr(skilldb, name) for name in skilldb.__all__)
    assert "shadowed" in typing.get_args(skilldb.SkillStatus)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda v: pickle.loads(pickle.dumps(v))])
def test_results_are_copied_with_their_text_and_without_secrets(world, server, clone):
    server.publish({"a": {"SKILL.md": skill_text("a", "Far").encode()}})
    world.config(urls=[server.url + "?token=SECRET"])
    world.skill(f"{ROOT}/a")
    world.write(f"{ROOT}/huge/SKILL.md", "x" * (5 << 20))
    results = [world.ask(method, "a") for method in ("get", "why", "provenance", "search")]
    results += [world.ask(method) for method in ("shadows", "agents", "scan", "log", "doctor")]
    results.append(world.ask("list", all=True))
    copies = clone(results)
    assert b"SECRET" not in pickle.dumps(results)
    shutil.rmtree(world.home)
    assert (copies, copies[0].content, copies[0].metadata) == (results, "Far", {})
    assert not world.home.exists()


def test_a_skill_never_reopens_a_closed_index(world):
    for name in "ab":
        world.skill(f"{ROOT}/{name}")
    one, other = world.ask("list")
    descriptors = os.listdir("/dev/fd")
    assert (one.content, os.listdir("/dev/fd")) == ("Body.\n", descriptors)
    world.db.unlink()
    assert (other.content, world.db.exists()) == ("Body.\n", False)
    assert json.loads(one.json_text()) == one.to_json()


def test_an_open_index_checks_nothing_for_hundreds_of_folders(world, monkeypatch):
    world.skill(f"{ROOT}/a")
    folders = [world.skill(f"p{n}/{ROOT}/own", body=str(n)).parents[3] for n in range(200)]
    with world.index() as index:
        for folder in folders * 2:
            index.get("a", folder)
        with monkeypatch.context() as patch:
            patch.setattr(stamps.Snapshot, "stale", None)
            patch.setattr(ConfigReader, "exists", None)
            assert [index.get("own", f).content for f in folders] == list(map(str, range(200)))
        world.skill(f"p150/{ROOT}/own", body="New")
        assert index.get("own", folders[150]).content == "New"


def test_two_agents_that_read_one_config_file_each_get_their_own_keys(world):
    path = str(world.write("settings.json", "{}"))
    context = Context(str(world.repo), str(world.home), {})
    readers = {}
    for agent in ("one", "other"):
        readers[agent] = lambda path, data, agent=agent: {"read_by": agent}
        readers[agent].__module__ = f"skilldb.agents.{agent}"

    def read(database, agent):
        config = config_reader(database, context)
        keys, is_new = config.keys(path, readers[agent]), bool(config.changes)
        record_config_changes(database, config, None)
        return keys["read_by"], is_new

    store = Store(str(world.db))
    found = [store.lookup(lambda db, agent=agent: read(db, agent)) for agent in [*readers] * 2]
    store.close()
    assert found == [("one", True), ("other", True), ("one", False), ("other", False)]


def test_a_wheel_holds_every_package():
    root = Path(skilldb.__file__).parent.parent
    project = tomllib.loads((root / "pyproject.toml").read_text())
    folders = (file.parent.relative_to(root) for file in root.glob("skilldb/**/__init__.py"))
    listed = set(project["tool"]["setuptools"]["packages"])
    assert {".".join(folder.parts) for folder in folders} <= listed


def test_a_closed_index_leaves_no_connection_to_warn_of(world):
    world.skill(".claude/skills/a")
    code = "import gc, skilldb\nwith skilldb.Index() as index: index.lock()\ngc.collect()"
    command = [sys.executable, "-W", "always", "-c", code]
    done = subprocess.run(command, cwd=world.repo, env=world.env, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
