"""The skills and commands that one plugin's folder gives Claude Code."""

import os

from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.marketplace import paths_in, paths_under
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
    manifest = present(name=name, skills=skills, commands=commands)
    if has_bad_path(manifest):
        return {"name": name, "broken": "has a path that does not start with ./"}
    return manifest


def has_bad_path(lists: Keys) -> bool:
    """Whether a manifest or a marketplace entry lists a path in a form that the agent refuses."""
    paths = [*lists.get("skills", ()), *lists.get("commands", ())]
    return not all(path.startswith("./") for path in paths)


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
    for path in paths_in(folder, _command_paths(manifest, entry)):
        reach = Reach()
        if path.endswith(".md") and not config.may_be_folder(path):
            path, name = os.path.split(path)
            reach = Reach(only=SINGLE_FILE + name)
        sources.append(template._replace(path=path, walk=COMMANDS, reach=reach))
    for path in paths_in(folder, _skill_paths(config, folder, manifest, entry)):
        depth = 0 if config.exists(f"{path}/{SKILL_FILE}") else 1
        sources.append(template._replace(path=path, walk=SHALLOW, reach=Reach((depth, depth))))
    return sources


def _command_paths(manifest: Keys, entry: Keys) -> list[str]:
    return [*manifest.get("commands", ["commands"]), *entry.get("commands", ())]


def _skill_paths(config: ConfigReader, folder: str, manifest: Keys, entry: Keys) -> list[str]:
    entry_leads_somewhere = any(map(config.exists, paths_in(folder, entry.get("skills", []))))
    if entry.get("source") == "./" and entry_leads_somewhere:
        return list(entry["skills"])
    listed = [*manifest.get("skills", ()), *entry.get("skills", ())]
    if config.may_be_folder(f"{folder}/skills"):
        return [*listed, "skills"]
    # With no skills folder, the root may be the skill. A manifest's list rules that out, even an
    # empty one. An entry's does so only in place of a manifest, and if it leads somewhere.
    is_ruled_out = "skills" in manifest if manifest else entry_leads_somewhere
    if not is_ruled_out and config.exists(f"{folder}/{SKILL_FILE}"):
        return [*listed, "./"]
    return listed
