"""The full-text tables. They are filled by the first search that needs a text."""

import json
from collections.abc import Iterable, Sequence
from zlib import crc32

from skilldb.store import checksums
from skilldb.store.database import Database

HEAD, WHOLE = "search_head", "search_whole"


def key(sha256: str | None, name: str) -> str:
    """One text can go by several names, as some agents name a skill after its folder."""
    return f"{sha256}{crc32(name.encode()):x}"


def require_sound(database: Database) -> None:
    """FTS5 reads a damaged page as one with fewer matches. Each connection checks them once."""
    if "search" not in database.checked:
        parts = ("data", "idx", "docsize", "config")
        tables = [f"{table}_{part}" for table in (HEAD, WHOLE) for part in parts]
        checksums.require_sound(database, "searchable", *tables)
        database.checked.add("search")


def ids(database: Database, keys: Sequence[str]) -> list[int | None]:
    """Each text's row in the tables, or None if it has none yet."""
    query = (
        "SELECT searchable.id FROM json_each(?) AS wanted"
        " LEFT JOIN searchable ON searchable.key = wanted.value"
    )
    return [row[0] for row in database.rows(query, (json.dumps(keys),))]


def add(database: Database, documents: Iterable[tuple[str, str, str, str]]) -> None:
    """Each is a key, a name, a description and a body."""
    run = database.raw.execute
    with database.writing():
        added = []
        for document_key, *columns in documents:
            row = run("INSERT OR IGNORE INTO searchable (key) VALUES (?)", (document_key,))
            if row.rowcount:
                added.append((row.lastrowid, *columns))
        database.raw.executemany(
            f"INSERT INTO {HEAD} (rowid, name, description) VALUES (?, ?, ?)",
            [row[:3] for row in added],
        )
        database.raw.executemany(
            f"INSERT INTO {WHOLE} (rowid, name, description, body) VALUES (?, ?, ?, ?)", added
        )


def scores(
    database: Database, table: str, terms: Sequence[str], weights: Sequence[float], among: str
) -> list[tuple[int, float]]:
    """BM25 of the rows that match any term. `among` is a JSON array of the rows to consider."""
    query = (
        f"SELECT rowid, -bm25({table}, {', '.join(map(str, weights))}) FROM {table}"
        f" WHERE {table} MATCH ? AND +rowid IN (SELECT value FROM json_each(?))"
    )
    return database.rows(query, (" OR ".join(terms), among)) if terms else []


def occurs(database: Database, table: str, term: str, among: frozenset[int | None]) -> bool:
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
    return [row[0] for row in database.rows(query, (start, start + "\U0010ffff"))]
