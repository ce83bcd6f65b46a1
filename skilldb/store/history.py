"""Reading the log of changes. Each row is an event with the pass that found it.

`events.py` writes the log."""

import json
from collections.abc import Collection, Iterator, Sequence
from itertools import batched
from typing import Any

from sqlalchemy import ColumnElement, Row, Table, func, or_, select

from skilldb.model.layout import location
from skilldb.paths import native
from skilldb.store import texts
from skilldb.store.columns import json_list
from skilldb.store.database import Database
from skilldb.store.events import overlapping
from skilldb.store.schema import changes, files, inventories, passes, skills, sources
from skilldb.store.schema import texts as text_table
from skilldb.text import well_formed

_TEXTS_AT_ONCE = 200


def _select(database: Database, *conditions: ColumnElement[bool]) -> Sequence[Row[Any]]:
    """The events that meet all the conditions, newest first."""
    columns = [*passes.columns, *changes.columns]
    without_ids = [column for column in columns if column.name not in ("id", "pass_id")]
    query = (
        select(*without_ids)
        .join_from(passes, changes)
        .where(*conditions)
        .order_by(changes.c.id.desc())
    )
    return database.core.execute(query).all()


def _is_news() -> ColumnElement[bool]:
    """Leaves out the first sight of a supporting file, which is logged only for `where`."""
    return changes.c.file.is_(None) | (changes.c.event != "first-seen")


def log(
    database: Database, scope: tuple[str | None, Collection[str]] | None, name: str | None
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
    return _select(database, *conditions)


def of_skill(database: Database, source: str, folder: str, name: str) -> Sequence[Row[Any]]:
    """What happened in and around one source to this folder, or to any that had this name."""
    related = (changes.c.folder == folder) | (changes.c.name == name)
    nearby = passes.c.source.in_(overlapping(database, source))
    return _select(database, nearby, related, _is_news())


def _has_hash(table: Table, hashes: str | Collection[str] | None) -> ColumnElement[bool]:
    """One of these hashes, one that starts with this text, or with None any at all."""
    if hashes is None:
        return table.c.sha256.is_not(None)
    if isinstance(hashes, str):
        # Written as a range, so that the index is used. "g" sorts after every hex digit.
        return (table.c.sha256 >= hashes) & (table.c.sha256 < hashes + "g")
    listed = func.json_each(json_list(hashes)).table_valued("value")
    return table.c.sha256.in_(select(listed.c.value))


def with_hash(database: Database, hashes: str | Collection[str] | None) -> Sequence[Row[Any]]:
    """The events that left a file with such a hash. With None, those about any SKILL.md."""
    conditions = [_has_hash(changes, hashes)]
    if hashes is None:
        conditions.append(changes.c.file.is_(None))
    return _select(database, *conditions)


def current_skills(
    database: Database, hashes: str | Collection[str] | None
) -> list[tuple[str, str | None, str]]:
    """The location, name and hash of what is indexed now, even if the log of it was pruned."""
    query = (
        select(sources.c.path, skills.c.folder, skills.c.name, skills.c.sha256)
        .join_from(skills, sources)
        .where(_has_hash(skills, hashes))
    )
    rows = database.core.execute(query)
    return [(location(source, folder), name, sha256) for source, folder, name, sha256 in rows]


def current_files(
    database: Database, hashes: str | Collection[str] | None
) -> list[tuple[str, str, str]]:
    """The skill's location, the path in it and the hash of each file, as it was last hashed."""
    query = (
        select(inventories.c.folder, files.c.path, files.c.sha256)
        .join_from(files, inventories)
        .where(_has_hash(files, hashes))
    )
    rows = database.core.execute(query)
    return [(location(folder, ""), path, sha256) for folder, path, sha256 in rows]


def logged_hashes(database: Database) -> set[str]:
    """The hash of every file that the log tells of. A bulk folder is no file."""
    is_file = changes.c.file.is_(None) | changes.c.file.not_like("%/")
    query = select(changes.c.sha256).where(changes.c.sha256.is_not(None), is_file)
    return set(database.core.scalars(query))


def repositories(database: Database) -> list[str]:
    """Every repository in which a skill was ever seen."""
    query = select(passes.c.repository).where(passes.c.repository.is_not(None)).distinct()
    return list(database.core.scalars(query))


def every_text(database: Database, skip: Collection[str]) -> Iterator[tuple[str, str]]:
    """The hash and the text of every SKILL.md that is stored, past ones too."""
    stored = database.core.scalars(select(text_table.c.sha256))
    hashes = [each for each in stored if each not in skip]
    for batch in batched(hashes, _TEXTS_AT_ONCE):
        for sha256, text in zip(batch, texts.load(database, batch), strict=True):
            if text:
                yield sha256, json.loads(text.head) + json.loads(text.body)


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
