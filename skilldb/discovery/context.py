"""Where and for whom a question is asked. Read once, at the edge, and passed down."""

import os
from collections.abc import Container, Mapping
from typing import NamedTuple

from skilldb.errors import SkilldbError
from skilldb.paths import native

StrPath = str | os.PathLike[str]
CACHE_PREFIX = "skilldb-"


class Context(NamedTuple):
    cwd: str
    home: str
    env: Mapping[str, str]
    no_home: bool = False
    offline: bool = False
    rehash: bool = False  # Trust no stamp.
    # The review gate sees a repository as every clone does: nothing beyond the `fence` folder,
    # only the files that are `committable`, and only the `contactable` URLs (by identity).
    fence: str | None = None
    committable: Container[str] | None = None
    contactable: Container[str] | None = None

    def xdg(self, variable: str, default: str) -> str:
        return os.path.abspath(self.env.get(variable) or os.path.join(self.home, default))

    @property
    def cache(self) -> str:
        return os.path.join(self.xdg("XDG_CACHE_HOME", ".cache"), "zeroxzero", "skills")

    def cache_folder(self, identity: str) -> str:
        """A URL source's own folder, beside the copies that the agent keeps."""
        return os.path.join(self.cache, CACHE_PREFIX + identity)

    def netrc_file(self) -> str | None:
        """The file of logins for private servers: $NETRC, or else the one in the home folder."""
        named = self.variable_path("NETRC")
        if named:
            return named
        for name in (".netrc", "_netrc"):
            path = os.path.join(self.home, name)
            if os.path.exists(path):
                return path
        return None

    def path(self, written: str, start: str | None = None) -> str:
        """An absolute path from one in a config file, which may be relative or start with `~/`."""
        return self.typed_path(native(written), start)

    def typed_path(self, written: str, start: str | None = None) -> str:
        """The same for a path from the command line or the environment."""
        if written == "~" or written.startswith("~/"):
            written = self.home + written[1:]
        return os.path.normpath(os.path.join(start or self.cwd, written))

    def variable_path(self, variable: str) -> str | None:
        value = self.env.get(variable)
        return self.typed_path(value) if value else None

    def switch(self, variable: str, *also: str) -> bool:
        return self.env.get(variable, "").lower() in ("1", "true", *also)


def absolute(cwd: StrPath | None) -> str:
    """The folder asked about, with its links still in it."""
    path = os.fspath(cwd or "")
    try:
        return path if os.path.isabs(path) else os.path.join(os.getcwd(), path)
    except FileNotFoundError:
        raise SkilldbError("the working directory was deleted; change to another") from None


def physical(cwd: StrPath | None) -> str:
    folder = absolute(cwd)
    if not os.path.isdir(folder):
        raise SkilldbError(f"{os.fspath(cwd or folder)}: not a folder")
    return os.path.realpath(folder)


def upward(folder: str) -> list[str]:
    """The path, then each of its parents."""
    folders = [folder]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders


def worktree_of(folder: str) -> str | None:
    return next((up for up in upward(folder) if os.path.exists(os.path.join(up, ".git"))), None)


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)
