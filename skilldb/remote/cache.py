"""The cache folder. A version lives at SOURCE/ENTRY/HASH, appears whole and never changes."""

import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from skilldb.fs.reading import hash_file, sha256
from skilldb.paths import native, portable
from skilldb.remote.state import RemoteError

STAGING = ".incoming-"
FILE_AND_FOLDER = "one of its paths would be both a file and a folder in the cache"
_ABANDONED_AFTER = 3600
_MOST_PATH_PARTS = 60
# A backslash, a control character, a lone surrogate, or the start of an absolute path.
_UNSAFE_IN_PATH = "[\\\\\0-\x1f\ud800-\udfff]|^/|^[A-Za-z]:"

Contents = dict[str, tuple[str, int, bool]]  # By path: a file's hash, size and executable bit.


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
    return os.path.join(folder, native(path))


def contents(folder: str) -> Contents:
    """Describe every file below the folder. Links are not followed."""
    found: Contents = {}
    with os.scandir(folder) as scan:
        for item in scan:
            name = portable(item.name)
            status = item.stat(follow_symlinks=False)
            if stat.S_ISDIR(status.st_mode):
                for path, file in contents(item.path).items():
                    found[f"{name}/{path}"] = file
                continue
            digest = "other"  # No download makes a link or a device, so this matches no version.
            if stat.S_ISREG(status.st_mode):
                digest = hash_file(item.path)[0]
            is_executable = bool(status.st_mode & stat.S_IXUSR)
            found[name] = (digest, status.st_size, is_executable)
    return found


def version_of(files: Contents) -> str:
    """The hash that names the folder of a version with these files."""
    described = ascii(sorted(files.items()))
    return sha256(described.encode())[:32]


def is_intact(folder: str) -> bool:
    """Whether the folder's files still have the hash that the folder is named after."""
    if os.path.islink(folder):
        return False
    try:
        files = contents(folder)
    except (OSError, RecursionError):
        return False
    version = os.path.basename(folder)
    if version_of(files) == version:
        return True
    # Running a skill's Python scripts leaves bytecode beside them, which is not damage.
    published = {path: file for path, file in files.items() if "__pycache__/" not in path}
    return version_of(published) == version


def abandoned(source: str) -> list[str]:
    """Scratch folders left behind by downloads that were killed or ran out of time."""
    cutoff = time.time() - _ABANDONED_AFTER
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
    folder = tempfile.mkdtemp(prefix=STAGING, dir=source)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def publish(staged: str, target: str) -> None:
    """Move a staged version into place. A damaged copy there moves out beside `staged`."""
    if is_intact(target):
        return
    parent = os.path.dirname(target)
    if os.path.islink(parent):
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
