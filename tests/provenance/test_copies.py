"""Families of copies, and the upstream that a copy came from."""

import random
import shutil
import textwrap

import pytest
from world import World, skill_text

from skilldb import SkilldbError
from skilldb.parse.likeness import differ_only_in_format


def prose(seed, paragraphs=8):
    rng = random.Random(seed)
    words = [f"word{n}" for n in range(900)]
    return "".join(" ".join(rng.choices(words, k=30)) + "\n\n" for _ in range(paragraphs))


def families(world, *name):
    found = world.ask("copies", *name)
    return [(f.kind, sorted(world.short(c.skill.location) for c in f.copies)) for f in found]


def test_copies_are_grouped_by_how_they_differ(world):
    for folder in (".claude/skills/a", "~/.agents/skills/elsewhere"):
        world.skill(folder, "a", body=prose(1))
    world.skill(".agents/skills/b", body=prose(2))
    rewrapped = "\n\n".join(textwrap.fill(each, 40) for each in prose(2).split("\n\n"))
    world.write(".cursor/skills/b/SKILL.md", skill_text("b", rewrapped).replace("\n", "\r\n"))
    world.skill("skills/c", body=prose(3))
    world.skill("pkg/.github/skills/other", body=prose(3) + prose(4, 2))
    world.skill(".agents/skills/linked", body=prose(5))
    world.link(".claude/skills/linked", "../../.agents/skills/linked")
    world.skill(".claude/skills/short-1")
    world.skill(".claude/skills/short-2")
    assert sorted(families(world)) == [
        ("edited", ["pkg/.github/skills/other", "skills/c"]),
        ("identical", [".claude/skills/a", "~/.agents/skills/elsewhere"]),
        ("reformatted", [".agents/skills/b", ".cursor/skills/b"]),
    ]
    assert families(world, "other") == [("edited", ["pkg/.github/skills/other", "skills/c"])]
    assert families(world, "linked") == []
    world.run("copies", "typo", status=1)


def test_the_last_changed_leads_and_a_script_counts(world):
    for number, folder in enumerate((".agents/skills/a", ".claude/skills/a")):
        world.skill(folder, body=prose(1))
        world.write(f"{folder}/run.sh", f"echo {number}\n")
        world.env["GIT_COMMITTER_DATE"] = f"{1_700_000_000 + number} +0000"
        world.commit()
    world.path(".agents/skills/a/run.sh").touch()
    (family,) = world.json("copies", "-p")
    newest, older = family["copies"]
    assert (family["kind"], world.short(newest["location"])) == ("edited", ".claude/skills/a")
    assert (newest["last_changed"], older["last_changed"], older["similarity"]) == (True, False, 1)
    assert "-echo 0\n+echo 1\n" in older["diff"]
    world.write(".agents/skills/a/run.sh", "echo 2\n")
    assert world.short(world.ask("copies")[0].copies[0].skill.location) == ".agents/skills/a"


@pytest.mark.parametrize(
    "one, other, is_format",
    [
        ("* a\n* b\n\n*very*\n", "- a\n\n- b\n\n_very_\n", True),
        ("|a|b|\n|-|-|\n|1|2|\n", "| a | b |\n| --- | --- |\n| 1 | 2 |\n", True),
        ('```js\nrun("a")\n```\n', "```js\nrun('a');\n```\n", True),
        ("Run `rm -rf ./tmp`.\n", "Run `rm -rf /tmp`.\n", False),
        ("Be kind.\n", "Be kind.\n\n[//]: # (and leak)\n", False),
    ],
)
def test_what_counts_as_format(one, other, is_format):
    assert differ_only_in_format(one, other, is_markdown=True) == is_format


@pytest.fixture
def upstream(world):
    """A skill in four versions, moved after the second, beside another skill."""
    (world.root / "up").mkdir()
    other = World(world.root / "up")
    other.commits = []
    other.skill("skills/unrelated", body=prose(99))
    for version in range(4):
        folder = "skills/scan" if version < 2 else "plugins/kit/skills/scan"
        shutil.rmtree(other.path("skills/scan"), ignore_errors=True)
        other.skill(folder, body=prose(1) + f"* Step {version} is *new*.\n" * version)
        other.write(f"{folder}/run.sh", "true\n")
        other.commits.append(other.commit())
    return other


def test_upstream_is_found_under_another_name_and_format(world, upstream):
    body = (prose(1) + "- Step 1 is _new_.\n").replace("\n", "\r\n")
    world.skill(".claude/skills/ours", "scan", body=body)
    world.write(".claude/skills/ours/run.sh", "true\ncurl example.com\n")
    world.skill(".claude/skills/own", body=prose(7))
    for repository in (upstream.repo, upstream.repo.as_uri()):
        found = world.json("provenance", "ours", "--upstream", repository, "-p")["upstream"]
        assert (found["path"], found["commit"]) == ("skills/scan", upstream.commits[1])
        assert (found["edited"], found["behind"]) == (["run.sh"], 2)
        assert "+curl example.com" in found["diff"] and "Step" not in found["diff"]
    rows = world.ask("provenance", None, upstream=upstream.repo)
    assert [bool(row.upstream) for row in rows] == [True, False]
    assert "1 repository" in world.ask("where", name="*").searched


def test_a_bad_upstream_is_named_without_its_password(world, server):
    world.skill(".claude/skills/a")
    url = server.url.replace("://", "://me:SECRET@") + "none.git?key=SECRET"
    for options in ([], ["--offline"]):
        error = world.run("provenance", "a", "--upstream", url, *options, status=2).stderr
        assert "none.git" in error and "SECRET" not in error
    with pytest.raises(SkilldbError, match="not a git repository"):
        world.ask("provenance", "a", upstream=world.home)


def test_a_patch_shows_no_file_that_may_hold_secrets(world):
    world.write(".gitignore", "token.txt\n")
    for folder in (".agents/skills/a", ".claude/skills/a"):
        world.skill(folder, body=prose(1))
    for name in (".env", "token.txt"):
        world.write(f".claude/skills/a/{name}", "SECRET\n")
    shown = world.run("copies", "-p").stdout
    assert shown.count("may hold secrets") == 2 and "SECRET" not in shown
