"""Replacing a damaged database with what can be saved of it.

The new content is built elsewhere, and written into the same file in one transaction. So a
recovery that is cut short leaves the damaged file as it was, for the next run to recover, and
other processes wait for it as for any other write.
"""

import hashlib
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from importlib import import_module
from io import BufferedRandom

from skilldb.errors import DamagedDatabaseError, DatabaseError
from skilldb.store import admin
from skilldb.store.check import find_faults
from skilldb.store.database import APPLICATION_ID, Database, failure, foreign_file
from skilldb.store.lost_schema import with_schema
from skilldb.store.salvage import salvage

_SQLITE_MAGIC = b"SQLite format 3\0"


def recover(path: str, is_default: bool, wait: float) -> str | None:
    """Mend the database, and say in words what was saved.

    Returns None if nothing is wrong with it, as when another process has just mended it.
    """
    import_module("alembic.command")  # It loads slowly, and others will be waiting for the lock.
    try:
        with _only_recovery(path, wait), ExitStack() as last, closing(Database(path)) as damaged:
            damaged.wait_for_locks(wait)
            is_readable = _lock(damaged)
            if is_readable and not _is_damaged(damaged):
                return None
            # Closing any handle on the file drops SQLite's locks. So this one outlives the
            # connection, which deletes the journal as it closes and must do so under its lock.
            file = last.enter_context(open(path, "r+b"))
            with closing(Database.scratch()) as new:
                _require_ours(path, file, is_default)
                with with_schema(damaged, file) as readable:
                    salvage(readable, new)
                admin.distrust(new)
                copy = _keep_copy(path, file)
                if not is_readable:
                    file.truncate(0)
                damaged.raw.execute("PRAGMA writable_schema = on")
                new.raw.backup(damaged.raw)
                counts = admin.counts(new)
    except OSError as error:
        cause = f"the database is damaged, and cannot be rebuilt ({error.strerror})"
        raise DatabaseError(cause, path) from None
    return f"{counts['changes']:,} log rows and {counts['texts']:,} texts; the old file is {copy}"


@contextmanager
def _only_recovery(path: str, wait: float) -> Iterator[None]:
    """Keep other recoveries out, even if the database is too damaged to be locked itself."""
    with closing(sqlite3.connect(f"{path}.recovery-lock", timeout=wait)) as lock:
        lock.execute("PRAGMA journal_mode = off")
        lock.execute("BEGIN EXCLUSIVE")
        yield


def _lock(damaged: Database) -> bool:
    """Keep every other process out until the connection closes. False if SQLite cannot read it."""
    try:
        damaged.raw.execute("PRAGMA writable_schema = on")  # Lets it read a file that is cut short.
        # In this order, or it would keep a read lock while it waits for a writer to finish.
        damaged.raw.execute("BEGIN EXCLUSIVE")
        damaged.raw.execute("PRAGMA locking_mode = exclusive")
        damaged.raw.rollback()
    except sqlite3.Error as error:
        if not isinstance(failure(error, None), DamagedDatabaseError):
            raise
        return False
    return True


def _is_damaged(database: Database) -> bool:
    database.raw.execute("PRAGMA writable_schema = reset")  # While on, it hides some damage.
    try:
        return bool(find_faults(database))
    finally:
        database.raw.execute("PRAGMA writable_schema = on")


def _require_ours(path: str, file: BufferedRandom, is_default: bool) -> None:
    start = file.read(65536)
    if start[68:72] == APPLICATION_ID.to_bytes(4) or b"remote_entries" in start:
        return
    if start.startswith(_SQLITE_MAGIC) or not is_default:
        raise foreign_file(path)


def _keep_copy(path: str, file: BufferedRandom) -> str:
    """Copy the damaged file. It is named by its content, so that a second try makes no other."""
    file.seek(0)
    digest = hashlib.file_digest(file, "sha256").hexdigest()
    copy = f"{path}.damaged-{digest[:8]}"
    file.seek(0)
    try:
        with open(os.open(copy, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as target:
            shutil.copyfileobj(file, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(copy)
        raise
    return copy
