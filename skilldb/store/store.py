"""The database that an Index uses, and what happens when it cannot be used."""

import os
import time
from collections.abc import Callable
from contextlib import closing

from skilldb.errors import DamagedDatabaseError, DatabaseError
from skilldb.locks import ForkSafeLock
from skilldb.model.problems import Warn, ignore, problem
from skilldb.store import checksums
from skilldb.store.database import REVISION, Database, connect, failure
from skilldb.store.interrupts import ResetIfCutShort

type Work[T] = Callable[[Database], T]

# All in seconds.
LOOKUP_LOCK_WAIT = 5.0
AUDIT_LOCK_WAIT = 30.0
_TRY_THE_FILE_AGAIN = 30.0


class Store:
    """Runs work on the database, one thread at a time, and again after a recovery.

    With no path, it is in memory by choice, and warns of nothing. `is_default` says that the path
    is skilldb's own, so that an unrecognisable file there counts as damaged and not as foreign.
    """

    def __init__(
        self, path: str | None = None, warn: Warn = ignore, is_default: bool = False
    ) -> None:
        self.path = path
        self.warn = warn
        self.closings = 0  # Lets a watch notice that the Index was closed.
        self._is_default = is_default
        self._lock = ForkSafeLock()
        self.lock = self._lock.mutex
        self._pid = os.getpid()
        self._file: Database | None = None
        self._file_is_ready = False
        self._memory: Database | None = None
        self._fallback_cause = ""
        self._use_memory_until = 0.0

    def lookup[T](self, work: Work[T]) -> T:
        """Do work that needs no history. If the file fails, it is done again in memory."""
        with self.lock, ResetIfCutShort(self._disconnect):
            if self.path and time.monotonic() >= self._use_memory_until:
                try:
                    return self._on_file(work, LOOKUP_LOCK_WAIT)
                except DatabaseError as error:
                    self._fall_back(error)
            if self.path:
                self.warn(problem("database-unusable", self.path, 0, self._fallback_cause))
            return work(self._in_memory())

    def audit[T](self, work: Work[T]) -> T:
        """Do work that reads or adds to history, for which memory would give a wrong answer."""

        def on_sound_history(database: Database) -> T:
            checksums.require_sound(database, *checksums.HISTORY_TABLES)
            return work(database)

        with self.lock, ResetIfCutShort(self._disconnect):
            return self._on_file(on_sound_history, AUDIT_LOCK_WAIT)

    def inspect[T](self, work: Work[T]) -> T:
        """Do work on the file as it is, without upgrading or recovering it."""
        with self.lock, ResetIfCutShort(self._disconnect):
            return self._attempt(work, AUDIT_LOCK_WAIT, prepare=False)

    def read[T](self, work: Work[T]) -> T | None:
        """Read from the file, for a result that may have outlived its Index.

        A closed store stays closed, and no database is created. None if the file is of no use.
        """
        assert self.path
        with self.lock, ResetIfCutShort(self._disconnect):
            try:
                if self._file:
                    return self._on_file(work, LOOKUP_LOCK_WAIT)
                if os.path.isfile(self.path):
                    with closing(connect(self.path)) as database:
                        return work(database)
            except Exception as error:
                if not failure(error, self.path):
                    raise
        return None

    def mend(self) -> None:
        """Check the whole file, and recover it if anything is damaged."""
        with self.lock, ResetIfCutShort(self._disconnect):
            self._on_file(lambda database: None, AUDIT_LOCK_WAIT)
            self._recover(AUDIT_LOCK_WAIT)

    def close(self) -> None:
        with self.lock:
            self.closings += 1
            self._disconnect()

    def _on_file[T](self, work: Work[T], wait: float) -> T:
        try:
            return self._attempt(work, wait)
        except DamagedDatabaseError:
            self._recover(wait)
        return self._attempt(work, wait)

    def _attempt[T](self, work: Work[T], wait: float, prepare: bool = True) -> T:
        while True:
            file = self._connection()
            try:
                file.wait_for_locks(wait)
                if prepare:
                    self._prepare(file)
                return work(file)
            except Exception as error:
                cause = failure(error, self.path)
                # Work inside this work, or another thread, may have closed the connection.
                if not (file.is_closed or (cause and file.was_replaced())):
                    raise cause or error from None

    def _connection(self) -> Database:
        assert self.path
        if self._pid != os.getpid():  # A connection must not cross a fork.
            self._pid, self._file, self._file_is_ready = os.getpid(), None, False
        if self._file and self._file.was_replaced():
            self._close_file()
        if self._file is None:
            self._file = connect(self.path)
        self._file.waiting = self._lock.released
        return self._file

    def _prepare(self, file: Database) -> None:
        # Asked every time, as a newer skilldb may upgrade the file under an open Index.
        if file.revision() != REVISION:
            from skilldb.store.upgrade import upgrade

            self._file_is_ready = False
            upgrade(file)
        if not self._file_is_ready:
            # With `cache_spill` off, the exclusive lock is taken only at commit.
            file.raw.execute("PRAGMA cache_spill = off")
            file.raw.execute("PRAGMA temp_store = memory")
            self._file_is_ready = True

    def _recover(self, wait: float) -> None:
        from skilldb.store.recovery import recover

        assert self.path
        self._close_file()
        try:
            saved = recover(self.path, self._is_default, wait)
        except Exception as error:
            raise failure(error, self.path) or error from None
        if saved:
            self.warn(problem("database-damaged", self.path, 0, saved))

    def _in_memory(self) -> Database:
        if self._memory is None:
            from skilldb.store.upgrade import in_memory

            self._memory = in_memory()
        self._memory.waiting = self._lock.released
        return self._memory

    def _fall_back(self, error: DatabaseError) -> None:
        from skilldb.store.remotes import carry_over

        self._fallback_cause = error.cause
        self._use_memory_until = time.monotonic() + _TRY_THE_FILE_AGAIN
        if self._memory is None and self._file and self._file_is_ready:
            self._file.wait_for_locks(0)
            carry_over(self._file, self._in_memory())

    def _close_file(self) -> None:
        file, self._file, self._file_is_ready = self._file, None, False
        if file:
            file.close()

    def _disconnect(self) -> None:
        # A database in memory lives on for as long as skills need their texts from it.
        self._memory, self._use_memory_until = None, 0.0
        self._close_file()
