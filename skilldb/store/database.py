"""One SQLite connection: opening it safely, transactions, and what its failures mean.

An unchanged lookup talks to `sqlite3` directly, as importing SQLAlchemy would take four times
as long as the lookup. Everything else uses SQLAlchemy Core over the same connection.
"""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any

from skilldb.errors import DamagedDatabaseError, DatabaseError, SkilldbError
from skilldb.paths import native, portable

if TYPE_CHECKING:
    import sqlalchemy

REVISION = "0002"
APPLICATION_ID = 0x736B6462  # "skdb"
OLDEST_SQLITE = (3, 32)
# SQLITE_ERROR is what a missing table or column gives. The full check then has the last word.
_SIGNS_OF_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def storable(path: str) -> str | bytes:
    """A path as SQLite can hold it, whatever the locale: text, or bytes if it is not UTF-8."""
    text = portable(path)
    try:
        text.encode()
    except UnicodeEncodeError:
        return os.fsencode(path)
    return text


def stored_path(value: str | bytes) -> str:
    """The reverse of `storable`."""
    return native(value) if isinstance(value, str) else os.fsdecode(value)


def failure(error: Exception, path: str) -> DatabaseError | None:
    """What an exception says about the database. None if it is about something else."""
    if isinstance(error, DatabaseError):
        return error
    cause = getattr(error, "orig", error)  # SQLAlchemy wraps the driver's errors.
    if type(cause) not in (sqlite3.OperationalError, sqlite3.DatabaseError):
        return None
    # An error with no code is the driver's own, about stored text that is not UTF-8.
    code = getattr(cause, "sqlite_errorcode", None)
    if code is None:
        return DamagedDatabaseError(f"{path}: the database is damaged (a text is not UTF-8)")
    if code & 0xFF in _SIGNS_OF_DAMAGE:
        return DamagedDatabaseError(f"{path}: the database is damaged ({cause})")
    return DatabaseError(f"{path}: the database cannot be used ({cause})")


def _require_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        oldest = ".".join(map(str, OLDEST_SQLITE))
        raise SkilldbError(
            f"skilldb needs SQLite {oldest} or later, and this Python has "
            f"{sqlite3.sqlite_version}; use a Python with a newer SQLite"
        )


class Database:
    def __init__(self, path: str | None = None) -> None:
        """A connection, unchecked. With no path the database is in memory, and keeps no history."""
        _require_recent_sqlite()
        self.path = path
        self.inode = os.stat(path).st_ino if path else 0
        target = ":memory:" if path is None else path
        self.raw = sqlite3.connect(target, isolation_level=None, check_same_thread=False)
        self.is_closed = False
        self.search_is_checked = False
        # Entered around a wait for the network, so that other threads can use the connection.
        self.waiting: Callable[[], AbstractContextManager[None]] = nullcontext
        self._core: sqlalchemy.Connection | None = None

    @classmethod
    def scratch(cls) -> "Database":
        """An empty database in a temporary file, which goes when it is closed or killed."""
        return cls("")

    def damaged(self, cause: str) -> DamagedDatabaseError:
        return DamagedDatabaseError(f"{self.path}: the database is damaged ({cause})")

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
                if len(versions) != 1 or not str(versions[0][0]).isalnum() or not versions[0][0]:
                    raise self.damaged("it has lost its revision")
                return str(versions[0][0])
            if owner or self.rows("SELECT 1 FROM sqlite_master LIMIT 1"):
                raise foreign_file(self.path)
            return None

    def was_replaced(self) -> bool:
        """Whether the file was deleted or set aside since it was opened."""
        try:
            return self.path is not None and os.stat(self.path).st_ino != self.inode
        except OSError:
            return True

    def close(self) -> None:
        self.is_closed = True
        self._roll_back()  # Closing alone keeps the locks for as long as a cursor lives.
        if self._core:
            self._core.close()
        self.raw.close()


def foreign_file(path: str | None) -> DatabaseError:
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
            raise foreign_file(path)
        return Database(path)
    except OSError as error:
        raise DatabaseError(f"{path}: the database cannot be opened ({error.strerror})") from None
    except sqlite3.Error as error:
        raise DatabaseError(f"{path}: the database cannot be opened ({error})") from None


def prepare(database: Database) -> None:
    """Bring a database to the current revision."""
    if database.revision() != REVISION:
        from skilldb.store.upgrade import upgrade

        upgrade(database)
    # With `cache_spill` off, the exclusive lock is taken only at commit.
    database.raw.executescript("PRAGMA cache_spill = off; PRAGMA temp_store = memory")


def in_memory() -> Database:
    from skilldb.store.upgrade import create

    database = Database()
    create(database)
    return database
