"""The full-text tables. They are filled by the first search that needs a text.

HEAD indexes names and descriptions, and WHOLE the bodies too. `searchable` gives each text's key
the row number that it has in both."""

import json
from collections.abc import Iterable, Sequence
from zlib import crc32

from skilldb.store import checksums
from skilldb.store.database import Database

HEAD = "search_head"
WHOLE = "search_whole"


def key(sha256: str | None, name: str) -> str:
    """What a text is indexed under. The name counts, as some agents take it from the folder."""
    return f"{sha256}{crc32(name.encode()):x}"


def require_sound(database: Database) -> None:
    """Check the tables, once for each connection. FTS5 would silently miss matches if damaged."""
    if "search" in database.checked:
        return
    tables = ["searchable"]
    for table in (HEAD, WHOLE):
        tables += [f"{table}_{part}" for part in ("data", "idx", "docsize", "config")]
    checksums.require_sound(database, *tables)
    database.checked.add("search")


def ids(database: Database, keys: Sequence[str]) -> list[int | None]:
    """Each text's row in the tables, or None if it has none yet."""
    query = (
        "SELECT searchable.id FROM json_each(?) AS wanted"
        " LEFT JOIN searchable ON searchable.key = wanted.value"
    )
    return [row_id for (row_id,) in database.rows(query, (json.dumps(keys),))]


def add(database: Database, documents: Iterable[tuple[str, str, str, str]]) -> None:
    """Index the documents that are new. Each is a key, a name, a description and a body."""
    insert_key = "INSERT OR IGNORE INTO searchable (key) VALUES (?)"
    heads = []
    wholes = []
    with database.writing():
        for document_key, name, description, body in documents:
            cursor = database.raw.execute(insert_key, (document_key,))
            if cursor.rowcount:
                heads.append((cursor.lastrowid, name, description))
                wholes.append((cursor.lastrowid, name, description, body))
        database.raw.executemany(
            f"INSERT INTO {HEAD} (rowid, name, description) VALUES (?, ?, ?)", heads
        )
        database.raw.executemany(
            f"INSERT INTO {WHOLE} (rowid, name, description, body) VALUES (?, ?, ?, ?)", wholes
        )


def scores(
    database: Database, table: str, terms: Sequence[str], weights: Sequence[float], among: str
) -> list[tuple[int, float]]:
    """BM25 of the rows that match any term. `among` is a JSON array of the rows to consider."""
    if not terms:
        return []
    weight_list = ", ".join(map(str, weights))
    # The plus sign stops SQLite from running the match again for each of those rows.
    query = (
        f"SELECT rowid, -bm25({table}, {weight_list}) FROM {table}"
        f" WHERE {table} MATCH ? AND +rowid IN (SELECT value FROM json_each(?))"
    )
    return database.rows(query, (" OR ".join(terms), among))


def frequencies(database: Database, table: str, terms: Sequence[str]) -> tuple[int, list[int]]:
    """How many rows the table has, and how many of them match each term."""
    ((total,),) = database.rows("SELECT count(*) FROM searchable")
    query = f"SELECT (SELECT count(*) FROM {table} WHERE {table} MATCH value) FROM json_each(?)"
    return total, [count for (count,) in database.rows(query, (json.dumps(terms),))]


def occurs(database: Database, table: str, term: str, among: frozenset[int | None]) -> bool:
    """Whether the term matches any of these rows."""
    rows = database.raw.execute(f"SELECT rowid FROM {table} WHERE {table} MATCH ?", (term,))
    try:
        return any(row in among for (row,) in rows)
    finally:
        rows.close()


def vocabulary(database: Database, table: str, start: str) -> list[str]:
    """The stems that begin with `start`."""
    database.raw.execute(
        f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.{table}_terms USING fts5vocab(main, {table}, row)"
    )
    query = f"SELECT term FROM {table}_terms WHERE term >= ? AND term < ?"
    end = start + "\U0010ffff"  # The last character in Unicode.
    return [term for (term,) in database.rows(query, (start, end))]
