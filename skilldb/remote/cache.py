"""The folder in which downloaded skills are kept.

Each version of a skill lives at SOURCE/ENTRY/HASH, where HASH is a digest of its files. It is put
together in a scratch folder and moved into place whole, and it never changes afterwards.
"""

import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from skilldb import diskpath
from skilldb.fs.reading import hash_file, sha256
from skilldb.fs.skill_files import Disk, Entry, walk
from skilldb.paths import native, portable
from skilldb.remote.state import RemoteError

STAGING = ".incoming-"
FILE_AND_FOLDER = "one of its paths would be both a file and a folder in the cache"
_ABANDONED_AFTER_SECONDS = 3600
_MOST_PATH_PARTS = 60
# A backslash, a control character, a lone surrogate, or the start of an absolute path.
_UNSAFE_IN_PATH = "[\\\\\0-\x1f\ud800-\udfff]|^/|^[A-Za-z]:"


class CachedFile(NamedTuple):
    """What a version's hash covers of one file."""

    sha256: str
    size: int
    executable: bool


CachedFiles = dict[str, CachedFile]  # By portable path in the skill.


def checked_path(path: str) -> str:
    """The path without empty and `.` parts. Raises if it could leave its folder on any system."""
    parts = [part for part in path.split("/") if part not in ("", ".")]
    is_plain = 0 < len(parts) <= _MOST_PATH_PARTS and ".." not in parts
    names_stream = os.name == "nt" and ":" in path  # An NTFS alternate data stream.
    if not is_plain or names_stream or re.search(_UNSAFE_IN_PATH, path):
        raise RemoteError(f"the path {path[:200]!a} is not a plain path inside the skill")
    return "/".join(parts)


def on_disk(folder: str, path: str) -> str:
    """Where a name or path that a server gave lies below `folder`."""
    return diskpath.join(folder, native(path))


def contents(folder: str) -> CachedFiles:
    """Every file below the folder, with no link followed. Raises OSError if any is unreadable."""
    found = {}
    for entry in walk(Disk(keep_git=True), [folder], follow_links=False, on_error=_raise):
        if entry.is_folder:
            continue
        status = os.lstat(entry.path)
        digest = "other"  # No download makes a link or a device, so this matches no version.
        if stat.S_ISREG(status.st_mode):
            digest, _ = hash_file(entry.path)
        executable = bool(status.st_mode & stat.S_IXUSR)
        found[portable(entry.name)] = CachedFile(digest, status.st_size, executable)
    return found


def _raise(folder: Entry, error: OSError) -> None:
    raise error


def version_of(files: CachedFiles) -> str:
    """The hash that names the folder of a version with these files."""
    # Existing caches are named after this exact text, so it must show plain tuples.
    described = ascii(sorted((path, tuple(file)) for path, file in files.items()))
    return sha256(described.encode())[:32]


def is_intact(folder: str) -> bool:
    """Whether the folder's files still have the hash that the folder is named after."""
    if diskpath.islink(folder):
        return False
    try:
        files = contents(folder)
    except OSError:
        return False
    version = os.path.basename(folder)
    if version_of(files) == version:
        return True
    # Running a skill's Python scripts leaves bytecode beside them, which is not damage.
    published = {path: file for path, file in files.items() if "__pycache__/" not in path}
    return version_of(published) == version


def abandoned(source: str) -> list[str]:
    """Scratch folders left behind by downloads that were killed or ran out of time."""
    cutoff = time.time() - _ABANDONED_AFTER_SECONDS
    found = []
    with suppress(OSError), os.scandir(source) as scan:
        for item in scan:
            if item.name.startswith(STAGING) and item.stat().st_mtime < cutoff:
                found.append(item.path)
    return found


@contextmanager
def staging(source: str) -> Iterator[str]:
    """A scratch folder on the cache's own disk, so that one rename publishes a version."""
    import shutil
    import tempfile

    os.makedirs(source, mode=0o700, exist_ok=True)
    folder = diskpath.slashed(tempfile.mkdtemp(prefix=STAGING, dir=source))
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def publish(staged: str, target: str) -> None:
    """Move a staged version into place. A damaged copy there moves out beside `staged`."""
    if is_intact(target):
        return
    parent = os.path.dirname(target)
    if diskpath.islink(parent):
        os.unlink(parent)
    os.makedirs(parent, exist_ok=True)
    # Checked again, as another process may have published it in the meantime.
    if os.path.lexists(target) and not is_intact(target):
        with suppress(FileNotFoundError):
            os.rename(target, staged + ".replaced")
    try:
        os.rename(staged, target)
    except OSError:
        # The rename also fails if another process has just published the same version.
        if not is_intact(target):
            raise
