"""There is no way round the gate: each of these must fail `verify` and `diff --exit-code`."""

import json
import os
import random
import shutil

import pytest
from world import skill_text

from skilldb import ConfigError

SETTINGS = ".claude/settings.json"
MARKET = {"source": {"source": "github", "repo": "acme/plugins"}}


@pytest.fixture
def guarded(world):
    world.skill(".claude/skills/deploy")
    world.write(".claude/skills/_shared/lib.sh", "true\n")
    world.write(".claude/commands/ship.md", "Ship it.\n")
    world.skill("skills/published")
    world.write("plugins/p/.claude-plugin/plugin.json", '{"name": "p"}')
    world.write("plugins/p/bin/tool", "true\n")
    world.write("plugins/bare/run.sh", "true\n")
    plugins = [{"name": name, "source": f"./plugins/{name}"} for name in ("p", "bare")]
    market = {"name": "m", "owner": {"name": "Acme"}, "plugins": plugins}
    world.write(".claude-plugin/marketplace.json", json.dumps(market))
    settings = {
        "permissions": {"deny": ["Skill(deploy)", "Read(.env)"]},
        "disableSkillShellExecution": True,
        "enabledPlugins": {"x@far": True},
        "extraKnownMarketplaces": {"far": MARKET},
    }
    world.write(SETTINGS, json.dumps(settings))
    world.write("opencode.json", '{"agent": {"plan": {"permission": {"skill": {"*": "deny"}}}}}')
    world.write(".gitignore", "node_modules\n")
    world.skill("node_modules/pkg/dot/skills/theirs")
    world.write("src/main.py", "")
    world.ask("lock")
    world.commit()


def replace(path, old, new):
    def change(world):
        text = world.path(path).read_text()
        assert old in text
        world.write(path, text.replace(old, new))

    return change


def write(path, text=skill_text("new")):  # noqa: B008
    return lambda world: world.write(path, text)


WAYS_ROUND = {
    **{
        path: write(path)
        for path in (
            *(
                f"{top}/skills/new/SKILL.md"
                for top in (".cursor", ".github", ".windsurf", ".Claude")
            ),
            *("skills/new/SKILL.md", "skills/published/notes.txt", "SKILL.md", "docs/x/skill.md"),
            *(".claude/commands/new.md", ".claude/commands/ship.md", ".opencode/command/x.md"),
            *(".claude/skills/_shared/lib.sh", ".Claude/Skills/_shared/x", ".claude/Settings.json"),
            *("plugins/p/bin/tool", "plugins/p/hooks/hooks.json", "plugins/bare/run.sh"),
            *(".claude/skills/plug/.claude-plugin/plugin.json", "skilldb.toml"),
        )
    },
    "marketplace": replace(SETTINGS, "acme/plugins", "evil/plugins"),
    "deny rule": replace(SETTINGS, '"Skill(deploy)", ', ""),
    "shell": replace(SETTINGS, '"disableSkillShellExecution": true, ', ""),
    "agent's permission": replace("opencode.json", '{"*": "deny"}', "{}"),
    "link into the ignored": lambda world: world.link(".agents", "node_modules/pkg/dot"),
}


@pytest.mark.parametrize("name", WAYS_ROUND)
def test_a_way_round_is_closed(world, guarded, name):
    WAYS_ROUND[name](world)
    assert world.ask("verify") and world.ask("diff", "HEAD", None, worktree=True)
    world.commit()
    assert world.ask("diff", "HEAD~1")
    world.ask("lock")
    assert world.ask("verify") == []


def test_what_bears_on_no_skill_is_no_difference(world, guarded):
    world.write("src/main.py", "print()\n")
    world.write("plugins/README.md", "About these.\n")
    replace(SETTINGS, "Read(.env)", "Read(.secret)")(world)
    world.commit()
    assert world.ask("verify") == world.ask("diff", "HEAD~1") == []


def test_a_plugin_at_the_root_covers_its_components_and_what_they_name(world):
    world.write(".claude-plugin/plugin.json", '{"name": "p", "mcpServers": "./conf/servers.json"}')
    command = {"hooks": [{"type": "command", "command": '"${CLAUDE_PLUGIN_ROOT}/tools/stop.sh"'}]}
    world.write("hooks/hooks.json", json.dumps({"hooks": {"Stop": [command]}}))
    for path in ("conf/servers.json", "tools/stop.sh", "tools/other.sh", "src/main.py"):
        world.write(path, "{}")
    world.ask("lock")
    lines = [
        json.loads(line) for line in world.path("skilldb.lock").read_text().split("\n") if line
    ]
    assert {line["path"] for line in lines if "path" in line} == {
        *(".claude-plugin/plugin.json", "hooks/hooks.json", "conf/servers.json", "tools/stop.sh")
    }
    assert {"path": "hooks/hooks.json", "can": "hook:Stop"} in lines


def test_a_skill_at_the_root_does_not_cover_the_lock(world):
    world.skill(".", "whole")
    world.ask("lock")
    world.commit()
    assert (world.ask("verify"), world.ask("lock").changed) == ([], False)
    world.write("run.sh", "true\n")
    world.ask("lock")
    world.commit()
    assert [d.summary for d in world.ask("diff", "HEAD~1")] == ["gains script:run.sh; run.sh added"]


def test_a_linked_folder_of_skills_is_locked_and_reported_once(world):
    world.skill(".agents/skills/a")
    world.link(".claude/skills", "../.agents/skills")
    world.config(paths=[".agents/skills"])
    assert world.ask("lock").skills == 1
    assert '"wins"' not in world.path("skilldb.lock").read_text()
    world.commit()
    world.skill(".agents/skills/a", body="New.\n")
    world.commit()
    assert world.run("diff", "HEAD~1").stdout.count("+New.") == 1
    assert [d.path for d in world.ask("verify")] == [".agents/skills/a"]


def test_an_ignored_skill_in_effect_is_in_every_report(world, guarded):
    world.write(".gitignore", "node_modules\nmine\n")
    world.skill(".claude/skills/mine")
    (row,) = world.json("verify")
    assert (row["kind"], row["path"]) == ("unguarded", ".claude/skills/mine/SKILL.md")
    for form in ("markdown", "sarif"):
        assert ".claude/skills/mine/SKILL.md" in world.run("verify", "--format", form).stdout


def test_an_ignored_skill_that_displaces_a_locked_one_is_a_difference(world):
    world.skill(".zeroxzero/skills/deploy")
    world.write(".gitignore", "mine\n")
    world.ask("lock")
    world.skill(".zeroxzero/skills/mine", "deploy")
    rows = world.json("verify", status=1)
    assert (rows[0]["kind"], rows[0]["previous"]) == ("winner", ".zeroxzero/skills/deploy")


TOPS = [".claude", ".agents", ".cursor", ".github", ".codex", ".gemini", ".opencode", ".zeroxzero"]
NAMES = ["a", "b", "c"]


def random_change(world, dice):
    base = dice.choice(["", "", "pkg/"])
    top = base + dice.choice(TOPS)
    name = dice.choice(NAMES)
    home = dice.choice([f"{top}/skills", f"{top}/skills", "lib", "lib/skills", "plug/skills"])
    word = f"{dice.random()}\n"

    def link(path, target):
        shutil.rmtree(world.path(path), ignore_errors=True)
        world.link(path, os.path.relpath(target, os.path.dirname(path) or "."))

    def remove():
        files = [path for path in world.git("ls-files").split("\n") if path != "skilldb.lock"]
        world.path(dice.choice(files)).unlink()

    def plugin():
        market = {
            "name": "m",
            "owner": {"name": "A"},
            "plugins": [{"name": "p", "source": "./plug"}],
        }
        world.write(".claude-plugin/marketplace.json", json.dumps(market))
        known = {"m": {"source": {"source": "directory", "path": "."}}}
        on = {"p@m": dice.random() < 0.8}
        world.write(SETTINGS, json.dumps({"extraKnownMarketplaces": known, "enabledPlugins": on}))

    def setting():
        action = dice.choice(["allow", "deny"])
        file, tree = dice.choice([
            (SETTINGS, {"skillOverrides": {name: dice.choice(["off", "on"])}}),
            (SETTINGS, {"permissions": {action: [f"Skill({name})"]}}),
            ("opencode.json", {"permission": {"skill": {name: action}}}),
            ("opencode.json", {"skills": {"paths": [dice.choice(["lib", "plug"])]}}),
            (".zeroxzero/config.yaml", {"skills": {"paths": [dice.choice(["lib", "plug"])]}}),
            (".gemini/settings.json", {"skills": {"disabled": [name]}}),
            (".github/copilot/settings.json", {"disabledSkills": [name]}),
        ])  # fmt: skip
        world.write(base + file, json.dumps(tree))

    changes = [
        *[lambda: world.skill(f"{home}/{name}", dice.choice(NAMES), body=word)] * 4,
        lambda: world.write(f"{home}/{name}/scripts/run.sh", word),
        lambda: world.write(f"{top}/commands/{name}.md", word),
        lambda: world.write(f"lib/{name}.md", skill_text(name, word)),
        lambda: link(f"{top}/skills/{name}", f"lib/{dice.choice(NAMES)}"),
        lambda: link(f"{top}/skills", dice.choice(["lib", "lib/skills", ".agents/skills"])),
        lambda: link(top, dice.choice(["lib", "plug"])),
        lambda: link(f"{home}/{name}/SKILL.md", f"lib/{dice.choice(NAMES)}.md"),
        lambda: link(f"{top}/commands/{name}.md", f"lib/{dice.choice(NAMES)}.md"),
        lambda: link(f"{home}/{name}/scripts", f"lib/{dice.choice(NAMES)}/scripts"),
        *(remove, plugin, setting, setting),
    ]
    dice.choice(changes)()


def in_effect(world):
    """What every agent has in each package, with the content of every file that it can reach."""
    seen = set()
    for package in (".", "pkg"):
        for skill in world.ask("list", cwd=package, agent="all"):
            files = [(skill.sha256,)]
            folder = os.path.dirname(skill.location)
            if skill.location.endswith("/SKILL.md") and os.path.isfile(f"{folder}/scripts/run.sh"):
                files.append(world.path(f"{folder}/scripts/run.sh").read_text())
            seen.add((package, skill.name, skill.agents, skill.permission, *files))
    return seen


@pytest.mark.parametrize("seed", range(int(os.environ.get("SKILLDB_LAYOUTS", 4))))
def test_whenever_any_agents_skills_differ_the_gate_fails(world, seed):
    dice = random.Random(seed)
    world.write("pkg/main.py", "")
    world.write("pkg/other.py", "")
    world.skill(".agents/skills/a")
    world.ask("lock")
    world.commit()
    before = in_effect(world)
    caught = 0
    for step in range(20):
        try:
            for _ in range(dice.randint(1, 3)):
                random_change(world, dice)
            world.path("pkg").mkdir(exist_ok=True)
            world.commit()
            world.git("clean", "-fdq", "-e", "pkg")  # A clone has no empty folders.
            differences = world.ask("verify"), world.ask("diff", "HEAD~1")
        except OSError, ConfigError:  # A path ran through a loop of links, or into a file.
            world.git("add", "-A")
            world.git("reset", "-q", "--hard")
            continue
        after = in_effect(world)
        if after != before:
            assert all(differences), (step, before ^ after, world.git("show", "--stat"))
            caught += 1
        before = after
        world.ask("lock")
        assert world.ask("verify") == []
        world.commit()
    assert caught > 3


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        (
            "opencode.json",
            '{"permission": {"*": "allow", "skill": "deny"}}',
            '{"permission": {"skill": "deny", "*": "allow"}}',
        ),
        ("opencode.json", '{"default_agent": "plan"}', '{"default_agent": "build"}'),
        (".opencode/agent/a.md", '---\npermission:\n  "*": deny\n---\n', "Free.\n"),
    ],
)
def test_a_rule_that_reaches_skills_without_naming_them(world, path, before, after):
    world.write(path, before)
    world.run("lock")
    world.write(path, after)
    assert path in world.run("verify", status=1).stdout
