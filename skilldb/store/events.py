"""Adding to the log. Plain SQL, for lookups. The queries of `log` and `where` are in history.py."""

import time
from collections.abc import Iterable

from skilldb.model.event import Event
from skilldb.model.source import Source
from skilldb.paths import upward, within
from skilldb.store import sources
from skilldb.store.columns import storable
from skilldb.store.database import Database

_LAST_EVENT = """
    SELECT changes.id, {sha256} FROM changes CROSS JOIN passes ON passes.id = pass_id
    WHERE {condition} AND source = ? ORDER BY changes.id DESC LIMIT 1
"""
_LAST_EVENT_AT = _LAST_EVENT.format(sha256="sha256", condition="folder = ? AND file IS NULL")
_LAST_MOVE_FROM = _LAST_EVENT.format(
    sha256="NULL", condition="previous_folder = ? AND previous_folder != folder"
)


def add_pass(
    database: Database, path: str, url: str | None, repository: str | None, log: Iterable[Event]
) -> int:
    """Record one look at a source or a config file, with its events. Returns the pass's id."""
    pass_id = database.raw.execute(
        "INSERT INTO passes (at, source, url, repository) VALUES (?, ?, ?, ?)",
        (time.time(), storable(path), url, repository and storable(repository)),
    ).lastrowid
    assert pass_id
    rows = []
    for event in log:
        row = event._asdict()
        for column in ("folder", "previous_folder", "file"):
            row[column] = row[column] and storable(row[column])
        rows.append((pass_id, *row.values()))
    database.raw.executemany(
        f"INSERT INTO changes (pass_id, {', '.join(Event._fields)})"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        rows,
    )
    return pass_id


def add_source_pass(
    database: Database, source: Source, repository: str | None, log: Iterable[Event]
) -> int:
    """The same for a source that was reached from `repository`."""
    # A user's own folders belong to no repository's history.
    if repository and not (source.entry or within(source.path, repository)):
        repository = None
    url = source.remote.shown if source.remote else None
    return add_pass(database, source.path, url, repository, log)


def overlapping(database: Database, path: str) -> list[str]:
    """The path of each stored source that is at, above or below this one."""
    below = [below for below, _ in sources.keys_below(database, path)]
    return sources.paths_among(database, upward(path)) + below


def without_repeats(
    database: Database, path: str, old: sources.SourceContents, log: list[Event]
) -> list[Event]:
    """Leave out of a source's events what is logged already.

    One file can lie in two sources, and after a recovery the log may know more than the rows.
    """
    if not log:
        return log
    others = overlapping(database, path)
    if old.id is None:
        query = "SELECT 1 FROM passes WHERE source = ? LIMIT 1"
        may_repeat = bool(others or database.rows(query, (storable(path),)))
    else:
        may_repeat = old.parser == sources.READ_ANEW or len(others) > 1
    if not may_repeat:
        return log

    news = []
    for event in log:
        folder = f"{path}/{event.folder}" if event.folder else path
        logged = _hashes_left(database, {path, *others}, folder)
        if not logged:
            news.append(event)
            continue
        last_hash = logged[max(logged)]
        if last_hash == event.sha256:
            continue
        if last_hash:
            kind = "removed" if event.event == "removed" else "changed"
            event = event._replace(event=kind, previous_sha256=last_hash)
        news.append(event)
    return news


def _hashes_left(database: Database, paths: set[str], folder: str) -> dict[int, str | None]:
    """Each source's last events about a skill's folder: the hash that each left there, by id."""
    found: dict[int, str | None] = {}
    for path in paths:
        if within(folder, path):
            parameters = storable(folder[len(path) + 1 :]), storable(path)
            found.update(database.rows(_LAST_EVENT_AT, parameters))
            found.update(database.rows(_LAST_MOVE_FROM, parameters))
    return found
