import hashlib
import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from world import skill_text

from skilldb import SkilldbError, limits
from skilldb.publish import destination

RECORD = ".skilldb-published.json"
both_formats = pytest.mark.parametrize("form", ["0x0", "0.2.0"])


@pytest.fixture
def out(world):
    """The output folder, beside two skills to publish."""
    world.skill("skills/a")
    world.write("skills/a/scripts/run.sh", "true\n").chmod(0o700)
    world.skill("skills/group/b")
    return world.root / "site"


@pytest.fixture
def url(out):
    handler = partial(SimpleHTTPRequestHandler, directory=out)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def publish(world, out, form="0x0", folder="skills", **options):
    with world.index(dirs=[world.path(folder)], **options) as index:
        return index.remote_publish(out, world.repo, format=form)


def files(folder, modes=True):
    found = {}
    for path in Path(folder).rglob("*"):
        if path.is_file():
            is_executable = modes and bool(path.stat().st_mode & 0o100)
            found[str(path.relative_to(folder))] = (path.read_bytes(), is_executable)
    return found


def refused(world, out, *words, **options):
    before = (out.exists(), sorted(out.rglob("*")), files(out))
    with pytest.raises(SkilldbError) as error:
        publish(world, out, **options)
    assert all(word in str(error.value) for word in words), error.value
    assert (out.exists(), sorted(out.rglob("*")), files(out)) == before


@both_formats
def test_a_site_reads_back_file_for_file(world, out, url, form):
    world.write("skills/a/da ta/caf\xe9 #1?%20.bin", bytes(range(256)))
    world.write("skills/a/empty", "")
    world.skill("skills/a/inner")
    world.link("skills/a/run", "scripts/run.sh")
    world.link("skills/a/bin", "scripts")
    modes = form == "0.2.0"
    expected = {"a": "skills/a", "b": "skills/group/b", "inner": "skills/a/inner"}
    expected = {name: files(world.path(folder), modes) for name, folder in expected.items()}
    expected["a"]["bin/run.sh"] = expected["a"]["scripts/run.sh"]

    assert publish(world, out, form).skills == ["a", "b"]
    world.config(urls=[url])
    skills = world.ask("list")
    assert {skill.name: files(skill.directory, modes) for skill in skills} == expected
    assert world.warnings == []


@pytest.mark.parametrize(
    "form, digest", [("0x0", "2ffdceed7c52f848"), ("0.2.0", "118dd70393f26948")]
)
def test_the_bytes_depend_on_the_skills_alone(world, out, form, digest):
    publish(world, out, form)
    shutil.copytree(world.path("skills"), world.path("~/copy"))
    for path in world.path("~/copy").rglob("*"):
        os.utime(path, (1e9, 1e9))
        path.chmod(path.stat().st_mode & 0o700)
    again = world.root / "again"
    arguments = ("--dir", world.path("~/copy"), "remote", "publish", again, "--format", form)
    world.run(*arguments, env={"TZ": "Asia/Tokyo", "LC_ALL": "C"}, umask=0o077)
    assert files(again) == files(out)
    # The record has the hash of every file, so this pins the bytes for every machine.
    assert hashlib.sha256((out / RECORD).read_bytes()).hexdigest()[:16] == digest


def test_private_files_and_skills_are_left_out(world, out):
    world.write(".gitignore", "*.key\nmine/\nlinked\n")
    for path in ("a/.env", "a/.cache/x", "a/id.key", "a/node_modules/x.js", "mine/notes"):
        world.write(f"skills/{path}", "secret")
    world.skill("skills/mine")
    world.write("skills/.draft/SKILL.md", "---\n[broken\n---\n")
    world.skill("elsewhere/c")
    world.link("skills/linked", "../elsewhere/c")
    site = publish(world, out)
    assert set(files(out)) == {RECORD, "index.json", "a/SKILL.md", "a/scripts/run.sh", "b/SKILL.md"}
    assert {"skills/a/node_modules", "skills/mine"} <= set(map(world.short, site.left_out))


def test_git_must_answer_inside_a_repository(world, out):
    refused(world, out, "which files git ignores", env=world.env | {"PATH": ""})
    shutil.rmtree(world.path(".git"))
    assert publish(world, out, env=world.env | {"PATH": ""}).skills == ["a", "b"]


@pytest.mark.parametrize(
    "text, form, cause",
    [
        ("Just text.\n", "0x0", "header"),
        ("---\ndescription: Text\n---\n", "0x0", "no name"),
        ("---\nname: c\n---\n", "0x0", "no description"),
        (skill_text("a"), "0x0", "skills/a/SKILL.md"),
        (skill_text("A"), "0x0", "skills/a/SKILL.md"),
        *[(skill_text(name), "0x0", "not safe") for name in ("../c", "c/d", "..", ".git", "c\\d")],
        (skill_text("index.json"), "0x0", "site's own"),
        (skill_text("c" * 201), "0x0", "over"),
        (skill_text("My_Skill"), "0.2.0", "forbids the name"),
        (skill_text("c", description="d" * 1025), "0.2.0", "1,024"),
    ],
    ids=lambda value: value[:24],
)
def test_an_unfit_skill_is_refused(world, out, text, form, cause):
    world.write("skills/c/SKILL.md", text)
    refused(world, out, "skills/c/SKILL.md", cause, form=form)


@pytest.mark.parametrize("text, cause", [("Text.\n", "header"), (skill_text("b"), "also that of")])
def test_a_nested_skill_is_checked(world, out, text, cause):
    world.write("skills/a/inner/SKILL.md", text)
    refused(world, out, "inner/SKILL.md", cause)


@pytest.mark.parametrize(
    "link, target, cause",
    [
        ("a/link", "../group/b/SKILL.md", "leaves the skill"),
        ("a/link", "../group", "leaves the skill"),
        ("c/SKILL.md", "../group/b/SKILL.md", "leaves the skill"),
        ("a/link", ".env", "not published"),
        ("a/link", "nothing", "leads nowhere"),
        ("a/scripts/link", "..", "loop"),
        ("far", "../../home/personal", "out of the --dir folders"),
    ],
)
def test_an_unfit_link_is_refused(world, out, link, target, cause):
    world.write("skills/a/.env", "secret")
    world.skill("~/personal")
    world.link(f"skills/{link}", target)
    refused(world, out, f"skills/{link}", cause)


def test_files_that_cannot_be_copied_are_refused(world, out, ordinary_user):
    os.mkfifo(world.path("skills/a/pipe"))
    refused(world, out, "a/pipe", "not a regular file")
    world.path("skills/a/pipe").unlink()
    odd = world.write("skills/a/x\\y", "")
    refused(world, out, str(odd), "not a plain path")
    odd.unlink()
    for path in ("skills/a/scripts/run.sh", "skills/a/scripts"):
        world.path(path).chmod(0)
        refused(world, out, path, "permission denied")
        world.path(path).chmod(0o700)


@both_formats
@pytest.mark.parametrize(
    "limit",
    [
        "REMOTE_SKILL_FILES",
        "REMOTE_SKILL_BYTES",
        "REMOTE_ENTRIES",
        "REMOTE_INDEX_BYTES",
        "WALKED_NAMES",
    ],
)
def test_what_a_reader_would_refuse_is_refused(world, out, monkeypatch, limit, form):
    monkeypatch.setattr(limits, limit, 1)
    refused(world, out, "over the limit", form=form)


def test_publishing_again_removes_only_its_own_files(world, out):
    theirs = {".git/HEAD", "CNAME", ".nojekyll"}
    for path in theirs:
        world.write(out / path, "theirs")
    (out / "empty").mkdir()
    publish(world, out)
    assert publish(world, out).written == []

    shutil.rmtree(world.path("skills/group"))
    shutil.rmtree(world.path("skills/a/scripts"))
    world.write("skills/a/scripts", "A file now.")
    assert publish(world, out).removed == ["a/scripts/run.sh", "b/SKILL.md"]
    publish(world, out, "0.2.0")
    assert set(files(out)) == {RECORD, "index.json", "a.zip", *theirs}
    assert (out / "empty").exists() and not (out / "a").exists()


def test_an_interrupted_run_can_be_repeated(world, out, monkeypatch):
    publish(world, out)
    world.skill("skills/a", body="New.\n")
    world.skill("skills/c")
    replace_file = destination.replace_file

    def fail_at_the_index(path, data, mode):
        if path.endswith("index.json"):
            raise OSError(28, "No space left on device", path)
        replace_file(path, data, mode)

    with monkeypatch.context() as patch, pytest.raises(SkilldbError, match="no space"):
        patch.setattr(destination, "replace_file", fail_at_the_index)
        publish(world, out)
    shutil.rmtree(world.path("skills/c"))
    assert publish(world, out).removed == ["c/SKILL.md"]


@pytest.mark.parametrize(
    "path, cause",
    [
        ("notes", "did not write"),
        ("a/.x", "did not write"),
        ("a/SKILL.md", "changed since"),
        (RECORD, "damaged"),
    ],
)
def test_the_users_files_in_out_are_refused(world, out, path, cause):
    publish(world, out)
    world.write(out / path, "mine")
    refused(world, out, f"site/{path}", cause, form="0.2.0")


def test_an_unfit_out_is_refused(world, out):
    refused(world, world.path("skills/site"), "is inside")
    refused(world, world.repo, "holds")
    world.link("alias", "skills")
    refused(world, world.path("alias/site"), "is inside")
    refused(world, world.write("file", ""), "file: not a directory")
    (out / "index.json").mkdir(parents=True)
    refused(world, out, "index.json", "did not write this folder")
    (out / "index.json").rmdir()
    world.link(out / "a", world.home)
    refused(world, out, "site/a", "did not write this link")


def test_nothing_to_publish_is_refused(world, out):
    refused(world, out, "unknown format", form="1.0")
    world.write(".gitignore", "skills/\n")
    refused(world, out, "no skills to publish", "git-ignored")


def test_the_command(world, out):
    world.skill("~/.claude/skills/personal")
    assert "--dir" in world.run("remote", "publish", out, status=2).stderr
    with pytest.raises(SkilldbError, match="--dir"):
        world.ask("remote_publish", out)
    assert not out.exists()
    site = world.json("-C", "repo", "--dir", "skills", "remote", "publish", "../site", cwd="..")
    assert (site["path"], site["format"], site["skills"]) == (str(out), "0x0", ["a", "b"])
    assert "published" in world.run("--dir", "skills", "remote", "publish", out).stdout


@pytest.mark.parametrize("agent", [None, "claude", "codex"])
def test_a_skill_is_published_once_however_it_is_reached(world, out, agent):
    world.link(".claude/skills", "../skills")
    world.link("alias", "skills/a")
    assert publish(world, out, folder=".", agent=agent).skills == ["a", "b"]
    assert publish(world, out, folder="alias", agent=agent).skills == ["a"]
