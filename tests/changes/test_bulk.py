"""Bulk folders count as one entry, and unchanged files are not hashed again."""

import os
import shutil
import subprocess

import pytest
from world import ROOT

from skilldb.fs import skill_files as files

A = f"{ROOT}/a"


def fill(world, folder):
    for number in range(12):
        world.write(f"{folder}/p{number % 3}/{number}.js", f"{folder} {number}")


def summaries(world):
    """Less the capabilities, of which a bulk folder gives at most one."""
    found = world.ask("scan")
    assert all(len(each.gains) + len(each.loses) <= 1 for each in found)
    return [each._replace(gains=(), loses=()).summary for each in found]


def logged(world):
    return [(change.event, change.file) for change in reversed(world.ask("log")) if change.file]


def listed(world):
    return list(world.ask("provenance", "a").files)


@pytest.mark.parametrize(
    ("folder", "ignore_file", "rule"),
    [
        ("node_modules", ".gitignore", "node_modules/"),
        ("tools/out", f"{A}/.gitignore", "out"),
        ("build", ".git/info/exclude", "**/build/*"),
        (".venv", f"{A}/.venv/.gitignore", "*"),
        ("node_modules", ".gitignore", ".zeroxzero/"),
    ],
)
def test_a_bulk_folder_is_one_entry(world, folder, ignore_file, rule):
    world.skill(A)
    if folder not in ignore_file:
        world.write(ignore_file, rule)
    world.ask("scan")
    world.write(ignore_file, rule)
    fill(world, f"{A}/{folder}")
    assert summaries(world) == [f"{folder}/ added"]
    assert [path for path in listed(world) if "/" in path] == [f"{folder}/"]
    edited = world.write(f"{A}/{folder}/p1/1.js", "evil")
    assert summaries(world) == [f"{folder}/ edited"]
    assert [(s.file, s.present) for s in world.ask("where", edited)] == [
        (f"{folder}/p1/1.js", True)
    ]
    edited.chmod(0o755)
    assert summaries(world) == [f"{folder}/ edited"]
    shutil.rmtree(world.path(f"{A}/{folder}"))
    assert summaries(world) == [f"{folder}/ removed"]
    events = ("added", "changed", "changed", "removed")
    assert logged(world) == [(event, f"{folder}/") for event in events]


@pytest.mark.parametrize("lacking", ["a repository", "git"])
def test_names_decide_where_git_has_no_say(world, lacking):
    if lacking == "git":
        world.env["PATH"] = ""
    else:
        shutil.rmtree(world.path(".git"))
    world.skill(A)
    fill(world, f"{A}/lib/__pycache__")
    world.write(f"{A}/lib/x.py", "")
    expected = ["SKILL.md", "lib/__pycache__/", "lib/x.py"]
    assert sorted(world.ask("scan")[0].item.files) == listed(world) == expected
    assert len(world.sql("SELECT * FROM changes WHERE file IS NOT NULL")) == 2


def test_tracked_and_unignored_files_are_listed_one_by_one(world):
    world.skill(A)
    world.write(".gitignore", "out/\n*.log\n")
    fill(world, f"{A}/out")
    world.write(f"{A}/node_modules/x.js", "")
    world.write(f"{A}/logs/x.log", "")
    world.git("add", "-f", f"{A}/out/p1/1.js")
    assert listed(world) == ["SKILL.md", "logs/x.log", "node_modules/x.js", "out/", "out/p1/1.js"]
    world.ask("scan")
    world.write(f"{A}/out/p1/1.js", "patched")
    assert summaries(world) == ["out/p1/1.js edited"]


def test_links_and_moves(world):
    world.write(".gitignore", "out/\n")
    world.skill("library/a")
    fill(world, "shared/out")
    world.link("library/a/shared", "../../shared")
    world.link(A, "../../library/a")
    world.ask("scan")
    assert listed(world) == ["SKILL.md", "shared", "shared/out/"]
    world.path(A).rename(world.path(f"{ROOT}/b"))
    world.write("shared/out/new", "")
    assert summaries(world) == [f"from {world.path(A)}; shared/out/ edited"]
    assert logged(world) == [("changed", "shared/out/")]


def test_a_new_ignore_rule_is_no_news(world):
    """The first baseline lists every file, just as one from an older skilldb does."""
    world.skill(A)
    fill(world, f"{A}/out")
    world.ask("scan")
    world.write(".gitignore", "out/\n")
    assert summaries(world) == []
    world.skill(A, body="new")
    assert (summaries(world), logged(world)) == (["SKILL.md edited"], [])
    world.write(f"{A}/out/p1/1.js", "evil")
    assert summaries(world) == ["out/ edited"]


def test_git_starts_a_fixed_number_of_times(world, monkeypatch):
    world.write(".gitignore", "out/\n")
    for number in range(9):
        world.skill(f"{ROOT}/s{number}")
        fill(world, f"{ROOT}/s{number}/out")
    started, popen = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(a) or popen(*a, **k))
    assert [len(difference.item.files) for difference in world.ask("scan")] == [2] * 9
    assert len(started) == 4
    assert (world.ask("scan"), len(started)) == ([], 4)


@pytest.mark.parametrize("saved", ["SKILL.md", "lib/p1/1.js"])
def test_a_save_hashes_only_that_file(world, settle, monkeypatch, saved):
    world.skill(A)
    fill(world, f"{A}/lib")
    settle()
    world.ask("scan")
    hashed, hash_file = [], files.hash_file
    monkeypatch.setattr(files, "hash_file", lambda path: hashed.append(path) or hash_file(path))
    file = world.path(f"{A}/{saved}")
    before = file.stat()
    file.write_text(file.read_text()[:-1] + "!")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (summaries(world), hashed) == ([f"{saved} edited"], [str(file)])


def test_many_files_that_a_pattern_ignores_are_one_entry(world):
    world.skill(f"{ROOT}/a")
    world.write(".gitignore", "*.log\n")
    world.ask("scan")
    for number in range(50):
        world.write(f"{ROOT}/a/out/{number}.log", "")
    world.write(f"{ROOT}/a/out/notes.md", "")
    assert [each.summary for each in world.ask("scan")] == ["out/ added; out/notes.md added"]
    assert len(world.ask("log")) == 3
