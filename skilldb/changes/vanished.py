"""Bringing up to date stored sources that no question from here leads to."""

import os

from skilldb.lookup.query import config_reader
from skilldb.lookup.sync import sync
from skilldb.model.context import Context
from skilldb.model.source import Source, SourceKey
from skilldb.store import sources
from skilldb.store.database import Database


def has_vanished(path: str) -> bool:
    """Whether a path is certainly gone. One that cannot be looked at is not."""
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def sync_stored(database: Database, context: Context, keys: list[SourceKey]) -> None:
    """Record how these local sources stand, each in its own repository's history."""
    config = config_reader(database, context)
    by_repository: dict[str | None, list[Source]] = {}
    for path, walk in keys:
        source = Source("project", path, path, walk=walk)
        by_repository.setdefault(config.worktree(path), []).append(source)
    for wanted in by_repository.values():
        sync(database, config, context._replace(cwd=wanted[0].path), wanted)


def record_vanished(database: Database, context: Context, repository: str | None) -> None:
    """Log the removal of the skills of packages that were deleted whole."""
    if repository:
        stored = sources.keys_below(database, repository)
        sync_stored(database, context, [key for key in stored if has_vanished(key[0])])
