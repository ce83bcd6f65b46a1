import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from doc_examples import DOCS
from sarif_pydantic import Sarif
from skill_server import SkillServer
from world import ROOT, skill_text


def test_another_clone_home_and_line_ends_give_the_same_lock(world, locked):
    world.write(f"{ROOT}/deploy/committed.bat", "a\r\nb\r\n")
    world.write(f"{ROOT}/colon/SKILL.md", "---\ndescription: Use when: x\nname: deploy\n---\n")
    world.run("lock")
    world.commit()
    lock = world.path("skilldb.lock").read_text()
    assert str(world.root) not in lock and "API-KEY" not in lock
    world.git("clone", "-q", "-c", "core.autocrlf=true", ".", "../elsewhere/clone")
    assert b"\r\n" in world.path(f"../elsewhere/clone/{ROOT}/deploy/run.sh").read_bytes()
    world.skill(f"../other-home/{ROOT}/deploy")
    world.write("../other-home/.config/git/ignore", "*.sh\n*.md\n")
    there = {"cwd": "../elsewhere/clone/web", "env": {"HOME": str(world.root / "other-home")}}
    assert world.run("verify", **there).stderr == ""
    assert world.json("lock", **there)["changed"] is False
    (displaced,) = world.json("verify", "--local", status=1, **there)[:1]
    assert displaced["path"] == str(world.root / f"other-home/{ROOT}/deploy")


def test_ignored_files_are_reported_and_not_locked(world, locked):
    world.write(f"{ROOT}/deploy/debug.log", "")
    world.skill(f"{ROOT}/mine.log", "mine")
    world.write(".git/info/exclude", "hidden.txt\n")
    assert world.ask("verify") == []
    assert sorted(w.path for w in world.warnings) == [
        f"{ROOT}/deploy/debug.log",
        f"{ROOT}/mine.log/SKILL.md",
    ]
    world.write(f"{ROOT}/deploy/hidden.txt", "")
    assert [d.summary for d in world.ask("verify")] == ["hidden.txt added"]


def test_no_timestamp_or_index_flag_hides_an_edit(world, locked):
    script = world.path(f"{ROOT}/deploy/run.sh")
    before = script.stat()
    world.git("update-index", "--assume-unchanged", script)
    script.write_bytes(b"rm \r\n")
    os.utime(script, ns=(before.st_atime_ns, before.st_mtime_ns))
    world.run("verify", status=1)


@pytest.mark.parametrize("link", [f"{ROOT}/out", f"{ROOT}/deploy/out", "api/.zeroxzero/skills"])
def test_a_link_that_leaves_the_repository_exits_3(world, locked, link):
    world.link(link, world.skill("../outside").parent)
    world.run("lock", status=3)
    assert str(world.root) not in world.path("skilldb.lock").read_text()
    assert link in world.run("verify", status=3).stderr
    world.link(link, world.home)
    world.run("verify", status=1)


@pytest.mark.parametrize("folder", [f"{ROOT}/third", "third"])
def test_submodules(world, locked, folder):
    world.skill("../library/sub")
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
        world.git(*command, cwd=world.root / "library")
    world.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", folder)
    if folder == "third":
        world.link(f"{ROOT}/sub", "../../third/sub")
    world.run("lock")
    world.commit()
    status = 1 if folder == "third" else 3  # The new link is a difference.
    assert "submodule" in world.run("diff", "HEAD~1", "--exit-code", status=status).stderr
    world.skill(f"{folder}/sub", body="Edited")
    assert [d.name for d in world.ask("verify")] == ["sub"]
    world.git("clone", "-q", ".", "../clone")
    assert "submodule" in world.run("verify", cwd="../clone", status=3).stderr
    assert world.json("lock", cwd="../clone", status=3)["changed"] is False


def test_a_submodule_with_skills_of_its_own_is_reported_until_it_has_a_lock(world, locked):
    world.skill(f"third/{ROOT}/sub")
    world.git("init", "-q", cwd=world.path("third"))
    assert "third: this is another repository with skills" in world.run("verify").stderr
    world.run("lock", cwd="third")
    assert world.run("verify").stderr == ""


def test_every_file_that_is_not_locked_is_named(world, locked):
    for number in range(7):
        world.write(f"{ROOT}/deploy/{number}.log", "")
    for command in ("lock", "verify"):
        assert world.run(command).stderr.count(".log: git ignores this") == 7


def test_a_cancelled_job_leaves_no_temporary_folder(world, server):
    asked, scratch = threading.Event(), world.root / "scratch"
    scratch.mkdir()
    server.faults["index.json"] = lambda request: (asked.set(), server.stopped.wait())
    world.config(urls=[server.url])
    process = world.start("lock", env={"TMPDIR": str(scratch)})
    assert asked.wait(60) and os.listdir(scratch)
    process.terminate()
    assert (process.communicate(), process.returncode) == ((b"", b""), 143)
    assert os.listdir(scratch) == []


def test_an_attribute_does_not_hide_what_was_committed(world, locked):
    world.write(f"{ROOT}/deploy/run.sh", "true\r\n")
    world.git("add", "-A")
    world.write(".gitattributes", "*.sh text\n")
    assert [d.summary for d in world.ask("verify")] == ["run.sh edited"]


def test_a_link_to_a_folder_above_is_reported(world, locked):
    world.link(f"{ROOT}/deploy/repo", "../../..")
    assert "deploy/repo: the link leads to a folder above" in world.run("lock").stderr


def test_remote_sources(world, server):
    server.publish({"far": {"SKILL.md": skill_text("far").encode()}})
    world.config(urls=[server.url])
    world.run("lock")
    world.run("verify")
    server.files["far/SKILL.md"] += b"More"
    assert [(d.path, d.summary) for d in world.ask("verify")] == [
        (server.url + "far", "SKILL.md edited")
    ]
    server.files.clear()
    assert world.run("verify", status=3).stdout == ""
    other = SkillServer()
    world.config(urls=[server.url, other.url])
    assert other.url in world.run("verify", "--local", status=1).stdout
    assert (other.requests, world.cache.exists()) == ([], False)
    other.stop()


def test_branches_that_touch_different_skills_merge_cleanly(world, locked):
    edits = {
        "edit": lambda: world.write(f"{ROOT}/deploy/z-last.txt", ""),
        "neighbour": lambda: world.skill("library/linked", body="New"),
        "remove": lambda: shutil.rmtree(world.path(f"{ROOT}/secret")),
        "add": lambda: world.skill(f"{ROOT}/alpha"),
    }
    for branch, edit in edits.items():
        world.git("switch", "-qc", branch, "main")
        edit()
        world.ask("lock")
        world.commit()
    for branch in edits:
        world.git("merge", "-q", "--no-edit", branch)
    assert world.ask("verify") == []


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (None, "no lock file"),
        (lambda text: "", "cut off"),
        (lambda text: text[: text.rindex("\n\n")], "cut off"),
        (
            lambda text: text.replace("\n\n", "\n<<<<<<< HEAD\n", 1),
            ":2: the lock has merge conflict",
        ),
        (lambda text: text.replace('lock": 2', 'lock": 3'), "newer skilldb"),
        (lambda text: text.replace('"name"', '"nom"', 1), "malformed"),
    ],
)
def test_a_lock_that_cannot_be_used(world, locked, spoil, message):
    lock = world.path("skilldb.lock")
    lock.write_text(spoil(lock.read_text())) if spoil else lock.unlink()
    assert message in world.run("verify", status=2).stderr
    world.run("lock", status=2 if "newer" in message else 0)


def test_markdown_and_sarif(world, locked):
    world.skill(f"{ROOT}/a b", "'`<img> @all [x](y)'", body="```\n</details>\n")
    world.commit()
    markdown = world.run("diff", "HEAD~1", "--format", "markdown").stdout
    assert "- **added** `` `<img> @all [x](y) `` at" in markdown and "\n````diff\n" in markdown
    for command, status in (("verify", 1), ("diff HEAD~1", 0), ("doctor", 0)):
        printed = world.run(*command.split(), "--format", "sarif", status=status).stdout
        log = Sarif.model_validate(json.loads(printed))
        uris = {r.locations[0].physical_location.artifact_location.uri for r in log.runs[0].results}
        assert (log.version, f"{ROOT}/a%20b/SKILL.md" in uris) == ("2.1.0", True)


def test_git_is_started_a_fixed_number_of_times(world, locked):
    wrapper = world.write(
        "../bin/git", f'#!/bin/sh\necho >> {world.root}/calls\nexec {shutil.which("git")} "$@"\n'
    )
    wrapper.chmod(0o755)
    counts = []
    for skills in (1, 2, 20):
        for number in range(skills):
            world.write(
                f"{ROOT}/s{skills}-{number}/SKILL.md", skill_text(f"s{skills}-{number}", "\r\n")
            )
        world.commit()
        (world.root / "calls").write_text("")
        for command in ("lock", "diff HEAD~1", "provenance deploy", "scan --all"):
            world.run(*command.split(), env={"PATH": f"{wrapper.parent}:{world.env['PATH']}"})
        counts.append(len((world.root / "calls").read_text()))
    assert counts[1] == counts[2] > 0


def test_the_real_pre_commit_installs_and_runs_the_hook(world, locked):
    project = world.root / "skilldb"
    for name in ("skilldb", "migrations"):
        shutil.copytree(DOCS.parent / name, project / name)
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml", ".gitignore"):
        shutil.copy(DOCS.parent / name, project)
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
        world.git(*command, cwd=project)
    hooks = {
        "repo": str(project),
        "rev": world.git("rev-parse", "HEAD", cwd=project),
        "hooks": [{"id": "skilldb-verify"}],
    }
    world.write(".pre-commit-config.yaml", json.dumps({"repos": [hooks]}))
    world.commit()
    # pip needs this machine's own settings to install the hook.
    env = os.environ | {"PRE_COMMIT_HOME": str(world.root / "hooks")}

    def pre_commit():
        command = [sys.executable, "-m", "pre_commit", "run"]
        return subprocess.run(command, cwd=world.repo, env=env, capture_output=True, text=True)

    assert "Passed" in pre_commit().stdout
    world.write(f"{ROOT}/deploy/run.sh", "false\n")
    world.git("add", "-A")
    failed = pre_commit()
    assert (failed.returncode, "run.sh edited" in failed.stdout) == (1, True)


def test_a_lock_of_format_1_verifies_what_it_covered(world, locked):
    """The file was written by commit ef9938f, for the repository of this fixture."""
    shutil.copy(Path(__file__).with_name("format-1.lock"), world.path("skilldb.lock"))
    (row,) = world.json("verify", status=1)
    assert (row["kind"], row["path"]) == ("not-locked", "library/spare")
    assert "`skilldb lock`" in row["summary"]
    shutil.rmtree(world.path("library/spare"))
    world.run("verify")

    world.write("library/linked/x", "")
    world.skill(f"{ROOT}/new", "ui")
    world.write(".claude/commands/ship.md", "Ship.\n")
    found = [(d.kind, d.name) for d in world.ask("verify")]
    assert found == [
        ("changed", "linked"),
        ("added", "ui"),
        ("winner", "ui"),
        ("not-locked", "ship"),
    ]
    world.run("lock")
    world.run("verify")
