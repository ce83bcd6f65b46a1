"""The plugins that a marketplace keeps in its own repository."""

from collections.abc import Iterator
from typing import Any

from skilldb import diskpath
from skilldb.parse.formats import dig


def local_plugins(marketplace: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each entry, with every folder that some agent takes its `source` for."""
    base = dig(marketplace, "metadata", "pluginRoot", of=str) or ""
    for entry in dig(marketplace, "plugins", of=list) or ():
        source = dig(entry, "source", of=str) or dig(entry, "source", "path", of=str)
        for start in {"", base} if source else ():
            yield diskpath.join(start, source), entry
