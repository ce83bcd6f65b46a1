"""The SQL of `db gc`.

Even a deletion needs room for SQLite's journal. So the work is done in small transactions, each of
which leaves the database sound, and a full disk stops only the step that it hits.
"""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import ColumnElement, Table, delete, exists, func, select, union

from skilldb.model.source import URLS, SourceKey
from skilldb.store import remotes
from skilldb.store.admin import clear_search
from skilldb.store.database import Database
from skilldb.store.inventories import forget
from skilldb.store.schema import (
    baselines,
    changes,
    configs,
    derived,
    diagnostics,
    file_texts,
    files,
    git_tips,
    inventories,
    passes,
    remote_entries,
    remote_sources,
    searchable,
    skills,
    sources,
    texts,
    uses,
)
from skilldb.store.uses import forget_period

_BATCH_ROWS = 1000
_TEXTS = ((texts, skills), (file_texts, files))  # Each with the table of what is current.
# A quota or a limit on file size shows as a failed write, and a lack of inodes as a failed open.
_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")


class Holdings(NamedTuple):
    """The folders, files and URLs that the database has rows for."""

    sources: list[SourceKey]
    configs: dict[str, list[str]]  # The URLs that each file lists.
    remotes: dict[str, str]  # Each identity's URL, as shown.
    versions: set[tuple[str, str, str]]  # Identity, entry and version.
    inventories: dict[str, str]  # Each scanned skill's folder.
    scopes: list[str]  # Those that have a baseline.


class Room:
    """Runs steps that may fail for lack of disk space, and remembers whether one did."""

    def __init__(self) -> None:
        self.shortage: str | None = None  # SQLite's message, if a step ran out of space.

    @contextmanager
    def permitting(self) -> Iterator[None]:
        """Give up on the block if the disk is full. Any other error is raised."""
        try:
            yield
        except Exception as error:
            cause = getattr(error, "orig", error)  # SQLAlchemy wraps the error of sqlite3.
            if not getattr(cause, "sqlite_errorname", "").startswith(_NO_ROOM):
                raise
            self.shortage = str(cause)


def holdings(database: Database) -> Holdings:
    """What the database knows of that may have gone from the disk. Writes nothing."""
    run = database.core.execute
    with database.reading():
        urls: dict[str, list[str]] = {}
        for path, keys in run(select(configs.c.path, configs.c["keys"])):
            listed = json.loads(keys).get(URLS, [])
            urls.setdefault(path, []).extend(listed)
        source_keys = select(sources.c.path, sources.c.walk)
        versions = select(
            remote_entries.c.identity, remote_entries.c.name, remote_entries.c.version
        )
        folders = select(inventories.c.skill, inventories.c.folder)
        scopes = select(baselines.c.scope).order_by(baselines.c.scope)
        return Holdings(
            sources=[(row.path, row.walk) for row in run(source_keys)],
            configs=urls,
            remotes={row.identity: row.shown for row in run(select(remote_sources))},
            versions={(row.identity, row.name, row.version) for row in run(versions)},
            inventories={row.skill: row.folder for row in run(folders)},
            scopes=[row.scope for row in run(scopes)],
        )


def drop_baseline(database: Database, scope: str) -> None:
    core = database.core
    with database.writing():
        core.execute(delete(baselines).where(baselines.c.scope == scope))


def drop_inventory(database: Database, key: str) -> None:
    with database.writing():
        forget(database, [key])


def drop_source(database: Database, path: str) -> None:
    ids = select(sources.c.id).where(sources.c.path == path)
    core = database.core
    with database.writing():
        for table in (diagnostics, skills):
            core.execute(delete(table).where(table.c.source_id.in_(ids)))
        core.execute(delete(sources).where(sources.c.path == path))


def drop_remote(database: Database, identity: str, cache_paths: Collection[str]) -> None:
    """Forget a URL source, and the rows of its folders in the cache."""
    with database.writing():
        for path in cache_paths:
            drop_source(database, path)
        remotes.forget(database, identity)


def drop_stale_search(database: Database) -> None:
    """Empty the search tables if they hold a text that no file has. The next search fills them."""
    current = select(skills.c.sha256).where(skills.c.sha256.is_not(None))
    sha256 = func.substr(searchable.c["key"], 1, 64)  # A key starts with the text's hash.
    unused = sha256.not_in(current)
    core = database.core
    with database.writing():
        if core.scalar(select(searchable.c.id).where(unused).limit(1)):
            clear_search(database)


def _is_old_event(before: float) -> ColumnElement[bool]:
    return changes.c.pass_id.in_(select(passes.c.id).where(passes.c.at < before))


def _is_unneeded(
    table: Table, holder: Table, before: float, kept_events: ColumnElement[bool]
) -> ColumnElement[bool]:
    """The old texts that no row of `holder` and none of the kept events refers to."""
    needed = [select(holder.c.sha256).where(holder.c.sha256.is_not(None))]
    for column in (changes.c.sha256, changes.c.previous_sha256):
        needed.append(select(column).where(column.is_not(None), kept_events))
    return table.c.sha256.not_in(union(*needed)) & (table.c.stored_at < before)


def count_old_history(database: Database, before: float) -> tuple[int, int]:
    """How many events and texts `prune_history` would drop."""
    is_old = _is_old_event(before)

    def count(table: Table, condition: ColumnElement[bool]) -> int:
        query = select(func.count()).select_from(table).where(condition)
        return database.core.execute(query).scalar_one()

    with database.reading():
        unneeded = [count(table, _is_unneeded(table, by, before, ~is_old)) for table, by in _TEXTS]
        return count(changes, is_old), sum(unneeded)


def prune_history(database: Database, before: float, room: Room) -> tuple[int, int]:
    """Drop older events, and the texts that only they need. Returns how many of each went."""
    events = _delete_in_batches(database, changes, _is_old_event(before), room)
    # An old event that there was no room to drop still needs its text and its pass.
    any_event = changes.c.id.is_not(None)
    unneeded = 0
    for table, holder in _TEXTS:
        condition = _is_unneeded(table, holder, before, any_event)
        unneeded += _delete_in_batches(database, table, condition, room)
    has_events = exists().where(changes.c.pass_id == passes.c.id)
    is_current = passes.c.id.in_(select(sources.c.generation))
    is_unneeded_pass = (passes.c.at < before) & ~has_events & ~is_current
    _delete_in_batches(database, passes, is_unneeded_pass, room)
    _delete_in_batches(database, uses, uses.c.at < before, room)
    with room.permitting(), database.writing():
        forget_period(database, before)
        # These are made again when they are next needed.
        database.core.execute(delete(derived))
        database.core.execute(delete(git_tips).where(git_tips.c.at < before))
        database.raw.execute(
            "DELETE FROM git_commits WHERE key NOT IN"
            " (SELECT value FROM git_tips, json_each(git_tips.commits))"
        )
    return events, unneeded


def _delete_in_batches(
    database: Database, table: Table, condition: ColumnElement[bool], room: Room
) -> int:
    """Delete rows, oldest first, and count them. A batch that does not fit is tried smaller."""
    deleted = 0
    size = _BATCH_ROWS
    while True:
        batch = select(table.c.id).where(condition).order_by(table.c.id).limit(size)
        attempt = Room()
        with attempt.permitting(), database.writing():
            count = database.core.execute(delete(table).where(table.c.id.in_(batch))).rowcount
        if attempt.shortage is None:
            deleted += count
            if count < size:
                return deleted
        elif size > 1:
            size //= 10
        else:
            room.shortage = attempt.shortage
            return deleted


def vacuum(database: Database) -> None:
    """Shrink the file if there is room for a copy. If not, later writes reuse its free pages."""
    with Room().permitting():
        [(free_pages,)] = database.rows("PRAGMA freelist_count")
        if not free_pages:
            return
        # Let the copy go to disk, as it may be too large for memory.
        database.raw.executescript("PRAGMA temp_store = file; PRAGMA cache_spill = on")
        try:
            database.raw.execute("VACUUM")
        finally:
            database.raw.executescript("PRAGMA temp_store = memory; PRAGMA cache_spill = off")
