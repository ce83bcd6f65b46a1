"""Reading a database whose first page, which says where each table starts, is destroyed.

SQLite gives tables their pages in the order in which they are made. So the first page of a new,
empty database also describes the old one, as it was created or as a VACUUM left it.
"""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from tempfile import TemporaryDirectory
from typing import BinaryIO

from skilldb import diskpath
from skilldb.store.database import Database, connect
from skilldb.store.upgrade import PAGE_SIZE, revisions, upgrade

_PAGE_COUNT = slice(28, 32)  # In the file's header. With 0 there, SQLite goes by the file's size.
_HISTORY = (
    "SELECT count(*) FROM changes JOIN passes ON passes.id = pass_id WHERE event GLOB '[a-z]*'"
)


@contextmanager
def with_schema(damaged: Database, file: BinaryIO) -> Iterator[Database]:
    """The damaged database if it knows its tables, or else a copy with a first page that does."""
    if _knows_its_tables(damaged):
        yield damaged
        return
    with TemporaryDirectory(prefix="skilldb-") as scratch:
        copy = diskpath.join(scratch, "copy.db")
        file.seek(0)
        with open(copy, "wb") as target:
            shutil.copyfileobj(file, target)
        best = max(_first_pages(scratch), key=lambda page: _events_seen(copy, page))
        with closing(_open_with(copy, best)) as database:
            yield database


def _knows_its_tables(database: Database) -> bool:
    try:
        return all(database.rows(f"PRAGMA table_info({t})") for t in ("passes", "changes", "texts"))
    except sqlite3.Error, UnicodeDecodeError:
        return False


def _first_pages(scratch: str) -> Iterator[bytes]:
    for revision in revisions():
        path = diskpath.join(scratch, f"{revision}.db")
        with closing(connect(path)) as empty:
            upgrade(empty, revision)
            yield _first_page(path)
            empty.raw.execute("VACUUM")
            yield _first_page(path)


def _first_page(path: str) -> bytes:
    with open(path, "rb") as file:
        page = bytearray(file.read(PAGE_SIZE))
    page[_PAGE_COUNT] = bytes(4)
    return bytes(page)


def _open_with(path: str, first_page: bytes) -> Database:
    with open(path, "r+b") as file:
        file.write(first_page)
    database = Database(path)
    database.raw.execute("PRAGMA writable_schema = on")  # Tolerates tables beyond the file's end.
    return database


def _events_seen(path: str, first_page: bytes) -> int:
    with closing(_open_with(path, first_page)) as database:
        try:
            return int(database.rows(_HISTORY)[0][0])
        except sqlite3.Error, UnicodeDecodeError:
            return 0
