"""The sources that Copilot CLI's plugins add."""

import os

from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.marketplace import entries_in, path_in, paths_in, paths_under
from skilldb.errors import ConfigError
from skilldb.model.context import Context
from skilldb.model.layout import SINGLE_FILE, SKILL_FILE
from skilldb.model.source import COMMANDS, Keys, Reach, Source
from skilldb.parse.formats import present, read_json

_MANIFESTS = ("plugin.json", ".github/plugin/plugin.json", ".claude-plugin/plugin.json")


def _read_manifest(path: str, data: bytes) -> Keys:
    try:
        tree = read_json(path, data)
    except ConfigError:
        return {}
    return present(skills=paths_under(tree, "skills"), commands=paths_under(tree, "commands"))


def plugin_sources(
    config: ConfigReader, context: Context, layers: dict[str, Keys]
) -> tuple[list[Source], list[Source]]:
    """The sources of commands and those of skills, each with the weakest first."""
    commands, skills = [], []
    for plugin, folder in reversed(_enabled(config, context, layers).items()):
        template = Source("plugin", folder, plugin, plugin=folder)
        manifest = _manifest_of(config, folder)
        for path in reversed(paths_in(folder, manifest.get("commands", ["commands"]))):
            commands.append(_command_source(template, path))
        for path in reversed(_skill_paths(config, folder, manifest)):
            skills.append(template._replace(path=path))
    return commands, skills


def _enabled(config: ConfigReader, context: Context, layers: dict[str, Keys]) -> dict[str, str]:
    """The folder of each plugin that is on."""
    switches: dict[str, bool] = {}
    marketplaces: dict[str, str] = {}
    for keys in layers.values():
        switches |= keys.get("plugins", {})
        marketplaces |= keys.get("marketplaces", {})
    # Once the user's own settings have switches, a plugin that no file mentions is off.
    has_switches = any("plugins" in keys and "_is_project" not in keys for keys in layers.values())

    folders = {}
    for keys in layers.values():
        for plugin, folder, is_on in keys.get("installed", ()):
            if switches.get(plugin, is_on and not has_switches):
                folders[plugin] = context.path(folder)
    for plugin, is_on in switches.items():
        name, _, market = plugin.partition("@")
        if is_on and market in marketplaces:
            marketplace = context.path(marketplaces[market], config.worktree(context.cwd))
            source = entries_in(config, marketplace).get(name, {}).get("source")
            if source and (folder := path_in(marketplace, source)):
                folders[plugin] = folder
    return folders


def _manifest_of(config: ConfigReader, folder: str) -> Keys:
    for name in _MANIFESTS:
        manifest = config.keys(f"{folder}/{name}", _read_manifest)
        if manifest is not None:
            return manifest
    return {}


def _command_source(template: Source, path: str) -> Source:
    """A manifest may list a folder of commands, or a single one."""
    if not path.endswith(".md"):
        return template._replace(path=path, walk=COMMANDS)
    folder, name = os.path.split(path)
    return template._replace(path=folder, walk=COMMANDS, reach=Reach(only=SINGLE_FILE + name))


def _skill_paths(config: ConfigReader, folder: str, manifest: Keys) -> list[str]:
    if "skills" in manifest:
        return paths_in(folder, manifest["skills"])
    if not config.may_be_folder(f"{folder}/skills") and config.exists(f"{folder}/{SKILL_FILE}"):
        return [folder]
    return [f"{folder}/skills"]
