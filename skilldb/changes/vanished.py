"""Passes over stored sources that no question from here leads to."""

import os

from skilldb.lookup.freshness import read_fresh
from skilldb.lookup.view import new_disk
from skilldb.model.context import Context
from skilldb.model.source import Source
from skilldb.store import reads
from skilldb.store.database import Database


def has_vanished(path: str) -> bool:
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def pass_over(database: Database, context: Context, keys: list[tuple[str, bool]]) -> None:
    """Record how these local sources stand, each in its own repository's history."""
    disk = new_disk(database, context)
    by_repository: dict[str | None, list[Source]] = {}
    for path, hidden in keys:
        place = Source("project", path, path, hidden=hidden)
        by_repository.setdefault(disk.worktree(path), []).append(place)
    for places in by_repository.values():
        read_fresh(database, disk, context._replace(cwd=places[0].path), places, lambda _: None)


def record_vanished(database: Database, context: Context, repository: str | None) -> None:
    """Log the removal of the skills of packages that were deleted whole."""
    stored = reads.sources_below(database, repository) if repository else []
    pass_over(database, context, [key for key in stored if has_vanished(key[0])])
