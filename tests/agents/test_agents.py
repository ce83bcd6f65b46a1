import json

import pytest
from world import needs_git, skill_text

OTHERS = ("opencode", "codex", "gemini", "claude")


@pytest.fixture(autouse=True)
def trusted(world):
    world.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"


def test_each_agent_reads_its_own_folders(world):
    for maker in ("zeroxzero", "opencode", "codex", "gemini", "claude", "agents"):
        world.skill(f".{maker}/skills/{maker}")
    assert {agent: world.names(agent=agent) for agent in OTHERS} == {
        "opencode": ["agents", "claude", "opencode"],
        "codex": ["agents", "codex"],
        "gemini": ["agents", "gemini"],
        "claude": ["claude"],
    }
    # One walk serves every agent that reads a folder.
    assert world.sql("SELECT count(*) FROM sources WHERE path LIKE '%.agents%'") == [(1,)]


@pytest.mark.parametrize(
    ("text", "loaders"),
    [
        ("---\ndescription: b\n---\n", {"codex", "claude"}),
        ("---\nname: a\n---\n", {"opencode", "claude"}),
        ("---\nname: 12\ndescription: b\n---\n", {"codex", "gemini", "claude"}),
        ("\ufeff" + skill_text("a"), {"opencode", "gemini", "claude"}),
        ("---\nName: a\nDescription: b\n---\n", {"gemini", "claude"}),
        ("---\nName: a\ndescription: b\n---\n", {"codex", "gemini", "claude"}),
        ("---\nname: a\nDescription: b\n---\n", {"opencode", "gemini", "claude"}),
        ("No header.\n", {"claude"}),
    ],
)
def test_header_rules(world, text, loaders):
    for folder in (".agents", ".claude"):
        world.write(f"{folder}/skills/a/SKILL.md", text)
    assert {agent for agent in OTHERS if world.names(agent=agent)} == loaders


def test_depths(world):
    for folder in ("a", "g/b", "1/2/3/4/5/6/c", ".d"):
        world.skill(f".agents/skills/{folder}", folder[-1])
    assert [world.names(agent=agent) for agent in OTHERS[:3]] == [list("abcd"), list("ab"), ["a"]]


def test_duplicates(world):
    for folder in (".agents", "~/.agents", ".claude", "~/.claude"):
        world.skill(f"{folder}/skills/a")
    assert world.folders(agent="codex") == [".agents/skills/a", "~/.agents/skills/a"]
    assert world.folders(agent="gemini") == [".agents/skills/a"]
    assert world.folders(agent="claude") == ["~/.claude/skills/a"]
    assert "race" in world.ask("why", "a", agent="opencode").rule


@pytest.mark.parametrize(
    ("agent", "file", "text"),
    [
        ("codex", "~/.codex/config.toml", '[[skills.config]]\nname = "a"\nenabled = false\n'),
        ("codex", ".codex/skills/a/agents/openai.yaml", "policy: {products: [other]}"),
        ("gemini", ".gemini/settings.json", '// note\n{"skills": {"disabled": ["A",]}}'),
        ("claude", ".claude/settings.json", '{"skillOverrides": {"a": "off"}}'),
    ],
)
def test_why_names_the_file_that_disables_a_skill(world, agent, file, text):
    world.skill(f".{agent}/skills/a")
    setting = world.write(file, text)
    assert world.names(agent=agent) == []
    assert setting.as_posix() in world.ask("why", "a", agent=agent).candidates[0].reason


def test_gemini_needs_trust(world):
    del world.env["GEMINI_CLI_TRUST_WORKSPACE"]
    world.skill(".gemini/skills/a")
    assert (world.names(agent="gemini"), world.codes) == ([], ["untrusted-folder"])
    answer = world.ask("why", "a", agent="gemini")
    assert (answer.status, "untrusted" in answer.cause) == ("deferred", True)
    world.write("~/.gemini/trustedFolders.json", json.dumps({str(world.root): "TRUST_FOLDER"}))
    assert world.names(agent="gemini") == ["a"]


def test_codex_plugins_links_and_folder_cap(world):
    for version in ("1.9", "1.10"):
        root = f"~/.codex/plugins/cache/m/p/{version}"
        world.write(f"{root}/.codex-plugin/plugin.json", '{"name": "p"}')
        world.skill(f"{root}/skills/v{version}")
    world.write("~/.codex/config.toml", '[plugins."p@m"]\n')
    for name in ("x", "y"):
        world.link(f".agents/skills/{name}", world.skill("shared/real").parent)
    for number in range(1998):
        world.path(f".codex/skills/f{number}").mkdir(parents=True)
    world.skill(".codex/skills/last")
    world.skill(".codex/skills/over")
    assert world.names(agent="codex") == ["last", "p:v1.10", "real"]
    assert world.short(world.ask("get", "real", agent="codex").location) == "shared/real"


def test_claude_names_by_folder_and_loads_a_file_once(world):
    world.link(
        ".claude/skills/alias", world.write("~/.claude/skills/a/SKILL.md", "\nFirst\n").parent
    )
    assert [(s.name, s.description) for s in world.ask("list", agent="claude")] == [("a", "First")]
    assert world.ask("get", "alias", agent="claude") is None


def test_comparing_agents(world):
    world.skill(".claude/skills/a", body="One")
    world.write(".agents/skills/a/SKILL.md", "\ufeff" + skill_text("a"))
    headings, row = (line.split("\t") for line in world.run("agents").stdout.splitlines())
    assert dict(zip(headings, row, strict=True)) == {
        "name": "a",
        "0x0": "-",
        "opencode": "A",
        "codex": "-",
        "gemini": "A",
        "claude": "B",
        "copilot": "A",
        "cursor": "B",
        "": "conflict",
    }
    assert "--agent claude has 1" in world.run("list", "--agent", "0x0").stderr
    assert len(world.json("list", env={"SKILLDB_AGENT": "claude"})) == 1
    (finding,) = [each for each in world.ask("doctor") if each.code == "agents-disagree"]
    assert finding.cause.endswith("but rejected by codex: the file has a byte order mark")


@needs_git
def test_agents_that_disagree_in_another_package_are_found_with_all(world):
    file = world.write("pkg/web/.agents/skills/a/SKILL.md", "\ufeff" + skill_text("a"))
    world.path("other").mkdir()
    assert world.ask("doctor", cwd="other") == []
    (finding,) = world.ask("doctor", cwd="other", all=True)
    assert (finding.code, finding.path) == ("agents-disagree", str(file))


def test_what_an_agent_keeps_from_its_model_is_not_served(world):
    world.write(
        ".claude/skills/manual/SKILL.md",
        "---\nname: manual\ndescription: b\ndisable-model-invocation: true\n---\n",
    )
    world.write(".claude/skills/vague/SKILL.md", "---\nname: vague\n---\n")
    assert world.names(agent="claude") == world.names(agent="opencode") == ["manual", "vague"]
    assert world.ask("prompt", agent="claude").included == ["vague"]
    assert world.ask("prompt", agent="opencode").included == ["manual"]


@needs_git
def test_doctor_reports_any_agents_broken_config(world):
    world.write("opencode.json", "{bad")
    for agent, severity in (("opencode", "error"), ("0x0", "warning")):
        found = {(f.code, f.severity) for f in world.ask("doctor", agent=agent)}
        assert found == {("bad-config", severity)}


@pytest.mark.parametrize("private", ["KEY=SECRET\n", "---\napiKey: SECRET\n"])
def test_a_link_to_something_private_is_not_stored_listed_or_served(world, private):
    world.link(".claude/skills/a/SKILL.md", world.write("~/private", private))
    commands = ("list", "scan", "log -p", "prompt")
    printed = [world.json("--agent", "claude", *command.split()) for command in commands]
    assert ([skill["name"] for skill in printed[0]], printed[-1]["included"]) == (["a"], [])
    assert "SECRET" not in repr(printed) + world.db.read_bytes().decode("latin-1")


def test_search_knows_a_text_by_the_name_that_it_has_now(world):
    folder = world.skill(".claude/skills/alpha-tool", "quokka-tool", description="Text").parent
    assert len(world.ask("search", "alpha", agent="claude")) == 1
    folder.rename(folder.with_name("zebra-tool"))
    found = [len(world.ask("search", word, agent="claude")) for word in ("alpha", "zebra")]
    assert (found, len(world.ask("search", "quokka", agent="opencode"))) == ([0, 1], 1)


def test_a_file_in_two_sources_has_one_history(world):
    world.config(paths=[".claude"])
    for body, agents in (("1", "claude opencode"), ("2", "claude"), ("3", "opencode claude 0x0")):
        world.skill(".claude/skills/a", body=body)
        for agent in agents.split():
            world.names(agent=agent)
    third, second, first = world.ask("log", "a")
    assert (third.previous_sha256, second.previous_sha256) == (second.sha256, first.sha256)
    assert world.ask("provenance", "a").first_seen == first.time
