"""Reading the log of changes. Each row is an event with the pass that found it.

`events.py` writes the log."""

import json
import os
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Row, Table, or_, select

from skilldb.model.layout import location
from skilldb.paths import native
from skilldb.store import texts
from skilldb.store.database import Database
from skilldb.store.events import overlapping
from skilldb.store.schema import changes, files, inventories, passes, skills, sources
from skilldb.text import well_formed


def _select(
    database: Database, *conditions: ColumnElement[bool], limit: int | None = None
) -> Sequence[Row[Any]]:
    """The events that meet all the conditions, newest first."""
    columns = [*passes.columns, *changes.columns]
    without_ids = [column for column in columns if column.name not in ("id", "pass_id")]
    query = (
        select(*without_ids)
        .join_from(passes, changes)
        .where(*conditions)
        .order_by(changes.c.id.desc())
        .limit(limit)
    )
    return database.core.execute(query).all()


def _is_news() -> ColumnElement[bool]:
    """Leaves out the first sight of a supporting file, which is logged only for `where`."""
    return changes.c.file.is_(None) | (changes.c.event != "first-seen")


def log(
    database: Database,
    scope: tuple[str | None, Collection[str]] | None,
    name: str | None,
    since: float | None,
    until: float | None,
    limit: int | None,
) -> Sequence[Row[Any]]:
    """The events for `skilldb log`. `scope` is a repository and some sources, or None for all."""
    conditions = [_is_news()]
    if scope:
        repository, paths = scope
        nearby: list[ColumnElement[bool]] = [passes.c.source.in_(paths)]
        if repository:
            nearby.append(passes.c.repository == repository)
        nearby_passes = select(passes.c.id).where(or_(*nearby))
        conditions.append(changes.c.pass_id.in_(nearby_passes))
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
    nearby = passes.c.source.in_(overlapping(database, source))
    return _select(database, nearby, related, _is_news())


def _hash_starts_with(table: Table, prefix: str) -> ColumnElement[bool]:
    """Written as a range, so that the index is used. "g" sorts after every hex digit."""
    return (table.c.sha256 >= prefix) & (table.c.sha256 < prefix + "g")


def with_hash(database: Database, prefix: str) -> Sequence[Row[Any]]:
    """The events that left a file with a hash that starts with `prefix`."""
    return _select(database, _hash_starts_with(changes, prefix))


def current_with_hash(database: Database, prefix: str) -> list[tuple[str, str, str]]:
    """The skill, file and hash of what is indexed now, even if the log of it was pruned."""
    indexed = (
        select(sources.c.path, skills.c.folder, skills.c.sha256)
        .join_from(skills, sources)
        .where(_hash_starts_with(skills, prefix))
    )
    scanned = (
        select(inventories.c.folder, files.c.path, files.c.sha256)
        .join_from(files, inventories)
        .where(_hash_starts_with(files, prefix))
    )
    found = []
    for source, folder, sha256 in database.core.execute(indexed):
        path = location(source, folder)
        found.append((path, os.path.basename(path), sha256))
    for folder, path, sha256 in database.core.execute(scanned):
        found.append((location(folder, ""), path, sha256))
    return found


def moves(database: Database, paths: Collection[str]) -> dict[tuple[str, str], str]:
    """For each source and folder that a skill moved to, the folder that it last came from."""
    rows = _select(database, passes.c.source.in_(paths), changes.c.event == "moved")
    return {(row.source, row.folder): row.previous_folder for row in reversed(rows)}


def whole_text(database: Database, sha256: str | None) -> str | None:
    """The SKILL.md that had this hash, or None if its text is not stored."""
    (text,) = texts.load(database, [sha256])
    if text is None:
        return None
    return str(json.loads(text.head) + json.loads(text.body))
