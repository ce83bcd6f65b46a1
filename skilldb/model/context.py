"""Where and for whom a question is asked. It is read once, at the edge, and passed down."""

import os
import sys
from collections.abc import Container, Mapping
from typing import NamedTuple

from skilldb import diskpath
from skilldb.paths import native

CACHE_PREFIX = "skilldb-"


def home_in(env: Mapping[str, str]) -> str:
    # On Windows the agents go by USERPROFILE, even where a shell sets HOME.
    profile = env.get("USERPROFILE") if sys.platform == "win32" else None
    return diskpath.abspath(profile or env.get("HOME") or diskpath.expanduser("~"))


class Context(NamedTuple):
    """The working directory, the user's home and environment, and the global options."""

    cwd: str
    home: str
    env: Mapping[str, str]
    no_home: bool = False
    offline: bool = False
    rehash: bool = False  # Trust no stamp.
    dirs: tuple[str, ...] = ()  # If there are any, the only sources.
    agent_is_chosen: bool = True  # False where skilldb, and not the user, picks the agents.
    search_repository: bool = False  # An agent that looks everywhere in it may take that time.
    # If the whole repository has just been searched: the folders that hold each of some names.
    holding: Mapping[str, list[str]] | None = None
    # The review gate sees a repository as every clone does: nothing beyond the `fence` folder,
    # only the files that are `committable`, and only the `contactable` URLs (by identity).
    fence: str | None = None
    committable: Container[str] | None = None
    contactable: Container[str] | None = None

    def xdg(self, variable: str, default: str) -> str:
        """The folder that an XDG variable names, or else `default` below the home."""
        return diskpath.abspath(self.env.get(variable) or diskpath.join(self.home, default))

    def state_folder(self) -> str:
        """Where skilldb keeps its own files."""
        return diskpath.join(self.xdg("XDG_STATE_HOME", ".local/state"), "skilldb")

    def cache_folder(self, identity: str) -> str:
        """A URL source's own folder, beside the copies that 0x0 keeps."""
        cache = self.xdg("XDG_CACHE_HOME", ".cache")
        return diskpath.join(cache, "zeroxzero", "skills", CACHE_PREFIX + identity)

    def netrc_file(self) -> str | None:
        """The file of logins for private servers: $NETRC, or else the one in the home folder."""
        named = self.variable_path("NETRC")
        if named:
            return named
        for name in (".netrc", "_netrc"):
            path = diskpath.join(self.home, name)
            if os.path.exists(path):
                return path
        return None

    def path(self, written: str, start: str | None = None) -> str:
        """An absolute path from one in a config file, which may be relative or start with `~/`."""
        return self.typed_path(native(written), start)

    def typed_path(self, typed: str, start: str | None = None) -> str:
        """The same for a path from the command line or the environment."""
        typed = diskpath.slashed(typed)
        if typed == "~" or typed.startswith("~/"):
            typed = self.home + typed[1:]
        return diskpath.normpath(diskpath.join(start or self.cwd, typed))

    def variable_path(self, variable: str) -> str | None:
        """The path in an environment variable, if it is set."""
        value = self.env.get(variable)
        return self.typed_path(value) if value else None

    def switch(self, variable: str, *also: str) -> bool:
        """Whether an environment variable is 1, true, or one of the other words given."""
        return self.env.get(variable, "").lower() in ("1", "true", *also)
