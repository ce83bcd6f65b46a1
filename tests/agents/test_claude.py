"""Claude Code's rules. Those on managed settings follow its documentation, the rest the program."""

import json

import pytest

from skilldb.agents import claude
from skilldb.agents.claude import settings

SKILLS, COMMANDS = ".claude/skills", ".claude/commands"
SETTINGS, PERSONAL = ".claude/settings.json", "~/.claude/settings.json"
MANIFEST = ".claude-plugin/plugin.json"
CACHE = "~/.claude/plugins/cache/shop/kit"


def put(world, path, **keys):
    world.write(path, json.dumps(keys))


def header(*lines):
    return "\n".join(["---", "description: Text", *lines, "---", "Body.\n"])


def loaded(world, **options):
    return {skill.name: skill for skill in world.ask("list", agent="claude", **options)}


def names(world, **options):
    return sorted(loaded(world, **options))


def offered(world):
    return world.ask("prompt", agent="claude").included


def statuses(world):
    return [skill.status for skill in world.ask("list", agent="claude", all=True)]


def catalogue(world, folder, **entry):
    plugins = [{"name": "kit", "source": "./kit"} | entry]
    file = f"{folder}/.claude-plugin/marketplace.json"
    put(world, file, name="shop", owner={"name": "Test"}, plugins=plugins)


def local_plugin(world, manifest=None, **entry):
    """Enable the plugin in ~/shop/kit."""
    catalogue(world, "~/shop", **entry)
    if manifest is not None:
        put(world, f"~/shop/kit/{MANIFEST}", **{"name": "kit"} | manifest)
    shop = {"source": {"source": "directory", "path": str(world.path("~/shop"))}}
    put(world, PERSONAL, enabledPlugins={"kit@shop": True}, extraKnownMarketplaces={"shop": shop})


def installed_plugin(world, records, **entry):
    """Enable a plugin of a git marketplace, with one skill in each of two cached versions."""
    clone = "~/.claude/plugins/marketplaces/shop"
    catalogue(world, clone, **entry)
    for path in (f"{clone}/kit/skills/clone", f"{CACHE}/1/skills/old", f"{CACHE}/2/skills/new"):
        world.skill(path)
    shop = {
        "source": {"source": "git", "url": "https://git.invalid/shop.git"},
        "installLocation": str(world.path(clone)),
        "lastUpdated": "2026-01-01T00:00:00Z",
    }
    put(world, "~/.claude/plugins/known_marketplaces.json", shop=shop)
    put(world, "~/.claude/plugins/installed_plugins.json", version=2, plugins={"kit@shop": records})
    put(world, PERSONAL, enabledPlugins={"kit@shop": True})


def record(world, version, scope="user", **keys):
    return {"scope": scope, "installPath": str(world.path(f"{CACHE}/{version}")), **keys}


@pytest.mark.parametrize(
    ("text", "description"),
    [
        ("---\ndescription: |\n  One\n\n\n  two\n---\n", "One two"),
        ('---\ndescription: "One\\r\\n\\u200btwo  three"\n---\n', "One two  three"),
        ("---\ndescription: One\ttwo <b>\n---\n", "One two &lt;b&gt;"),
        ("---\ndescription: One --- two\n---\n", "One"),
        ("---\ndescription: Lost\nstray words\n---\n\n## Title\n", "Title"),
        ("x" * 101, "x" * 97 + "..."),
    ],
)
def test_descriptions(world, text, description):
    world.write(f"{SKILLS}/a/SKILL.md", text)
    assert loaded(world)["a"].description == description


def test_empty_files_get_a_placeholder(world):
    local_plugin(world)
    for path in (f"{SKILLS}/a/SKILL.md", f"{COMMANDS}/b.md", "~/shop/kit/commands/c.md"):
        world.write(path, "")
    world.write("~/shop/kit/skills/d/SKILL.md", "")
    descriptions = [skill.description for skill in loaded(world).values()]
    assert descriptions == ["Skill", "Custom command", "Plugin command", "Plugin skill"]
    assert offered(world) == ["a", "b"]


@pytest.mark.parametrize(
    ("line", "invoked_by"),
    [
        ("disable-model-invocation: Yes", "user"),
        ("disable-model-invocation: maybe", "both"),
        ("user-invocable: true", "both"),
        *((f"user-invocable: {value}", "model") for value in ("false", "no", "0", "[a]", "")),
    ],
)
def test_who_may_invoke(world, line, invoked_by):
    world.write(f"{SKILLS}/a/SKILL.md", header(line))
    assert loaded(world)["a"].invoked_by == invoked_by
    assert offered(world) == ([] if invoked_by == "user" else ["a"])


def test_a_skill_that_nobody_may_invoke_is_disabled(world):
    local_plugin(world)
    world.write(f"{SKILLS}/a/SKILL.md", header("user-invocable: no", "disable-model-invocation: 1"))
    world.write(f"{SKILLS}/b/SKILL.md", header("user-invocable: false"))
    put(world, SETTINGS, skillOverrides={"b": "user-invocable-only"})
    world.write("~/shop/kit/skills/c/SKILL.md", "---\nuser-invocable: false\n---\nBody.\n")
    assert statuses(world) == ["disabled"] * 3


def test_paths_defer_a_skill_but_not_a_command(world):
    world.write(f"{SKILLS}/a/SKILL.md", header("paths: src/*.py"))
    world.write(f"{SKILLS}/b/SKILL.md", header('paths: "**"'))
    world.write(f"{COMMANDS}/c.md", header("paths: src/*.py"))
    assert statuses(world) == ["deferred", "active", "active"]


def test_commands_are_named_by_their_paths(world):
    for path in ("git/push.md", ".hidden.md", "tool/SKILL.md", "tool/notes.md"):
        world.write(f"{COMMANDS}/{path}", header("name: other"))
    assert names(world) == [".hidden", "git:push", "tool"]


def test_a_skill_beats_a_command_and_that_is_no_tie(world):
    world.write(f"{COMMANDS}/a.md", header())
    world.write("~/.claude/commands/a.md", header())
    world.skill(f"{SKILLS}/a")
    assert world.folders(agent="claude") == [f"{SKILLS}/a"]
    assert "tie" not in world.codes


def test_a_command_that_is_a_file_beats_one_that_is_a_folder(world):
    world.write(f"{COMMANDS}/a.md", header())
    world.skill(f"{COMMANDS}/a")
    assert world.folders(agent="claude") == [f"{COMMANDS}/a.md"]
    assert "tie" not in world.codes


def test_the_user_cannot_type_a_name_with_a_space(world):
    world.write(f"{COMMANDS}/a b.md", header())
    world.write(f"{COMMANDS}/c d.md", header("disable-model-invocation: true"))
    assert [(name, s.invoked_by) for name, s in loaded(world).items()] == [("a b", "model")]


def test_of_two_commands_that_are_one_file_the_first_by_name_stays(world):
    world.link(f"{COMMANDS}/a.md", world.write(f"~/{COMMANDS}/z.md", header()))
    assert names(world) == ["a"]


def test_the_model_gets_the_next_skill_if_the_winner_is_for_the_user(world):
    world.write(f"~/{SKILLS}/a/SKILL.md", header("disable-model-invocation: true"))
    runner_up = world.skill(f"{SKILLS}/a")
    assert world.folders(agent="claude") == [f"~/{SKILLS}/a"]
    assert runner_up.as_posix() in world.ask("prompt", agent="claude").text
    put(world, SETTINGS, skillOverrides={"a": "user-invocable-only"})
    assert offered(world) == []


def test_overrides_merge_and_the_shared_file_counts_only_where_it_lies(world):
    for name in "abc":
        world.skill(f"{SKILLS}/{name}")
    world.path("pkg").mkdir()
    put(world, PERSONAL, skillOverrides={"a": "off", "b": "off"})
    put(world, SETTINGS, skillOverrides={"a": "name-only"})
    put(world, ".claude/settings.local.json", skillOverrides={"b": "user-invocable-only"})
    assert (names(world), offered(world)) == (["a", "b", "c"], ["a", "c"])
    assert names(world, cwd="pkg") == ["b", "c"]


@pytest.mark.parametrize(
    ("keys", "is_ignored"),
    [
        ({"model": 1}, True),
        ({"language": None}, True),
        ({"respectGitignore": 1}, True),
        ({"cleanupPeriodDays": 0}, True),
        ({"statusLine": {}}, True),
        ({"permissions": {"deny": "Skill"}}, True),
        ({"enabledPlugins": {"a@b": "yes"}}, True),
        ({"extraKnownMarketplaces": 1}, False),
        ({"hooks": 1, "unknown": 1}, False),
    ],
)
def test_a_wrong_value_voids_the_whole_file(world, keys, is_ignored):
    world.skill(f"{SKILLS}/a")
    put(world, SETTINGS, skillOverrides={"a": "off"}, **keys)
    assert names(world) == (["a"] if is_ignored else [])
    assert ("ignored-config" in world.codes) == is_ignored


@pytest.mark.parametrize(("start", "left"), [("\ufeff", []), ("// Note\n", ["a"])])
def test_settings_may_have_a_byte_order_mark_but_no_comment(world, start, left):
    world.skill(f"{SKILLS}/a")
    world.write(SETTINGS, start + '{"skillOverrides": {"a": "off"}}')
    assert names(world) == left


def test_deny_outranks_ask_and_keeps_a_skill_out_of_the_prompt(world):
    for name in "abc":
        world.skill(f"{SKILLS}/{name}")
    put(world, PERSONAL, permissions={"deny": ["Skill(a)"]})
    put(world, SETTINGS, permissions={"ask": ["Skill(a)", "Skill(b)", "Bash(c)"]})
    assert [skill.permission for skill in loaded(world).values()] == ["deny", "ask", "allow"]
    assert offered(world) == ["b", "c"]
    put(world, PERSONAL, permissions={"deny": ["Skill"]})
    assert offered(world) == []


@pytest.fixture
def managed(world, monkeypatch):
    for module in (claude, settings):
        monkeypatch.setattr(module, "MANAGED", world.path("~/managed").as_posix())
    return "~/managed"


def test_managed_skills_and_settings_are_the_strongest(world, managed):
    for path in (f"{managed}/{SKILLS}/a", f"~/{SKILLS}/a", f"{SKILLS}/b", f"{SKILLS}/c"):
        world.skill(path)
    put(world, SETTINGS, skillOverrides={"b": "on"})
    put(world, f"{managed}/managed-settings.json", skillOverrides={"b": "off", "c": "off"})
    put(world, f"{managed}/managed-settings.d/10.json", skillOverrides={"c": "on"})
    assert world.folders(agent="claude") == [f"{SKILLS}/c", f"{managed}/{SKILLS}/a"]


def test_only_managed_settings_can_allow_nothing_but_plugins(world, managed):
    local_plugin(world)
    world.skill("~/shop/kit/skills/b")
    world.skill(f"{SKILLS}/a")
    put(world, SETTINGS, strictPluginOnlyCustomization=["skills"])
    assert names(world) == ["a", "kit:b"]
    put(world, f"{managed}/managed-settings.json", strictPluginOnlyCustomization=["skills"])
    assert names(world) == ["kit:b"]


@pytest.mark.parametrize(
    ("manifest", "entry", "expected"),
    [
        (None, {}, ["kit:a-1", "kit:c"]),
        ({"name": "own"}, {}, ["own:a-1", "own:c"]),
        ({"skills": "./extra"}, {}, ["kit:a-1", "kit:b", "kit:c"]),
        ({"commands": ["./one.md"]}, {}, ["kit:a-1", "kit:one"]),
        ({}, {"commands": ["./one.md"]}, ["kit:a-1", "kit:c", "kit:one"]),
        ({"skills": ["extra"]}, {}, []),
        ({}, {"skills": ["extra"]}, []),
        ({}, {"skills": ["./extra"], "strict": False}, []),
    ],
)
def test_what_a_plugin_holds(world, manifest, entry, expected):
    local_plugin(world, manifest, **entry)
    for path in ("skills/a.1/SKILL.md", "extra/b/SKILL.md", "commands/c.md", "one.md"):
        world.write(f"~/shop/kit/{path}", header())
    assert names(world) == expected


@pytest.mark.parametrize(
    ("manifest", "entry", "expected"),
    [
        (None, {}, ["kit:root"]),
        ({"skills": []}, {}, []),
        ({}, {"skills": ["./extra"]}, ["kit:b", "kit:root"]),
        (None, {"skills": ["./extra"]}, ["kit:b"]),
        (None, {"skills": ["./missing"]}, ["kit:root"]),
    ],
)
def test_when_a_plugins_root_is_its_skill(world, manifest, entry, expected):
    local_plugin(world, manifest, **entry)
    world.skill("~/shop/kit", "root")
    world.skill("~/shop/kit/extra/b")
    assert names(world) == expected


def test_a_plugins_root_is_no_folder_of_skills(world):
    local_plugin(world)
    world.skill("~/shop/kit/a")
    world.write("~/shop/kit/commands/c.md", header())
    assert names(world) == ["kit:c"]


@pytest.mark.parametrize(("listed", "expected"), [("./skills/a", ["a"]), ("./gone", ["a", "b"])])
def test_an_entry_at_the_root_picks_its_skills_if_any_exists(world, listed, expected):
    local_plugin(world, source="./", skills=[listed])
    world.skill("~/shop/skills/a")
    world.skill("~/shop/skills/b")
    assert names(world) == [f"kit:{name}" for name in expected]


def test_the_first_install_record_that_counts_is_read(world):
    elsewhere = record(world, 2, "project", projectPath=str(world.root / "other"))
    installed_plugin(world, [elsewhere, record(world, 1)])
    assert names(world) == ["kit:old"]
    here = record(world, 2, "local", projectPath=str(world.repo))
    installed_plugin(world, [here, record(world, 1)])
    assert names(world) == ["kit:new"]
    put(world, SETTINGS, enabledPlugins={"kit@shop": False})
    assert names(world) == []


def test_an_install_record_whose_folder_is_gone_is_passed_over(world):
    installed_plugin(world, [record(world, 3), record(world, 1)])
    assert names(world) == ["kit:old"]


def test_a_projects_marketplace_needs_trust(world):
    local_plugin(world)
    world.skill("~/shop/kit/skills/a")
    world.write(SETTINGS, world.path(PERSONAL).read_text())
    world.path(PERSONAL).unlink()
    assert names(world) == []
    put(world, "~/.claude.json", projects={str(world.repo): {"hasTrustDialogAccepted": True}})
    assert names(world) == ["kit:a"]


def test_an_installed_plugin_outlives_a_faulty_entry(world):
    installed_plugin(world, [record(world, 1)], skills=["extra"])
    world.skill(f"{CACHE}/1/extra/b")
    assert names(world) == ["kit:old"]


def test_a_plugin_among_a_projects_skills_waits_for_trust(world):
    world.skill(f"{SKILLS}/pack")
    world.skill(f"{SKILLS}/pack/skills/a")
    world.write(f"{SKILLS}/pack/one.md", header())
    put(world, f"{SKILLS}/pack/{MANIFEST}", name="kit", commands=["./one.md"])
    assert names(world) == ["pack"]
    assert statuses(world).count("deferred") == 2
    put(world, "~/.claude.json", projects={str(world.repo): {"hasTrustDialogAccepted": True}})
    assert names(world) == ["kit:a", "kit:one", "pack"]


@pytest.mark.parametrize("lists", [{}, {"skills": ["faulty"]}])
def test_switching_off_a_plugin_among_the_skills_removes_its_own_skill_too(world, lists):
    world.skill(f"{SKILLS}/pack")
    put(world, f"{SKILLS}/pack/{MANIFEST}", name="kit", **lists)
    put(world, PERSONAL, enabledPlugins={"pack@skills-dir": False})
    assert names(world) == ["pack"]
    put(world, PERSONAL, enabledPlugins={"kit@skills-dir": False})
    assert names(world) == []
