"""The licence that a skill states, in its header, in a file of its own or through its plugin."""

import glob
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from skilldb import diskpath, limits
from skilldb.agents.installs import RecordReader
from skilldb.fs.reading import read_bytes
from skilldb.parse.formats import dig
from skilldb.text import decode

_FILE = re.compile(r"(licen[cs]e|copying)([-.][\w.-]*)?", re.IGNORECASE)
_OPENING = 2000  # Further down, a licence may name others.
# By words in the opening of each one's text. The first that fits counts.
_KNOWN = {
    "apache license version 2.0": "Apache-2.0",
    "permission is hereby granted, free of charge": "MIT",
    "mit license": "MIT",
    "mozilla public license version 2.0": "MPL-2.0",
    "gnu affero general public license version 3": "AGPL-3.0",
    "gnu lesser general public license version 3": "LGPL-3.0",
    "gnu general public license version 3": "GPL-3.0",
    "gnu general public license version 2": "GPL-2.0",
}


def in_header(header: dict[str, Any]) -> str | None:
    for holder in (header, dig(header, "metadata")):
        for key in ("license", "licence"):
            if stated := (dig(holder, key, of=str) or "").strip():
                return str(stated)
    return None


def in_files(folder: str, names: Iterable[str]) -> str | None:
    """A well-known licence by its SPDX name, and any other by its file."""
    for name in sorted(filter(_FILE.fullmatch, names)):
        path = diskpath.join(folder, name)
        text = ""
        with suppress(OSError):
            text = " ".join(decode(read_bytes(path, limits.SKILL_BYTES))[0].lower().split())
        opening = text[:_OPENING]
        return next((each for words, each in _KNOWN.items() if words in opening), f"see {name}")
    return None


def of_plugin(folder: str) -> str | None:
    for name in (*sorted(glob.glob(".*plugin/plugin.json", root_dir=folder)), "plugin.json"):
        if stated := dig(RecordReader().read(diskpath.join(folder, name)), "license", of=str):
            return str(stated)
    return in_files(folder, glob.glob("*", root_dir=folder))
