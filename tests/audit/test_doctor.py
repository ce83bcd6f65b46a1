"""What `doctor` looks at, what a repository may waive, and `--fix`."""

import json
import os

import pytest
from world import ROOT, skill_text

from skilldb.parse.header import parse

COLON = "---\nname: a\ndescription: Use when: asked\n---\nBody: as it was\n"


def codes(world, **options):
    return [(each.code, world.short(each.path)) for each in world.ask("doctor", **options)]


@pytest.mark.parametrize("folder", [".agents/skills/a", "skills/a", "pkg/.github/skills/a"])
def test_every_skill_that_git_has_is_checked(world, folder):
    world.write(f"{folder}/SKILL.md", "No header\n")
    world.write("ignored/SKILL.md", "No header\n")
    world.write(".gitignore", "ignored\n")
    done = world.run("--no-home", "doctor", "--all", status=1)
    assert done.stderr == "Checked 1 file: 1 error, 0 warnings.\n"
    assert codes(world) == [("no-header", folder)]


def test_a_file_that_no_agent_loads_must_meet_the_specification(world):
    header = "name: a\ndescription: b\ncompatibility: [x]\nmetadata:\n  version: 1\n"
    world.write("skills/a/SKILL.md", f"---\n{header}---\n")
    assert [code for code, _ in codes(world)] == ["spec-compatibility", "spec-metadata"]


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        ('"Ship" it', "drops the whole header, with any restriction in it, and takes 'Body.'"),
        ("One --- two", "ends the header at a --- within a line, and takes 'One'"),
    ],
)
def test_a_misread_header_is_named_with_what_is_taken_instead(world, description, cause):
    world.skill(".claude/skills/a", description=description)
    assert [
        cause in each.cause for each in world.ask("doctor") if each.code == "header-misread"
    ] == [True]


def test_a_missing_plugin_and_an_agent_with_no_skills(world):
    world.skill(".agents/skills/a")
    world.write(".claude/settings.json", '{"enabledPlugins": {"p@m": true}}')
    assert [code for code, _ in codes(world)] == ["sees-no-skill", "broken-plugin"]
    assert [each["code"] for each in world.json("doctor", "--no-home")] == ["sees-no-skill"]


def test_why_tells_of_a_setting_that_the_agent_ignores(world):
    world.skill(".agents/skills/a")
    world.write(".codex/config.toml", '[[skills.config]]\nname = "a"\nenabled = false\n')
    assert "Codex ignores [[skills.config]]" in world.run("why", "a").stderr


def test_why_says_that_a_server_has_dropped_a_skill(world, server):
    server.publish({name: {"SKILL.md": skill_text(name).encode()} for name in "ab"})
    world.config(urls=[server.url])
    world.names()
    server.publish({"b": {"SKILL.md": skill_text("b").encode()}})
    world.expire()
    assert "no longer lists it" in world.ask("why", "a").cause


def test_nobody_who_does_not_use_0x0_is_sent_to_its_folder(world):
    world.skill("~/.agents/skills/a")
    assert "zeroxzero" not in world.run("why", "a").stdout
    (step,) = world.ask("why", "a").agents["claude"].steps
    assert (step.action, world.short(step.path)) == ("link", "~/.claude/skills/a")


def test_waivers(world):
    for folder in ("tests/fixtures/a", "docs/tests/b", "~/.agents/skills/c"):
        world.write(f"{folder}/SKILL.md", "No header\n")
    world.write("tests/big/SKILL.md", "x" * (5 << 20))
    world.write("skilldb.toml", '[[ignore]]\ncode = "*"\npath = ["tests/**", "**/c"]\n')
    assert {folder for _, folder in codes(world)} == {
        "docs/tests/b",
        "tests/big",
        "~/.agents/skills/c",
    }
    assert "1 ignored by skilldb.toml" in world.run("doctor", status=1).stderr


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('[[ignore]]\npaths = "x"\n', "'paths'"),
        ("[ignored]\n", "'ignored'"),
        ('[ignore]\ncode = "tie"\n', "two brackets"),
        ('[[ignore]]\ncode = "no-such"\n', "'no-such'"),
        ('[[ignore]]\npath = "../x"\n', "leaves the repository"),
    ],
)
def test_a_mistake_in_the_waivers_is_an_error(world, text, says):
    world.write("skilldb.toml", text)
    error = world.run("doctor", status=2).stderr
    assert "skilldb.toml" in error and says in error


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("description: Use when: x", "description: 'Use when: x'"),
        ("description: It's `make`: y", "description: 'It''s `make`: y'"),
        ("description: Fixes #12", "description: 'Fixes #12'"),
        ("Description: Text # note", "description: Text # note"),
        ("description:Text", "description: Text"),
        ("description: 12  # note", "description: '12'  # note"),
        ("description: a\nv: 1\n# note\nv: 2", "description: a\n# note\nv: 2"),
        ("description: a\nx:\n  y: a: b\n  z: 1", "description: a\nx:\n  y: 'a: b'\n  z: 1"),
        ("description: a: b\nurl: http://x", "description: 'a: b'\nurl: http://x"),
    ],
)
def test_fix_changes_the_fault_and_nothing_else(world, before, after, line_end):
    def text(entries):
        return f"---\nname: a\n{entries}\n\n---\nBody: x \n".replace("\n", line_end).encode()

    file = world.write("skills/a/SKILL.md", b"\xef\xbb\xbf" + text(before))
    file.chmod(0o750)
    assert [each.applied for each in world.ask("doctor_fix", dry_run=True)] == [False]
    assert [each.applied for each in world.ask("doctor_fix")] == [True]
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (text(after), 0o750)
    assert (parse(file.read_bytes()).faults, world.ask("doctor_fix")) == ([], [])


def test_fix_shows_each_edit_and_follows_a_link_within_the_repository(world):
    file = world.write("skills/a/SKILL.md", COLON)
    world.link(".agents/skills/a/SKILL.md", file)
    assert "+description: 'Use when: asked'" in world.run("doctor", "--fix").stdout
    assert world.path(".agents/skills/a/SKILL.md").is_symlink() and file.read_text() != COLON


def outside(world):
    return world.write("~/.agents/skills/a/SKILL.md", COLON)


def ignored(world):
    world.write(".gitignore", ".agents\n")
    return world.write(".agents/skills/a/SKILL.md", COLON)


def installed(world):
    world.write("skills-lock.json", json.dumps({"skills": {"a": {"source": "o/r"}}}))
    return world.write(".agents/skills/a/SKILL.md", COLON)


def with_tools(world):
    text = '---\nname: a\ndescription: "Ship" it\nallowed-tools: Bash\n---\n'
    return world.write(".claude/skills/a/SKILL.md", text)


def contested_in_a_package(world):
    world.skill(f"pkg/{ROOT}/a")
    return world.write(f"{ROOT}/a/SKILL.md", "\n" + skill_text("a", "Another"))


@pytest.mark.parametrize(
    ("make", "says"),
    [
        (outside, "outside the repository"),
        (ignored, "git ignores"),
        (installed, "skills-lock.json"),
        (with_tools, "tools or hooks"),
        (contested_in_a_package, "would then win"),
    ],
)
def test_a_fix_that_is_not_safe_is_only_reported(world, make, says):
    file = make(world)
    before = file.read_bytes()
    (mending,) = world.ask("doctor_fix")
    assert (mending.applied, says in mending.held_back, file.read_bytes()) == (False, True, before)


def test_fix_leaves_fixtures_and_unclear_files_alone(world):
    world.write("skilldb.toml", '[[ignore]]\npath = "fixtures"\n')
    world.write("fixtures/a/SKILL.md", COLON)
    world.write("skills/latin/SKILL.md", COLON.encode() + b"caf\xe9")
    world.write("skills/stray/SKILL.md", COLON.replace("name: a", "name: a\nstray words"))
    assert world.ask("doctor_fix") == []


@pytest.mark.parametrize(
    ("path", "right"),
    [
        (".claude/foo/SKILL.md", ".claude/skills/foo/SKILL.md"),
        (".copilot/skills/foo/SKILL.md", ".github/skills/foo/SKILL.md"),
        (".claude/skills/foo/foo.md", "SKILL.md"),
    ],
)
def test_a_skill_that_is_just_out_of_place(world, path, right):
    world.write(path, "---\nname: foo\ndescription: Foo\n---\n")
    assert [each.fix for each in world.ask("doctor")] == [f"rename it to {right}"]


def test_a_skills_folder_that_is_a_broken_link_or_its_text(world):
    world.link(".claude/skills", "../gone")
    world.write(".cursor/skills", "../.agents/skills")
    found = {world.short(each.path): each.code for each in world.ask("doctor")}
    assert found == {".claude/skills": "dangling-link", ".cursor/skills": "source-is-file"}


def test_a_supporting_file_that_is_too_large_to_check_is_named(world):
    world.skill(".agents/skills/a")
    for name in ("notes.md", "film.mp4"):
        os.truncate(world.write(f".agents/skills/a/{name}", ""), 5 << 20)
    (found,) = world.ask("doctor")
    assert (found.code, world.short(found.path)) == ("not-checked", ".agents/skills/a/notes.md")


@pytest.mark.parametrize("folder", ["skills/a", "."])
def test_the_supporting_files_of_a_skill_that_no_agent_loads_are_checked(world, folder):
    world.skill(folder, "a")
    file = world.write(f"{folder}/notes/ref.md", "a\u202eb\n")
    found = [each.path for each in world.ask("doctor") if each.code == "invisible-character"]
    assert found == [file.as_posix()]
