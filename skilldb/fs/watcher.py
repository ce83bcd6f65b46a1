"""Knowing, through Linux's inotify, that none of the paths behind an answer has changed.

An open index uses this for one decision only: whether it may skip the ordinary check of stamps.
So a false alarm costs a little time, while a missed change would give a wrong answer.
"""

import errno
import os
import re
import select
from collections.abc import Iterable

from inotify_simple import Event, INotify, flags

from skilldb import diskpath
from skilldb.fs.reading import ABSENT
from skilldb.paths import within

# Every change to these file systems passes through this machine's kernel, and so makes an event.
_LOCAL = frozenset(
    "bcachefs btrfs ext2 ext3 ext4 f2fs overlay ramfs rootfs tmpfs xfs zfs".split()  # noqa: SIM905
)
_CHANGES = int(
    flags.ATTRIB
    | flags.CLOSE_WRITE
    | flags.CREATE
    | flags.DELETE
    | flags.DELETE_SELF
    | flags.MODIFY
    | flags.MOVE_SELF
    | flags.MOVED_FROM
    | flags.MOVED_TO
)
_MOST_LINK_HOPS = 40  # The kernel's own limit.


class UnwatchableError(Exception):
    """A path could change without an event: it is on a network mount, say, or has no watch."""


class Watcher:
    """Call `watch` with the paths that an answer depends on, and `changed` before reusing it."""

    def __init__(self) -> None:
        self._pid = os.getpid()
        self._mountinfo = open("/proc/self/mountinfo", "rb", buffering=0)  # noqa: SIM115
        try:
            self._inotify = INotify()
        except OSError:
            self._mountinfo.close()
            raise
        self._poll = select.poll()
        self._poll.register(self._inotify, select.POLLIN)
        # A mount can replace a folder with no inotify event, so the mount table is polled too.
        self._poll.register(self._mountinfo, select.POLLPRI)
        self._forget()

    def _forget(self) -> None:
        self._watches: dict[str, int] = {}  # The number of each real path's watch.
        # For each watch, the case-folded names in the folder that matter. None means all of them.
        self._names: dict[int, set[str] | None] = {}
        self._real_paths: dict[str, str | None] = {}
        self._mounts: list[tuple[str, str]] | None = None  # Read when first needed.

    def close(self) -> None:
        self._inotify.close()
        self._mountinfo.close()

    @property
    def forked(self) -> bool:
        """Whether this is a forked child, which must not read the queue that its parent reads."""
        return os.getpid() != self._pid

    def changed(self) -> bool:
        """Whether anything watched has changed. If so, everything must be watched afresh."""
        ready = self._poll.poll(0)
        if not ready:
            return False
        mounts_changed = any(descriptor == self._mountinfo.fileno() for descriptor, _ in ready)
        events = self._inotify.read(timeout=0)
        if mounts_changed or any(self._matters(event) for event in events):
            self._forget()
            return True
        return False

    def _matters(self, event: Event) -> bool:
        if event.wd < 0:  # The queue overflowed, so events were lost.
            return True
        if event.wd not in self._names:  # A watch from before the last change.
            return False
        names = self._names[event.wd]
        if names is None or not event.name:  # An event with no name is about the folder itself.
            return True
        return event.name.casefold() in names

    def watch(self, paths: Iterable[tuple[str, bool]]) -> None:
        """Watch where each path leads. Each comes with whether to watch its contents as well."""
        for path, with_contents in paths:
            real = self._resolve(path, _MOST_LINK_HOPS)
            if not real or not with_contents:
                continue
            # A file needs its own watch: a write through a hard link elsewhere makes no event
            # in this folder.
            watch = self._add_watch(real)
            if watch:
                self._names[watch] = None

    def _resolve(self, path: str, hops_left: int) -> str | None:
        """The real path, with a watch on every name that leads to it. None if it is missing."""
        if path in self._real_paths:
            return self._real_paths[path]
        parent, name = os.path.split(path)
        if parent == path:
            return path  # The root of the file system.

        real_parent = self._resolve(parent, hops_left)
        if not real_parent or name in ("", "."):
            real = real_parent
        elif name == "..":
            real = os.path.dirname(real_parent)
        else:
            real = self._resolve_name(real_parent, name, hops_left)
        self._real_paths[path] = real
        return real

    def _resolve_name(self, folder: str, name: str, hops_left: int) -> str | None:
        """Watch one name in a real folder, and follow it if it is a link."""
        watch = self._add_watch(folder)
        if not watch:
            return None
        names = self._names.setdefault(watch, set())
        if names is not None:
            names.add(name.casefold())

        path = diskpath.join(folder, name)
        try:
            target = diskpath.readlink(path)
        except OSError as error:
            if error.errno == errno.EINVAL:  # It exists, and is not a link.
                return path
            return None
        except ValueError:  # No file can have this name: it holds a NUL, say.
            return None
        if hops_left == 0:
            return None
        return self._resolve(diskpath.join(folder, target), hops_left - 1)

    def _add_watch(self, real: str) -> int | None:
        """The number of the watch on a real path, or None if the path has gone."""
        if real not in self._watches:
            if self._file_system(real) not in _LOCAL:
                raise UnwatchableError(real)
            try:
                self._watches[real] = self._inotify.add_watch(real, _CHANGES)
            except OSError as error:
                if error.errno in ABSENT:
                    return None  # Its parent's watch reports that.
                raise UnwatchableError(real) from error
        return self._watches[real]

    def _file_system(self, real: str) -> str | None:
        """The type of the file system that a real path is on."""
        if self._mounts is None:
            self._mountinfo.seek(0)
            self._mounts = _parse_mounts(self._mountinfo.read())
        for point, file_system in self._mounts:
            if real.startswith(point) and within(real, point):  # The first test is the quicker.
                return file_system
        return None


def _parse_mounts(mountinfo: bytes) -> list[tuple[str, str]]:
    """Each mount point with the type of its file system, the longest path first."""
    types = {}
    for line in mountinfo.splitlines():
        # proc(5): the fifth field is the mount point, with octal escapes such as \040 for a
        # space. The type is the first field after a lone dash.
        escaped_point = line.split()[4]
        point = re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]), escaped_point)
        _, _, after_dash = line.partition(b" - ")
        types[os.fsdecode(point)] = after_dash.split()[0].decode()
    longest_first = sorted(types, key=len, reverse=True)
    return [(point, types[point]) for point in longest_first]
