"""Checking, copying and shrinking the database."""

import json
import os
import sqlite3
from collections.abc import Collection
from contextlib import closing
from typing import NamedTuple

from sqlalchemy import delete, func, select, union, update

from skilldb.errors import SkilldbError
from skilldb.store import remotes, schema
from skilldb.store.database import Database
from skilldb.store.inventories import forget
from skilldb.store.schema import (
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
