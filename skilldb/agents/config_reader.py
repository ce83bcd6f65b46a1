"""Every look at the disk that planning makes, remembered for the length of one question."""

import os
import stat
from collections.abc import Callable, Collection
from typing import NamedTuple

from skilldb import diskpath, limits
from skilldb.agents import secrets
from skilldb.errors import ConfigError
from skilldb.fs.reading import ABSENT, read_bytes, reason, sha256
from skilldb.model.context import Context
from skilldb.model.faults import PARSER_VERSION
from skilldb.model.problems import Problem, problem
from skilldb.model.source import Keys, settings_in
from skilldb.paths import upward, within

# Turns a file's path and bytes into its keys that bear on skills.
ParseConfig = Callable[[str, bytes], Keys]


class CachedConfig(NamedTuple):
    """A config file's keys as they may be stored, and a digest of what they were read from."""

    digest: str
    keys: Keys


class ConfigChange(NamedTuple):
    """A config file that is not as the database has it. None stands for an absent file."""

    path: str
    reader: str
    before: CachedConfig | None
    now: CachedConfig | None


def _no_cache(path: str, reader: str) -> None:
    return None


class ConfigReader:
    """Agents look at the disk only through this, so that an open Index knows what to watch."""

    def __init__(
        self, context: Context, cached: Callable[[str, str], CachedConfig | None] = _no_cache
    ) -> None:
        self._context = context
        self._cached = cached
        self._modes: dict[str, int | None] = {}
        self._real: dict[str, str] = {}
        self._keys: dict[tuple[str, ParseConfig], Keys | None] = {}
        self._walks: dict[tuple[str, tuple[str, ...]], list[str]] = {}
        self.problems: list[Problem] = []
        # The paths that the answer rests on, and whether their contents matter.
        self.consulted: dict[str, bool] = {}
        self.settings: dict[str, Keys] = {}  # What was read from each file, without secrets.
        self.changes: list[ConfigChange] = []
        self.is_watchable = True  # False once the answer rests on more than `consulted`.

    def exists(self, path: str) -> bool:
        return bool(self._mode(path))

    def may_be_folder(self, path: str) -> bool:
        """True for a path that cannot be looked at too, so that the walk reports it."""
        mode = self._mode(path)
        return mode is None or stat.S_ISDIR(mode)

    def real(self, path: str) -> str:
        """`diskpath.realpath`, which for many paths in one folder resolves that folder once."""
        if path not in self._real:
            self.consulted.setdefault(path, False)
            parent, name = os.path.split(path)
            if parent == path or name in ("", ".", "..") or diskpath.islink(path):
                self._real[path] = diskpath.realpath(path)
            else:
                self._real[path] = diskpath.join(self.real(parent), name)
        return self._real[path]

    def escapes(self, path: str) -> bool:
        """Whether the path leads beyond the review gate's fence, if there is one."""
        fence = self._context.fence
        return fence is not None and not within(self.real(path), fence)

    def paths_in(self, folder: str) -> list[str]:
        if not self.may_be_folder(folder):
            return []
        self.consulted[folder] = True
        try:
            names = sorted(os.listdir(folder))
        except OSError as error:
            self.problems.append(problem("unreadable", folder, 0, reason(error)))
            return []
        return [diskpath.join(folder, name) for name in names]

    def folders_in(self, folder: str) -> list[str]:
        return [path for path in self.paths_in(folder) if self.may_be_folder(path)]

    def folders_holding(
        self, root: str, names: Collection[str], skip: Collection[str]
    ) -> list[str]:
        """Every folder at or below `root` that holds one of the names. It reads the whole tree."""
        from skilldb.fs.crawl import crawl

        self.is_watchable = False
        known = self._context.holding
        if known and all(name in known for name in names):
            return sorted({folder for name in names for folder in known[name]})
        found: set[str] = set()
        for listing in crawl(root, names.__contains__, skip=skip):
            found.update(folder for folder, _ in listing.hits)
            self.problems += [
                problem("unreadable", path, 0, why) for path, why in listing.unreadable
            ]
        return sorted(found)

    def ignored_by_git(self, root: str, paths: list[str]) -> set[str]:
        """Those of the paths that git ignores. None is, if git cannot say."""
        if not paths:
            return set()
        from skilldb.git.ignore import ignored_paths
        from skilldb.git.runner import GitError

        self.is_watchable = False
        try:
            return ignored_paths(root, paths, self._context.env)
        except GitError:
            return set()

    def up_to_root(self, cwd: str, markers: tuple[str, ...] = (".git",)) -> list[str]:
        """From `cwd` up to the nearest folder with a marker in it. Empty if there is none."""
        key = (cwd, markers)
        if key not in self._walks:
            parent = os.path.dirname(cwd)
            if any(self.exists(diskpath.join(cwd, marker)) for marker in markers):
                self._walks[key] = [cwd]
            elif parent != cwd and (above := self.up_to_root(parent, markers)):
                self._walks[key] = [cwd, *above]
            else:
                self._walks[key] = []
        return self._walks[key]

    def project_folders(self, cwd: str) -> list[str]:
        """From `cwd` up to its worktree's root, or without git to the top of the disk."""
        return self.up_to_root(cwd) or upward(cwd)

    def worktree(self, cwd: str) -> str | None:
        folders = self.up_to_root(cwd)
        return folders[-1] if folders else None

    def main_checkout(self, root: str) -> str | None:
        """If `root` is a linked worktree, the checkout that it was made from."""
        marker = diskpath.join(root, ".git")
        if self._context.fence or not stat.S_ISREG(self._mode(marker) or 0):
            return None
        try:
            written = os.fsdecode(self.read(marker)).removeprefix("gitdir:").strip()
        except OSError:
            return None
        own = diskpath.normpath(diskpath.join(root, written))
        main, found, _ = own.rpartition("/.git/worktrees/")
        return self.real(main) if found and self.may_be_folder(own) else None

    def read(self, path: str) -> bytes:
        self.consulted[path] = True
        return read_bytes(path, limits.CONFIG_BYTES)

    def keys(self, path: str, parse: ParseConfig) -> Keys | None:
        """A config file's keys, or None if it is absent. `parse` runs only on new content."""
        if (path, parse) not in self._keys:
            self._keys[path, parse] = self._load(path, parse)
        return self._keys[path, parse]

    def _mode(self, path: str) -> int | None:
        """0 if the path is absent, and None if that cannot be told."""
        if path not in self._modes:
            self.consulted.setdefault(path, False)
            try:
                self._modes[path] = os.stat(path).st_mode
            except OSError as error:
                self._modes[path] = 0 if error.errno in ABSENT else None
            except ValueError:
                self._modes[path] = 0
        return self._modes[path]

    def _load(self, path: str, parse: ParseConfig) -> Keys | None:
        mode = self._mode(path)
        if mode is None:
            self.problems.append(problem("unreadable", path, 0, "permission denied"))
            return None
        if mode and not stat.S_ISREG(mode):
            self.problems.append(problem("special-file", path))

        # Two agents may read one file for different keys, so each has its own cached copy.
        reader = parse.__module__.removeprefix("skilldb.agents.").partition(".")[0]
        before = self._cached(path, reader)
        if not (stat.S_ISREG(mode) and self._is_in_every_clone(path)):
            if before:
                self.changes.append(ConfigChange(path, reader, before, None))
            return None
        try:
            data = self.read(path)
        except OSError as error:
            raise ConfigError(path, 0, f"cannot be read ({reason(error)})") from None

        digest = f"{PARSER_VERSION}:{parse.__name__}:{sha256(data)}"
        is_unchanged = before is not None and before.digest == digest
        keys = secrets.reveal(before.keys, data) if before and is_unchanged else None
        if keys is None:
            keys = parse(path, data)
        now = CachedConfig(digest, secrets.conceal(keys, data))
        if not is_unchanged:
            self.changes.append(ConfigChange(path, reader, before, now))
        self.settings.setdefault(path, {}).update(settings_in(now.keys))
        return keys

    def _is_in_every_clone(self, path: str) -> bool:
        """For the review gate, a config file that git ignores is absent."""
        if self.escapes(path):
            self.problems.append(problem("leaves-repository", path, 0, "the link"))
        committable = self._context.committable
        return committable is None or path in committable
