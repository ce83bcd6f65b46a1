"""Administering the database and the cache."""

import os
from typing import NamedTuple

from skilldb.audit.collecting import Collected as Collected
from skilldb.audit.collecting import collect as collect
from skilldb.audit.collecting import local_sources
from skilldb.audit.elsewhere import pass_over
from skilldb.errors import DamagedDatabaseError
from skilldb.lookup.session import Session
from skilldb.lookup.view import Asker, look
from skilldb.store import admin, cleanup, query
from skilldb.store.check import find_faults
from skilldb.store.database import REVISION, Database


class Status(NamedTuple):
    path: str
    size: int
    revision: str | None  # None if there is no database yet.
    latest_revision: str
    counts: dict[str, int]


def status(session: Session) -> Status:
    path = session.path or ""
    if not os.path.exists(path):
        return Status(path, 0, None, REVISION, {})

    def work(database: Database) -> Status:
        revision = database.revision()
        counts = admin.counts(database) if revision == REVISION else {}
        return Status(path, os.path.getsize(path), revision, REVISION, counts)

    return session.inspect(work)


def upgrade(session: Session) -> Status:
    session.audit(lambda database: None)
    return status(session)


def check(session: Session) -> list[str]:
    try:
        revision = status(session).revision
        if revision not in (None, REVISION):
            return [f"the revision is {revision}, and this skilldb uses {REVISION}"]
        return session.inspect(find_faults) if revision else []
    except DamagedDatabaseError as error:
        return [str(error)]


def backup(session: Session, target: str) -> None:
    """As it is, so that it can be taken before an upgrade."""
    run = session.inspect if status(session).revision else session.audit
    run(lambda database: admin.backup(database, target))


def sql(asker: Asker, text: str) -> query.Table:
    def work(database: Database) -> query.Table:
        view = look(database, asker)
        asker.warn(problem for problem in view.problems if problem.unseen)
        return query.run(database.path or "", text, (skill.to_json() for skill in view.candidates))

    return asker.session.audit(work)


def rebuild(asker: Asker) -> Status:
    def work(database: Database) -> None:
        admin.distrust(database)
        pass_over(database, asker.context, local_sources(cleanup.holdings(database)))
        cleanup.vacuum(database)

    asker.session.mend()
    asker.session.audit(work)
    return status(asker.session)
