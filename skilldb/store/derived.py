"""Values that follow from some content alone, each computed once and kept by the content's hash."""

import json
from collections.abc import Callable, Collection, Mapping
from typing import Any
from zlib import crc32

from skilldb.store.columns import json_list
from skilldb.store.database import Database

_QUERY = """
    SELECT wanted.value, derived.value, checksum FROM json_each(?) AS wanted
    CROSS JOIN derived ON kind = ? AND derived.key = wanted.value
"""


def values(
    database: Database,
    kind: str,
    keys: Collection[str],
    compute: Callable[[list[str]], Mapping[str, Any]],
) -> dict[str, Any]:
    """The JSON value for each key. `compute` gets those that have none yet, and may leave some out.

    A `kind` ends in a number, which goes up when the way to compute it changes.
    """
    texts = {}
    for key, text, checksum in database.rows(_QUERY, (json_list(keys), kind)):
        if checksum == _checksum(key, text):  # A damaged value is just computed again.
            texts[key] = text
    if missing := [key for key in keys if key not in texts]:
        new = {key: json.dumps(value) for key, value in compute(missing).items()}
        rows = [(kind, key, text, _checksum(key, text)) for key, text in new.items()]
        with database.writing():
            database.raw.executemany("REPLACE INTO derived VALUES (?, ?, ?, ?)", rows)
        texts |= new
    # One call for all is several times as fast as one for each.
    return dict(zip(texts, json.loads(f"[{','.join(texts.values())}]"), strict=True))


def _checksum(key: str, text: object) -> int:
    return crc32(f"{key}{text}".encode())
