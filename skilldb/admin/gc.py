"""`db gc`: dropping what is of no more use, on a full disk too.

What to drop is decided without a write. Files are deleted first, as that needs no room and makes
some. The database follows in small steps, and a step that finds no room is left for the next run.
"""

import glob
import os
import shutil
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from skilldb import clock, diskpath
from skilldb.changes.scan import folder_of_scope
from skilldb.changes.vanished import has_vanished, sync_stored
from skilldb.lookup.query import Query, config_reader, look_up, plan_or_warn
from skilldb.model.context import CACHE_PREFIX
from skilldb.model.problems import problem
from skilldb.model.source import URLS, SourceKey
from skilldb.paths import portable
from skilldb.remote.cache import STAGING, abandoned
from skilldb.store import cleanup, configs
from skilldb.store.cleanup import Holdings, Room
from skilldb.store.database import Database


class Collected(NamedTuple):
    """What was dropped, or in a dry run what would be."""

    sources: list[str]
    cache_folders: list[str]
    events: int
    texts: int
    baselines: list[str]  # The folders whose last `scan` was forgotten.
    damaged_files: list[str]  # Damaged databases that had been set aside.


class _Garbage(NamedTuple):
    """What can go, apart from old history."""

    sources: list[SourceKey]
    remotes: list[str]  # By identity.
    cache_folders: list[str]
    configs: list[str]
    scopes: list[str]  # Those of the baselines to drop.

    @property
    def source_paths(self) -> list[str]:
        return sorted({path for path, _ in self.sources})


def collect(query: Query, older_than: str | datetime | None, dry_run: bool) -> Collected:
    """Drop what has vanished or is unused, and the history before `older_than`."""
    before = None
    damaged = []
    if older_than:
        before = clock.moment(older_than)
        damaged = _damaged_files(query.store.path or "", before)

    def work(database: Database) -> Collected:
        holdings = cleanup.holdings(database)
        garbage = _find_garbage(database, query, holdings)
        if dry_run:
            return _preview(database, holdings, garbage, damaged, before)
        for folder in garbage.cache_folders:
            shutil.rmtree(folder, ignore_errors=True)
        for file in damaged:
            with suppress(OSError):
                os.unlink(file)
        collected = _drop_rows(database, query, holdings, garbage, before)
        return collected._replace(
            cache_folders=[folder for folder in garbage.cache_folders if has_vanished(folder)],
            damaged_files=[file for file in damaged if has_vanished(file)],
        )

    return query.store.audit(work)


def local_sources(holdings: Holdings) -> list[SourceKey]:
    """The stored sources that are not the cache of a URL."""
    return [
        (path, walk)
        for path, walk in holdings.sources
        if _identity_of(path) not in holdings.remotes
    ]


def _identity_of(cache_path: str) -> str:
    return os.path.basename(cache_path).removeprefix(CACHE_PREFIX)


def _find_garbage(database: Database, query: Query, holdings: Holdings) -> _Garbage:
    gone_configs = [path for path in holdings.configs if has_vanished(path)]
    unused_remotes = _unused_remotes(database, query, holdings, gone_configs)
    cache_folders = []
    for identity in holdings.remotes:
        # Only skilldb's own folder for the URL is touched: the agent keeps its copies beside it.
        cache = query.context.cache_folder(identity)
        if not os.path.isdir(cache):
            continue
        if identity in unused_remotes:
            cache_folders.append(cache)
        else:
            cache_folders += _unused_copies(cache, identity, holdings)
    gone_sources = [(path, walk) for path, walk in local_sources(holdings) if has_vanished(path)]
    gone_scopes = [scope for scope in holdings.scopes if _is_gone(scope)]
    return _Garbage(gone_sources, unused_remotes, cache_folders, gone_configs, gone_scopes)


def _unused_remotes(
    database: Database, query: Query, holdings: Holdings, gone_configs: list[str]
) -> list[str]:
    """The identities of the stored URLs that no config file lists any more."""
    config = config_reader(database, query.context)
    in_use = {}  # Each URL as shown, by identity.
    query = query._replace(agents=query.agents_in(config))
    for agent in query.agents:
        for source in plan_or_warn(agent, config, query).sources:
            if source.remote:
                in_use[source.remote.identity] = source.label

    # The config files that apply here count as they are now, and the others as last read.
    listed: set[str] = set()
    for keys in config.settings.values():
        listed.update(keys.get(URLS, []))
    for path in holdings.configs.keys() - config.settings.keys() - set(gone_configs):
        listed.update(holdings.configs[path])
    # A URL that differs from one in use here only in its secrets has been replaced by it.
    listed -= set(in_use.values())

    unused = []
    for identity, url in holdings.remotes.items():
        if url not in listed and identity not in in_use:
            unused.append(identity)
    return unused


def _is_gone(scope: str) -> bool:
    """Whether a baseline's folder or worktree is gone. One that cannot be read is not."""
    folder, whole_repository = folder_of_scope(scope)
    if whole_repository:
        return has_vanished(diskpath.join(folder, ".git"))
    return has_vanished(diskpath.join(folder, ""))  # The slash rules out a file in its place.


def _folders_of(scopes: list[str]) -> list[str]:
    return sorted({folder for folder, _ in map(folder_of_scope, scopes)})


def _preview(
    database: Database,
    holdings: Holdings,
    garbage: _Garbage,
    damaged: list[str],
    before: float | None,
) -> Collected:
    urls = [holdings.remotes[identity] for identity in garbage.remotes]
    sources = garbage.source_paths + urls
    events = texts = 0
    if before is not None:
        events, texts = cleanup.count_old_history(database, before)
    baselines = _folders_of(garbage.scopes)
    return Collected(sources, garbage.cache_folders, events, texts, baselines, damaged)


def _drop_rows(
    database: Database, query: Query, holdings: Holdings, garbage: _Garbage, before: float | None
) -> Collected:
    """Drop the garbage from the database.

    Deletions come first, so that the steps which add to the log can use the freed pages.
    """
    room = Room()
    scopes = []
    for scope in garbage.scopes:
        with room.permitting():
            cleanup.drop_baseline(database, scope)
            scopes.append(scope)
    events = texts = 0
    if before is not None:
        events, texts = cleanup.prune_history(database, before, room)
        for key, folder in holdings.inventories.items():
            if has_vanished(folder):
                with room.permitting():
                    cleanup.drop_inventory(database, key)

    sources = _drop_sources(database, query, holdings, garbage, room)
    if before is not None:
        # Texts that only the dropped sources needed are free to go now.
        more_events, more_texts = cleanup.prune_history(database, before, room)
        events += more_events
        texts += more_texts
    cleanup.vacuum(database)
    if room.shortage:
        query.warn([problem("gc-unfinished", database.path or "", 0, room.shortage)])
    return Collected(
        sources=sources,
        cache_folders=[],
        events=events,
        texts=texts,
        baselines=_folders_of(scopes),
        damaged_files=[],
    )


def _drop_sources(
    database: Database, query: Query, holdings: Holdings, garbage: _Garbage, room: Room
) -> list[str]:
    """Bring the index up to date, and return the sources that there was room to drop."""
    with room.permitting():
        look_up(database, query.offline(), name="")  # Sync all, and resolve no name.
    dropped = []
    for path in garbage.source_paths:
        keys = [(each, walk) for each, walk in garbage.sources if each == path]
        with room.permitting():
            # The source is dropped only once the removal of its skills has been logged.
            sync_stored(database, query.context, keys)
            cleanup.drop_source(database, path)
            dropped.append(path)
    for identity in garbage.remotes:
        caches = [path for path, _ in holdings.sources if _identity_of(path) == identity]
        with room.permitting():
            cleanup.drop_remote(database, identity, caches)
            dropped.append(holdings.remotes[identity])
    for path in garbage.configs:
        with room.permitting():
            configs.record_removal(database, path)
    with room.permitting():
        cleanup.drop_stale_search(database)
    return dropped


def _damaged_files(database_path: str, before: float) -> list[str]:
    """The older copies of damaged databases. They may hold history that no recovery could save."""
    copies = glob.glob(glob.escape(database_path) + ".damaged-[0-9a-f]*")
    return sorted(copy for copy in copies if os.path.getmtime(copy) < before)


def _unused_copies(cache: str, identity: str, holdings: Holdings) -> list[str]:
    """The abandoned downloads and replaced versions in one URL's cache folder."""
    unused = abandoned(cache)
    for entry in sorted(os.listdir(cache)):
        folder = diskpath.join(cache, entry)
        if entry.startswith(STAGING) or diskpath.islink(folder) or not os.path.isdir(folder):
            continue
        for version in sorted(os.listdir(folder)):
            if (identity, portable(entry), version) not in holdings.versions:
                unused.append(f"{folder}/{version}")
    return unused
