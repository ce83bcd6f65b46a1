"""A lock that a forked child never inherits in the middle of another thread's work."""

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager


class ForkSafeLock:
    """A re-entrant lock. A fork waits until no other thread holds it.

    Otherwise the child would inherit a lock that nobody can release, and SQLite's own record of a
    transaction that nobody can end.
    """

    def __init__(self) -> None:
        self.mutex = threading.RLock()
        with _registering:
            _locks.add(self)

    @contextmanager
    def released(self) -> Iterator[None]:
        """Let other threads in for a while, however many times this one holds the lock."""
        depth = 0
        try:
            while self._release():
                depth += 1
            yield
        finally:
            for _ in range(depth):
                self.mutex.acquire()

    def _release(self) -> bool:
        try:
            self.mutex.release()
        except RuntimeError:
            return False
        return True


_locks: weakref.WeakSet[ForkSafeLock] = weakref.WeakSet()
_registering = threading.RLock()
_held_for_fork: list[ForkSafeLock] = []


def _take_all() -> None:
    # A thread that holds one lock may need another to finish, so never wait while holding any.
    while True:
        _registering.acquire()
        busy = None
        for lock in list(_locks):
            if not lock.mutex.acquire(blocking=False):
                busy = lock
                break
            _held_for_fork.append(lock)
        if busy is None:
            return
        _release_all()
        with busy.mutex:
            pass


def _release_all() -> None:
    while _held_for_fork:
        _held_for_fork.pop().mutex.release()
    _registering.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_take_all, after_in_parent=_release_all, after_in_child=_release_all)
