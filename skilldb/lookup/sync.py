"""Making the stored rows of some sources equal to the disk. This knows nothing of agents."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from skilldb.agents.config_reader import ConfigReader
from skilldb.model import faults
from skilldb.model.context import Context
from skilldb.model.source import Source, SourceKey
from skilldb.store import configs, sources
from skilldb.store.database import Database
from skilldb.store.sources import SourceContents

if TYPE_CHECKING:
    from skilldb.lookup.passes import StaleSource
    from skilldb.lookup.remotes import Refresh
    from skilldb.remote.state import SourceState

# A pass reads the disk without the write lock. Only one that keeps losing takes the lock first.
_UNLOCKED_ATTEMPTS = 3


class Synced(NamedTuple):
    """The contents of some sources, each equal to the disk at a moment during the sync."""

    contents: dict[SourceKey, SourceContents]
    remotes: dict[str, SourceState]  # By the identity of the URL.


def sync(
    database: Database,
    config: ConfigReader,
    context: Context,
    wanted: Iterable[Source],
    refresh: Refresh | None = None,
    watched: Mapping[SourceKey, SourceContents] | None = None,
) -> Synced:
    """Bring the sources up to date, and return what they hold.

    `watched` has contents that are known not to have changed, and so need no check.
    """
    repository = config.worktree(context.cwd)
    record_config_changes(database, config, repository)
    distinct: dict[SourceKey, Source] = {}
    for source in wanted:
        # A URL that any agent may ask is asked.
        if not (source.remote and source.remote.cache_only and source.key in distinct):
            distinct[source.key] = source
    urls = [source for source in distinct.values() if source.remote]
    if urls:
        from skilldb.lookup import remotes

        remotes.update(database, context, repository, urls, refresh)

    synced = Synced({}, {})
    waiting = []
    for key, source in distinct.items():
        if watched and key in watched and not source.remote:
            synced.contents[key] = watched[key]
        else:
            waiting.append(source)

    may_repair = True
    for attempt in count(1):
        if not waiting:
            break
        with database.writing() if attempt > _UNLOCKED_ATTEMPTS else nullcontext():
            stale = _check(database, config, context, waiting, synced)
            if not stale:
                break
            from skilldb.lookup.passes import read_again

            outcome = read_again(database, context, repository, stale)
        synced.contents.update(outcome.contents)
        waiting = outcome.overtaken
        if outcome.damaged and may_repair:
            remotes.update(database, context, repository, outcome.damaged, suspect=True)
            waiting += [source for source in outcome.damaged if source not in waiting]
            may_repair = False
    return synced


def record_config_changes(database: Database, config: ConfigReader, repository: str | None) -> None:
    """Store what the reader has found to be new in config files."""
    if config.changes and database.keeps_history:
        configs.record(database, config.changes, repository)
    config.changes.clear()


def _check(
    database: Database,
    config: ConfigReader,
    context: Context,
    waiting: list[Source],
    synced: Synced,
) -> list[StaleSource]:
    """Load the sources into `synced`, and return those whose stamps no longer match the disk."""
    stale = []
    with database.reading():
        for source in waiting:
            stored = synced.contents[source.key] = sources.load_snapshot(database, source.key)
            changed: set[int] = set()
            if stored.id is not None:
                # The rows load while a second processor, if there is one, starts on the stamps.
                load_rest = partial(sources.load_rest, database, source.key, stored)
                changed = stored.snapshot.stale(source.path, first=load_rest)
            elif not (source.remote or config.may_be_folder(source.path)):
                continue
            if context.rehash:
                changed = set(range(len(stored.snapshot.path_list())))

            versions: str | None = ""
            if source.remote:
                from skilldb.lookup import remotes

                versions = remotes.load_into(synced.remotes, database, source.remote)
            if versions is None:  # The URL has never answered.
                synced.contents[source.key] = SourceContents()
            elif changed or stored.parser != faults.PARSER_VERSION or stored.starts != versions:
                stale.append((source, stored, changed, versions))
    return stale
