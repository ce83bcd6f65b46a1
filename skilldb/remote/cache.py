"""The cache folder. A version lives at SOURCE/ENTRY/HASH, appears whole and never changes."""

import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from skilldb.discovery.reading import hash_file, sha256
from skilldb.remote.state import RemoteError

STAGING = ".incoming-"
_ABANDONED_AFTER = 3600


def checked_path(path: str) -> str:
    """A relative path that stays below its folder on every system, in its plainest form."""
    parts = [part for part in path.split("/") if part not in ("", ".")]
    unsafe = re.search("[\\\\\0-\x1f\ud800-\udfff]|^/|^[A-Za-z]:", path)
    if unsafe or not parts or ".." in parts or len(parts) > 60 or (os.name == "nt" and ":" in path):
        raise RemoteError(f"the path {path[:200]!a} is not a plain path inside the skill")
    return "/".join(parts)


def contents(folder: str) -> dict[str, tuple[str, int, bool]]:
    """Each file's hash, size and executable bit."""
    found: dict[str, tuple[str, int, bool]] = {}
    with os.scandir(folder) as scan:
        for item in scan:
            status = item.stat(follow_symlinks=False)
            if stat.S_ISDIR(status.st_mode):
                found |= {f"{item.name}/{path}": v for path, v in contents(item.path).items()}
            else:
                digest = hash_file(item.path)[0] if stat.S_ISREG(status.st_mode) else "other"
                found[item.name] = (digest, status.st_size, bool(status.st_mode & stat.S_IXUSR))
    return found


def version_of(files: dict[str, tuple[str, int, bool]]) -> str:
    return sha256(ascii(sorted(files.items())).encode())[:32]


def is_intact(folder: str) -> bool:
    """Whether the folder still holds exactly what its name says."""
    try:
        files = contents(folder)
        # Running a skill's Python scripts leaves bytecode beside them.
        published = {path: file for path, file in files.items() if "__pycache__/" not in path}
        return not os.path.islink(folder) and folder[-32:] in map(version_of, (files, published))
    except (OSError, RecursionError):
        return False


def abandoned(source: str) -> list[str]:
    """Scratch folders left by downloads that were killed or walked away from."""
    with suppress(OSError), os.scandir(source) as scan:
        scratch = [item for item in scan if item.name.startswith(STAGING)]
        return [
            item.path for item in scratch if item.stat().st_mtime < time.time() - _ABANDONED_AFTER
        ]
    return []


@contextmanager
def staging(source: str) -> Iterator[str]:
    """A scratch folder on the cache's own disk, so that a finished version moves in at once."""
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
    if os.path.lexists(target) and not is_intact(target):
        with suppress(FileNotFoundError):
            os.rename(target, staged + ".replaced")
    try:
        os.rename(staged, target)
    except OSError:
        if not is_intact(target):  # Otherwise another process has just brought the same.
            raise
