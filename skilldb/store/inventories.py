"""The recorded files of scanned skills, and the baselines of `scan`."""

import time
from collections.abc import Collection, Mapping
from typing import NamedTuple

from skilldb.fs.skill_files import Files, FileState
from skilldb.fs.stamps import Snapshot
from skilldb.paths import native, portable
from skilldb.store.columns import json_list, storable, stored_path
from skilldb.store.database import Database

_WANTED = "FROM json_each(?) AS wanted CROSS JOIN {} ON skill = wanted.value"


class Inventory(NamedTuple):
    """Every file of one skill as last hashed, with the stamps that vouch for the hashes."""

    folder: str
    snapshot: Snapshot
    files: Files


class Baseline(NamedTuple):
    """What the last `scan` of a scope saw, and when."""

    at: float
    manifest: str


def load(database: Database, keys: Collection[str]) -> dict[str, Inventory]:
    """The inventories of those skills that have one."""
    wanted = (json_list(map(portable, keys)),)
    with database.reading():
        heads = database.rows(
            "SELECT skill, folder, paths, stamps " + _WANTED.format("inventories"), wanted
        )
        files = database.rows(
            "SELECT skill, files.path, sha256, executable, link " + _WANTED.format("files"), wanted
        )
    found = {}
    for key, folder, paths, stamps in heads:
        found[key] = Inventory(stored_path(folder), Snapshot(paths, b"", stamps), {})
    for key, path, sha256, executable, link in files:
        state = FileState(sha256, executable == 1, link and stored_path(link))
        found[key].files[stored_path(path)] = state
    return {native(key): inventory for key, inventory in found.items()}


def keys_below(database: Database, prefix: str) -> list[str]:
    """The keys that start with a folder and its slash, the last saved first."""
    query = "SELECT skill FROM inventories WHERE skill >= ? AND skill < ? ORDER BY rowid DESC"
    start = portable(prefix)
    return [native(key) for (key,) in database.rows(query, (start, start + "\U0010ffff"))]


def forget(database: Database, keys: Collection[str]) -> None:
    wanted = (json_list(map(portable, keys)),)
    for table in ("files", "inventories"):
        statement = f"DELETE FROM {table} WHERE skill IN (SELECT value FROM json_each(?))"
        database.raw.execute(statement, wanted)


def save(
    database: Database, taken: Mapping[str, Inventory], stored: Mapping[str, Inventory]
) -> None:
    """Record inventories. Only the files that differ from those now `stored` are written."""
    heads, changed, gone = [], [], []
    for key, (folder, snapshot, new) in taken.items():
        skill = portable(key)
        old = stored[key].files if key in stored else {}
        heads.append((skill, storable(folder), snapshot.paths, snapshot.stamps))
        gone += [(skill, storable(path)) for path in old.keys() - new.keys()]
        for path, state in new.items():
            if old.get(path) != state:
                link = state.link and storable(state.link)
                changed.append((skill, storable(path), state.sha256, state.executable, link))
    run = database.raw.executemany
    with database.writing():
        run("DELETE FROM files WHERE skill = ? AND path = ?", gone)
        run("REPLACE INTO inventories (skill, folder, paths, stamps) VALUES (?, ?, ?, ?)", heads)
        run(
            "REPLACE INTO files (skill, path, sha256, executable, link) VALUES (?, ?, ?, ?, ?)",
            changed,
        )


def baseline(database: Database, scope: str) -> Baseline | None:
    rows = database.rows("SELECT at, manifest FROM baselines WHERE scope = ?", (scope,))
    if not rows:
        return None
    found = Baseline(*rows[0])
    if "\0" in found.manifest:  # JSON holds no NUL, and other damage is not UTF-8.
        raise database.damaged("a baseline of scan is partly zeroed")
    return found


def replace_baseline(database: Database, scope: str, old: Baseline | None, manifest: str) -> bool:
    """False if another scan has replaced the baseline since `old` was read."""
    with database.writing():
        times = database.rows("SELECT at FROM baselines WHERE scope = ?", (scope,))
        if times != ([(old.at,)] if old else []):
            return False
        database.raw.execute(
            "REPLACE INTO baselines (scope, at, manifest) VALUES (?, ?, ?)",
            (scope, time.time(), manifest),
        )
    return True
