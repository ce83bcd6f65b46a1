"""The full check of a database, for `db check` and to confirm damage before a recovery."""

import json
from collections.abc import Iterator

from skilldb.errors import DamagedDatabaseError
from skilldb.model import faults
from skilldb.store import checksums, schema
from skilldb.store.database import REVISION, Database, failure

_JSON_COLUMNS = (("configs", "keys"), ("baselines", "manifest"))
# The text of such a file is not stored.
_UNSTORED = faults.NO_HEADER | faults.UNUSABLE | faults.LINKED_FILE


def find_faults(database: Database) -> list[str]:
    """Everything that is wrong with the file or with what it holds."""
    found: list[str] = []
    try:
        with database.reading():
            found.extend(_structure(database))
            if not found and database.revision() == REVISION:
                found.extend(_contents(database))
    except Exception as error:
        cause = failure(error, database.path)
        if not isinstance(cause, DamagedDatabaseError):
            raise
        found.append(str(cause))
    return found


def _structure(database: Database) -> Iterator[str]:
    for (line,) in database.rows("PRAGMA integrity_check"):
        if line != "ok":
            yield f"the database is damaged: {line}"


def _contents(database: Database) -> Iterator[str]:
    for table in schema.metadata.tables.values():
        # Reading each value fails if a column is missing, or if a text is not UTF-8.
        columns = [column.name for column in table.columns]
        rows = database.raw.execute(f"SELECT {', '.join(columns)} FROM {table.name}")
        if any(is_cut_off(value) for row in rows for value in row) and table is not schema.skills:
            yield f"a row of {table.name} is damaged"
        rows.close()

    orphans = database.rows("PRAGMA foreign_key_check")
    yield from sorted({f"a row of {row[0]} has lost its row of {row[2]}" for row in orphans})

    query = "SELECT id, path, checksum FROM sources WHERE parser != 0"
    for source_id, path, checksum in database.rows(query):
        if checksums.of_source(database, source_id) != checksum:
            yield f"the rows of {path} are damaged"

    for (sha256,) in database.rows(f"SELECT sha256 FROM texts WHERE {damaged_text(database)}"):
        yield f"the text {sha256} is damaged"
    query = (
        "SELECT folder FROM skills"
        " WHERE NOT faults & ? AND sha256 NOT IN (SELECT sha256 FROM texts)"
    )
    for (folder,) in database.rows(query, (_UNSTORED,)):
        yield f"the text of {folder} is missing"

    for name, column in _JSON_COLUMNS:
        for (text,) in database.raw.execute(f"SELECT {column} FROM {name}").fetchall():
            if not is_json(text):
                yield f"a row of {name} is damaged"

    yield from _search_index(database)


def _search_index(database: Database) -> Iterator[str]:
    query = "SELECT count(*) FROM {}"
    for table in schema.FULL_TEXT:
        # Counting the terms decodes every page of the index, and writes nothing.
        database.raw.execute(
            f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.{table}_terms"
            f" USING fts5vocab(main, {table}, row)"
        )
        database.rows(f"SELECT sum(cnt) FROM {table}_terms")
        if database.rows(query.format(f"{table}_docsize")) != database.rows(
            query.format("searchable")
        ):
            yield "the search index is damaged"


def damaged_text(database: Database) -> str:
    """An SQL condition for the rows of `texts` that fail their checksum."""
    database.raw.create_function("checksum", 4, checksums.of_text)
    parts = "CAST(metadata AS BLOB), CAST(head AS BLOB), CAST(body AS BLOB)"
    return f"checksum IS NOT checksum(sha256, {parts})"


def is_cut_off(value: object) -> bool:
    """Whether a stored value runs into a zeroed block."""
    return isinstance(value, str) and value.endswith("\0\0")


def is_json(text: object) -> bool:
    try:
        json.loads(text)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return False
    return True
