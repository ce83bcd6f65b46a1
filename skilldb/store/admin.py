"""Checking, copying and shrinking the database."""

import json
import os
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from typing import Any, NamedTuple

from sqlalchemy import delete, func, select, union, update

from skilldb.discovery import faults
from skilldb.errors import SkilldbError
from skilldb.store import remotes, schema
from skilldb.store.database import Database
from skilldb.store.inventories import forget
from skilldb.store.query import read_only
from skilldb.store.schema import (
    baselines,
    changes,
    configs,
    diagnostics,
    files,
    inventories,
    passes,
    remote_entries,
    remote_sources,
    searchable,
    skills,
    sources,
    texts,
)


class Holdings(NamedTuple):
    sources: list[tuple[str, bool]]
    configs: dict[str, list[str]]  # Each file's `urls`.
    remotes: dict[str, str]  # Each identity's URL, as shown.
    versions: set[tuple[str, str, str]]  # Identity, entry and version.
    inventories: dict[str, str]


def counts(database: Database) -> dict[str, int]:
    tables = (sources, skills, texts, files, changes, remote_sources)
    core = database.core
    return {t.name: core.execute(select(func.count()).select_from(t)).scalar_one() for t in tables}


def check(database: Database) -> list[str]:
    """Everything that is wrong with the file or with what it holds."""
    core = database.core
    with database.reading():
        found = [line for (line,) in database.rows("PRAGMA integrity_check") if line != "ok"]
        for table in schema.metadata.tables.values():
            core.execute(select(table).limit(0)).close()  # Fails if it or a column is missing.
        orphans = database.rows("PRAGMA foreign_key_check")
        found += sorted({f"a row of {row[0]} has lost its row of {row[2]}" for row in orphans})
        unstored = faults.NO_HEADER | faults.UNUSABLE | faults.LINKED_FILE
        textless = select(skills.c.folder).where(
            skills.c.faults.op("&")(unstored) == 0, skills.c.sha256.not_in(select(texts.c.sha256))
        )
        found += [f"the text of {folder} is missing" for folder in core.scalars(textless)]
        for row in core.execute(select(sources)).all():
            count = row.paths.count(b"\0") + 1 if row.paths else 0
            if len(row.stamps) != 8 * count or len(row.kinds) not in (0, count):
                found.append(f"the stamps of {row.path} do not match its paths")
    return found


def backup(database: Database, target: str) -> None:
    try:
        os.close(os.open(target, os.O_CREAT | os.O_EXCL, 0o600))
    except OSError as error:
        raise SkilldbError(f"{target}: cannot be created ({error.strerror})") from None
    try:
        with closing(sqlite3.connect(target)) as copy, database.reading():
            database.revision()  # Takes the read lock, within the usual wait.
            database.raw.backup(copy)
    except BaseException:
        os.unlink(target)
        raise


def salvage(damaged: str, database: Database) -> None:
    """Copy into a new database whatever history can still be read from a damaged one."""

    def readable(table: str, columns: str) -> Iterator[Any]:
        with suppress(sqlite3.Error), closing(read_only(damaged, immutable=True)) as old:
            old.execute("PRAGMA writable_schema = on")  # Lets SQLite read a file that is cut short.
            yield from old.execute(f"SELECT {columns} FROM {table}")

    with database.writing() as core:
        # If another process has begun a new history, the old one's ids are taken.
        begun = core.scalar(select(passes.c.id).limit(1))
        numbered = () if begun else (passes, changes, sources, skills, configs)
        for table in (texts, baselines, inventories, files, *numbered):
            names = [c.name for c in table.columns if c.name != "id" or table in numbered]
            columns, marks = ", ".join(names), ", ".join("?" * len(names))
            insert = f"INSERT OR IGNORE INTO {table.name} ({columns}) VALUES ({marks})"
            database.raw.executemany(insert, readable(table.name, columns))
        for table in (changes, skills, files):
            for reference in table.foreign_keys:
                core.execute(delete(table).where(reference.parent.not_in(select(reference.column))))
        distrust(database)


def holdings(database: Database) -> Holdings:
    core, entry = database.core, remote_entries.c
    with database.reading():
        return Holdings(
            [
                (row.path, row.hidden)
                for row in core.execute(select(sources.c.path, sources.c.hidden))
            ],
            {row.path: json.loads(row[2]).get("urls", []) for row in core.execute(select(configs))},
            {row.identity: row.shown for row in core.execute(select(remote_sources))},
            {tuple(row) for row in core.execute(select(entry.identity, entry.name, entry.version))},
            {row[0]: row[1] for row in core.execute(select(*list(inventories.columns)[:2]))},
        )


def distrust(database: Database) -> None:
    """Make the next pass read everything again. What it compares with, and history, stay."""
    with database.writing() as core:
        core.execute(update(sources).values(parser=0, paths=b"", kinds=b"", stamps=b""))
        core.execute(update(configs).values(digest=""))
        core.execute(update(inventories).values(paths=b"", stamps=b""))
        _clear_search(database)
        database.raw.execute("REINDEX")


def _clear_search(database: Database) -> None:
    database.core.execute(delete(searchable))
    for table in schema.FULL_TEXT:
        database.raw.execute(f"INSERT INTO {table} ({table}) VALUES ('delete-all')")


def drop(database: Database, paths: Collection[str], identities: Collection[str]) -> None:
    """Forget some sources, and search entries for texts that no file has any more."""
    with database.writing() as core:
        for path in paths:
            ids = select(sources.c.id).where(sources.c.path == path)
            for table in (diagnostics, skills):
                core.execute(delete(table).where(table.c.source_id.in_(ids)))
            core.execute(delete(sources).where(sources.c.path == path))
        for identity in identities:
            remotes.forget(database, identity)
        current = select(skills.c.sha256).where(skills.c.sha256.is_not(None))
        unused = func.substr(searchable.c["key"], 1, 64).not_in(current)
        if core.scalar(select(searchable.c.id).where(unused).limit(1)):
            _clear_search(database)


def prune_history(
    database: Database, before: float, inventory_keys: Collection[str], dry_run: bool
) -> tuple[int, int]:
    """Drop older events, and the texts that only they need. Returns how many of each."""
    old_passes = select(passes.c.id).where(passes.c.at < before)
    is_old = changes.c.pass_id.in_(old_passes)
    needed = union(
        select(skills.c.sha256).where(skills.c.sha256.is_not(None)),
        *(
            select(column).where(column.is_not(None), ~is_old)
            for column in (changes.c.sha256, changes.c.previous_sha256)
        ),
    )
    unneeded = texts.c.sha256.not_in(needed) & (texts.c.stored_at < before)
    with database.writing() as core:
        events = core.execute(select(func.count()).select_from(changes).where(is_old)).scalar_one()
        stale = core.execute(select(func.count()).select_from(texts).where(unneeded)).scalar_one()
        if not dry_run:
            core.execute(delete(texts).where(unneeded))
            core.execute(delete(changes).where(is_old))
            current = passes.c.id.in_(select(sources.c.generation))
            core.execute(delete(passes).where(passes.c.at < before, ~current))
            forget(database, inventory_keys)
    return events, stale


def vacuum(database: Database) -> None:
    if database.rows("PRAGMA freelist_count")[0][0]:
        database.raw.executescript(
            "PRAGMA temp_store = file; PRAGMA cache_spill = on; VACUUM;"
            "PRAGMA temp_store = memory; PRAGMA cache_spill = off"
        )
