"""Copilot CLI's record of the plugins that it installed."""

from collections.abc import Iterator

from skilldb.agents.copilot import home_of
from skilldb.agents.installs import InstalledPlugin, RecordReader
from skilldb.agents.marketplace import source_named
from skilldb.model.context import Context
from skilldb.parse.formats import dig


def plugins_folder(context: Context) -> str:
    return home_of(context)


def installed(context: Context, records: RecordReader) -> Iterator[InstalledPlugin]:
    file = f"{home_of(context)}/config.json"
    for install in records.entries(file, "installedPlugins", list):
        name, market = dig(install, "name", of=str), dig(install, "marketplace", of=str)
        if name and (folder := dig(install, "cache_path", of=str)):
            source = source_named(dig(install, "source")) or market
            version = dig(install, "version", of=str)
            yield InstalledPlugin(name, context.path(folder), file, source, revision=version)
