"""Codex's plugins, and the prefix that a plugin's manifest gives every skill in or below it."""

import os
import re

from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.marketplace import path_in
from skilldb.errors import ConfigError
from skilldb.fs.stamps import Snapshot
from skilldb.model import faults
from skilldb.model.layout import folder_of
from skilldb.model.skill import SkillFile
from skilldb.model.source import Keys, Source
from skilldb.parse.formats import dig, present, read_json

_INSTALLABLE = (".codex-plugin", ".claude-plugin")
_MANIFEST_FOLDERS = (*_INSTALLABLE, ".cursor-plugin")


def _read_manifest(path: str, data: bytes) -> Keys:
    try:
        tree = read_json(path, data)
    except ConfigError:
        return {"broken": True}
    return present(name=dig(tree, "name", of=str), skills=dig(tree, "skills", of=str))


def _manifest(config: ConfigReader, folder: str, kinds: tuple[str, ...]) -> Keys | None:
    for kind in kinds:
        if config.exists(f"{folder}/{kind}"):
            manifest = config.keys(f"{folder}/{kind}/plugin.json", _read_manifest)
            if manifest is not None and "broken" not in manifest:
                return manifest
    return None


def version_order(folder: str) -> tuple[bool, list[int], str]:
    name = os.path.basename(folder)
    return name == "local", [int(number) for number in re.findall(r"\d+", name)], name


def plugin_source(config: ConfigReader, home: str, plugin: str) -> Source | None:
    """The skills of the newest cached version of NAME@MARKETPLACE."""
    name, _, market = plugin.partition("@")
    cache = path_in(f"{home}/plugins/cache", f"{market}/{name}")
    versions = config.folders_in(cache) if cache else []
    if not versions:
        return None
    folder = max(versions, key=version_order)
    manifest = _manifest(config, folder, _INSTALLABLE)
    if manifest is None:
        return None
    path = path_in(folder, manifest.get("skills", "skills")) or f"{folder}/skills"
    return Source("plugin", path, plugin, prefix=f"{manifest.get('name', name)}:", plugin=folder)


def prefixes(
    config: ConfigReader, real_root: str, snapshot: Snapshot, files: list[SkillFile]
) -> list[str]:
    """For each file, the name in the nearest manifest at or above its real folder."""
    known: dict[str, str] = {}

    def at_or_above(folder: str) -> str:
        if folder not in known:
            manifest = _manifest(config, folder, _MANIFEST_FOLDERS)
            parent = os.path.dirname(folder)
            if manifest is not None:
                known[folder] = f"{manifest.get('name') or os.path.basename(folder)}:"
            else:
                known[folder] = at_or_above(parent) if parent != folder else ""
        return known[folder]

    # The walk has seen every manifest's folder in the source, so most files need no look.
    holders = {folder_of(path) for path in snapshot.ending_with("-plugin")}
    found = []
    for file in files:
        folder = file.folder
        if file.faults & faults.LINKED:
            found.append(at_or_above(config.real(f"{real_root}/{folder}")))
            continue
        while folder and folder not in holders:
            folder = folder_of(folder)
        found.append(at_or_above(f"{real_root}/{folder}" if folder else real_root))
    return found
