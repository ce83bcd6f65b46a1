"""Administering the database and the cache."""

import os
import shutil
from typing import NamedTuple

from skilldb.audit.elsewhere import has_vanished, pass_over
from skilldb.discovery.context import CACHE_PREFIX, Context
from skilldb.discovery.disk import Remembered
from skilldb.errors import DamagedDatabaseError
from skilldb.lookup.session import Session
from skilldb.lookup.view import Asker, look
from skilldb.remote.cache import STAGING, abandoned
from skilldb.store import admin, query, reads
from skilldb.store.check import find_faults
from skilldb.store.database import REVISION, Database
from skilldb.store.writes import record_configs


class Status(NamedTuple):
    path: str
    size: int
    revision: str | None  # None if there is no database yet.
    latest_revision: str
    counts: dict[str, int]


class Collected(NamedTuple):
    sources: list[str]
    cache_folders: list[str]
    events: int
    texts: int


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


def _is_cache(path: str, identities: dict[str, str]) -> bool:
    return os.path.basename(path).removeprefix(CACHE_PREFIX) in identities


def rebuild(asker: Asker) -> Status:
    def work(database: Database) -> None:
        admin.distrust(database)
        held = admin.holdings(database)
        pass_over(
            database, asker.context, [k for k in held.sources if not _is_cache(k[0], held.remotes)]
        )
        admin.vacuum(database)

    asker.session.mend()
    asker.session.audit(work)
    return status(asker.session)


def collect(asker: Asker, before: float | None, dry_run: bool) -> Collected:
    def work(database: Database) -> Collected:
        view = look(database, asker.offline(), "")
        held = admin.holdings(database)
        gone_configs = [path for path in held.configs if has_vanished(path)]
        listed = {
            url for path, urls in held.configs.items() if not has_vanished(path) for url in urls
        }
        # A URL that differs from one in use here only in its secrets has been replaced by it.
        in_use = {p.remote.identity: p.source for p in view.plan.places if p.remote}
        listed -= set(in_use.values())
        unused = [
            key for key, url in held.remotes.items() if url not in listed and key not in in_use
        ]
        local = [key for key in held.sources if not _is_cache(key[0], held.remotes)]
        vanished = [key for key in local if has_vanished(key[0])]
        dropped = sorted({path for path, _ in vanished})
        folders = [
            folder
            for identity in held.remotes
            for folder in _unused_copies(asker.context, identity, identity in unused, held.versions)
        ]

        events = texts = 0
        if not dry_run:
            # Their skills' removal belongs in the history.
            pass_over(database, asker.context, vanished)
            news: dict[str, tuple[Remembered | None, Remembered | None]]
            news = {path: (reads.config(database, path), None) for path in gone_configs}
            record_configs(database, news, None)
            caches = [
                path for path, _ in held.sources if _is_cache(path, dict.fromkeys(unused, ""))
            ]
            admin.drop(database, dropped + caches, unused)
            for folder in folders:
                shutil.rmtree(folder, ignore_errors=True)
        if before is not None:
            orphans = [key for key, folder in held.inventories.items() if has_vanished(folder)]
            events, texts = admin.prune_history(database, before, orphans, dry_run)
        if not dry_run:
            admin.vacuum(database)
        return Collected(dropped + [held.remotes[key] for key in unused], folders, events, texts)

    return asker.session.audit(work)


def _unused_copies(
    context: Context, identity: str, whole: bool, versions: set[tuple[str, str, str]]
) -> list[str]:
    """Only below our own folder for the source: the agent keeps its copies beside it."""
    source = context.cache_folder(identity)
    if whole or not os.path.isdir(source):
        return [source] if os.path.isdir(source) else []
    unused = abandoned(source)
    for entry in sorted(os.listdir(source)):
        folder = os.path.join(source, entry)
        if os.path.isdir(folder) and not (os.path.islink(folder) or entry.startswith(STAGING)):
            names = sorted(os.listdir(folder))
            unused += [f"{folder}/{v}" for v in names if (identity, entry, v) not in versions]
    return unused
