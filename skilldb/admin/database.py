"""Administering the database and the cache."""

import os
from typing import NamedTuple

from skilldb.admin.gc import Collected as Collected
from skilldb.admin.gc import collect as collect
from skilldb.admin.gc import local_sources
from skilldb.changes.vanished import pass_over
from skilldb.errors import DamagedDatabaseError
from skilldb.lookup.view import Query, look
from skilldb.store import admin, cleanup, user_sql
from skilldb.store.check import find_faults
from skilldb.store.database import REVISION, Database
from skilldb.store.store import Store


class Status(NamedTuple):
    path: str
    size: int
    revision: str | None  # None if there is no database yet.
    latest_revision: str
    counts: dict[str, int]


def status(store: Store) -> Status:
    path = store.path or ""
    if not os.path.exists(path):
        return Status(path, 0, None, REVISION, {})

    def work(database: Database) -> Status:
        revision = database.revision()
        counts = admin.counts(database) if revision == REVISION else {}
        return Status(path, os.path.getsize(path), revision, REVISION, counts)

    return store.inspect(work)


def upgrade(store: Store) -> Status:
    store.audit(lambda database: None)
    return status(store)


def check(store: Store) -> list[str]:
    try:
        revision = status(store).revision
        if revision not in (None, REVISION):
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
        view = look(database, query)
        query.warn(problem for problem in view.problems if problem.unseen)
        return user_sql.run(
            database.path or "", text, (skill.to_json() for skill in view.candidates)
        )

    return query.store.audit(work)


def rebuild(query: Query) -> Status:
    def work(database: Database) -> None:
        admin.distrust(database)
        pass_over(database, query.context, local_sources(cleanup.holdings(database)))
        cleanup.vacuum(database)

    query.store.mend()
    query.store.audit(work)
    return status(query.store)
