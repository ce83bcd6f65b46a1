"""Queries over the log of changes."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Row, Table, or_, select

from skilldb.discovery.context import upward
from skilldb.discovery.delta import Event
from skilldb.discovery.walk import location
from skilldb.store import reads
from skilldb.store.database import Database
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
        names = (changes.c.name, changes.c.previous_name, changes.c.folder)
        conditions.append(or_(*(column == well_formed(name) for column in names)))
    if since is not None:
        conditions.append(passes.c.at >= since)
    if until is not None:
        conditions.append(passes.c.at <= until)
    return _select(database, *conditions, limit=limit)


def overlapping(database: Database, source: str) -> list[str]:
    """The path of each stored source that is at, above or below this one."""
    above = reads.sources_at(database, upward(source))
    return above + [path for path, _ in reads.sources_below(database, source)]


def without_repeats(database: Database, source: str, is_new: bool, log: list[Event]) -> list[Event]:
    """One file can lie in two sources. Leave out what a pass over the other has logged."""
    paths = overlapping(database, source) if log else []
    if len(paths) <= (not is_new):
        return log
    last: dict[str, str | None] = {}
    for row in reversed(_select(database, passes.c.source.in_(paths), changes.c.file.is_(None))):
        if row.previous_folder is not None:
            last[location(row.source, row.previous_folder)] = None
        last[location(row.source, row.folder)] = row.sha256
    news = []
    for event in log:
        file = location(source, event.folder)
        if last.get(file, "unknown") == event.sha256:
            continue
        if last.get(file):
            kind = "removed" if event.event == "removed" else "changed"
            event = event._replace(event=kind, previous_sha256=last[file])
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
