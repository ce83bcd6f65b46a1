"""The uses of skills, and how far each transcript has been read."""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from skilldb.agents.transcripts import Use
from skilldb.fs.reading import sha256
from skilldb.model.layout import location
from skilldb.store.columns import json_list, storable, stored_path
from skilldb.store.database import Database
from skilldb.text import well_formed

# A use that is read again keeps its file, unless the record itself now names one.
_ADD = """
    INSERT INTO uses (key, at, agent, folder, name, location, kind) VALUES (?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (key) DO UPDATE SET location = excluded.location WHERE ?
"""


class Tally(NamedTuple):
    """The uses of one file, or of one name whose file is not known, by one agent and invoker."""

    location: str | None
    name: str
    agent: str
    kind: str
    uses: int
    last: float


def progress(database: Database) -> dict[str, tuple[str, dict[str, Any]]]:
    """For each transcript that was ever read, its agent and how far that got."""
    found = {}
    for path, agent, text in database.rows("SELECT path, agent, progress FROM transcripts"):
        try:
            found[stored_path(path)] = (agent, json.loads(text))
        except ValueError:
            continue  # Then it is read again, which doubles nothing.
    return found


def add(
    database: Database,
    agent: str,
    uses: Iterable[tuple[Use, bool]],
    progress: Mapping[str, dict[str, Any]],
) -> None:
    """Store uses, each with whether its location is certain, and the progress that they make."""
    rows = []
    for use, is_certain in uses:
        key = sha256(ascii((agent, use.ids)).encode())[:32]
        folder, file = (path and storable(path) for path in (use.folder, use.location))
        rows.append((key, use.at, agent, folder, well_formed(use.name), file, use.kind, is_certain))
    marks = [(storable(path), agent, json.dumps(each)) for path, each in progress.items()]
    with database.writing():
        database.raw.executemany(_ADD, rows)
        database.raw.executemany(
            "REPLACE INTO transcripts (path, agent, progress) VALUES (?, ?, ?)", marks
        )


def forget_period(database: Database, before: float) -> None:
    """Once the uses before some time are dropped, that time no longer counts as observed."""
    for key, value, moment in (("since", before, "since"), ("broken", 0, "until")):
        database.raw.execute(
            f"UPDATE transcripts SET progress = json_set(progress, '$.{key}', ?)"
            f" WHERE json_extract(progress, '$.{moment}') < ?",
            (value, before),
        )


def tallies(database: Database, since: float = 0) -> list[Tally]:
    query = (
        "SELECT location, name, agent, kind, count(*), max(at) FROM uses WHERE at >= ?"
        " GROUP BY location, name, agent, kind"
    )
    rows = database.rows(query, (since,))
    return [Tally(file and stored_path(file), *rest) for file, *rest in rows]


def last_uses(database: Database) -> dict[str, tuple[int, float]]:
    """For each file by its real path, how often and when last it was used."""
    query = "SELECT location, count(*), max(at) FROM uses WHERE location NOT NULL GROUP BY location"
    return {stored_path(file): (count, last) for file, count, last in database.rows(query)}


def first_sightings(database: Database, sources: Collection[str]) -> dict[str, float]:
    """When the log first tells of each skill of these sources, by its path."""
    query = """
        SELECT source, folder, min(at) FROM passes JOIN changes ON pass_id = passes.id
        WHERE source IN (SELECT value FROM json_each(?)) AND file IS NULL GROUP BY source, folder
    """
    rows = database.rows(query, (json_list(sources),))
    return {location(stored_path(source), stored_path(folder)): at for source, folder, at in rows}
