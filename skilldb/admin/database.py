"""Administering the database and the cache."""

import os
from typing import NamedTuple

from skilldb.admin.gc import local_sources
from skilldb.changes.vanished import sync_stored
from skilldb.errors import DamagedDatabaseError
from skilldb.lookup.query import Query, look_up
from skilldb.store import admin, cleanup, user_sql
from skilldb.store.check import find_faults
from skilldb.store.database import REVISION, Database
from skilldb.store.store import Store
from skilldb.store.upgrade import is_newer


class DatabaseStatus(NamedTuple):
    """The database file, and how many rows its main tables have."""

    path: str
    size: int
    revision: str | None  # None if there is no database yet.
    latest_revision: str
    counts: dict[str, int]


def status(store: Store) -> DatabaseStatus:
    path = store.path or ""
    if not os.path.exists(path):
        return DatabaseStatus(path, 0, None, REVISION, {})

    def work(database: Database) -> DatabaseStatus:
        revision = database.revision()
        counts = admin.counts(database) if revision == REVISION else {}
        return DatabaseStatus(path, os.path.getsize(path), revision, REVISION, counts)

    return store.inspect(work)


def upgrade(store: Store) -> DatabaseStatus:
    store.audit(lambda database: None)
    return status(store)


def check(store: Store) -> list[str]:
    try:
        revision = status(store).revision
        if revision and is_newer(revision):
            return [f"the revision is {revision}, and this skilldb uses {REVISION}"]
        return store.inspect(find_faults) if revision else []
    except DamagedDatabaseError as error:
        return [str(error)]


def backup(store: Store, target: str) -> None:
    """As it is, so that it can be taken before an upgrade."""
    run = store.inspect if status(store).revision else store.audit
    run(lambda database: admin.backup(database, target))


def sql(query: Query, text: str) -> user_sql.Table:
    def work(database: Database) -> user_sql.Table:
        answer = look_up(database, query)
        query.warn(problem for problem in answer.problems if problem.unseen)
        return user_sql.run(
            database.path or "", text, (skill.to_json() for skill in answer.candidates)
        )

    return query.store.audit(work)


def rebuild(query: Query) -> DatabaseStatus:
    def work(database: Database) -> None:
        admin.distrust(database)
        sync_stored(database, query.context, local_sources(cleanup.holdings(database)))
        cleanup.vacuum(database)

    query.store.mend()
    query.store.audit(work)
    return status(query.store)
