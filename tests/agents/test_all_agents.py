"""What happens when nobody chooses an agent."""

import json
import pickle

import pytest
from world import ROOT, needs_git, skill_text

SECRET = "machine example.com password hunter2\n"
READERS = ["claude", "codex", "copilot", "cursor", "opencode"]


def shared(world, name="a"):
    """A skill as many repositories keep it."""
    file = world.skill(f".agents/skills/{name}")
    world.link(".claude/skills", "../.agents/skills")
    return file


@pytest.mark.parametrize(
    "sign", [".zeroxzero/x", ".0x0/config.yaml", "~/.zeroxzero/x", "~/.config/0x0/config.yaml"]
)
def test_lookups_are_0x0s_wherever_it_is_used(world, sign):
    shared(world)
    with world.index() as index:
        for _ in range(3):  # By now the answer is kept.
            assert index.get("a", world.repo)
        world.write(sign, "")
        assert index.get("a", world.repo) is None
        assert index.more_for_others(world.repo) == dict.fromkeys(READERS, 1)
    assert world.names(agent="all") == ["a"]
    assert world.run("why", "a").stdout.count("in effect") == len(READERS)


def test_debug_skill_and_permissions_stay_0x0s(world):
    shared(world)
    assert world.json("debug", "skill") == world.json("permissions") == []
    assert len(world.json("debug", "skill", "--agent", "claude")) == 1


def test_a_real_skill_is_one_row_one_finding_and_one_change(world):
    file = shared(world)
    (row,) = world.json("list")
    assert (row["agents"], row["also_at"]) == (READERS, [str(file)])
    (in_view,) = world.json("sql", "SELECT agents, also_at FROM effective_skills")
    assert {key: json.loads(value) for key, value in in_view.items()}.items() <= row.items()
    assert pickle.loads(pickle.dumps(world.ask("get", "a"))).to_json() == row
    assert world.ask("shadows") == []

    assert [each.kind for each in world.ask("scan")] == ["added"]
    world.skill(".agents/skills/a", body="[a](gone.md)\n")
    (change,) = world.ask("scan")
    assert (change.path, list(change.agents)) == (str(file.parent), READERS)
    assert [world.short(path) for path in change.also_at] == [".claude/skills/a"]
    assert [each.event for each in world.ask("log")] == ["changed", "first-seen"]
    assert [len(each.also_at) for each in world.ask("log", limit=1)] == [1]
    assert len(world.ask("where", file)) == 1
    assert [(each.code, each.path) for each in world.ask("doctor")] == [
        ("missing-link-target", str(file))
    ]


def test_different_content_under_one_name(world):
    world.skill(".claude/skills/a", body="Claude's")
    world.skill(".codex/skills/a", body="Codex's")
    assert world.names() == ["a", "a"]
    done = world.run("show", "a")
    assert (done.stdout, "codex has" in done.stderr) == ("Claude's", True)
    assert world.ask("prompt").included == ["a"]


def test_a_skill_answers_to_each_agents_name_under_the_strictest_rule(world):
    world.skill(".claude/skills/use-x", "x")
    world.write(".claude/settings.json", '{"permissions": {"deny": ["Skill(use-x)"]}}')
    assert world.names() == ["use-x"]
    skill = world.ask("get", "x")
    assert (skill.name, skill.permission, "claude" in skill.agents) == ("x", "deny", True)
    assert world.ask("prompt").included == [] == world.ask("search", "about")
    assert "goes by the folder" in world.ask("why", "x").agents["claude"].cause


def test_one_agents_switch_keeps_a_skill_from_the_model(world):
    shared(world)
    world.write(".agents/skills/a/agents/openai.yaml", "policy: {allow_implicit_invocation: false}")
    assert (world.ask("get", "a").invoked_by, world.ask("prompt").included) == ("user", [])
    assert world.ask("prompt", agent="claude").included == ["a"]


def test_a_broken_config_stops_only_its_own_agent(world):
    shared(world)
    world.skill(".opencode/skills/own")
    world.ask("scan")
    world.write("opencode.json", "{")
    assert (world.names(), world.codes) == (["a"], ["bad-config"])
    assert "removed" not in world.run("scan", status=3).stdout
    world.run("db", "gc")
    world.run("list", "--agent", "opencode", status=2)


def test_the_first_scan_for_all_takes_over_from_0x0(world):
    world.skill(f"{ROOT}/old")
    world.skill(f"{ROOT}/edited")
    world.skill(".claude/skills/other")
    world.write(".claude/settings.json", '{"skillOverrides": {"x": "off"}}')
    world.ask("scan", agent="0x0")
    world.skill(f"{ROOT}/edited", body="New")
    assert [each[:2] for each in world.ask("scan")] == [("changed", "edited"), ("added", "other")]
    assert world.ask("scan") == []


@needs_git
def test_a_projects_url_is_not_fetched_for_an_agent_that_nobody_chose(world, server):
    server.publish({"r": {"SKILL.md": skill_text("r").encode()}})
    world.write("opencode.json", json.dumps({"skills": {"urls": [server.url]}}))
    for command, status in (
        ("list", 0),
        ("agents", 0),
        ("scan", 3),
        ("doctor", 0),
        ("remote refresh", 3),
    ):
        done = world.run(*command.split(), status=status)
        assert "not fetched" in done.stdout + done.stderr
    world.run("why", "r", status=1)
    assert server.requests == []
    assert world.names(agent="opencode") == ["r"] == world.names()


@pytest.mark.parametrize(
    ("link", "target"),
    [
        (".claude/commands/x.md", "~/.netrc"),
        (".claude/commands/x.md", ".env"),
        (".claude/commands", "~/notes"),
        (".claude/skills/x/SKILL.md", "~/notes/x.md"),
        (".claude/skills/x", "~/notes"),
    ],
)
def test_a_link_to_a_private_file_gives_its_name_alone(world, link, target):
    for file in (
        "~/.netrc",
        ".env",
        "~/notes/x.md" if link[-8:] != "skills/x" else "~/notes/SKILL.md",
    ):
        world.write(file, SECRET)
    world.link(link, world.path(target))
    assert world.names() == ["x"]
    commands = ["list --json", "show x --json", "prompt", "search hunter2", "scan", "log -p"]
    commands += ["why x -v", "doctor --fix", "debug skill --agent claude", "provenance x"]
    for command in commands:
        process = world.start(*command.split())
        assert b"hunter2" not in b"".join(process.communicate()), command
    assert not any(b"hunter2" in file.read_bytes() for file in world.db.parent.iterdir())


def test_a_command_is_a_single_file(world):
    world.link(".claude/commands/git/push.md", world.write("docs/push.md", "# Push it\n"))
    world.write(".claude/commands/git/pull.md", "Pull it\n")
    assert world.ask("get", "git:push").description == "Push it"
    world.ask("scan")
    file = world.write(".claude/commands/git/pull.md", "Pull it now\n")
    assert [(each.path, each.summary) for each in world.ask("scan")] == [
        (str(file), "pull.md edited")
    ]
    assert list(world.ask("provenance", "git:pull").files) == ["pull.md"]
    assert [(each.location, each.present) for each in world.ask("where", file)] == [
        (str(file), True)
    ]
    assert world.ask("doctor") == []


def test_dir_makes_folders_the_only_sources(world):
    shared(world)
    world.skill("skills/deep/down/b")
    world.skill("more/c")
    listed = world.json("--dir", "skills", "list", "--dir", "more")
    assert [(skill["name"], skill["source"]) for skill in listed] == [("b", "path"), ("c", "path")]
    assert "gone: not a folder" in world.run("--dir", "gone", "list", status=2).stderr


@needs_git
def test_cursor_searches_the_whole_repository_only_when_it_must(world):
    world.skill("pkg/.cursor/skills/far")
    assert (world.names(), world.names(cwd="pkg")) == ([], ["far"])
    assert world.names(agent="cursor") == world.names(all=True) == ["far"]
    assert world.ask("why", "far").agents["cursor"].in_effect
    world.write(".gitignore", "pk?\n")
    assert world.names(cwd="pkg") == world.names(agent="cursor") == []


@needs_git
def test_cost_and_doctor_give_no_easy_answer(world):
    world.skill(".agents/skills/near")
    world.skill("pkg/.agents/skills/far")
    assert {cost.agent: len(cost.skills) for cost in world.ask("cost")}["cursor"] == 2
    assert [each.code for each in world.ask("doctor", agent="claude")] == ["sees-no-skill"]
