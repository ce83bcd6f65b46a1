"""Size limits, counted while the bytes arrive."""

import threading

from skilldb.remote.state import RemoteError


class Budget:
    """The bytes that one skill or index may still take, shared by its parallel downloads."""

    def __init__(self, limit: int, what: str) -> None:
        self._left = limit
        self._lock = threading.Lock()
        self._cause = f"{what} is over the limit of {limit >> 20} MiB"

    def spend(self, size: int) -> None:
        """Count `size` more bytes. Raises RemoteError once the limit is passed."""
        with self._lock:
            self._left -= size
            if self._left < 0:
                raise RemoteError(self._cause)
