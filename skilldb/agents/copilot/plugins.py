"""The sources that Copilot CLI's plugins add."""

from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.marketplace import entries_in, path_in, paths_under
from skilldb.errors import ConfigError
from skilldb.model.context import Context
from skilldb.model.layout import SKILL_FILE
from skilldb.model.source import COMMANDS, Keys, Source
from skilldb.parse.formats import present, read_json

_MANIFESTS = ("plugin.json", ".github/plugin/plugin.json", ".claude-plugin/plugin.json")


def _read_manifest(path: str, data: bytes) -> Keys:
    try:
        return present(skills=paths_under(read_json(path, data), "skills"))
    except ConfigError:
        return {}


def plugin_sources(
    config: ConfigReader, context: Context, layers: dict[str, Keys]
) -> tuple[list[Source], list[Source]]:
    """The sources of commands and those of skills, each with the weakest first."""
    commands, skills = [], []
    for plugin, folder in reversed(_enabled(config, context, layers).items()):
        template = Source("plugin", folder, plugin, plugin=folder)
        commands.append(template._replace(path=f"{folder}/commands", walk=COMMANDS))
        skills += [template._replace(path=path) for path in reversed(_skill_paths(config, folder))]
    return commands, skills


def _enabled(config: ConfigReader, context: Context, layers: dict[str, Keys]) -> dict[str, str]:
    """The folder of each plugin that is on."""
    switches: dict[str, bool] = {}
    marketplaces: dict[str, str] = {}
    for keys in layers.values():
        switches |= keys.get("plugins", {})
        marketplaces |= keys.get("marketplaces", {})
    has_switches = any("plugins" in keys for keys in layers.values())

    folders = {}
    for keys in layers.values():
        for plugin, folder, is_on in keys.get("installed", ()):
            if switches.get(plugin) if has_switches else is_on:
                folders[plugin] = context.path(folder)
    for plugin, is_on in switches.items():
        name, _, market = plugin.partition("@")
        if is_on and market in marketplaces:
            marketplace = context.path(marketplaces[market], config.worktree(context.cwd))
            source = entries_in(config, marketplace).get(name, {}).get("source")
            if source and (folder := path_in(marketplace, source)):
                folders[plugin] = folder
    return folders


def _skill_paths(config: ConfigReader, folder: str) -> list[str]:
    for name in _MANIFESTS:
        manifest = config.keys(f"{folder}/{name}", _read_manifest)
        if manifest is None:
            continue
        if "skills" in manifest:
            return list(filter(None, (path_in(folder, path) for path in manifest["skills"])))
        break
    if not config.may_be_folder(f"{folder}/skills") and config.exists(f"{folder}/{SKILL_FILE}"):
        return [folder]
    return [f"{folder}/skills"]
