"""Telling cheaply whether paths have changed.

A stamp is one number, a hash of a path's type, size, times and inode. A snapshot has the stamps of
all the paths that matter below one folder. Every lookup compares snapshots with the disk.
"""

import os
import sys
import time
from array import array
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from skilldb.fs.parallel import share

if sys.platform == "win32":
    from skilldb.fs import windows

    status_of = windows.status_of
else:
    status_of = os.stat

# No path has this stamp, so a path that was recorded with it is always looked at again.
UNSETTLED = 0
# File systems round times, so a second write this soon may leave every field as it was.
SETTLE_NS = 3_000_000_000

_BATCH = 500
_FIELDS = attrgetter("st_mode", "st_size", "st_mtime_ns", "st_ctime_ns", "st_ino")


def stamp(status: os.stat_result) -> int:
    """The stamp to record, which is UNSETTLED for a path that changed just now.

    Take `status` with `status_of` before reading the path, so that a later write is noticed.
    """
    now = time.time_ns()
    if abs(now - status.st_ctime_ns) < SETTLE_NS or abs(now - status.st_mtime_ns) < SETTLE_NS:
        return UNSETTLED
    return hash(_FIELDS(status))


class Snapshot(NamedTuple):
    """Paths below one folder, each with a kind and a stamp, packed as the database stores them."""

    paths: bytes = b""  # Relative, with NUL between them.
    kinds: bytes = b""  # One letter each.
    stamps: bytes = b""  # One 64-bit integer each.

    @classmethod
    def pack(cls, paths: list[str], kinds: Iterable[str], stamps: Iterable[int]) -> Snapshot:
        return cls(
            paths=os.fsencode("\0".join(paths)),
            kinds="".join(kinds).encode(),
            stamps=array("q", stamps).tobytes(),
        )

    def path_list(self) -> list[str]:
        if not self.paths:
            return []
        return os.fsdecode(self.paths).split("\0")

    def ending_with(self, ending: str) -> list[str]:
        """The paths that end so. It costs almost nothing where there are none."""
        if os.fsencode(ending) + b"\0" not in self.paths + b"\0":
            return []
        return [path for path in self.path_list() if path.endswith(ending)]

    def matches(self, root: str) -> bool:
        """Whether there are stamps, and they are all as on the disk."""
        return bool(self.paths) and _current_stamps(root, self.paths.split(b"\0")) == self.stamps

    def stale(self, root: str, first: Callable[[], object] | None = None) -> set[int]:
        """The positions of the paths that may have changed. `first` is as for `share`."""
        paths = self.paths.split(b"\0") if self.paths else []
        batches = sorted(share(partial(_current_stamps, root), paths, _BATCH, first))
        current = b"".join(stamps for _, stamps in batches)
        if current == self.stamps:
            return set()
        pairs = zip(array("q", current), array("q", self.stamps), strict=True)
        return {slot for slot, (now, recorded) in enumerate(pairs) if now != recorded}


def _current_stamps(root: str, paths: Sequence[bytes]) -> bytes:
    """The packed stamps of paths below `root`, as they are now."""
    descriptor = _open_folder(root)
    if descriptor is None:
        prefix = os.fsencode(root + "/")
        return _stat_all([prefix + path for path in paths], None)
    try:
        return _stat_all(paths, descriptor)
    finally:
        os.close(descriptor)


def _open_folder(root: str) -> int | None:
    """A descriptor, if one can be had. It saves the kernel from resolving `root` for every path."""
    if os.stat not in os.supports_dir_fd:
        return None
    try:
        return os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        return None


def _stat_all(paths: Sequence[bytes], dir_fd: int | None) -> bytes:
    """Packed stamps. A path that cannot be seen has its error number as its stamp."""
    # Every lookup runs this for every known path, so `map` keeps the loop inside C.
    statuses = map(partial(status_of, dir_fd=dir_fd), paths)
    pending = map(hash, map(_FIELDS, statuses))
    stamps = array("q")
    while True:
        try:
            stamps.extend(pending)
        except OSError as error:
            stamps.append(error.errno or -1)  # `pending` goes on from the next path.
        else:
            return stamps.tobytes()
