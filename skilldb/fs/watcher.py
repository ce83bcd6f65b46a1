"""Knowing, through inotify, that nothing an answer rests on has changed.

Events decide one thing only: whether the ordinary freshness check may be skipped.
"""

import errno
import os
import re
import select
from collections.abc import Iterable

from inotify_simple import INotify, flags

from skilldb.fs.reading import ABSENT
from skilldb.paths import within

# Every change to these file systems passes through this machine's kernel.
_LOCAL = frozenset({"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "tmpfs", "xfs", "zfs"})
_LOCAL |= {"overlay", "ramfs", "rootfs"}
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
_LINK_HOPS = 40


class UnwatchableError(Exception):
    """Events cannot vouch for this path."""


class Watcher:
    def __init__(self) -> None:
        self._pid = os.getpid()
        self._mounts = open("/proc/self/mountinfo", "rb", buffering=0)  # noqa: SIM115
        try:
            self._inotify = INotify()
        except OSError:
            self._mounts.close()
            raise
        self._poll = select.poll()
        self._poll.register(self._inotify, select.POLLIN)
        self._poll.register(self._mounts, select.POLLPRI)  # A mount can swap a folder too.
        self._names: dict[int, set[str] | None] = {}  # For each watch; None is for every name.
        self._forget()

    def _forget(self) -> None:
        self._names = {}
        self._watches: dict[str, int] = {}
        self._real: dict[str, str | None] = {}
        self._unreliable: list[tuple[str, bool]] | None = None

    def close(self) -> None:
        self._inotify.close()
        self._mounts.close()

    @property
    def forked(self) -> bool:
        """A child shares the parent's queue, and either would take the other's events."""
        return os.getpid() != self._pid

    def changed(self) -> bool:
        """Whether anything watched has changed. If so, everything must be watched afresh."""
        ready = self._poll.poll(0)
        if not ready:
            return False
        changed = any(descriptor == self._mounts.fileno() for descriptor, _ in ready)
        for event in self._inotify.read(timeout=0):
            names = self._names.get(event.wd, set())
            concerns_us = event.wd in self._names and (not event.name or names is None)
            if concerns_us or event.name.casefold() in (names or ()) or event.wd < 0:  # Overflow.
                changed = True
        if changed:
            self._forget()
        return changed

    def watch(self, paths: Iterable[tuple[str, bool]]) -> None:
        """Watch what each path leads to, and with True its contents as well."""
        for path, contents in paths:
            real = self._resolve(path, _LINK_HOPS)
            # A file gets a watch of its own, since a write through a hard link reaches no folder's.
            if real and contents and (watch := self._add(real)):
                self._names[watch] = None

    def _resolve(self, path: str, hops: int) -> str | None:
        """The real path, with a watch on every name that leads to it. None if it is missing."""
        if path not in self._real:
            parent, name = os.path.split(path)
            real = parent if parent == path else self._resolve(parent, hops)
            if real and name == "..":
                real = os.path.dirname(real)
            elif real and name not in ("", "."):
                real = self._step(real, name, hops)
            self._real[path] = real
        return self._real[path]

    def _step(self, folder: str, name: str, hops: int) -> str | None:
        watch = self._add(folder)
        if not watch:
            return None
        if (names := self._names.setdefault(watch, set())) is not None:
            names.add(name.casefold())
        path = os.path.join(folder, name)
        try:
            target = os.readlink(path)
        except OSError as error:
            return path if error.errno == errno.EINVAL else None
        except ValueError:
            return None
        return self._resolve(os.path.join(folder, target), hops - 1) if hops else None

    def _add(self, real: str) -> int | None:
        if real not in self._watches:
            if self._is_unreliable(real):
                raise UnwatchableError(real)
            try:
                self._watches[real] = self._inotify.add_watch(real, _CHANGES)
            except OSError as error:
                if error.errno in ABSENT:
                    return None  # It has just gone, which its parent's watch reports.
                raise UnwatchableError(real) from error
        return self._watches[real]

    def _is_unreliable(self, real: str) -> bool:
        if self._unreliable is None:
            self._mounts.seek(0)
            kinds = {}
            for line in self._mounts.read().splitlines():
                raw = re.sub(rb"\\([0-7]{3})", lambda m: bytes([int(m[1], 8)]), line.split()[4])
                kinds[os.fsdecode(raw)] = line.partition(b" - ")[2].split()[0].decode()
            longest_first = sorted(kinds, key=len, reverse=True)
            self._unreliable = [(point, kinds[point] not in _LOCAL) for point in longest_first]
        for point, unreliable in self._unreliable:
            if real.startswith(point) and within(real, point):
                return unreliable
        return True
