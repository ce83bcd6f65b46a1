"""The database that an Index uses, and what happens when it cannot be used."""

import os
import time
from collections.abc import Callable
from typing import TypeVar

from skilldb.errors import DamagedDatabaseError, DatabaseError
from skilldb.locks import ForkSafeLock
from skilldb.model.problems import Warn, ignore, problem
from skilldb.store import checksums
from skilldb.store import database as databases
from skilldb.store.database import Database
from skilldb.store.interrupts import ResetIfCutShort

T = TypeVar("T")

LOOKUP_LOCK_WAIT = 5.0
AUDIT_LOCK_WAIT = 30.0
_TRY_THE_FILE_AGAIN = 30.0


class Store:
    """With no path, the store is in memory by choice, and warns of nothing."""

    def __init__(
        self, path: str | None = None, warn: Warn = ignore, is_default: bool = False
    ) -> None:
        self.path, self.warn, self._is_default = path, warn, is_default
        self._lock = ForkSafeLock()
        self.lock = self._lock.mutex
        self._file: Database | None = None
        self._memory: Database | None = None
        self._ready = False
        self._pid = os.getpid()
        self._trouble = ""
        self.closings = 0
        self._retry_at = 0.0

    def lookup(self, work: Callable[[Database], T]) -> T:
        """Do work that needs no history. If the file fails, it is done again in memory."""
        with self.lock, ResetIfCutShort(self._disconnect):
            if self.path and time.monotonic() >= self._retry_at:
                try:
                    return self._on_file(work, LOOKUP_LOCK_WAIT)
                except DatabaseError as error:
                    self._fall_back(error)
            if self.path:
                self.warn(problem("database-unusable", self.path, 0, self._trouble))
            while True:
                memory = self._memory = self._memory or databases.in_memory()
                memory.waiting = self._lock.released
                try:
                    return work(memory)
                except Exception:
                    if not memory.is_closed:  # Otherwise another thread has closed it meanwhile.
                        raise

    def audit(self, work: Callable[[Database], T]) -> T:
        """Do work that reads or adds to history, for which memory would give a wrong answer."""

        def on_sound_history(database: Database) -> T:
            checksums.require_sound(database, *checksums.HISTORY_TABLES)
            return work(database)

        with self.lock, ResetIfCutShort(self._disconnect):
            return self._on_file(on_sound_history, AUDIT_LOCK_WAIT)

    def mend(self) -> None:
        """Check the whole file, and recover it if anything is damaged."""
        with self.lock, ResetIfCutShort(self._disconnect):
            self._on_file(lambda database: None, AUDIT_LOCK_WAIT)
            self._recover(AUDIT_LOCK_WAIT)

    def inspect(self, work: Callable[[Database], T]) -> T:
        """Do work on the file as it is, without upgrading it or setting it aside."""
        with self.lock, ResetIfCutShort(self._disconnect):
            return self._attempt(work, AUDIT_LOCK_WAIT, prepare=False)

    def _on_file(self, work: Callable[[Database], T], wait: float) -> T:
        try:
            return self._attempt(work, wait)
        except DamagedDatabaseError:
            self._recover(wait)
        return self._attempt(work, wait)

    def _recover(self, wait: float) -> None:
        from skilldb.store.recovery import recover

        assert self.path
        self._close_file()
        try:
            saved = recover(self.path, self._is_default, wait)
        except Exception as error:
            raise databases.failure(error, self.path) or error from None
        if saved:
            self.warn(problem("database-damaged", self.path, 0, saved))

    def _attempt(self, work: Callable[[Database], T], wait: float, prepare: bool = True) -> T:
        assert self.path
        if self._pid != os.getpid():  # A connection must not cross a fork.
            self._pid, self._file, self._ready = os.getpid(), None, False
        if self._file and self._file.was_replaced():
            self._close_file()
        file = self._file = self._file or databases.connect(self.path)
        file.waiting = self._lock.released
        try:
            file.wait_for_locks(wait)
            # Asked every time, as a newer skilldb may upgrade the file under an open Index.
            if prepare and not (self._ready and file.revision() == databases.REVISION):
                self._ready = False
                databases.prepare(file)
                self._ready = True
            return work(file)
        except Exception as error:
            failure = databases.failure(error, self.path)
            # A lookup inside this one, or another thread, may have closed the connection.
            if file.is_closed or (failure and file.was_replaced()):
                return self._attempt(work, wait, prepare)
            raise failure or error from None

    def _fall_back(self, error: DatabaseError) -> None:
        from skilldb.store.remotes import carry_over

        self._trouble = str(error).removeprefix(f"{self.path}: ")
        self._retry_at = time.monotonic() + _TRY_THE_FILE_AGAIN
        if self._memory is None:
            self._memory = databases.in_memory()
            if self._file and self._ready:
                self._file.wait_for_locks(0)
                carry_over(self._file, self._memory)

    def _close_file(self) -> None:
        file, self._file, self._ready = self._file, None, False
        if file:
            file.close()

    def _disconnect(self) -> None:
        memory, self._memory, self._retry_at = self._memory, None, 0.0
        self._close_file()
        if memory:
            memory.close()

    def close(self) -> None:
        with self.lock:
            self.closings += 1
            self._disconnect()
