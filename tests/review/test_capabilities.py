"""What a skill can do, wherever that is shown, and the policy on it."""

import json

import pytest

FOLDER = ".claude/skills/deploy"


def with_header(world, lines="", body="Body.\n"):
    world.write(f"{FOLDER}/SKILL.md", f"---\nname: deploy\ndescription: D\n{lines}---\n{body}")


def capabilities(world):
    return list(world.ask("provenance", "deploy").capabilities)


@pytest.mark.parametrize(
    ("header", "body", "expected"),
    [
        ("", "Use Bash! `ls` is fine.\n", []),
        ("allowed-tools: Bash Read\n", "", ["tool:Bash", "tool:Read"]),
        ("allowed-tools: Bash(git add:*), Read\n", "", ["tool:Bash(git add:*)", "tool:Read"]),
        ("allowed-tools:\n- Bash\n- mcp__db__q\n", "", ["mcp:db", "tool:Bash", "tool:mcp__db__q"]),
        ('"allowed-\\x74ools": Bash\n', "", ["tool:Bash"]),
        ("argument-hint: [a] [b]\nallowed-tools: Bash\n", "", ["tool:Bash"]),
        ("hooks:\n  Stop:\n  - hooks: [{type: command, command: x}]\n", "", ["hook:Stop"]),
        ("", "Branch: !`git branch`\n", ["shell"]),
        ("", "```!\nls\n```\n", ["shell"]),
        ("", "https://me:pw@A.Example:8/x, (http://b.org).\n", ["host:a.example", "host:b.org"]),
        ("", "https://${A}.a.org/x https://b.{c}.org", ["host:*.a.org", "host:b.*.org"]),
        ("", "https://a.$(id).org https://[ORG].b.org", ["host:*.b.org", "host:a.*.org"]),
        ("", "https://%ORG%.a.org http://[::1]:80", ["host:*.a.org", "host:[::1]"]),
        ("", "https://$HOST/x http://{{ host }}:80 https://a.org${PATH}", ["host:a.org"]),
        ("", "**https://a.org**. <https://b.org>. https://<you>.c.org", ["host:*.c.org", "host:a.org", "host:b.org"]),  # noqa: E501
    ],
)  # fmt: skip
def test_the_facts_of_a_skill_file(world, header, body, expected):
    with_header(world, header, body)
    assert capabilities(world) == expected


def test_the_facts_of_supporting_files(world):
    with_header(world)
    world.write(f"{FOLDER}/scripts/run.sh", b"curl https://a.example\0\n")
    world.write(f"{FOLDER}/tool", "#!/bin/sh\n")
    world.write(f"{FOLDER}/notes.txt", "https://wide.example".encode("utf-16"))
    world.write(f"{FOLDER}/logo.png", b"\x89PNG\0http://picture.example")
    world.write(f"{FOLDER}/.mcp.json", '{"mcpServers": {"db": {}}}')
    world.link(f"{FOLDER}/key", world.write("~/.netrc", "https://private.example"))
    expected = [
        "host:a.example",
        "host:wide.example",
        "mcp:db",
        "script:scripts/run.sh",
        "script:tool",
    ]
    assert capabilities(world) == expected
    rows = world.json("sql", "SELECT capability FROM capabilities WHERE name = 'deploy'")
    assert sorted(row["capability"] for row in rows) == expected


def test_gains_come_first_in_scan_verify_and_diff(world):
    world.skill(".claude/skills/a-typo")
    with_header(world, body="https://old.example\n")
    world.ask("scan")
    world.ask("lock")
    world.commit()
    world.skill(".claude/skills/a-typo", body="Mended.\n")
    with_header(world, "allowed-tools: Bash\n")
    world.commit()
    for command, status in (("scan", 0), ("verify", 1), ("diff HEAD~1", 0)):
        rows = world.json(*command.split(), status=status)
        first, second = rows["changed"] if command == "scan" else rows
        assert (first["gains"], first["loses"]) == (["tool:Bash"], ["host:old.example"])
        assert first["summary"].startswith("gains tool:Bash; SKILL.md edited")
        assert (second["name"], second["gains"]) == ("a-typo", [])
    report = world.run("diff", "HEAD~1", "--format", "markdown").stdout
    assert report.index("2 changed") < report.index("`tool:Bash`") < report.index("a-typo")


def test_a_lock_that_hides_a_capability_does_not_verify(world):
    with_header(world, "allowed-tools: Bash\n")
    world.ask("lock")
    lines = world.path("skilldb.lock").read_text().splitlines(keepends=True)
    world.write("skilldb.lock", "".join(line for line in lines if '"can"' not in line))
    assert [d.gains for d in world.ask("verify")] == [["tool:Bash"]]


def test_a_policy_and_its_waivers(world):
    with_header(world, "allowed-tools: Bash(ls) Read\n")
    policy = '[policy]\nforbid = ["tool:Bash*", "hook:*"]\n'
    world.write("skilldb.toml", policy)
    (breach,) = world.json("doctor", status=1)
    assert (breach["code"], breach["severity"]) == ("forbidden", "error")
    assert "tool:Bash(ls)" in breach["cause"] and "Read" not in breach["cause"]

    world.write("skilldb.toml", f'{policy}[[ignore]]\ncode = "forbidden"\npath = "{FOLDER}"\n')
    assert world.json("doctor") == []
    organisation = world.write("../policy.toml", policy)
    assert len(world.json("doctor", "--policy", organisation, status=1)) == 1
    assert "cannot be read" in world.run("doctor", "--policy", "nope.toml", status=2).stderr


def test_a_policy_covers_commands_and_the_hooks_of_plugins(world):
    world.write(".claude/commands/x.md", "Run !`ls`\n")
    world.write("plug/.claude-plugin/plugin.json", '{"name": "p"}')
    world.write("plug/hooks/hooks.json", json.dumps({"hooks": {"Stop": [{"hooks": []}]}}))
    world.write("skilldb.toml", '[policy]\nforbid = ["shell", "hook:*"]\n')
    found = world.json("doctor", "--all", status=1)
    paths = [world.short(each["path"]) for each in found if each["code"] == "forbidden"]
    assert sorted(paths) == [".claude/commands/x.md", "plug/hooks/hooks.json"]


@pytest.mark.parametrize("pattern", ["Bash", "tools:*", "shell:*", "hook"])
def test_a_pattern_that_can_match_nothing_is_refused(world, pattern):
    with_header(world)
    world.write("skilldb.toml", f'[policy]\nforbid = ["{pattern}"]\n')
    assert f"no capability can match '{pattern}'" in world.run("doctor", status=2).stderr


HOOKS = json.dumps({"hooks": {"Stop": [{"hooks": []}]}})


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("plug/commands/deep/x.md", "Run !`ls`\n"),
        ("plug/agents/x.md", "---\nallowed-tools: Bash\n---\n"),
        ("plug/more/x.md", "Run !`ls`\n"),
        ("bare/hooks/hooks.json", HOOKS),
        (".opencode/command/x.md", "Run !`ls`\n"),
        (".cursor/commands/x.md", "Run !`ls`\n"),
        (".gemini/commands/x.toml", 'prompt = "!{ls}"'),
        ("apps/web/.claude/commands/x.md", "Run !`ls`\n"),
        ("any/skill.md", "---\nallowed-tools: '*'\n---\n"),
    ],
)
def test_a_policy_covers_what_no_agent_loads_here_today(world, path, content):
    world.write("plug/.claude-plugin/plugin.json", '{"name": "p", "commands": "./more"}')
    market = {"name": "m", "owner": {"name": "o"}, "plugins": [{"name": "b", "source": "./bare"}]}
    world.write(".claude-plugin/marketplace.json", json.dumps(market))
    world.write(path, content)
    world.write("skilldb.toml", '[policy]\nforbid = ["shell", "hook:*", "tool:Bash(rm*"]\n')
    found = [world.short(each.path) for each in world.ask("doctor") if each.code == "forbidden"]
    assert found == [path]


@pytest.mark.parametrize(
    ("link", "target"),
    [
        (".claude/skills/x", "../../library/x"),
        (".claude/skills", "../library"),
        (".claude/commands/z.md", "../../library/x/SKILL.md"),
    ],
)
def test_a_new_link_gains_what_the_skill_behind_it_can_do(world, link, target):
    world.write("library/x/SKILL.md", "---\nname: x\ndescription: X\nallowed-tools: Bash\n---\n")
    world.write("library-2/y/SKILL.md", "---\nname: y\ndescription: Y\nallowed-tools: Edit\n---\n")
    world.ask("lock")
    world.commit()
    world.link(link, target)
    world.commit()
    for command, status in (("verify", 1), ("diff HEAD~1", 0)):
        rows = world.json(*command.split(), status=status)
        assert [(row["path"], row["gains"]) for row in rows] == [(link, ["tool:Bash"])]
