"""What is stored and locked is the same under every locale."""

import subprocess
import sys

import pytest
from world import ROOT, skill_text

LIBRARY = """
import os, sys, skilldb
assert sys.getfilesystemencoding() != "utf-8"
with skilldb.Index(on_warning=lambda problem: sys.exit(ascii(problem))) as index:
    skills = index.list()
    assert all(os.path.isfile(skill.location) and skill.content for skill in skills)
    index.lock()
    assert index.verify() == []
    print(ascii([skill.name for skill in skills]), len(index.scan(all=True)))
"""


@pytest.fixture(params=["ASCII", "Latin-1"])
def locale(request, tmp_path):
    if request.param == "ASCII":
        return {"LC_ALL": "C", "PYTHONUTF8": "0"}
    command = f"localedef -i en_US -f ISO-8859-1 {tmp_path}/latin"
    if subprocess.run(command, shell=True, capture_output=True).returncode:
        pytest.skip("localedef cannot make a Latin-1 locale here")
    return {"LOCPATH": str(tmp_path), "LC_ALL": "latin"}


@pytest.mark.parametrize("first", ["other locale", "UTF-8"])
@pytest.mark.parametrize("through", ["command line", "library"])
def test_another_locale_spoils_nothing(world, server, locale, through, first):
    world.skill(f"{ROOT}/café", "café")
    world.write(f"{ROOT}/café/naïve.sh", "true")
    world.link(f"{ROOT}/café/lién", "naïve.sh")
    world.skill(f"paquète/{ROOT}/café", "autre")
    world.skill("véndor/日本", "日本")
    server.publish({"é": {"SKILL.md": skill_text("far").encode(), "ü.txt": b"x"}})
    world.config(paths=["véndor"], urls=[server.url])
    news = 4
    if first == "UTF-8":
        news -= len(world.json("scan", "--all")["added"])

    if through == "library":
        program = [sys.executable, "-c", LIBRARY]
        env = world.env | locale | {"PYTHONUTF8": "0"}
        done = subprocess.run(program, cwd=world.repo, env=env, capture_output=True)
        assert done.stdout.decode() == f"{['café', 'far', '日本']!a} {news}\n", done.stderr
    else:
        assert world.json("list", env=locale) == world.json("list")
        assert world.run("show", "café", env=locale).stdout == "Body.\n"
        if "LOCPATH" in locale:  # The name as a Latin-1 terminal sends it.
            assert world.run("show", "caf\udce9", env=locale).stdout == "Body.\n"
        world.run("lock", env=locale)
        assert len(world.json("scan", "--all", env=locale)["added"]) == news

    assert world.folders()[:2] == [f"{ROOT}/café", "véndor/日本"] and world.warnings == []
    assert world.ask("scan", all=True) == []
    assert {change.event for change in world.ask("log")} == {"first-seen", "config-first-seen"}
    assert world.json("lock")["changed"] is False
    world.write(f"{ROOT}/café/naïve.sh", "false")
    world.run("verify", env=locale, status=1)
