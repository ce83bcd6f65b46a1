"""Plugin marketplaces, which Claude Code and Copilot CLI read alike."""

import json
from typing import Any

from skilldb import diskpath
from skilldb.agents.config_reader import ConfigReader
from skilldb.errors import ConfigError
from skilldb.fs.reading import sha256
from skilldb.model.source import Keys
from skilldb.parse.formats import dig, present, read_json
from skilldb.paths import native, within
from skilldb.urls import redact

_SHOWN_OF_SOURCE = ("source", "repo", "url", "package", "path", "ref")


def local_marketplaces(settings: dict[str, Any]) -> dict[str, str] | None:
    """The folder of each marketplace that a settings file declares to be one."""
    folders = {}
    for name, declared in (dig(settings, "extraKnownMarketplaces") or {}).items():
        path = dig(declared, "source", "path", of=str)
        if path and dig(declared, "source", "source", of=str) == "directory":
            folders[name] = path
    return folders or None


def declared_sources(settings: dict[str, Any]) -> dict[str, str] | None:
    """Where each declared marketplace comes from, in words that hold no secret.

    A hash of the whole declaration shows a change to any other part, such as a login or a list.
    """
    sources = {}
    for name, declared in (dig(settings, "extraKnownMarketplaces") or {}).items():
        parts = [dig(declared, "source", key, of=str) for key in _SHOWN_OF_SOURCE]
        digest = sha256(json.dumps(declared, sort_keys=True).encode())[:16]
        sources[name] = " ".join([*map(redact, filter(None, parts)), digest])
    return sources or None


def paths_under(tree: Any, key: str) -> list[str] | None:
    """The paths under a key that takes one path or a list of them."""
    value = dig(tree, key, of=(str, list))
    if value is None:
        return None
    return [value] if isinstance(value, str) else [str(each) for each in value]


def _read_marketplace(path: str, data: bytes) -> Keys:
    try:
        tree = read_json(path, data, strict=True)
    except ConfigError:
        return {}
    entries: dict[str, Keys] = {}
    for entry in dig(tree, "plugins", of=list) or ():
        name = dig(entry, "name", of=str)
        if name and entry.get("source"):
            fields = present(
                source=dig(entry, "source", of=str),  # Any other kind is a download.
                strict=dig(entry, "strict", of=bool),
                skills=paths_under(entry, "skills"),
                commands=paths_under(entry, "commands"),
            )
            entries.setdefault(name, fields)
    # A catalogue changes daily, mostly about plugins that nobody here uses. So it is no setting.
    return {"_entries": entries, "_is_whole": "name" in tree and "owner" in tree}


def catalogue_of(folder: str) -> str:
    return f"{folder}/.claude-plugin/marketplace.json"


def entries_in(config: ConfigReader, folder: str) -> dict[str, Keys]:
    """The plugins that the marketplace in this folder lists, by name."""
    keys = config.keys(catalogue_of(folder), _read_marketplace) or {}
    return keys["_entries"] if keys.get("_is_whole") else {}


def written_entries_in(config: ConfigReader, folder: str) -> dict[str, Keys]:
    """The same, even if agents refuse the marketplace for lacking a name or an owner."""
    keys = config.keys(catalogue_of(folder), _read_marketplace) or {}
    entries: dict[str, Keys] = keys.get("_entries", {})
    return entries


def source_named(declared: Any) -> str | None:
    """The repository, URL, package or folder in a declaration of a source."""
    names = (dig(declared, key, of=str) for key in ("repo", "url", "package", "path"))
    return next(filter(None, names), None)


def located(clone: str, catalogue: Any, name: str) -> tuple[str | None, str | None, str | None]:
    """A plugin's own source if it is a download, its path, and else its folder in the clone."""
    for entry in dig(catalogue, "plugins", of=list) or ():
        if dig(entry, "name", of=str) != name:
            continue
        path = dig(entry, "source", of=str) or dig(entry, "source", "path", of=str)
        if dig(entry, "source", "source", of=str) not in (None, "local"):
            return source_named(entry["source"]), path or "", None
        return None, path, path_in(clone, path) if path else None
    return None, None, None


def path_in(folder: str, written: str) -> str | None:
    """A path from a manifest or an entry, unless it leaves the folder that it starts at."""
    path = diskpath.normpath(diskpath.join(folder, native(written)))
    return path if within(path, folder) else None


def paths_in(folder: str, written: list[str]) -> list[str]:
    """Those of a list's paths that stay in the folder, each once."""
    paths = (path_in(folder, each) for each in written)
    return list(dict.fromkeys(filter(None, paths)))
