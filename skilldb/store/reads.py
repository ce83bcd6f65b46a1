"""What an unchanged lookup needs from the database, on `sqlite3` alone."""

import json
import os
from collections.abc import Iterable
from typing import NamedTuple

from skilldb.discovery.disk import Remembered
from skilldb.discovery.stamps import Snapshot
from skilldb.problems import Note
from skilldb.store.database import Database, storable


class Stored(NamedTuple):
    """A source's row."""

    id: int
    generation: int
    parser: int
    starts: str
    snapshot: Snapshot


class RemoteSummary(NamedTuple):
    format: str | None
    checked_at: float
    due_at: float
    error: str | None
    entries: list[tuple[str, str, str | None, bool, str | None]]  # name type version damaged error


def source(database: Database, path: str, hidden: bool) -> Stored | None:
    rows = database.rows(
        "SELECT id, generation, parser, starts, paths, kinds, stamps FROM sources"
        " WHERE path = ? AND hidden = ?",
        (storable(path), hidden),
    )
    return Stored._make((*rows[0][:4], Snapshot(*rows[0][4:]))) if rows else None


def sources_at(database: Database, paths: list[str]) -> list[str]:
    query = f"SELECT path FROM sources WHERE path IN ({', '.join('?' * len(paths))})"
    return [os.fsdecode(path) for (path,) in database.rows(query, list(map(storable, paths)))]


def sources_below(database: Database, folder: str) -> list[tuple[str, bool]]:
    query = "SELECT path, hidden FROM sources WHERE path > ? AND path < ?"
    rows = database.rows(query, [storable(folder + after) for after in "/0"])
    return [(os.fsdecode(path), bool(hidden)) for path, hidden in rows]


def generations(database: Database, ids: Iterable[int]) -> dict[int, int]:
    query = "SELECT id, generation FROM sources WHERE id IN (SELECT value FROM json_each(?))"
    return dict(database.rows(query, (json.dumps(list(ids)),)))


def notes(database: Database, source_id: int) -> list[tuple[str | None, Note]]:
    """Each with the folder of the skill that it is about, or None if it is the walk's."""
    rows = database.rows(
        "SELECT folder, path, code, line, detail FROM diagnostics"
        " WHERE source_id = ? ORDER BY rowid",
        (source_id,),
    )
    return [(folder, Note(os.fsdecode(path), *rest)) for folder, path, *rest in rows]


def config(database: Database, path: str) -> Remembered | None:
    rows = database.rows("SELECT digest, keys FROM configs WHERE path = ?", (storable(path),))
    return Remembered(rows[0][0], json.loads(rows[0][1])) if rows else None


def remote_summary(database: Database, identity: str) -> RemoteSummary | None:
    with database.reading():
        rows = database.rows(
            "SELECT format, checked_at, due_at, error FROM remote_sources WHERE identity = ?",
            (identity,),
        )
        entries = database.rows(
            "SELECT name, type, version, damaged, error FROM remote_entries"
            " WHERE identity = ? ORDER BY position",
            (identity,),
        )
    return RemoteSummary._make((*rows[0], entries)) if rows else None


def text_parts(database: Database, part: str, hashes: list[str | None]) -> list[bytes | None]:
    """The `head`, `body` or `metadata` of each text as JSON, or None where it is not stored."""
    assert part in ("head", "body", "metadata")
    query = (
        f"SELECT CAST({part} AS BLOB) FROM json_each(?) AS wanted"
        " LEFT JOIN texts ON sha256 = wanted.value"
    )
    return [row[0] for row in database.rows(query, (json.dumps(hashes),))]
