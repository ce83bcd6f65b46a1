"""`log`: the recorded history, by name and time."""

import json
from collections.abc import Hashable
from datetime import datetime
from typing import Any, NamedTuple

from skilldb import clock
from skilldb.changes.aliases import merge_logged
from skilldb.changes.differences import describe_config
from skilldb.changes.text_diff import text_diff
from skilldb.changes.vanished import record_vanished
from skilldb.lookup.query import Query, look_up
from skilldb.model.layout import location
from skilldb.store import history
from skilldb.store.database import Database


class Change(NamedTuple):
    """One row of the log."""

    time: str | None
    event: str
    name: str | None
    location: str  # The SKILL.md, or the config file.
    file: str | None  # The supporting file, if the event is about one.
    sha256: str | None
    previous_sha256: str | None
    previous_location: str | None
    detail: str | None
    url: str | None
    repository: str | None
    diff: str | None = None
    also_at: tuple[str, ...] = ()  # Other paths to the same file, where the same was seen.

    @property
    def content(self) -> Hashable:
        """What happened, whatever the path."""
        return self.file, self.sha256, self.previous_sha256, self.detail


def log(
    query: Query,
    name: str | None,
    since: str | datetime | None,
    until: str | datetime | None,
    limit: int | None,
    patch: bool,
    everywhere: bool,
) -> list[Change]:
    """The changes in this repository and in the sources here, the newest first."""
    start = clock.moment(since) if since else None
    end = clock.moment(until) if until else None

    def work(database: Database) -> list[Change]:
        answer = look_up(database, query.offline(), name or "")  # So that the history ends now.
        query.warn(problem for problem in answer.problems if problem.unseen)
        record_vanished(database, query.context, answer.repository)
        nearby = {source.path for source in answer.sources} | answer.config.consulted.keys()
        scope = None if everywhere else (answer.repository, nearby)
        wanted = limit
        while True:
            rows = history.log(database, scope, name, start, end, wanted)
            changes = list(map(_change, rows))
            if answer.is_merged:
                changes = merge_logged(changes)
            # Merging leaves fewer, and the last one kept may have further paths still to come.
            if not wanted or len(rows) < wanted or len(changes) > (limit or 0):
                break
            wanted *= 4
        changes = changes[:limit]
        if patch:
            changes = [change._replace(diff=_diff(database, change)) for change in changes]
        return changes

    return query.store.audit(work)


def _change(row: Any) -> Change:
    path, previous_path, detail = location(row.source, row.folder), None, row.detail
    if row.event.startswith("config-"):
        keys = json.loads(detail)
        path, detail = row.source, describe_config(keys["before"], keys["after"])
    if row.previous_folder not in (None, row.folder):
        previous_path = location(row.source, row.previous_folder)
    if row.previous_name not in (None, row.name):
        detail = f"renamed from {row.previous_name}"
    return Change(
        time=clock.iso(row.at),
        event=row.event,
        name=row.name,
        location=path,
        file=row.file,
        sha256=row.sha256,
        previous_sha256=row.previous_sha256,
        previous_location=previous_path,
        detail=detail,
        url=row.url,
        repository=row.repository,
    )


def _diff(database: Database, change: Change) -> str | None:
    """Supporting files are hashed, not stored, so only a SKILL.md has a diff."""
    if change.file or change.sha256 == change.previous_sha256:
        return None
    old = history.whole_text(database, change.previous_sha256) if change.previous_sha256 else ""
    new = history.whole_text(database, change.sha256) if change.sha256 else ""
    if old is None or new is None:
        return None
    return text_diff(old, new, change.previous_location or change.location, change.location)
