"""The metadata of the remote cache. Plain SQL, for lookups."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from skilldb.remote.state import CachedEntry, Response, SourceState
from skilldb.store.checksums import REMOTE_TABLES, require_sound
from skilldb.store.database import Database

_RESPONSE = ", ".join(Response._fields)
_SOURCE_COLUMNS = f"format, max_age, unfinished, {_RESPONSE}"
_ENTRY_COLUMNS = f"name, type, digest, version, damaged, {_RESPONSE}"
_FILE_COLUMNS = f"position, path, {_RESPONSE}"


def load(database: Database, identity: str, with_files: bool = True) -> SourceState:
    """All that is known of a URL source. A lookup needs no record of single files."""

    def rows(table: str, columns: str, order: str) -> list[Any]:
        require_sound(database, table)
        query = f"SELECT {columns} FROM {table} WHERE identity = ? ORDER BY {order}"
        return database.rows(query, (identity,))

    with database.reading():
        sources = rows("remote_sources", _SOURCE_COLUMNS, "identity")
        entry_rows = rows("remote_entries", _ENTRY_COLUMNS, "position")
        file_rows = rows("remote_files", _FILE_COLUMNS, "position, path") if with_files else []
    if not sources:
        return SourceState()

    entries = []
    for name, kind, digest, version, damaged, *response in entry_rows:
        entry = CachedEntry(name, kind, digest, version, bool(damaged), Response(*response), {})
        entries.append(entry)
    for position, path, *response in file_rows:
        entries[position].files[path] = Response(*response)
    form, max_age, unfinished, *response = sources[0]
    return SourceState(form, max_age, bool(unfinished), Response(*response), entries)


def save(database: Database, identity: str, shown: str, state: SourceState) -> None:
    """Replace all that is known of a URL source."""
    source = (identity, shown, state.format, state.max_age, state.unfinished, *state.response)
    entries, files = [], []
    for position, entry in enumerate(state.entries):
        facts = (entry.name, entry.type, entry.digest, entry.version, entry.damaged)
        entries.append((identity, position, *facts, *entry.response))
        for path, response in entry.files.items():
            files.append((identity, position, path, *response))
    with database.writing():
        forget(database, identity)
        _insert(database, f"remote_sources (identity, shown, {_SOURCE_COLUMNS})", [source])
        _insert(database, f"remote_entries (identity, position, {_ENTRY_COLUMNS})", entries)
        _insert(database, f"remote_files (identity, {_FILE_COLUMNS})", files)


def _insert(database: Database, target: str, rows: Sequence[tuple[Any, ...]]) -> None:
    if rows:
        marks = ", ".join("?" * len(rows[0]))
        database.raw.executemany(f"INSERT INTO {target} VALUES ({marks})", rows)


def forget(database: Database, identity: str) -> None:
    for table in REMOTE_TABLES:
        database.raw.execute(f"DELETE FROM {table} WHERE identity = ?", (identity,))


def carry_over(origin: Database, memory: Database) -> None:
    """Let a stand-in for an unwritable database go on using the cache, if that can be read."""
    with suppress(sqlite3.Error), memory.writing(), origin.reading():
        for table in REMOTE_TABLES:
            _insert(memory, table, origin.rows(f"SELECT * FROM {table}"))
