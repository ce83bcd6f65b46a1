"""Copying every row that can still be read from a damaged database into a new one."""

import sqlite3
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from skilldb.errors import DatabaseError
from skilldb.fs.reading import sha256
from skilldb.store import checksums, schema
from skilldb.store.check import damaged_text, is_cut_off, is_json
from skilldb.store.database import Database
from skilldb.store.upgrade import revisions, upgrade

# Parents come before the rows that refer to them. The other tables are made again from the disk.
_TABLES = (
    *("passes", "changes", "texts", "baselines", "inventories", "files"),
    *("file_texts", "uses", "transcripts"),
    *("sources", "skills", "configs", *checksums.REMOTE_TABLES),
)
_HIGHEST_ROW_NUMBER = 2**40

Row = Any


def salvage(damaged: Database, new: Database) -> None:
    """Fill the empty database `new`, and leave it at the current revision."""
    _match_revision(damaged, new)
    with new.writing():
        for table in _TABLES:
            _copy_table(damaged, new, table)
        _restore_lost_passes(damaged, new)
    upgrade(new)
    with new.writing():
        _drop_unusable_rows(new)
        _distrust_remote_records(damaged, new)


def _match_revision(damaged: Database, new: Database) -> None:
    """Bring `new` to the damaged database's revision. Its own record of that may be lost."""
    for revision in revisions():
        upgrade(new, revision)
        present = {table: set(_columns(damaged, table)) for table in _TABLES}
        if all(present[table] <= set(_columns(new, table)) for table in _TABLES):
            return


def _columns(database: Database, table: str) -> list[str]:
    return [row[1] for row in _rows(database, f"PRAGMA table_info({table})")]


def _rows(database: Database, query: str, *parameters: object) -> Iterator[Row]:
    """The rows of a query, up to the first that cannot be read."""
    with suppress(sqlite3.Error, UnicodeDecodeError):
        yield from database.raw.execute(query, parameters)


def _copy_table(damaged: Database, new: Database, table: str) -> None:
    present = _columns(damaged, table)
    names = [name for name in _columns(new, table) if name in present]
    if not names:
        return
    columns = ", ".join(names)
    if table == "files":  # It has no row numbers, so it is read one skill at a time.
        query = f"SELECT {columns} FROM files WHERE skill = ?"
        skills = new.rows("SELECT skill FROM inventories")
        rows: Iterator[Row] = chain.from_iterable(_rows(damaged, query, *key) for key in skills)
    else:
        rows = _by_row_number(damaged, table, columns)
    marks = ", ".join("?" * len(names))
    # OR IGNORE also leaves out a zeroed row, whose required columns read as NULL.
    insert = f"INSERT OR IGNORE INTO {table} ({columns}) VALUES ({marks})"
    for row in rows:
        with suppress(sqlite3.IntegrityError):
            new.raw.execute(insert, [None if is_cut_off(value) else value for value in row])


def _by_row_number(damaged: Database, table: str, columns: str) -> Iterator[Row]:
    """Scan the table, and start again behind each place that cannot be read."""
    select = f"SELECT rowid, {columns} FROM {table} NOT INDEXED"
    query, start = select, 0
    while True:
        try:
            for number, *values in damaged.raw.execute(query):
                if start <= number < _HIGHEST_ROW_NUMBER:  # A damaged row may have any number.
                    start = number + 1
                yield tuple(values)
            return
        except sqlite3.Error, UnicodeDecodeError:
            # The cursor reads one row ahead, so the error took the last good row with it.
            for number, *values in _rows(damaged, f"{select} WHERE rowid >= ? LIMIT 1", start):
                if start <= number < _HIGHEST_ROW_NUMBER:
                    start = number
                yield tuple(values)
        behind = _first_readable(damaged, select, start + 1)
        if behind is None:
            return
        start = behind
        query = f"{select} WHERE rowid >= {start}"


def _first_readable(damaged: Database, select: str, start: int) -> int | None:
    """The lowest row number, from `start` on, at which a scan can begin."""

    def can_begin_at(number: int) -> bool:
        try:
            damaged.rows(f"{select} WHERE rowid >= ? LIMIT 1", (number,))
        except sqlite3.Error, UnicodeDecodeError:
            return False
        return True

    # Widen the step until it clears the damage, and then find where the damage ends.
    step = 0
    while not can_begin_at(start + step):
        step = 2 * step + 1
        if step > _HIGHEST_ROW_NUMBER:
            return None
    return start + bisect_left(range(start, start + step), True, key=can_begin_at)


def _restore_lost_passes(damaged: Database, new: Database) -> None:
    """Keep the events of a pass whose own row is lost.

    The table's indexes still have its source and repository. Its time becomes a neighbour's.
    """
    lost = new.rows(
        "SELECT pass_id FROM changes UNION SELECT generation FROM sources"
        " EXCEPT SELECT id FROM passes"
    )
    if not lost:
        return
    query = "SELECT id, {0} FROM passes INDEXED BY ix_passes_{0} ORDER BY {0}"
    sources: dict[int, str] = dict(_rows(damaged, query.format("source")))
    repositories: dict[int, str] = dict(_rows(damaged, query.format("repository")))
    insert = """
        INSERT INTO passes (id, source, repository, url, at)
        VALUES (:id, :source, :repository,
                (SELECT url FROM passes WHERE source = :source LIMIT 1),
                coalesce((SELECT at FROM passes WHERE id < :id ORDER BY id DESC LIMIT 1),
                         (SELECT at FROM passes WHERE id > :id ORDER BY id LIMIT 1),
                         (SELECT min(stored_at) FROM texts), 0))
    """
    for (number,) in lost:
        if isinstance(number, int):
            source, repository = sources.get(number, ""), repositories.get(number)
            new.raw.execute(insert, {"id": number, "source": source, "repository": repository})


def _drop_unusable_rows(new: Database) -> None:
    run = new.raw.execute
    new.raw.create_function("is_json", 1, is_json)
    run(f"DELETE FROM texts WHERE {damaged_text(new)}")
    new.raw.create_function("sha256", 1, lambda data: isinstance(data, bytes) and sha256(data))
    run("DELETE FROM file_texts WHERE sha256(content) != sha256")
    run("DELETE FROM transcripts WHERE NOT is_json(progress)")
    run("DELETE FROM configs WHERE NOT is_json(keys)")
    run("DELETE FROM baselines WHERE NOT is_json(manifest)")
    run("DELETE FROM changes WHERE event LIKE 'config-%' AND NOT is_json(detail)")
    # With only some of its files, an inventory would make the others look new.
    whole = "SELECT skill FROM files WHERE path = 'SKILL.md'"
    run(f"DELETE FROM inventories WHERE skill NOT IN ({whole})")
    for table in schema.metadata.sorted_tables:
        for reference in table.foreign_keys:
            parent = reference.column
            run(
                f"DELETE FROM {table.name} WHERE {reference.parent.name}"
                f" NOT IN (SELECT {parent.name} FROM {parent.table.name})"
            )


def _distrust_remote_records(damaged: Database, new: Database) -> None:
    """If the records of the cache may be incomplete, fetch each source again before using it."""
    try:
        checksums.require_sound(damaged, *checksums.REMOTE_TABLES)
    except sqlite3.Error, DatabaseError:
        new.raw.execute(
            "UPDATE remote_sources SET format = NULL, etag = NULL, last_modified = NULL,"
            " due_at = 0, error = 'its record in the database was damaged'"
        )
        new.raw.execute("DELETE FROM remote_files")
        new.raw.execute("DELETE FROM remote_entries")
