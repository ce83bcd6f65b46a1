import json
import shutil

import pytest
from world import ROOT, skill_text


@pytest.mark.parametrize(
    ("file", "cause", "applies_in"),
    [
        (f"pkg/{ROOT}/.old/a/SKILL.md", "hidden folder, .old", None),
        (f"pkg/{ROOT}/a/skill.md", "exact name", None),
        (f"pkg/src/{ROOT}/a/SKILL.md", "below the working directory", "pkg/src"),
        (f"other/{ROOT}/a/SKILL.md", "beside the working directory", "other"),
        (f"../{ROOT}/a/SKILL.md", "above the worktree root", ".."),
        ("~/mine/a/SKILL.md", "list was replaced", None),
        ("vendor/a/SKILL.md", "not in the folders below", "."),
        (".claude/skills/a/SKILL.md", "0x0 does not read", None),
        ("docs/a/SKILL.md", "none of the sources", None),
    ],
)
def test_why_a_file_is_not_read(world, file, cause, applies_in):
    world.config("~/.config/0x0", paths=["~/mine"])
    world.config(paths=["vendor"])
    world.path("pkg").mkdir()
    path = world.write(file, skill_text("a"))
    for subject in ("a", path, path.parent):
        answer = world.ask("why", subject, cwd="pkg")
        (absent,) = answer.absent
        assert (answer.in_effect, cause in absent.cause, bool(absent.fix)) == (False, True, True)
        assert (absent.applies_in and world.short(absent.applies_in)) == applies_in


def test_why_a_candidate_loses(world):
    world.skill(f"~/{ROOT}/a")
    loser = world.skill(f"{ROOT}/a")
    world.write(f"{ROOT}/broken/SKILL.md", "---\nname: a\n---\n")
    world.skill(f"{ROOT}/folder", "header")
    assert [(v.skill.status, v.reason) for v in world.ask("why", "a").candidates[1:]] == [
        ("shadowed", "the later source wins"),
        ("skipped", "the header has no description (line 1)"),
    ]
    assert "not in effect" in world.run("why", loser, "--agent", "0x0", status=1).stdout
    assert "its name is 'header'" in world.run("why", "folder", status=1).stdout


def test_shadows(world):
    world.link(f"~/{ROOT}/alias", world.skill(f"{ROOT}/alias").parent)
    for name in ("copy", "script", "text"):
        shutil.copytree(world.skill(f"{ROOT}/{name}").parent, world.path(f"pkg/{ROOT}/{name}"))
    world.write(f"pkg/{ROOT}/script/run.sh", "other")
    world.skill(f"pkg/{ROOT}/text", body="other")
    assert [repeat.name for repeat in world.ask("shadows")] == ["alias"]
    repeats = world.ask("shadows", all=True)
    assert [repeat.kind for repeat in repeats] == ["alias", "identical", "conflict", "conflict"]
    assert [copy.wins_in for copy in repeats[-1].copies] == [[str(world.repo)], []]


@pytest.mark.parametrize(
    ("file", "text", "code", "line"),
    [
        (f"{ROOT}/a/SKILL.md", skill_text("a", description="Fixes #12"), "comment-cuts-text", 3),
        (f"{ROOT}/A--b/SKILL.md", skill_text("A--b"), "spec-name", 2),
        (f"{ROOT}/a/SKILL.md", skill_text("b"), "spec-folder", 2),
        (f"{ROOT}/a/SKILL.md", skill_text("a", description="x" * 1025), "spec-description", 3),
        (f"{ROOT}/a/SKILL.md", skill_text("a", "\n[x](gone.md#top)"), "missing-link-target", 6),
        (f"{ROOT}/a/SKILL.md", skill_text("a", "safe\u202e"), "invisible-character", 5),
        (f"{ROOT}/a/SKILL.md", "\n" + skill_text("a"), "space-before-header", 1),
        (f"{ROOT}/a/Skill.md.txt", "", "near-miss-name", 0),
        (f"{ROOT}/.old/a/SKILL.md", skill_text("a"), "hidden-folder", 0),
        (".zeroxzero/Skills/a/SKILL.md", skill_text("a"), "near-miss-name", 0),
        (".0x0/skills/a/SKILL.md", skill_text("a"), "near-miss-name", 0),
        (".zeroxzero/config.yml", "", "near-miss-name", 0),
    ],
)
def test_doctor_warnings(world, file, text, code, line):
    world.write(file, text)
    assert [(f.code, f.severity, f.line) for f in world.ask("doctor")] == [(code, "warning", line)]


def test_doctor_passes_clean_skills_and_fails_on_errors(world):
    body = "[a](b%20c.md) [u](https://example.com) `[x](no.md)`\n```\n[y](no.md)\n```\n👩\u200d💻"
    world.skill(f"{ROOT}/a", body=body)
    world.write(f"{ROOT}/a/b c.md", "")
    assert world.run("doctor", "--strict").stdout == ""
    world.skill(".", "repo")
    world.link(f"{ROOT}/repo", world.repo)
    assert "opens the whole repository" in world.run("doctor").stdout
    world.run("doctor", "--strict", status=1)
    world.write(f"pkg/{ROOT}/b/SKILL.md", "No header")
    world.path("other").mkdir()
    world.run("doctor", cwd="other")
    world.run("doctor", status=1)
    assert world.json("doctor", "--all", status=1)[0]["code"] == "no-header"


def test_a_package_inside_a_skill_is_a_package(world):
    package = world.skill(f"{ROOT}/a").parent / "template"
    broken = world.write(f"{ROOT}/a/template/{ROOT}/bad/SKILL.md", "No header")
    world.skill(f"{ROOT}/a/template/{ROOT}/ok")
    for findings in (world.ask("doctor", cwd=package), world.ask("doctor", all=True)):
        assert [(f.code, f.path) for f in findings] == [("no-header", str(broken))]
    (absent,) = world.ask("why", "ok").absent
    assert absent.applies_in == str(package)


def test_a_relative_entry_does_not_make_a_package_of_the_config_folder(world):
    world.config(paths=["skills"])
    world.skill(f"{ROOT}/a")
    world.skill(f"pkg/{ROOT}/a", body="other")
    assert [f.code for f in world.ask("doctor", all=True)] == ["missing-path", "duplicate"]
    (repeat,) = world.ask("shadows", all=True)
    assert [copy.wins_in for copy in repeat.copies] == [[str(world.repo)], []]


def test_why_does_not_send_you_where_it_is_hidden_too(world):
    (absent,) = world.ask("why", world.skill(f"pkg/{ROOT}/.old/a")).absent
    assert absent.applies_in is None


@pytest.mark.parametrize("everywhere", [False, True])
def test_doctor_checks_the_header_and_not_what_an_agent_fills_in(world, everywhere):
    world.write(".claude/skills/a/SKILL.md", "---\nname: a\n---\nThe body\n")
    findings = world.ask("doctor", agent="claude", all=everywhere)
    assert "spec-description" in [finding.code for finding in findings]


def test_why_does_not_send_you_where_it_is_shadowed_too(world):
    world.skill(f"{ROOT}/a")
    (absent,) = world.ask("why", world.skill(f"pkg/{ROOT}/a")).absent
    assert "even there" in absent.cause


def test_the_fix_for_a_disabled_skill_follows_from_its_cause(world):
    world.write(".claude/settings.json", '{"skillOverrides": {"quiet": "off"}}')
    for name, action in {"quiet": "set", "synced": "move"}.items():
        world.skill(f".claude/skills/{name}")
        assert [step.action for step in world.ask("why", name, agent="claude").steps] == [action]


def test_a_misspelled_name_is_recognised_among_other_agents_skills(world):
    world.skill(".claude/skills/deploy")
    assert world.ask("why", "deplyo", agent="codex").suggestions == ["deploy"]


@pytest.mark.parametrize(
    ("is_trusted", "cause", "fix"),
    [(False, "is trusted", "trust the folder"), (True, "lacks a name or an owner", "both")],
)
def test_why_a_declared_marketplace_gives_no_plugin(world, is_trusted, cause, fix):
    world.skill("market/kit/skills/x")
    catalogue = {"name": "m", "plugins": [{"name": "kit", "source": "./kit"}]}
    world.write("market/.claude-plugin/marketplace.json", json.dumps(catalogue))
    declared = {"m": {"source": {"source": "directory", "path": "./market"}}}
    settings = {"extraKnownMarketplaces": declared, "enabledPlugins": {"kit@m": True}}
    world.write(".claude/settings.json", json.dumps(settings))
    projects = {world.repo.as_posix(): {"hasTrustDialogAccepted": is_trusted}}
    world.write("~/.claude.json", json.dumps({"projects": projects}))
    assert cause in world.ask("why", "x", agent="claude").cause
    (finding,) = (each for each in world.ask("doctor") if each.code == "broken-plugin")
    assert cause in finding.cause and fix in finding.fix
