"""The functions of `os.path` that make a path, with `/` as the separator on every system.

Windows takes `C:/Users/me` as readily as `C:\\Users\\me`. With one separator, a path on disk is a
folder plus a path from git or from a URL, and one permission pattern fits every system. A path
from outside goes through `slashed`. Ruff refuses the originals in all other modules.
"""

import os
import stat
import sys
from collections.abc import Callable

if sys.platform != "win32":
    join = os.path.join
    normpath = os.path.normpath
    abspath = os.path.abspath
    realpath = os.path.realpath
    relpath = os.path.relpath
    expanduser = os.path.expanduser
    getcwd = os.getcwd
    readlink = os.readlink
    islink = os.path.islink
    is_link_entry: Callable[[os.DirEntry[str]], bool] = os.DirEntry.is_symlink

    def slashed(path: str) -> str:
        return path  # A backslash is part of a name here.

else:
    # Installers make junctions, since a symbolic link needs special rights.
    _LINK_TAGS = (stat.IO_REPARSE_TAG_SYMLINK, stat.IO_REPARSE_TAG_MOUNT_POINT)

    def slashed(path: str) -> str:
        return path.replace("\\", "/")

    def _with_slashes(function: Callable[..., str]) -> Callable[..., str]:
        return lambda *paths, **options: slashed(function(*paths, **options))

    join = _with_slashes(os.path.join)
    normpath = _with_slashes(os.path.normpath)
    abspath = _with_slashes(os.path.abspath)
    realpath = _with_slashes(os.path.realpath)
    expanduser = _with_slashes(os.path.expanduser)
    getcwd = _with_slashes(os.getcwd)

    def relpath(path: str, start: str = ".") -> str:
        try:
            return slashed(os.path.relpath(path, start))
        except ValueError:  # No relative path leads to another drive.
            return abspath(path)

    def readlink(path: str) -> str:
        return slashed(os.readlink(path)).replace("//?/UNC/", "//").removeprefix("//?/")

    def islink(path: str) -> bool:
        return os.path.lexists(path) and os.lstat(path).st_reparse_tag in _LINK_TAGS

    def is_link_entry(entry: os.DirEntry[str]) -> bool:
        return entry.stat(follow_symlinks=False).st_reparse_tag in _LINK_TAGS
