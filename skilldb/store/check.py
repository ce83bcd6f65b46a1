"""The full check of a database, for `db check` and to confirm damage before a recovery."""

import json
from collections.abc import Iterator

from skilldb.errors import DamagedDatabaseError
from skilldb.model import faults
from skilldb.store import checksums, schema
from skilldb.store.database import REVISION, Database, failure
from skilldb.store.sources import READ_ANEW

_JSON_COLUMNS = (("configs", "keys"), ("baselines", "manifest"))
# The text of a file with one of these faults is not stored.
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
    yield from _cut_off_rows(database)
    yield from _orphans(database)
    yield from _sources(database)
    yield from _texts(database)
    yield from _json_values(database)
    yield from _search_index(database)


def _cut_off_rows(database: Database) -> Iterator[str]:
    for table in schema.metadata.tables.values():
        # Reading each value fails if a column is missing, or if a text is not UTF-8.
        columns = ", ".join(column.name for column in table.columns)
        rows = database.raw.execute(f"SELECT {columns} FROM {table.name}")
        has_cut_off_value = any(is_cut_off(value) for row in rows for value in row)
        rows.close()
        # A skill's own text may end in zeros. Its row is covered by its source's checksum.
        if has_cut_off_value and table is not schema.skills:
            yield f"a row of {table.name} is damaged"


def _orphans(database: Database) -> list[str]:
    found = set()
    for table, _, parent, _ in database.rows("PRAGMA foreign_key_check"):
        found.add(f"a row of {table} has lost its row of {parent}")
    return sorted(found)


def _sources(database: Database) -> Iterator[str]:
    query = "SELECT id, path, checksum FROM sources WHERE parser != ?"
    for source_id, path, checksum in database.rows(query, (READ_ANEW,)):
        if checksums.of_source(database, source_id) != checksum:
            yield f"the rows of {path} are damaged"


def _texts(database: Database) -> Iterator[str]:
    for (sha256,) in database.rows(f"SELECT sha256 FROM texts WHERE {damaged_text(database)}"):
        yield f"the text {sha256} is damaged"
    query = (
        "SELECT folder FROM skills"
        " WHERE NOT faults & ? AND sha256 NOT IN (SELECT sha256 FROM texts)"
    )
    for (folder,) in database.rows(query, (_UNSTORED,)):
        yield f"the text of {folder} is missing"


def _json_values(database: Database) -> Iterator[str]:
    for table, column in _JSON_COLUMNS:
        for (text,) in database.raw.execute(f"SELECT {column} FROM {table}").fetchall():
            if not is_json(text):
                yield f"a row of {table} is damaged"


def _search_index(database: Database) -> Iterator[str]:
    for table in schema.FULL_TEXT:
        # Counting the terms decodes every page of the index, and writes nothing.
        database.raw.execute(
            f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.{table}_terms"
            f" USING fts5vocab(main, {table}, row)"
        )
        database.rows(f"SELECT sum(cnt) FROM {table}_terms")
        indexed = database.rows(f"SELECT count(*) FROM {table}_docsize")
        expected = database.rows("SELECT count(*) FROM searchable")
        if indexed != expected:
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
    except TypeError, ValueError:
        return False
    return True
