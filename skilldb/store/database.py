"""One SQLite connection: opening it safely, transactions, and what its failures mean.

An unchanged lookup talks to `sqlite3` directly, as importing SQLAlchemy would take four times
as long as the lookup. Everything else uses SQLAlchemy Core over the same connection.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from skilldb.errors import DamagedDatabaseError, DatabaseError

if TYPE_CHECKING:
    import sqlalchemy

REVISION = "0001"
APPLICATION_ID = 0x736B6462  # "skdb"
_MAGIC = b"SQLite format 3\0"
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "no such table", "no such column", "Could not decode")


def storable(path: str) -> str | bytes:
    """A path as SQLite can hold it: text, or its bytes if they are not UTF-8."""
    try:
        path.encode()
    except UnicodeEncodeError:
        return os.fsencode(path)
    return path


def failure(error: Exception, path: str) -> DatabaseError | None:
    """What an exception says about the database. None if it is about something else."""
    cause = getattr(error, "orig", error)
    if isinstance(error, DatabaseError):
        return error
    # A lookup inside this one found the file replaced, and closed the connection.
    replaced = isinstance(cause, sqlite3.ProgrammingError) and "closed database" in str(cause)
    if type(cause) not in (sqlite3.OperationalError, sqlite3.DatabaseError) and not replaced:
        return None
    words = f"{getattr(cause, 'sqlite_errorname', '')} {cause}"
    if any(sign in words for sign in _DAMAGE):
        return DamagedDatabaseError(f"{path}: the database is damaged ({cause})")
    return DatabaseError(f"{path}: the database cannot be used ({cause})")


class Database:
    def __init__(self, path: str | None = None) -> None:
        """A connection, unchecked. With no path the database is in memory, and keeps no history."""
        self.path = path
        self.inode = os.stat(path).st_ino if path else 0
        self.raw = sqlite3.connect(
            path or ":memory:", isolation_level=None, check_same_thread=False
        )
        self._core: sqlalchemy.Connection | None = None

    @property
    def keeps_history(self) -> bool:
        return self.path is not None

    @property
    def core(self) -> "sqlalchemy.Connection":
        return self._core or self._connect_core()

    def _connect_core(self) -> "sqlalchemy.Connection":
        import sqlalchemy

        # SQLAlchemy rolls back when it connects, so this must come before a transaction begins.
        assert not self.raw.in_transaction
        engine = sqlalchemy.create_engine(
            "sqlite://",
            creator=lambda: self.raw,
            poolclass=sqlalchemy.StaticPool,
            pool_reset_on_return=None,  # The transactions are ours.
        )
        # It would take Ctrl-C for a lost server, and close the connection under us.
        sqlalchemy.event.listen(
            engine, "handle_error", lambda context: setattr(context, "is_disconnect", False)
        )
        self._core = engine.connect()
        return self._core

    def rows(self, query: str, parameters: Any = ()) -> list[Any]:
        return self.raw.execute(query, parameters).fetchall()

    def wait_for_locks(self, seconds: float) -> None:
        self.raw.execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")

    @contextmanager
    def reading(self, begin: str = "BEGIN") -> Iterator[None]:
        """One consistent state. Inside another transaction, this joins it."""
        if self.raw.in_transaction:
            yield
            return
        self.raw.execute(begin)
        try:
            yield
            self.raw.commit()
        finally:
            self._roll_back()

    def _roll_back(self) -> None:
        with suppress(sqlite3.ProgrammingError):  # It was closed after an interrupt.
            self.raw.rollback()

    @contextmanager
    def writing(self) -> Iterator["sqlalchemy.Connection"]:
        core = self.core
        with self.reading("BEGIN IMMEDIATE"):
            yield core

    def revision(self) -> str | None:
        """None for an empty database. Refuses one that is another program's."""
        with self.reading():
            (owner,) = self.raw.execute("PRAGMA application_id").fetchone()
            if owner == APPLICATION_ID:
                versions = self.rows("SELECT version_num FROM alembic_version")
                if not versions:
                    raise DamagedDatabaseError(f"{self.path}: the database has lost its revision")
                return str(versions[0][0])
            if owner or self.rows("SELECT 1 FROM sqlite_master LIMIT 1"):
                raise _foreign(self.path)
            return None

    def was_replaced(self) -> bool:
        """Whether the file was deleted or set aside since it was opened."""
        try:
            return self.path is not None and os.stat(self.path).st_ino != self.inode
        except OSError:
            return True

    def close(self) -> None:
        self._roll_back()  # Closing alone keeps the locks for as long as a cursor lives.
        if self._core:
            self._core.close()
        self.raw.close()


def _foreign(path: str | None) -> DatabaseError:
    return DatabaseError(f"{path}: this file is not a skilldb database, so it was left alone")


def connect(path: str) -> Database:
    """Connect to the file, creating it for its owner alone if it is missing."""
    try:
        if not os.path.exists(path):
            os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
            # Closing a file drops this process's SQLite locks on it, so only a new one is opened.
            with suppress(FileExistsError):
                os.close(os.open(os.path.realpath(path), os.O_CREAT | os.O_EXCL, 0o600))
        if not os.path.isfile(path):
            raise _foreign(path)
        return Database(path)
    except OSError as error:
        raise DatabaseError(f"{path}: the database cannot be opened ({error.strerror})") from None


def prepare(database: Database) -> None:
    """Bring a database to the current revision."""
    if database.revision() != REVISION:
        from skilldb.store.upgrade import upgrade

        upgrade(database)
    # Unspilled, a writer keeps readers out only while it commits.
    database.raw.executescript("PRAGMA cache_spill = off; PRAGMA temp_store = memory")


def in_memory() -> Database:
    from skilldb.store.upgrade import create

    database = Database()
    create(database)
    return database


def set_aside(path: str, inode: int, is_default: bool) -> str:
    """Rename a damaged database, and return its new name. Safe if several processes try."""
    aside = f"{path}.damaged-{inode}"
    try:
        with open(path, "rb") as file:
            start = file.read(65536)
        ours = start[68:72] == APPLICATION_ID.to_bytes(4) or b"remote_entries" in start
        if start and not ours and (start.startswith(_MAGIC) or not is_default):
            raise _foreign(path)
        os.close(os.open(aside, os.O_CREAT | os.O_EXCL, 0o600))
        with suppress(FileNotFoundError):
            os.replace(f"{path}-journal", f"{aside}-journal")
        os.replace(os.path.realpath(path), aside)
    except FileNotFoundError:
        pass
    except FileExistsError:
        time.sleep(0.2)  # Another process is moving it, or was killed while it did.
        with suppress(OSError):
            if os.stat(path).st_ino == inode and not os.path.getsize(aside):
                os.replace(os.path.realpath(path), aside)
    except OSError as error:
        cause = f"the database is damaged, and cannot be set aside ({error.strerror})"
        raise DatabaseError(f"{path}: {cause}") from None
    return aside
