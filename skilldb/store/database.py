"""One SQLite connection: opening it safely, transactions, and what its failures mean.

Lookups talk to `sqlite3` directly, as importing SQLAlchemy would take four times as long as one
of them. History and administration use SQLAlchemy Core over the same connection.
"""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any

from skilldb import diskpath
from skilldb.errors import DamagedDatabaseError, DatabaseError, SkilldbError

if TYPE_CHECKING:
    import sqlalchemy

REVISION = "0003"
APPLICATION_ID = 0x736B6462  # "skdb"
OLDEST_SQLITE = (3, 32)
# SQLITE_ERROR is what a missing table or column gives. The full check then has the last word.
_SIGNS_OF_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class Database:
    """A connection, not yet checked. With no path it is in memory, and keeps no history."""

    def __init__(self, path: str | None = None) -> None:
        _require_recent_sqlite()
        self.path = path
        self.is_closed = False
        self.lock_wait = 5.0
        self.checked: set[str] = set()  # The slower checks for damage are made only once.
        # Entered around a wait for the network, so that other threads can use the connection.
        self.waiting: Callable[[], AbstractContextManager[None]] = nullcontext
        self._inode = os.stat(path).st_ino if path else 0
        self._core: sqlalchemy.Connection | None = None
        target = ":memory:" if path is None else path
        self.raw = sqlite3.connect(
            target, timeout=self.lock_wait, isolation_level=None, check_same_thread=False
        )

    @classmethod
    def scratch(cls) -> Database:
        """An empty database in a temporary file, which goes when it is closed or killed."""
        return cls("")

    @property
    def keeps_history(self) -> bool:
        return self.path is not None

    @property
    def core(self) -> sqlalchemy.Connection:
        """The same connection, for SQLAlchemy Core."""
        if self._core is None:
            self._core = _connect_core(self.raw)
        return self._core

    def rows(self, query: str, parameters: Any = ()) -> list[Any]:
        return self.raw.execute(query, parameters).fetchall()

    def wait_for_locks(self, seconds: float) -> None:
        self.raw.execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")
        self.lock_wait = seconds

    def reading(self) -> AbstractContextManager[None]:
        """A transaction that sees one consistent state. Inside another, it joins that one."""
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[None]:
        """The same, with the write lock taken at the start."""
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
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

    def revision(self) -> str | None:
        """The Alembic revision, or None for an empty database. Refuses another program's."""
        with self.reading():
            ((owner,),) = self.rows("PRAGMA application_id")
            if owner != APPLICATION_ID:
                if owner or self.rows("SELECT 1 FROM sqlite_master LIMIT 1"):
                    raise foreign_file(self.path)
                return None
            versions = [version for (version,) in self.rows("SELECT * FROM alembic_version")]
        if len(versions) != 1 or not (isinstance(versions[0], str) and versions[0].isalnum()):
            raise self.damaged("it has lost its revision")
        return versions[0]

    def damaged(self, cause: str) -> DamagedDatabaseError:
        return DamagedDatabaseError(f"the database is damaged ({cause})", self.path)

    def was_replaced(self) -> bool:
        """Whether the file was deleted or replaced since it was opened."""
        try:
            return self.path is not None and os.stat(self.path).st_ino != self._inode
        except OSError:
            return True

    def close(self) -> None:
        self.is_closed = True
        self._roll_back()  # Closing alone keeps the locks for as long as a cursor lives.
        if self._core:
            self._core.close()
        self.raw.close()


def _connect_core(raw: sqlite3.Connection) -> sqlalchemy.Connection:
    import sqlalchemy

    engine = sqlalchemy.create_engine(
        "sqlite://", creator=lambda: raw, poolclass=sqlalchemy.StaticPool
    )
    # The transactions are ours, and SQLAlchemy would roll one back as it connects.
    engine.dialect.do_rollback = lambda dbapi_connection: None  # type: ignore[method-assign]

    @sqlalchemy.event.listens_for(engine, "handle_error")
    def stay_connected(context: Any) -> None:
        context.is_disconnect = False  # It would take Ctrl-C for a lost server, and close `raw`.

    return engine.connect()


def _require_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        oldest = ".".join(map(str, OLDEST_SQLITE))
        raise SkilldbError(
            f"skilldb needs SQLite {oldest} or later, and this Python has "
            f"{sqlite3.sqlite_version}; use a Python with a newer SQLite"
        )


def connect(path: str) -> Database:
    """Connect to the file, creating it for its owner alone if it is missing."""
    try:
        if not os.path.exists(path):
            os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
            # Closing a file drops this process's SQLite locks on it, so only a new one is opened.
            with suppress(FileExistsError):
                os.close(os.open(diskpath.realpath(path), os.O_CREAT | os.O_EXCL, 0o600))
        if not os.path.isfile(path):
            raise foreign_file(path)
        return Database(path)
    except OSError as error:
        raise DatabaseError(f"the database cannot be opened ({error.strerror})", path) from None
    except sqlite3.Error as error:
        raise DatabaseError(f"the database cannot be opened ({error})", path) from None


def foreign_file(path: str | None) -> DatabaseError:
    return DatabaseError("this file is not a skilldb database, so it was left alone", path)


def failure(error: Exception, path: str | None) -> DatabaseError | None:
    """What an exception says about the database. None if it is about something else."""
    if isinstance(error, DatabaseError):
        return error
    cause = getattr(error, "orig", error)  # SQLAlchemy wraps the driver's errors.
    if type(cause) not in (sqlite3.OperationalError, sqlite3.DatabaseError):
        return None
    # An error with no code is the driver's own, about stored text that is not UTF-8.
    code = getattr(cause, "sqlite_errorcode", None)
    if code is None:
        return DamagedDatabaseError("the database is damaged (a text is not UTF-8)", path)
    if code & 0xFF in _SIGNS_OF_DAMAGE:
        return DamagedDatabaseError(f"the database is damaged ({cause})", path)
    return DatabaseError(f"the database cannot be used ({cause})", path)
