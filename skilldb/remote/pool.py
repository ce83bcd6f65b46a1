"""Worker threads that do not keep the program from exiting.

The standard pool joins its threads when the program exits, so one hung server would hold it up.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any


class Pool:
    """Runs jobs on up to `size` daemon threads, which are started as they are needed."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._started = 0
        self._closed = False
        self._lock = threading.Lock()
        self._jobs: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()

    def submit[T](self, job: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        with self._lock:
            if self._closed:
                future.cancel()
                return future
            self._jobs.put((future, job))
            if self._started < self._size:
                self._started += 1
                threading.Thread(target=self._work, daemon=True).start()
        return future

    def close(self) -> None:
        """Drop the jobs that have not begun, and let the threads end when they can."""
        with self._lock:
            self._closed = True
            for _ in range(self._started):
                self._jobs.put(None)  # Tells one thread to end.

    def _work(self) -> None:
        for future, job in iter(self._jobs.get, None):
            if self._closed:
                future.cancel()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except Exception as error:
                    future.set_exception(error)
