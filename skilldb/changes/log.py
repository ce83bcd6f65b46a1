"""The recorded history: by name and time, or by content."""

import json
import os
import re
from typing import Any, NamedTuple

from skilldb import clock
from skilldb.changes import inventory
from skilldb.changes.differences import describe_config, text_diff
from skilldb.changes.vanished import record_vanished
from skilldb.errors import SkilldbError
from skilldb.fs.reading import hash_file, reason
from skilldb.lookup.view import Query, look
from skilldb.model import layout
from skilldb.model.layout import SKILL_FILE
from skilldb.store import history
from skilldb.store.database import Database


class Change(NamedTuple):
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


class Sighting(NamedTuple):
    time: str | None
    repository: str | None
    name: str | None
    location: str
    file: str
    url: str | None
    sha256: str
    present: bool = False  # Whether the file has this content now.


def _change(row: Any) -> Change:
    at, source, url, repository, event, folder, name, new, was_at, was, old, file, detail = row
    location, previous = layout.location(source, folder), None
    if event.startswith("config-"):
        keys = json.loads(detail)
        location, detail = source, describe_config(keys["before"], keys["after"])
    if was_at is not None and was_at != folder:
        previous = layout.location(source, was_at)
    if was is not None and was != name:
        detail = f"renamed from {was}"
    return Change(
        clock.iso(at), event, name, location, file, new, old, previous, detail, url, repository
    )


def _diff(database: Database, change: Change) -> str | None:
    """Supporting files are hashed, not stored, so only a SKILL.md has a diff."""
    if change.file or change.sha256 == change.previous_sha256:
        return None
    hashes = (change.previous_sha256, change.sha256)
    old, new = (history.whole_text(database, sha256) if sha256 else "" for sha256 in hashes)
    if old is None or new is None:
        return None
    return text_diff(old, new, change.previous_location or change.location, change.location)


def log(
    query: Query,
    name: str | None,
    since: float | None,
    until: float | None,
    limit: int | None,
    patch: bool,
    everywhere: bool,
) -> list[Change]:
    def work(database: Database) -> list[Change]:
        view = look(database, query.offline(), name or "")  # So that the history ends now.
        query.warn(problem for problem in view.problems if problem.unseen)
        record_vanished(database, query.context, view.repository)
        sources = {place.path for place in view.plan.sources} | view.config.consulted.keys()
        scope = None if everywhere else (view.repository, sources)
        changes = list(map(_change, history.log(database, scope, name, since, until, limit)))
        return [c._replace(diff=_diff(database, c)) for c in changes] if patch else changes

    return query.store.audit(work)


def where(query: Query, content: str) -> list[Sighting]:
    """`content` is a file, a SHA-256 or at least seven digits of one."""
    path, digits = query.context.typed_path(content), content.lower().removeprefix("sha256:")
    if os.path.lexists(path) or not re.fullmatch("[0-9a-f]{7,64}", digits):
        try:
            digits = hash_file(os.path.join(path, SKILL_FILE) if os.path.isdir(path) else path)[0]
        except OSError as error:
            cause = f"neither a SHA-256 nor a readable file ({reason(error)})"
            raise SkilldbError(f"{content}: {cause}") from None

    def work(database: Database) -> list[Sighting]:
        view = look(database, query.offline())
        unreadable = inventory.take(
            database, view.candidates, view.repository, env=query.context.env
        )[1]
        query.warn(problem for problem in (*view.problems, *unreadable) if problem.unseen)
        found = [
            Sighting(
                clock.iso(row.at),
                row.repository,
                row.name,
                layout.location(row.source, row.folder),
                row.file or SKILL_FILE,
                row.url,
                row.sha256,
            )
            for row in history.with_hash(database, digits)
        ]
        logged = {(each.location, each.file, each.sha256) for each in found}
        for folder, file, sha256 in history.current_with_hash(database, digits):
            if (location := layout.location(folder, ""), file, sha256) not in logged:
                repository, name = view.config.worktree(folder), os.path.basename(folder)
                found.append(Sighting(None, repository, name, location, file, None, sha256))
        return list(dict.fromkeys(found))

    return [each._replace(present=_is_present(each)) for each in query.store.audit(work)]


def _is_present(sighting: Sighting) -> bool:
    try:
        path = os.path.join(os.path.dirname(sighting.location), sighting.file)
        return hash_file(path)[0] == sighting.sha256
    except OSError:
        return False
