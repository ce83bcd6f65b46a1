"""Claude Code's records of the plugins that it installed."""

import os
from collections.abc import Iterator
from typing import Any

from skilldb import diskpath
from skilldb.agents.claude import home_of
from skilldb.agents.installs import InstalledPlugin, RecordReader, cached_versions
from skilldb.agents.marketplace import catalogue_of, located, source_named
from skilldb.model.context import Context
from skilldb.parse.formats import dig


def plugins_folder(context: Context) -> str:
    return diskpath.join(home_of(context), "plugins")


def installed(context: Context, records: RecordReader) -> Iterator[InstalledPlugin]:
    file = f"{plugins_folder(context)}/installed_plugins.json"
    known = records.read(f"{plugins_folder(context)}/known_marketplaces.json")
    catalogues: dict[str, dict[str, Any]] = {}
    recorded = records.entries(file, "plugins", dict)
    cached = cached_versions(diskpath.join(plugins_folder(context), "cache"))
    for plugin in dict.fromkeys([*recorded, *(f"{name}@{market}" for market, name in cached)]):
        name, _, market = plugin.partition("@")
        installs, left = recorded.get(plugin, []), cached.get((market, name), [])
        source = source_named(dig(known, market, "source")) or market
        path = original = None
        if clone := dig(known, market, "installLocation", of=str):
            clone = context.path(clone)
            if clone not in catalogues:
                catalogues[clone] = records.read(catalogue_of(clone))
            own_source, path, original = located(clone, catalogues[clone], name)
            source = own_source or source

        for install in installs if isinstance(installs, list) else [installs]:
            if folder := dig(install, "installPath", of=str):
                revision = dig(install, "gitCommitSha", of=str) or dig(install, "version", of=str)
                folder = context.path(folder)
                yield InstalledPlugin(plugin, folder, file, source, path, revision, original)
                left = [each for each in left if each != folder]
        for folder in left:
            version = os.path.basename(folder)
            yield InstalledPlugin(plugin, folder, file, source, path, version, is_current=False)
        is_read_in_place = dig(known, market, "source", "source", of=str) == "directory"
        if is_read_in_place and original and os.path.isdir(original):
            yield InstalledPlugin(plugin, original, file, source, path)
