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

from skilldb import clock
from skilldb.changes.scan import folder_of_scope
from skilldb.changes.vanished import has_vanished, sync_stored
from skilldb.lookup.query import Query, config_reader, look_up, plan
from skilldb.model.context import CACHE_PREFIX, Context
from skilldb.model.problems import problem
from skilldb.model.source import URLS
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
    baselines: list[str]  # The folders whose baselines of `scan` went.
    damaged_files: list[str]  # Damaged databases that had been set aside.


class _Garbage(NamedTuple):
    sources: list[tuple[str, bool]]
    remotes: list[str]  # By identity.
    cache_folders: list[str]
    configs: list[str]
    scopes: list[str]


def collect(query: Query, older_than: str | datetime | None, dry_run: bool) -> Collected:
    """Drop what has vanished or is unused, and the history before `older_than`."""
    before = clock.moment(older_than) if older_than else None
    damaged = [] if before is None else _damaged_files(query.store.path or "", before)

    def work(database: Database) -> Collected:
        held = cleanup.holdings(database)
        garbage = _find_garbage(database, query, held)
        if dry_run:
            return _preview(database, held, garbage, damaged, before)
        for folder in garbage.cache_folders:
            shutil.rmtree(folder, ignore_errors=True)
        for file in damaged:
            with suppress(OSError):
                os.unlink(file)
        done = _drop_rows(database, query, held, garbage, before)
        return done._replace(
            cache_folders=list(filter(has_vanished, garbage.cache_folders)),
            damaged_files=list(filter(has_vanished, damaged)),
        )

    return query.store.audit(work)


def local_sources(held: Holdings) -> list[tuple[str, bool]]:
    """The stored sources that are not the cache of a URL."""
    return [key for key in held.sources if _identity_of(key[0]) not in held.remotes]


def _identity_of(cache_path: str) -> str:
    return os.path.basename(cache_path).removeprefix(CACHE_PREFIX)


def _find_garbage(database: Database, query: Query, held: Holdings) -> _Garbage:
    gone_configs = [path for path in held.configs if has_vanished(path)]
    config = config_reader(database, query.context)
    sources = [s for agent in query.agents for s in plan(agent, config, query.context).sources]
    # The config files here count as they are now, and the others as they were last read.
    urls = {path: held.configs[path] for path in held.configs.keys() - gone_configs}
    urls |= {path: keys.get(URLS, []) for path, keys in config.settings.items()}
    listed = {url for each in urls.values() for url in each}
    # A URL that differs from one in use here only in its secrets has been replaced by it.
    in_use = {source.remote.identity: source.label for source in sources if source.remote}
    listed -= set(in_use.values())
    unused = [key for key, url in held.remotes.items() if url not in listed and key not in in_use]

    folders = []
    for identity in held.remotes:
        folders += _unused_copies(query.context, identity, identity in unused, held.versions)
    vanished = [key for key in local_sources(held) if has_vanished(key[0])]
    return _Garbage(vanished, unused, folders, gone_configs, list(filter(_is_gone, held.scopes)))


def _is_gone(scope: str) -> bool:
    """Whether a baseline's folder or worktree is gone. One that cannot be read is not."""
    folder, whole_repository = folder_of_scope(scope)
    if whole_repository:
        return has_vanished(os.path.join(folder, ".git"))
    return has_vanished(os.path.join(folder, ""))  # The slash rules out a file in its place.


def _folders_of(scopes: list[str]) -> list[str]:
    return sorted({folder_of_scope(scope)[0] for scope in scopes})


def _preview(
    database: Database, held: Holdings, garbage: _Garbage, damaged: list[str], before: float | None
) -> Collected:
    sources = sorted({path for path, _ in garbage.sources})
    sources += [held.remotes[identity] for identity in garbage.remotes]
    events = texts = 0
    if before is not None:
        events, texts = cleanup.count_old_history(database, before)
    baselines = _folders_of(garbage.scopes)
    return Collected(sources, garbage.cache_folders, events, texts, baselines, damaged)


def _drop_rows(
    database: Database, query: Query, held: Holdings, garbage: _Garbage, before: float | None
) -> Collected:
    """Deletions come first, so that the steps which add to the log can use the freed pages."""
    room, scopes = Room(), []
    for scope in garbage.scopes:
        with room.permitting():
            cleanup.drop_baseline(database, scope)
            scopes.append(scope)
    events = texts = 0
    if before is not None:
        events, texts = cleanup.prune_history(database, before, room)
        for key, folder in held.inventories.items():
            if has_vanished(folder):
                with room.permitting():
                    cleanup.drop_inventory(database, key)

    sources = _drop_sources(database, query, held, garbage, room)
    if before is not None:
        # Texts that only the dropped sources needed are free to go now.
        more_events, more_texts = cleanup.prune_history(database, before, room)
        events += more_events
        texts += more_texts
    cleanup.vacuum(database)
    if room.shortage:
        query.warn([problem("gc-unfinished", database.path or "", 0, room.shortage)])
    return Collected(sources, [], events, texts, _folders_of(scopes), [])


def _drop_sources(
    database: Database, query: Query, held: Holdings, garbage: _Garbage, room: Room
) -> list[str]:
    """Bring the index up to date, and return the sources that there was room to drop."""
    with room.permitting():
        look_up(database, query.offline(), "")
    dropped = []
    for path in sorted({path for path, _ in garbage.sources}):
        with room.permitting():
            # The removal of its skills belongs in the history, so it stays until that is logged.
            sync_stored(database, query.context, [key for key in garbage.sources if key[0] == path])
            cleanup.drop_source(database, path)
            dropped.append(path)
    for identity in garbage.remotes:
        caches = [path for path, _ in held.sources if _identity_of(path) == identity]
        with room.permitting():
            cleanup.drop_remote(database, identity, caches)
            dropped.append(held.remotes[identity])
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
            unused += [
                f"{folder}/{v}" for v in names if (identity, portable(entry), v) not in versions
            ]
    return unused
