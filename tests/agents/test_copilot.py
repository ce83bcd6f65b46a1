"""Copilot CLI's rules, as the real program follows them."""

import json

import pytest

SKILLS, COMMANDS = ".github/skills", ".claude/commands"
PERSONAL, PROJECT = "~/.copilot/settings.json", ".github/copilot/settings.json"
STATE = "~/.copilot/config.json"


def put(world, path, **keys):
    world.write(path, json.dumps(keys))


def header(*lines):
    return "\n".join(["---", "description: Text", *lines, "---", "Body.\n"])


def loaded(world):
    return {skill.name: skill for skill in world.ask("list", agent="copilot")}


def names(world):
    return sorted(loaded(world))


def trust(world, **state):
    put(world, STATE, trustedFolders=[str(world.repo)], **state)


def install(world, *plugins):
    """Install plugins in the home, each with one skill of its own name."""
    records = []
    for name in plugins:
        folder = world.skill(f"~/{name}/skills/{name}").parents[2]
        record = {"name": name, "marketplace": "shop", "installed_at": "2026-01-01T00:00:00Z"}
        records.append(record | {"enabled": True, "cache_path": str(folder)})
    trust(world, installedPlugins=records)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (header("license: a\tb"), ["command", "skill"]),
        (header("metadata:", "\tkey: value"), []),
        (header("argument-hint:", "allowed-tools: [Read]"), ["command", "skill"]),
        (header("argument-hint: [file]"), []),
        (header("allowed-tools:"), []),
        (header("allowed-tools: [1]"), []),
        (header("name:"), []),
        (header("stray words"), []),
        (header("disable-model-invocation: yes"), []),
        (header("user-invocable: no"), ["command"]),
        ("No header.\n", ["command"]),
        ("-" + header(), []),
        (header().replace("---", "---yaml", 1), []),
        ("---\n- item\n---\nBody.\n", ["command", "skill"]),
    ],
)
def test_which_headers_load(world, text, expected):
    world.write(f"{SKILLS}/skill/SKILL.md", text)
    world.write(f"{COMMANDS}/command.md", text)
    assert names(world) == expected


@pytest.mark.parametrize(
    ("text", "description"),
    [
        ("---\ndescription: |\n  One\n  two\n---\n", "One\ntwo"),
        ("---\ndescription: >\n  One\n  two\nlicense: MIT\n---\n", "One two\n"),
        ("---\nname: a\n---\n# Title\nOne\n\n  two\nthree\nfour\n", "One two three"),
        ("---\nname: a\n---\n" + "x" * 1100, "x" * 1024),
    ],
)
def test_descriptions(world, text, description):
    world.write(f"{SKILLS}/a/SKILL.md", text)
    assert loaded(world)["a"].description == description


def test_who_may_invoke(world):
    no_model, no_user = "disable-model-invocation: true", "user-invocable: false"
    for name, lines in {"a": [no_model], "b": [no_user], "c": [no_model, no_user]}.items():
        world.write(f"{SKILLS}/{name}/SKILL.md", header(*lines, "paths: src/*"))
    assert [loaded(world)[name].invoked_by for name in "ab"] == ["user", "model"]
    assert names(world) == ["a", "b", "c"]
    assert world.ask("prompt", agent="copilot").included == ["b"]


def test_commands_lie_directly_in_a_projects_folder_and_lose_to_skills(world):
    for path in ("a.md", "b.md", ".hidden.md", "git/push.md"):
        world.write(f"{COMMANDS}/{path}", header())
    world.write(f"~/{COMMANDS}/c.md", header())
    world.skill("~/.copilot/skills/b")
    assert world.folders(agent="copilot") == [f"{COMMANDS}/a.md", "~/.copilot/skills/b"]


def test_a_projects_settings_need_trust_and_join_the_users(world):
    for name in "abc":
        world.skill(f"{SKILLS}/{name}")
    put(world, PERSONAL, disabledSkills=["a", "C"])
    put(world, PROJECT, disabledSkills=["b"])
    assert names(world) == ["b", "c"]
    trust(world)
    assert names(world) == ["c"]


def test_a_project_may_add_only_its_own_folders(world):
    outside = str(world.skill("~/library/b").parents[1])
    world.skill("vendor/a")
    trust(world)
    put(world, PROJECT, skillDirectories=["vendor", outside])
    assert world.names(agent="copilot", cwd="vendor") == ["a"]
    put(world, PERSONAL, skillDirectories=[outside])
    assert names(world) == ["a", "b"]


def test_a_projects_local_folders_replace_its_shared_ones_and_beat_the_users(world):
    trust(world)
    local = ".github/copilot/settings.local.json"
    for file, folder in ((PERSONAL, "user"), (PROJECT, "shared"), (local, "local")):
        put(world, file, skillDirectories=[folder])
        world.skill(f"{folder}/{folder}")
        world.skill(f"{folder}/a")
    assert world.folders(agent="copilot") == ["local/a", "local/local", "user/user"]


def test_a_project_adds_no_folders_if_only_a_subfolder_is_trusted(world):
    world.skill("vendor/a")
    put(world, PROJECT, skillDirectories=["vendor"])
    put(world, STATE, trustedFolders=[str(world.path("vendor"))])
    assert world.names(agent="copilot", cwd="vendor") == []


def test_without_git_a_projects_settings_only_add_folders(world):
    world.skill("~/loose/vendor/a")
    put(world, f"~/loose/{PROJECT}", skillDirectories=["vendor"], disabledSkills=["a"])
    assert world.names(agent="copilot", cwd="~/loose") == []
    put(world, STATE, trustedFolders=[str(world.home)])
    assert world.names(agent="copilot", cwd="~/loose") == ["a"]


@pytest.mark.parametrize("file", [PERSONAL, PROJECT])
@pytest.mark.parametrize(
    ("start", "voids"),
    [
        ('{"unknown": 1,', []),
        ("\ufeff{", [PROJECT]),
        ("// Note\n{", [PROJECT]),
        ('{"permissions": [],', [PERSONAL]),
        ('{"statusLine": {},', [PERSONAL]),
        ('{"model": 1,', [PERSONAL, PROJECT]),
        ('{"skillDirectories": [1],', [PERSONAL, PROJECT]),
        ('{"enabledPlugins": {"a@b": "yes"},', [PERSONAL, PROJECT]),
    ],
)
def test_what_voids_a_settings_file(world, file, start, voids):
    world.skill(f"{SKILLS}/a")
    trust(world)
    world.write(file, start + '"disabledSkills": ["a"]}')
    assert names(world) == (["a"] if file in voids else [])
    assert ("ignored-config" in world.codes) == (file in voids)


def test_only_the_users_switches_turn_off_the_plugins_that_they_leave_out(world):
    install(world, "a", "b", "c")
    put(world, PROJECT, enabledPlugins={"a@shop": True, "b@shop": False})
    assert names(world) == ["a", "c"]
    put(world, PERSONAL, enabledPlugins={})
    assert names(world) == ["a"]


@pytest.mark.parametrize(
    ("lists", "expected"),
    [
        ({}, ["c", "kit"]),
        ({"skills": "./extra"}, ["b", "c"]),
        ({"commands": "more"}, ["d", "kit"]),
        ({"commands": ["./more/d.md", "./commands"]}, ["c", "d", "kit"]),
        ({"commands": []}, ["kit"]),
    ],
)
def test_a_manifests_lists_replace_the_usual_folders(world, lists, expected):
    install(world, "kit")
    for path in ("extra/b/SKILL.md", "commands/c.md", "more/d.md"):
        world.write(f"~/kit/{path}", header())
    put(world, "~/kit/.github/plugin/plugin.json", name="kit", **lists)
    assert names(world) == expected


def test_a_local_marketplace_is_read_in_place_without_its_lists(world):
    world.skill("~/shop/kit", "root")
    world.skill("~/shop/kit/extra/b")
    plugins = [{"name": "kit", "source": "./kit", "skills": ["./extra"]}]
    catalogue = "~/shop/.claude-plugin/marketplace.json"
    put(world, catalogue, name="shop", owner={"name": "Test"}, plugins=plugins)
    shop = {"source": {"source": "directory", "path": str(world.path("~/shop"))}}
    put(world, PERSONAL, enabledPlugins={"kit@shop": True}, extraKnownMarketplaces={"shop": shop})
    assert names(world) == ["root"]
