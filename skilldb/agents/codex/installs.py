"""The plugins in Codex's cache, and its records of their marketplaces."""

import os
from collections.abc import Iterator

from skilldb import diskpath
from skilldb.agents.codex import home_of
from skilldb.agents.codex.plugins import version_order
from skilldb.agents.installs import InstalledPlugin, RecordReader, cached_versions
from skilldb.agents.marketplace import catalogue_of, located
from skilldb.model.context import Context
from skilldb.parse.formats import dig, read_toml


def plugins_folder(context: Context) -> str:
    return diskpath.join(home_of(context), "plugins")


def installed(context: Context, records: RecordReader) -> Iterator[InstalledPlugin]:
    home = home_of(context)
    versions = cached_versions(diskpath.join(plugins_folder(context), "cache"))
    if not versions:
        return

    config_file = diskpath.join(home, "config.toml")
    declared = dig(records.read(config_file, read_toml), "marketplaces")
    for (market, name), folders in sorted(versions.items()):
        record, source = config_file, dig(declared, market, "source", of=str)
        clone = diskpath.join(home, ".tmp", "marketplaces", market)
        if source and dig(declared, market, "source_type", of=str) == "local":
            clone = context.path(source)
        receipt_file = diskpath.join(clone, ".codex-marketplace-install.json")
        receipt = records.read(receipt_file)
        if receipt:
            record, source = receipt_file, dig(receipt, "source", of=str) or source

        catalogue = records.read(f"{clone}/.agents/plugins/marketplace.json")
        catalogue = catalogue or records.read(catalogue_of(clone))
        own_source, path, original = located(clone, catalogue, name)
        *older, newest = sorted(folders, key=version_order)
        plugin = InstalledPlugin(
            f"{name}@{market}", newest, record, own_source or source or market, path
        )
        revision = dig(receipt, "revision", of=str) or os.path.basename(newest)
        yield plugin._replace(revision=revision, original=original)
        for folder in older:
            yield plugin._replace(
                folder=folder, revision=os.path.basename(folder), is_current=False
            )
