"""The folder that a long-running server answers for."""

import os

from skilldb import diskpath
from skilldb.paths import StrPath, physical

_DELETED = " (deleted)"


def lasting_folder(cwd: StrPath | None) -> str:
    """The real path of the folder asked about, even if the working directory was just deleted.

    A branch switch can delete a folder and make it again while the server starts. The process then
    stays in the deleted one for good, but its path leads to the new one.
    """
    try:
        diskpath.getcwd()
    except FileNotFoundError:
        former = _former_working_directory()
        given = os.fspath(cwd or "")
        if former and not os.path.isabs(given):
            return diskpath.realpath(diskpath.join(former, given))
    return physical(cwd)


def _former_working_directory() -> str | None:
    """Linux remembers the path. Elsewhere it is unknown, as $PWD may be some parent process's."""
    try:
        return diskpath.readlink("/proc/self/cwd").removesuffix(_DELETED)
    except OSError:
        return None
