"""Gemini CLI's records of the extensions that it installed."""

import glob
import os
from collections.abc import Iterator

from skilldb import diskpath
from skilldb.agents.gemini import home_of
from skilldb.agents.installs import InstalledPlugin, RecordReader
from skilldb.model.context import Context
from skilldb.parse.formats import dig


def plugins_folder(context: Context) -> str:
    return diskpath.join(home_of(context), "extensions")


def installed(context: Context, records: RecordReader) -> Iterator[InstalledPlugin]:
    root = plugins_folder(context)
    for found in sorted(glob.glob("*/", root_dir=root)):
        name = os.path.dirname(found)
        folder = diskpath.join(root, name)
        file = diskpath.join(folder, ".gemini-extension-install.json")
        record = records.read(file)
        source = dig(record, "source", of=str)
        if source and record.get("type") == "link":
            folder = context.path(source)
        revision = dig(record, "releaseTag", of=str) or dig(record, "ref", of=str)
        yield InstalledPlugin(name, folder, file, source, "", revision)
