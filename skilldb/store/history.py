"""Queries over the log of changes."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Row, Table, or_, select

from skilldb.lookup.delta import Event
from skilldb.paths import native, upward, within
from skilldb.store import reads
from skilldb.store.database import Database, storable
from skilldb.store.schema import changes, files, inventories, passes, skills, sources
from skilldb.text import well_formed


def _select(
    database: Database, *conditions: ColumnElement[bool], limit: int | None = None
) -> Sequence[Row[Any]]:
    """Newest first."""
    query = (
        select(*list(passes.columns)[1:], *list(changes.columns)[2:])
        .join_from(passes, changes)
        .where(*conditions)
        .order_by(changes.c.id.desc())
        .limit(limit)
    )
    return database.core.execute(query).all()


def _is_news() -> ColumnElement[bool]:
    """The first hash of a supporting file is there for `where`, and is no event to report."""
    return changes.c.file.is_(None) | (changes.c.event != "first-seen")


def log(
    database: Database,
    scope: tuple[str | None, Collection[str]] | None,
    name: str | None,
    since: float | None,
    until: float | None,
    limit: int | None,
) -> Sequence[Row[Any]]:
    """`scope` is a repository and some sources; None is everywhere."""
    conditions = [_is_news()]
    if scope:
        repository, paths = scope
        nearby: list[ColumnElement[bool]] = [passes.c.source.in_(paths)]
        nearby += [passes.c.repository == repository] if repository else []
        conditions.append(changes.c.pass_id.in_(select(passes.c.id).where(or_(*nearby))))
    if name is not None:
        name = well_formed(name)
        named = (changes.c.name == name) | (changes.c.previous_name == name)
        conditions.append(named | (changes.c.folder == native(name)))
    if since is not None:
        conditions.append(passes.c.at >= since)
    if until is not None:
        conditions.append(passes.c.at <= until)
    return _select(database, *conditions, limit=limit)


def overlapping(database: Database, source: str) -> list[str]:
    """The path of each stored source that is at, above or below this one."""
    above = reads.sources_at(database, upward(source))
    return above + [path for path, _ in reads.sources_below(database, source)]


_LAST_EVENT = """
SELECT changes.id, {sha256} FROM changes CROSS JOIN passes ON passes.id = pass_id
WHERE {condition} AND source = ? ORDER BY changes.id DESC LIMIT 1
"""
_LAST_EVENT_AT = _LAST_EVENT.format(sha256="sha256", condition="folder = ? AND file IS NULL")
_LAST_MOVE_FROM = _LAST_EVENT.format(
    sha256="NULL", condition="previous_folder = ? AND previous_folder != folder"
)


def _last_logged(
    database: Database, sources: set[str], folder: str
) -> tuple[int, str | None] | None:
    """The last event about a skill's folder under any of the sources, with the hash it left."""
    found = []
    for source in sources:
        if within(folder, source):
            parameters = storable(folder[len(source) + 1 :]), storable(source)
            found += database.rows(_LAST_EVENT_AT, parameters)
            found += database.rows(_LAST_MOVE_FROM, parameters)
    return max(found, key=lambda row: row[0], default=None)


def without_repeats(
    database: Database, source: str, is_new: bool, is_reread: bool, log: list[Event]
) -> list[Event]:
    """Leave out what is logged already.

    One file can lie in two sources, and after a recovery the log may know more than the rows.
    """
    if not log:
        return log
    paths = overlapping(database, source)
    if is_new:
        has_history = database.rows(
            "SELECT 1 FROM passes WHERE source = ? LIMIT 1", (storable(source),)
        )
        may_repeat = bool(paths or has_history)
    else:
        may_repeat = is_reread or len(paths) > 1
    if not may_repeat:
        return log
    news = []
    for event in log:
        folder = f"{source}/{event.folder}" if event.folder else source
        last = _last_logged(database, {source, *paths}, folder)
        if last and last[1] == event.sha256:
            continue
        if last and last[1]:
            kind = "removed" if event.event == "removed" else "changed"
            event = event._replace(event=kind, previous_sha256=last[1])
        news.append(event)
    return news


def of_skill(database: Database, source: str, folder: str, name: str) -> Sequence[Row[Any]]:
    """What happened in and around one source to this folder, or to any that had this name."""
    related = (changes.c.folder == folder) | (changes.c.name == name)
    return _select(
        database, passes.c.source.in_(overlapping(database, source)), related, _is_news()
    )


def with_hash(database: Database, prefix: str) -> Sequence[Row[Any]]:
    return _select(database, changes.c.sha256 >= prefix, changes.c.sha256 < prefix + "g")


def current_with_hash(database: Database, prefix: str) -> list[tuple[str, str, str]]:
    """The folder, file and hash of what is indexed now, even if the log of it was pruned."""

    def matching(table: Table) -> ColumnElement[bool]:
        return (table.c.sha256 >= prefix) & (table.c.sha256 < prefix + "g")

    run = database.core.execute
    own = select(sources.c.path, skills.c.folder, skills.c.sha256).join_from(skills, sources)
    more = select(inventories.c.folder, files.c.path, files.c.sha256).join_from(files, inventories)
    found = [
        (f"{s}/{f}".rstrip("/"), "SKILL.md", h) for s, f, h in run(own.where(matching(skills)))
    ]
    return found + [(folder, path, h) for folder, path, h in run(more.where(matching(files)))]


def moves(database: Database, paths: Collection[str]) -> dict[tuple[str, str], str]:
    """For each source and folder that a skill moved to, the folder that it last came from."""
    rows = _select(database, passes.c.source.in_(paths), changes.c.event == "moved")
    return {(row.source, row.folder): row.previous_folder for row in reversed(rows)}


def whole_text(database: Database, sha256: str | None) -> str | None:
    """None where the text is not stored."""
    head, body = (reads.text_parts(database, part, [sha256])[0] for part in ("head", "body"))
    return json.loads(head) + json.loads(body) if head and body else None
