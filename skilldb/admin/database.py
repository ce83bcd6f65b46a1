"""The work of `sql`, and of every `db` command but `gc`."""

import os
from typing import NamedTuple

from skilldb.admin.gc import local_sources
from skilldb.changes import capabilities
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
    """Describe the database without creating, upgrading or repairing it."""
    path = store.path or ""
    if not os.path.exists(path):
        return DatabaseStatus(path, 0, None, REVISION, {})

    def work(database: Database) -> DatabaseStatus:
        revision = database.revision()
        counts = {}
        if revision == REVISION:
            counts = admin.counts(database)
        return DatabaseStatus(path, os.path.getsize(path), revision, REVISION, counts)

    return store.inspect(work)


def upgrade(store: Store) -> DatabaseStatus:
    """Apply the migrations now."""
    store.audit(lambda database: None)  # The store upgrades the file before it does any work.
    return status(store)


def check(store: Store) -> list[str]:
    """What is wrong with the database, one sentence each. Changes nothing."""
    try:
        revision = status(store).revision
        if not revision:
            return []
        if is_newer(revision):
            return [f"the revision is {revision}, and this skilldb uses {REVISION}"]
        return store.inspect(find_faults)
    except DamagedDatabaseError as error:
        return [str(error)]


def backup(store: Store, target: str) -> None:
    """Copy the database without upgrading it, so that a backup can come before an upgrade."""

    def work(database: Database) -> None:
        admin.backup(database, target)

    if status(store).revision:
        store.inspect(work)
    else:
        store.audit(work)  # There is no database yet, and this creates one.


def sql(query: Query, text: str) -> user_sql.Table:
    """Run the user's SQL, once the index is up to date."""

    def work(database: Database) -> user_sql.Table:
        answer = look_up(database, query)
        query.warn(problem for problem in answer.problems if problem.unseen)
        skills = (skill.to_json() for skill in answer.candidates)
        facts = []
        if "capabilities" in text.lower():  # It takes reading every file of every skill.
            found = capabilities.of_skills(answer.candidates)
            for skill, own in zip(answer.candidates, found, strict=True):
                facts += [(skill.location, fact) for fact in own]
        return user_sql.run(database.path or "", text, skills, facts)

    return query.store.audit(work)


def rebuild(query: Query) -> DatabaseStatus:
    """Repair any damage, and read every local source again. History is kept."""

    def work(database: Database) -> None:
        admin.distrust(database)
        sources = local_sources(cleanup.holdings(database))
        sync_stored(database, query.context, sources)
        cleanup.vacuum(database)

    query.store.mend()
    query.store.audit(work)
    return status(query.store)
