"""Codex's plugins, Gemini CLI's extensions and Cursor's rules."""

import json

import pytest
from world import needs_git, skill_text

CODEX_CONFIG = "~/.codex/config.toml"
CACHE = "~/.codex/plugins/cache/shop/kit"
EXTENSIONS = "~/.gemini/extensions"


def put(world, path, **keys):
    world.write(path, json.dumps(keys))


def cache_version(world, version, **manifest):
    world.skill(f"{CACHE}/{version}/skills/v{version}")
    put(world, f"{CACHE}/{version}/.codex-plugin/plugin.json", name="kit", **manifest)
    world.write(CODEX_CONFIG, '[plugins."kit@shop"]\n')


def test_codex_takes_the_local_version_or_else_the_highest(world):
    cache_version(world, "1.9")
    cache_version(world, "1.10")
    assert world.names(agent="codex") == ["kit:v1.10"]
    cache_version(world, "local")
    assert world.names(agent="codex") == ["kit:vlocal"]


def test_a_codex_manifest_replaces_the_skills_folder(world):
    cache_version(world, "1", skills="./extra")
    world.skill(f"{CACHE}/1/extra/b")
    assert world.names(agent="codex") == ["kit:b"]
    world.path(f"{CACHE}/1/.codex-plugin/plugin.json").unlink()
    assert world.names(agent="codex") == []


@pytest.mark.parametrize(
    "config",
    [
        "",
        '[plugins."kit@shop"]\nenabled = false\n',
        '[plugins."kit@shop"]\n[features]\nplugins = false\n',
    ],
)
def test_a_codex_plugin_is_off(world, config):
    cache_version(world, "1")
    assert world.names(agent="codex") == ["kit:v1"]
    world.write(CODEX_CONFIG, config)
    assert world.names(agent="codex") == []


@pytest.mark.parametrize("kind", ["codex", "claude", "cursor"])
def test_a_manifest_above_a_skills_real_folder_gives_codex_a_prefix(world, kind):
    world.skill(".agents/skills/plain")
    world.skill("~/library/skills/a")
    world.link(".agents/skills/a", world.path("~/library/skills/a"))
    put(world, f"~/library/.{kind}-plugin/plugin.json", name="kit")
    for name, left in (("a", ["kit:a", "plain"]), ("kit:a", ["plain"])):
        world.write(CODEX_CONFIG, f'[[skills.config]]\nname = "{name}"\nenabled = false\n')
        assert world.names(agent="codex") == left


def test_a_gemini_extension_needs_a_version_and_loses_to_a_personal_skill(world):
    for path in ("kit/skills/a", "kit/skills/b", "bare/skills/c"):
        world.skill(f"{EXTENSIONS}/{path}")
    put(world, f"{EXTENSIONS}/kit/gemini-extension.json", name="kit", version="1")
    put(world, f"{EXTENSIONS}/bare/gemini-extension.json", name="bare")
    world.skill("~/.gemini/skills/b")
    assert world.folders(agent="gemini") == [f"{EXTENSIONS}/kit/skills/a", "~/.gemini/skills/b"]


def test_a_linked_gemini_extension_is_switched_by_folder(world):
    world.skill("~/work/skills/a")
    put(world, "~/work/gemini-extension.json", name="kit", version="1")
    link = f"{EXTENSIONS}/kit/.gemini-extension-install.json"
    put(world, link, type="link", source=str(world.path("~/work")))
    world.path("pkg").mkdir()
    rules = [f"!{world.repo}/*", f"{world.repo}/pkg/*"]
    put(world, f"{EXTENSIONS}/extension-enablement.json", kit={"overrides": rules})
    assert world.names(agent="gemini") == []
    assert world.names(agent="gemini", cwd="pkg") == ["a"]


def test_cursor_reads_skills_among_its_rules_unless_they_always_apply(world):
    world.skill(".cursor/rules/a", "other")
    world.write(".cursor/rules/style.mdc", skill_text("style"))
    world.write(".cursor/skills/b/SKILL.md", "---\ndescription: Text\nalwaysApply: true\n---\n")
    assert world.names(agent="cursor") == ["a"]


def test_cursor_needs_a_description_only_for_the_model(world):
    world.write(".cursor/skills/a/SKILL.md", "---\nname: a\n---\n")
    world.write(".cursor/skills/b/SKILL.md", "---\ndisable-model-invocation: true\n---\n")
    assert [(s.name, s.invoked_by) for s in world.ask("list", agent="cursor")] == [("b", "user")]


def test_cursor_drops_only_a_duplicate_at_the_same_path(world):
    for path in (".cursor/skills/a", ".agents/skills/a", ".agents/skills/group/a"):
        world.skill(path)
    assert world.folders(agent="cursor") == [".agents/skills/group/a", ".cursor/skills/a"]


@needs_git
def test_cursor_skips_build_folders_and_packages_that_git_ignores(world):
    for path in (".cursor/skills/dist/a", ".codex/skills/imagegen", "pkg/.cursor/skills/b"):
        world.skill(path)
    assert world.names(agent="cursor", cwd="pkg") == ["b"]
    world.write(".gitignore", "pkg/\n")
    assert world.names(agent="cursor", cwd="pkg") == []
