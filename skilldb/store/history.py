"""Queries over the log of changes."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Row, Table, or_, select

from skilldb.paths import native
from skilldb.store import texts
from skilldb.store.database import Database
from skilldb.store.events import overlapping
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
    (text,) = texts.load(database, [sha256])
    if text is None:
        return None
    return str(json.loads(text.head) + json.loads(text.body))
