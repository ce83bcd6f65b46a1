"""The skills and commands that one plugin's folder gives Claude Code."""

import os

from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.marketplace import path_in, paths_under
from skilldb.errors import ConfigError
from skilldb.model.fix import Reason, by_hand
from skilldb.model.layout import SINGLE_FILE, SKILL_FILE
from skilldb.model.source import COMMANDS, SHALLOW, Keys, Reach, Source
from skilldb.parse.formats import dig, present, read_json

MANIFEST_FOLDER = ".claude-plugin"


def _read_manifest(path: str, data: bytes) -> Keys:
    try:
        tree = read_json(path, data, strict=True)
    except ConfigError as error:
        return {"broken": f"is {error.cause}"}
    name = dig(tree, "name", of=str)
    skills, commands = paths_under(tree, "skills"), paths_under(tree, "commands")
    if not name:
        return {"broken": "has no name"}
    if not all(path.startswith("./") for path in (skills or []) + (commands or [])):
        return {"broken": "has a path that does not start with ./"}
    return present(name=name, skills=skills, commands=commands)


def manifest_of(config: ConfigReader, folder: str) -> Keys | None:
    return config.keys(f"{folder}/{MANIFEST_FOLDER}/plugin.json", _read_manifest)


def sources_of(
    config: ConfigReader, plugin: str, folder: str, entry: Keys
) -> list[Source] | Reason:
    """The plugin's sources, the weakest first, or why it is lost. `entry` is its marketplace's."""
    manifest = manifest_of(config, folder)
    flaw = (manifest or {}).get("broken")
    if manifest and entry.get("strict") is False and entry.keys() & {"skills", "commands"}:
        flaw = flaw or 'conflicts with the lists of a marketplace entry that has "strict": false'
    if flaw:
        file = f"{folder}/{MANIFEST_FOLDER}/plugin.json"
        cause = f"the plugin {plugin} is lost, as {file} {flaw}"
        return Reason("plugin", cause, by_hand("correct the manifest", file))

    manifest = manifest or {}
    prefix = manifest.get("name", plugin.partition("@")[0]) + ":"
    template = Source("plugin", folder, plugin, prefix=prefix, plugin=folder)
    sources = []
    for path in _inside(folder, _command_paths(manifest, entry)):
        reach = Reach()
        if path.endswith(".md") and not config.may_be_folder(path):
            path, name = os.path.split(path)
            reach = Reach(only=SINGLE_FILE + name)
        sources.append(template._replace(path=path, walk=COMMANDS, reach=reach))
    for path in _inside(folder, _skill_paths(config, folder, manifest, entry)):
        depth = 0 if config.exists(f"{path}/{SKILL_FILE}") else 1
        sources.append(template._replace(path=path, walk=SHALLOW, reach=Reach((depth, depth))))
    return sources


def _command_paths(manifest: Keys, entry: Keys) -> list[str]:
    return [*manifest.get("commands", ["commands"]), *entry.get("commands", ())]


def _skill_paths(config: ConfigReader, folder: str, manifest: Keys, entry: Keys) -> list[str]:
    if entry.get("source") == "./" and "skills" in entry:
        return list(entry["skills"])
    listed = [*manifest.get("skills", ()), *entry.get("skills", ())]
    if config.may_be_folder(f"{folder}/skills"):
        return [*listed, "skills"]
    if not listed and config.exists(f"{folder}/{SKILL_FILE}"):
        return ["./"]
    return listed


def _inside(folder: str, written: list[str]) -> list[str]:
    paths = (path_in(folder, each) for each in written)
    return list(dict.fromkeys(filter(None, paths)))
