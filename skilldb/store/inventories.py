"""The recorded files of scanned skills, and the baselines of `scan`.

The reads use `sqlite3`, so that a scan which finds nothing new does not load SQLAlchemy.
"""

import json
import os
import time
from collections.abc import Collection, Mapping
from typing import NamedTuple

from skilldb.discovery.files import Files, FileState
from skilldb.discovery.stamps import Snapshot
from skilldb.store.database import Database, storable

_WANTED = "FROM json_each(?) AS wanted CROSS JOIN {} ON skill = wanted.value"


class Inventory(NamedTuple):
    folder: str
    snapshot: Snapshot
    files: Files


def load(database: Database, keys: Collection[str]) -> dict[str, Inventory]:
    wanted = (json.dumps(list(keys)),)
    with database.reading():
        heads = database.rows(
            "SELECT skill, folder, paths, stamps " + _WANTED.format("inventories"), wanted
        )
        rows = database.rows(
            "SELECT skill, files.path, sha256, executable, link " + _WANTED.format("files"), wanted
        )
    found = {
        key: Inventory(os.fsdecode(folder), Snapshot(paths, b"", stamps), {})
        for key, folder, paths, stamps in heads
    }
    for key, path, sha256, executable, link in rows:
        state = FileState(sha256, executable == 1, link and os.fsdecode(link))
        found[key].files[path if type(path) is str else os.fsdecode(path)] = state
    return found


def forget(database: Database, keys: Collection[str]) -> None:
    from sqlalchemy import delete

    from skilldb.store.schema import files, inventories
    from skilldb.store.writes import among

    for table in (files, inventories):
        database.core.execute(delete(table).where(table.c.skill.in_(among(keys))))


def save(database: Database, taken: Mapping[str, Inventory]) -> None:
    from skilldb.store.schema import files, inventories
    from skilldb.store.writes import insert_rows

    heads = [
        (key, storable(folder), snapshot.paths, snapshot.stamps)
        for key, (folder, snapshot, _) in taken.items()
    ]
    rows = [
        (key, storable(path), sha256, executable, link and storable(link))
        for key, inventory in taken.items()
        for path, (sha256, executable, link) in inventory.files.items()
    ]
    with database.writing() as core:
        forget(database, taken)
        insert_rows(core, inventories, heads)
        insert_rows(core, files, rows)


def baseline(database: Database, scope: str) -> tuple[float, str] | None:
    rows = database.rows("SELECT at, manifest FROM baselines WHERE scope = ?", (scope,))
    if rows and "\0" in rows[0][1]:  # JSON holds no NUL, and other damage is not UTF-8.
        raise database.damaged("a baseline of scan is partly zeroed")
    return rows[0] if rows else None


def baseline_time(database: Database, scope: str) -> float | None:
    rows = database.rows("SELECT at FROM baselines WHERE scope = ?", (scope,))
    return rows[0][0] if rows else None


def replace_baseline(database: Database, scope: str, expected: float | None, manifest: str) -> bool:
    """False if another scan has replaced the baseline that was read."""
    from skilldb.store.schema import baselines
    from skilldb.store.writes import insert_rows

    with database.writing() as core:
        if baseline_time(database, scope) != expected:
            return False
        insert_rows(core, baselines, [(scope, time.time(), manifest)], "OR REPLACE")
    return True
