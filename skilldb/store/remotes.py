"""The metadata of the remote cache."""

import sqlite3
from contextlib import suppress
from typing import Any

from sqlalchemy import delete, select

from skilldb.remote.state import CachedEntry, Response, SourceState
from skilldb.store import checksums
from skilldb.store.database import Database
from skilldb.store.schema import remote_entries, remote_files, remote_sources
from skilldb.store.writes import insert_rows

_TABLES = (remote_sources, remote_entries, remote_files)


def _response(row: Any) -> Response:
    return Response._make(row[-len(Response._fields) :])


def load(database: Database, identity: str) -> SourceState:
    core = database.core
    with database.reading():
        checksums.require_sound(database, *checksums.REMOTE_TABLES)
        sources, entries, files = (
            core.execute(
                select(table).where(table.c.identity == identity).order_by(*table.primary_key)
            ).all()
            for table in _TABLES
        )
    if not sources:
        return SourceState()
    held = [
        CachedEntry(e.name, e.type, e.digest, e.version, e.damaged, _response(e), {})
        for e in entries
    ]
    for file in files:
        held[file.position].files[file.path] = _response(file)
    row = sources[0]
    return SourceState(row.format, row.max_age, row.unfinished, _response(row), held)


def save(database: Database, identity: str, shown: str, state: SourceState) -> None:
    entries = list(enumerate(state.entries))
    rows: list[list[tuple[Any, ...]]] = [
        [(identity, shown, state.format, state.max_age, state.unfinished, *state.response)],
        [(identity, n, *entry[:5], *entry.response) for n, entry in entries],
        [(identity, n, path, *file) for n, entry in entries for path, file in entry.files.items()],
    ]
    with database.writing() as core:
        forget(database, identity)
        for table, values in zip(_TABLES, rows, strict=True):
            insert_rows(core, table, values)


def forget(database: Database, identity: str) -> None:
    for table in _TABLES:
        database.core.execute(delete(table).where(table.c.identity == identity))


def carry_over(origin: Database, memory: Database) -> None:
    """Let a stand-in for an unwritable database go on using the cache, if that can be read."""
    with suppress(sqlite3.Error), memory.writing() as core, origin.reading():
        for table in _TABLES:
            insert_rows(core, table, origin.rows(f"SELECT * FROM {table.name}"))
