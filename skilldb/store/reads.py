"""What an unchanged lookup needs from the database, on `sqlite3` alone."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from skilldb.agents.config_reader import Remembered
from skilldb.fs.stamps import Snapshot
from skilldb.model.problems import StoredProblem
from skilldb.store import checksums
from skilldb.store.database import Database, storable, stored_path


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
    """The source's row, once it and all the rows that belong to it have passed their checksum."""
    rows = database.rows(
        "SELECT id, generation, parser, starts, paths, kinds, stamps, checksum FROM sources"
        " WHERE path = ? AND hidden = ?",
        (storable(path), hidden),
    )
    if not rows:
        return None
    source_id, generation, parser, starts, *snapshot, checksum = rows[0]
    if parser == 0:  # It is to be read anew, and has no checksum until then.
        checksums.require_sound(database, "sources")
        return Stored(source_id, generation, parser, starts, Snapshot())
    if checksum != checksums.of_source(database, source_id):
        raise database.damaged(f"the rows of {path} fail their checksum")
    return Stored(source_id, generation, parser, starts, Snapshot(*snapshot))


def sources_at(database: Database, paths: list[str]) -> list[str]:
    query = f"SELECT path FROM sources WHERE path IN ({', '.join('?' * len(paths))})"
    return [stored_path(path) for (path,) in database.rows(query, list(map(storable, paths)))]


def sources_below(database: Database, folder: str) -> list[tuple[str, bool]]:
    query = "SELECT path, hidden FROM sources WHERE path > ? AND path < ?"
    rows = database.rows(query, [storable(folder + after) for after in "/0"])
    return [(stored_path(path), bool(hidden)) for path, hidden in rows]


def generations(database: Database, ids: Iterable[int]) -> dict[int, int]:
    query = "SELECT id, generation FROM sources WHERE id IN (SELECT value FROM json_each(?))"
    return dict(database.rows(query, (json.dumps(list(ids)),)))


def notes(database: Database, source_id: int) -> list[tuple[str | None, StoredProblem]]:
    """Each with the folder of the skill that it is about, or None if it is the walk's."""
    rows = database.rows(
        "SELECT folder, path, code, line, detail FROM diagnostics"
        " WHERE source_id = ? ORDER BY rowid",
        (source_id,),
    )
    return [
        (folder and stored_path(folder), StoredProblem(code, line, detail, stored_path(path)))
        for folder, path, code, line, detail in rows
    ]


def config(database: Database, path: str) -> Remembered | None:
    rows = database.rows("SELECT digest, keys FROM configs WHERE path = ?", (storable(path),))
    if not rows:
        return None
    try:
        return Remembered(rows[0][0], json.loads(rows[0][1]))
    except (TypeError, ValueError):
        raise database.damaged(f"the keys of {path} are not JSON") from None


def remote_summary(database: Database, identity: str) -> RemoteSummary | None:
    with database.reading():
        checksums.require_sound(database, "remote_sources", "remote_entries")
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
    query = (
        "SELECT CAST(metadata AS BLOB), CAST(head AS BLOB), CAST(body AS BLOB), checksum, texts.id"
        " FROM json_each(?) AS wanted LEFT JOIN texts ON sha256 = wanted.value"
    )
    position = ("metadata", "head", "body").index(part)
    found = []
    for *parts, checksum, row_id in database.rows(query, (json.dumps(hashes),)):
        if row_id is not None and checksum != checksums.of_parts(*parts):
            raise database.damaged("a text fails its checksum")
        found.append(parts[position])
    return found
