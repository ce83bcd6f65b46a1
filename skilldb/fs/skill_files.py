"""Every file of a skill, with its hash, executable bit and link target."""

import os
import stat
from array import array
from collections.abc import Callable, Mapping
from typing import NamedTuple

from skilldb.fs.reading import ABSENT, hash_file, reason
from skilldb.fs.stamps import UNSETTLED, Snapshot, stamp
from skilldb.model.layout import ROOT
from skilldb.paths import within, worktree_of


class FileState(NamedTuple):
    """`sha256` is of the content, behind a link too. It is None where there is no file to read."""

    sha256: str | None
    executable: bool = False
    link: str | None = None


Files = dict[str, FileState]  # By path in the skill. "." is there if the folder is behind a link.


class Listing(NamedTuple):
    files: Files
    snapshot: Snapshot
    unreadable: dict[str, str]  # Paths and causes.


Hashes = Mapping[tuple[str, int], str]  # By a file's path and the stamp that it had when hashed.


def reusable_hashes(files: Files, snapshot: Snapshot) -> Hashes:
    """The hashes of an earlier listing that a stamp vouches for."""
    hashes = {}
    for path, stamped in zip(snapshot.path_list(), array("q", snapshot.stamps), strict=False):
        state = files.get(path)
        if state and state.sha256 and stamped != UNSETTLED:
            hashes[path, stamped] = state.sha256
    return hashes


def list_files(
    folder: str, known: Hashes | None = None, skip: Callable[[str], bool] | None = None
) -> Listing:
    """List a skill's files, and hash those whose path and stamp are not `known`.

    A link to a folder is followed once, if it stays in the repository that the skill is in.
    Files that `skip` accepts are left out, and make the snapshot stale for a listing that wants
    them.
    """
    known = known or {}
    real = os.path.realpath(folder)
    files: Files = {} if real == folder else {ROOT: FileState(None, False, real)}
    stamps, unreadable = {}, {}
    followed, waiting = {real}, [ROOT]
    while waiting:
        path = waiting.pop()
        full = os.path.join(folder, path)
        try:
            status, link = os.lstat(full), None
            if skip and skip(path) and not os.path.isdir(full):
                stamps[path] = UNSETTLED
                continue
            if stat.S_ISLNK(status.st_mode):
                link = os.readlink(full)
                files[path] = FileState(None, False, link)
                status = os.stat(full)
            stamps[path] = stamp(status)
            if stat.S_ISREG(status.st_mode):
                executable = bool(status.st_mode & stat.S_IXUSR)
                sha256 = known.get((path, stamps[path])) or hash_file(full)[0]
                files[path] = FileState(sha256, executable, link)
            elif not stat.S_ISDIR(status.st_mode):
                files[path] = FileState(None, False, link)
            elif link is None or _follow(os.path.realpath(full), real, followed):
                prefix = "" if path == ROOT else path + "/"
                waiting += [prefix + name for name in sorted(os.listdir(full)) if name != ".git"]
        except OSError as error:
            stamps[path] = error.errno or UNSETTLED if error.errno in ABSENT else UNSETTLED
            if error.errno not in ABSENT:
                unreadable[path] = reason(error)
    return Listing(files, Snapshot.pack(list(stamps), "", stamps.values()), unreadable)


def _follow(target: str, real: str, followed: set[str]) -> bool:
    # A target inside the skill is listed under its own path, and one above it would be a loop.
    elsewhere = not (within(target, real) or within(real, target) or target in followed)
    followed.add(target)
    repository = worktree_of(real) if elsewhere else None
    return repository is not None and within(target, repository)
