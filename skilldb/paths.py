"""Paths as the system takes them, and as they are stored, locked and written in config files.

Python decodes file names by the locale, so under Latin-1 the folder `café` is called `cafÃ©`.
Paths inside skilldb are in that native form. Whatever outlives the process is in the portable
form: the name's bytes read as UTF-8. Under a UTF-8 locale the two are the same.
"""

import os
import sys

from skilldb import diskpath
from skilldb.errors import SkilldbError

StrPath = str | os.PathLike[str]
LOCALE_IS_UTF8 = sys.getfilesystemencoding() == "utf-8"


def portable(path: str) -> str:
    """A native path as it reads under UTF-8."""
    if LOCALE_IS_UTF8:
        return path
    return os.fsencode(path).decode(errors="surrogateescape")


def native(path: str) -> str:
    """A portable path, or one from a config file, as this process must pass it to the system."""
    if LOCALE_IS_UTF8:
        return path
    return os.fsdecode(path.encode(errors="surrogateescape"))


def absolute(cwd: StrPath | None) -> str:
    """The folder asked about, with its links still in it."""
    path = diskpath.slashed(os.fspath(cwd or ""))
    try:
        return path if os.path.isabs(path) else diskpath.join(diskpath.getcwd(), path)
    except FileNotFoundError:
        raise SkilldbError("the working directory was deleted; change to another") from None


def physical(cwd: StrPath | None) -> str:
    folder = absolute(cwd)
    if not os.path.isdir(folder):
        raise SkilldbError(f"{os.fspath(cwd or folder)}: not a folder")
    return diskpath.realpath(folder)


def upward(folder: str) -> list[str]:
    """The path, then each of its parents."""
    folders = [folder]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders


def worktree_of(folder: str) -> str | None:
    return next((up for up in upward(folder) if os.path.exists(diskpath.join(up, ".git"))), None)


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")
