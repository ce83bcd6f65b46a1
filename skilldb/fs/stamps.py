"""Stamps: one number for a path's type, size, times and inode, to tell cheaply that it changed."""

import os
import time
from array import array
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from skilldb.fs.parallel import share

# No path has this stamp, so what was recorded with it is always looked at again.
UNSETTLED = 0
# File systems round times, so a second write this soon may leave every field as it was.
SETTLE_NS = 3_000_000_000

_BATCH = 500
_FIELDS = attrgetter("st_mode", "st_size", "st_mtime_ns", "st_ctime_ns", "st_ino")


def stamp(status: os.stat_result) -> int:
    """The stamp to record. Take it before reading what it vouches for."""
    now = time.time_ns()
    if abs(now - status.st_ctime_ns) < SETTLE_NS or abs(now - status.st_mtime_ns) < SETTLE_NS:
        return UNSETTLED
    return hash(_FIELDS(status))


class Snapshot(NamedTuple):
    """Paths below one root, with a kind and a stamp each, packed as they are stored."""

    paths: bytes = b""
    kinds: bytes = b""
    stamps: bytes = b""

    @classmethod
    def pack(cls, paths: list[str], kinds: Iterable[str], stamps: Iterable[int]) -> "Snapshot":
        return cls(
            os.fsencode("\0".join(paths)), "".join(kinds).encode(), array("q", stamps).tobytes()
        )

    def path_list(self) -> list[str]:
        return os.fsdecode(self.paths).split("\0") if self.paths else []

    def stale(self, root: str) -> set[int]:
        """The positions of the paths that may have changed."""
        paths = self.paths.split(b"\0") if self.paths else []
        parts = share(partial(_current, root), paths, _BATCH)
        packed = b"".join(part for _, part in sorted(parts))
        if packed == self.stamps:
            return set()
        now, then = array("q", packed), array("q", self.stamps)
        return {n for n, (new, old) in enumerate(zip(now, then, strict=True)) if new != old}


def _current(root: str, paths: Sequence[bytes]) -> bytes:
    """The stamps as they are now. A path that cannot be seen has its error number."""
    folder = None
    if os.stat in os.supports_dir_fd:
        with suppress(OSError):
            folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    if folder is None:
        paths = [os.fsencode(root + os.sep) + path for path in paths]
    stamps = array("q")
    # Every lookup runs this for every known path, so the loop stays inside C.
    pending = map(hash, map(_FIELDS, map(partial(os.stat, dir_fd=folder), paths)))
    try:
        while True:
            try:
                stamps.extend(pending)
                return stamps.tobytes()
            except OSError as error:
                stamps.append(error.errno or -1)
    finally:
        if folder is not None:
            os.close(folder)
