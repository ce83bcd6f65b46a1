"""The texts of SKILL.md files, each stored once by its hash. Plain SQL, for lookups."""

import time
from collections.abc import Iterable, Mapping

from skilldb.model.skill import SkillText
from skilldb.store import checksums
from skilldb.store.columns import json_list
from skilldb.store.database import Database


def add(database: Database, texts: Mapping[str, SkillText], replace: bool) -> None:
    """Store texts by their hashes. With `replace`, a newer parser's reading takes over."""
    now = time.time()
    rows = [
        (sha256, now, *text, checksums.of_text(sha256, *text)) for sha256, text in texts.items()
    ]
    statement = (
        f"INSERT OR {'REPLACE' if replace else 'IGNORE'} INTO texts"
        " (sha256, stored_at, metadata, head, body, checksum)"
        " VALUES (?, ?, CAST(? AS TEXT), CAST(? AS TEXT), CAST(? AS TEXT), ?)"
    )
    with database.writing():
        database.raw.executemany(statement, rows)


def load(database: Database, hashes: Iterable[str | None]) -> list[SkillText | None]:
    """The text with each hash, or None where it is not stored."""
    query = (
        "SELECT wanted.value, texts.id, checksum,"
        " CAST(metadata AS BLOB), CAST(head AS BLOB), CAST(body AS BLOB)"
        " FROM json_each(?) AS wanted LEFT JOIN texts ON sha256 = wanted.value"
    )
    found: list[SkillText | None] = []
    for sha256, row_id, checksum, *parts in database.rows(query, (json_list(hashes),)):
        if row_id is None:
            found.append(None)
        elif checksum == checksums.of_text(sha256, *parts):
            found.append(SkillText(*parts))
        else:
            raise database.damaged("a text fails its checksum")
    if None in found:
        _require_sound_index(database)
    return found


def _require_sound_index(database: Database) -> None:
    """Some texts are never stored, but a damaged index makes others seem so too."""
    if "texts" not in database.checked:
        # Each way of counting walks its own tree, and reads no text.
        indexed = "SELECT count(sha256), total(id) FROM texts WHERE sha256 > ''"
        in_table = "SELECT count(id), total(id) FROM texts NOT INDEXED"
        with database.reading():
            if database.rows(indexed) != database.rows(in_table):
                raise database.damaged("the index of the texts is incomplete")
        database.checked.add("texts")
