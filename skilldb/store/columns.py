"""Values as SQLite holds them."""

import json
import os
from collections.abc import Iterable

from skilldb.paths import native, portable


def storable(path: str) -> str | bytes:
    """A path as SQLite can hold it, whatever the locale: text, or bytes if it is not UTF-8."""
    text = portable(path)
    try:
        text.encode()
    except UnicodeEncodeError:
        return os.fsencode(path)
    return text


def stored_path(value: str | bytes) -> str:
    """The reverse of `storable`."""
    if isinstance(value, str):
        return native(value)
    return os.fsdecode(value)


def json_list(values: Iterable[object]) -> str:
    """Any number of values as one parameter, for `json_each`."""
    return json.dumps(list(values))
