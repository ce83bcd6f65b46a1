"""What a pass needs if no content has changed. Like an unchanged lookup, it uses `sqlite3`."""

import sqlite3
from contextlib import suppress

from skilldb.fs.stamps import Snapshot
from skilldb.lookup.skill_file import Known
from skilldb.store import checksums
from skilldb.store.database import Database, stored_path
from skilldb.store.reads import Stored


def known_skills(database: Database, source_id: int) -> dict[str, Known]:
    query = "SELECT folder, name, sha256, faults, rank FROM skills WHERE source_id = ?"
    return {stored_path(row[0]): Known._make(row[1:]) for row in database.rows(query, (source_id,))}


def settle(database: Database, snapshots: list[tuple[Stored, Snapshot]]) -> None:
    """Record new stamps for unchanged content. It only saves work later, so it may fail."""
    (patience,) = database.raw.execute("PRAGMA busy_timeout").fetchone()
    database.wait_for_locks(0.1)
    with suppress(sqlite3.OperationalError), database.reading("BEGIN IMMEDIATE"):
        update = (
            "UPDATE sources SET paths = ?, kinds = ?, stamps = ?"
            " WHERE id = ? AND generation = ? AND parser != 0"
        )
        for stored, snapshot in snapshots:
            if database.raw.execute(update, (*snapshot, stored.id, stored.generation)).rowcount:
                checksums.seal_source(database, stored.id)
    database.wait_for_locks(patience / 1000)
