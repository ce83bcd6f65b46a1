"""The kept content of supporting files, by hash."""

import time
from collections.abc import Collection, Iterator, Mapping

from skilldb.fs.reading import sha256
from skilldb.store.columns import json_list
from skilldb.store.database import Database


def lacking(database: Database, hashes: Collection[str]) -> set[str]:
    query = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT sha256 FROM file_texts)"
    return {digest for (digest,) in database.rows(query, (json_list(hashes),))}


def add(database: Database, contents: Mapping[str, bytes]) -> None:
    rows = [(digest, time.time(), data) for digest, data in contents.items()]
    statement = "INSERT OR IGNORE INTO file_texts (sha256, stored_at, content) VALUES (?, ?, ?)"
    with database.writing():
        database.raw.executemany(statement, rows)


def load(database: Database, digest: str | None = None) -> Iterator[tuple[str, bytes]]:
    """The content with one hash, or else all."""
    query = "SELECT sha256, CAST(content AS BLOB) FROM file_texts"
    if digest:
        query += " WHERE sha256 = :digest"
    for stored_digest, data in database.raw.execute(query, {"digest": digest}):
        if sha256(data or b"") != stored_digest:
            raise database.damaged("a file's text fails its checksum")
        yield stored_digest, data
