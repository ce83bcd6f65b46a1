"""The recorded files of scanned skills, and the baselines of `scan`.

The reads use `sqlite3`, so that a scan which finds nothing new does not load SQLAlchemy.
"""

import json
import time
from collections.abc import Collection, Mapping
from typing import NamedTuple

from skilldb.fs.skill_files import Files, FileState
from skilldb.fs.stamps import Snapshot
from skilldb.paths import native, portable
from skilldb.store.database import Database, storable, stored_path

_WANTED = "FROM json_each(?) AS wanted CROSS JOIN {} ON skill = wanted.value"


class Inventory(NamedTuple):
    folder: str
    snapshot: Snapshot
    files: Files


def load(database: Database, keys: Collection[str]) -> dict[str, Inventory]:
    wanted = (json.dumps([portable(key) for key in keys]),)
    with database.reading():
        heads = database.rows(
            "SELECT skill, folder, paths, stamps " + _WANTED.format("inventories"), wanted
        )
        rows = database.rows(
            "SELECT skill, files.path, sha256, executable, link " + _WANTED.format("files"), wanted
        )
    found = {
        native(key): Inventory(stored_path(folder), Snapshot(paths, b"", stamps), {})
        for key, folder, paths, stamps in heads
    }
    for key, path, sha256, executable, link in rows:
        state = FileState(sha256, executable == 1, link and stored_path(link))
        found[native(key)].files[stored_path(path)] = state
    return found


def forget(database: Database, keys: Collection[str]) -> None:
    from sqlalchemy import delete

    from skilldb.store.schema import files, inventories
    from skilldb.store.writes import among

    for table in (files, inventories):
        database.core.execute(delete(table).where(table.c.skill.in_(among(map(portable, keys)))))


def save(
    database: Database, taken: Mapping[str, Inventory], stored: Mapping[str, Inventory]
) -> None:
    """Record inventories. Only the files that differ from those now `stored` are written."""
    from sqlalchemy import bindparam, delete

    from skilldb.store.schema import files, inventories
    from skilldb.store.writes import insert_rows

    heads, rows, gone = [], [], []
    for key, (folder, snapshot, new) in taken.items():
        old = stored[key].files if key in stored else {}
        heads.append((portable(key), storable(folder), snapshot.paths, snapshot.stamps))
        gone += [{"key": key, "file": path} for path in old.keys() - new.keys()]
        for path, state in new.items():
            if old.get(path) != state:
                link = state.link and storable(state.link)
                rows.append((portable(key), storable(path), state.sha256, state.executable, link))
    with database.writing() as core:
        forget(database, taken.keys() - stored.keys())  # Damage may have left rows with no head.
        if gone:
            chosen = files.c.skill == bindparam("key"), files.c.path == bindparam("file")
            core.execute(delete(files).where(*chosen), gone)
        insert_rows(core, inventories, heads, "OR REPLACE")
        insert_rows(core, files, rows, "OR REPLACE")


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
