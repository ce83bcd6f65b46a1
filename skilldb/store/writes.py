"""Recording what a pass found."""

import json
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection, Table, bindparam, delete, func, insert, select, update
from sqlalchemy.dialects import sqlite

from skilldb.agents.config_reader import Remembered, settings_in
from skilldb.lookup.delta import Delta, Event, folder_name
from skilldb.lookup.skill_file import Text
from skilldb.model import faults
from skilldb.model.layout import skill_path
from skilldb.model.source import Source
from skilldb.paths import portable
from skilldb.store import checksums, reads
from skilldb.store.database import Database, storable
from skilldb.store.reads import Stored
from skilldb.store.schema import changes, configs, diagnostics, passes, skills, sources, texts


def insert_rows(
    core: Connection, table: Table, rows: Sequence[tuple[Any, ...]], on_conflict: str = ""
) -> None:
    """Insert tuples in the order of the table's columns, less `id`, with paths made `storable`.

    This skips SQLAlchemy's work on each value, which would double the time of a first pass.
    """
    if rows:
        core.exec_driver_sql(_insert_statement(table, on_conflict), rows)


def _insert_row(core: Connection, table: Table, *row: Any) -> int:
    """The same for one row, whose id is returned."""
    return core.exec_driver_sql(_insert_statement(table, ""), row).lastrowid


@cache
def _insert_statement(table: Table, on_conflict: str) -> str:
    names = [column.name for column in table.columns if column.name != "id"]
    statement = insert(table).prefix_with(on_conflict)
    return str(statement.compile(dialect=sqlite.dialect(), column_keys=names))


def add_texts(database: Database, new: list[Text], replace: bool) -> None:
    now = time.time()
    rows = [
        (digest, now, *parts, checksums.of_parts(*map(str.encode, parts))) for digest, *parts in new
    ]
    with database.writing() as core:
        insert_rows(core, texts, rows, "OR REPLACE" if replace else "OR IGNORE")


def add_pass(
    database: Database, source: str, url: str | None, repository: str | None, log: Iterable[Event]
) -> int:
    place = storable(source), url, repository and storable(repository)
    number = _insert_row(database.core, passes, time.time(), *place)
    rows = []
    for event in log:
        paths = {
            "folder": event.folder,
            "previous_folder": event.previous_folder,
            "file": event.file,
        }
        stored: dict[str, Any] = {key: path and storable(path) for key, path in paths.items()}
        rows.append((number, *event._replace(**stored)))
    insert_rows(database.core, changes, rows)
    return number


def apply(
    database: Database,
    place: Source,
    stored: Stored | None,
    starts: str,
    delta: Delta,
    generation: int,
) -> Stored:
    """Write a delta. The caller holds the write lock and has seen that `stored` is current."""
    core = database.core
    # In the order of the table's columns.
    state = {"generation": generation, "parser": faults.PARSER_VERSION, "starts": starts}
    state |= delta.snapshot._asdict()
    if stored is None:
        source_id = _insert_row(
            core, sources, storable(place.path), place.hidden, *state.values(), 0
        )
    else:
        source_id = stored.id
        core.execute(update(sources).where(sources.c.id == source_id), state)
        _clear(core, source_id, delta)

    remote = place.remote is not None
    rows = [
        (
            *(source_id, storable(folder), folder_name(place.path, folder, remote)),
            folder.count("/") + 1 if folder else 0,
            *(rank, reading.faults, reading.name, reading.sha256, reading.description),
        )
        for folder, (reading, rank) in delta.parsed.items()
    ]
    insert_rows(core, skills, rows)
    notes: list[tuple[Any, ...]] = [
        (source_id, storable(folder), storable(skill_path(folder)), *note)
        for folder, (reading, _) in delta.parsed.items()
        for note in reading.notes
    ]
    notes += [(source_id, None, storable(note.path), *note[:3]) for note in delta.notes]
    insert_rows(core, diagnostics, notes)
    checksums.seal_source(database, source_id)
    return Stored(source_id, generation, faults.PARSER_VERSION, starts, delta.snapshot)


def _clear(core: Connection, source_id: int, delta: Delta) -> None:
    """Remove the rows that the delta replaces, and update those that it only flags."""
    outdated = [*delta.removed, *delta.parsed]
    chosen = skills.c.source_id == source_id, skills.c.folder == bindparam("at")
    if outdated:
        core.execute(delete(skills).where(*chosen), [{"at": folder} for folder in outdated])
    if delta.flagged:
        flags = [{"at": at, "faults": k.faults, "rank": k.rank} for at, k in delta.flagged.items()]
        core.execute(update(skills).where(*chosen), flags)
    of_walk_or_outdated = diagnostics.c.folder.is_(None) | diagnostics.c.folder.in_(
        among(map(portable, outdated))
    )
    core.execute(
        delete(diagnostics).where(diagnostics.c.source_id == source_id, of_walk_or_outdated)
    )


def among(values: Iterable[Any]) -> Any:
    """A subquery for `in_` that holds any number of values in one parameter."""
    return select(func.json_each(json.dumps(list(values))).table_valued("value").c.value)


def record_configs(
    database: Database,
    news: Mapping[str, tuple[Remembered | None, Remembered | None]],
    repository: str | None,
) -> None:
    with database.writing() as core:
        checksums.require_sound(database, "configs")
        for path, (before, now) in news.items():
            if reads.config(database, path) != before:
                continue  # Another process has recorded a later look.
            core.execute(delete(configs).where(configs.c.path == path))
            if now:
                row = {"path": path, "digest": now.digest, "keys": json.dumps(now.keys)}
                core.execute(insert(configs), row)
            old, new = (settings_in(side.keys) if side else {} for side in (before, now))
            if old != new:
                event = "config-" + (
                    "removed" if not now else "changed" if before else "first-seen"
                )
                detail = json.dumps({"before": old, "after": new})
                inside = repository if repository and path.startswith(repository + "/") else None
                add_pass(database, path, None, inside, [Event(event, "", detail=detail)])
