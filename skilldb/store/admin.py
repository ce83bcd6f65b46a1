"""Counting, copying and resetting the database."""

import os
import sqlite3
from contextlib import closing

from sqlalchemy import delete, func, select, update

from skilldb.errors import SkilldbError
from skilldb.store import schema
from skilldb.store.database import Database
from skilldb.store.schema import (
    changes,
    configs,
    files,
    inventories,
    remote_sources,
    searchable,
    skills,
    sources,
    texts,
)
from skilldb.store.sources import READ_ANEW


def counts(database: Database) -> dict[str, int]:
    """The number of rows in each of the main tables."""
    found = {}
    for table in (sources, skills, texts, files, changes, remote_sources):
        query = select(func.count()).select_from(table)
        found[table.name] = database.core.execute(query).scalar_one()
    return found


def backup(database: Database, target: str) -> None:
    """Write a consistent copy to a new file that only the user can read."""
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


def distrust(database: Database) -> None:
    """Make the next pass read everything again. The rows stay, so only real changes are logged."""
    core = database.core
    with database.writing():
        core.execute(update(sources).values(parser=READ_ANEW, paths=b"", kinds=b"", stamps=b""))
        core.execute(update(configs).values(digest=""))
        core.execute(update(inventories).values(paths=b"", stamps=b""))
        for table in (schema.git_tips, schema.git_commits, schema.derived):
            core.execute(delete(table))
        clear_search(database)
        database.raw.execute("REINDEX")


def clear_search(database: Database) -> None:
    """Empty the full-text tables. The next search fills them again."""
    database.core.execute(delete(searchable))
    for table in schema.FULL_TEXT:
        database.raw.execute(f"INSERT INTO {table} ({table}) VALUES ('delete-all')")
