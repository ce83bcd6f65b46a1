"""Every look at the disk that planning makes, remembered for the length of one question."""

import os
import stat
from collections.abc import Callable
from typing import Any, NamedTuple

from skilldb import limits
from skilldb.agents import secrets
from skilldb.errors import ConfigError
from skilldb.fs.reading import ABSENT, read_bytes, reason, sha256
from skilldb.model.context import Context
from skilldb.model.faults import PARSER_VERSION
from skilldb.model.problems import Problem, problem
from skilldb.paths import upward, within

# The keys of a config file that bear on skills, as JSON values. Keys that start with an
# underscore are bookkeeping, such as line numbers.
Keys = dict[str, Any]
Reader = Callable[[str, bytes], Keys]


class Remembered(NamedTuple):
    """A config file's keys as they may be stored, and a digest of what they were read from."""

    digest: str
    keys: Keys


def settings_in(keys: Keys) -> Keys:
    return {key: value for key, value in keys.items() if not key.startswith("_")}


def _digests(data: bytes, changed_at: int, before: Remembered | None) -> tuple[str, str]:
    """A config file's digest, and a mark that vouches for it until the file is next touched.

    The mark's lighter hash spares an unchanged lookup the loading of SHA-256, a tenth of its time.
    """
    from importlib.util import source_hash

    mark = f"{PARSER_VERSION}:{changed_at}:{source_hash(data).hex()}"
    if before and before.digest and before.keys.get("_mark") == mark:
        return before.digest, mark
    return f"{PARSER_VERSION}:{sha256(data)}", mark


class ConfigReader:
    def __init__(self, context: Context, recall: Callable[[str], Remembered | None]) -> None:
        self._context, self._recall = context, recall
        self._modes: dict[str, int | None] = {}
        self._real: dict[str, str] = {}
        self._configs: dict[str, Keys | None] = {}
        self._walks: dict[tuple[str, tuple[str, ...]], list[str]] = {}
        self.problems: list[Problem] = []
        # The paths that the answer rests on, and whether their contents matter.
        self.consulted: dict[str, bool] = {}
        self.configs: dict[str, Keys] = {}  # Without secrets.
        self.config_news: dict[str, tuple[Remembered | None, Remembered | None]] = {}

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

    def exists(self, path: str) -> bool:
        return bool(self._mode(path))

    def may_be_folder(self, path: str) -> bool:
        mode = self._mode(path)
        return mode is None or stat.S_ISDIR(mode)

    def real(self, path: str) -> str:
        if path not in self._real:
            self.consulted.setdefault(path, False)
            parent, name = os.path.split(path)
            if parent == path or name in ("", ".", "..") or os.path.islink(path):
                self._real[path] = os.path.realpath(path)
            else:
                self._real[path] = os.path.join(self.real(parent), name)
        return self._real[path]

    def escapes(self, path: str) -> bool:
        """Whether the path leads beyond the fence, if there is one."""
        fence = self._context.fence
        return fence is not None and not within(self.real(path), fence)

    def folders_in(self, folder: str) -> list[str]:
        if not self.may_be_folder(folder):
            return []
        self.consulted[folder] = True
        try:
            paths = [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
        except OSError as error:
            self.problems.append(problem("unreadable", folder, 0, reason(error)))
            return []
        return [path for path in paths if self.may_be_folder(path)]

    def up_to_root(self, cwd: str, markers: tuple[str, ...] = (".git",)) -> list[str]:
        """From `cwd` up to the nearest folder with a marker in it. Empty if there is none."""
        key = (cwd, markers)
        if key not in self._walks:
            parent = os.path.dirname(cwd)
            if any(self.exists(os.path.join(cwd, marker)) for marker in markers):
                self._walks[key] = [cwd]
            else:
                above = self.up_to_root(parent, markers) if parent != cwd else []
                self._walks[key] = above and [cwd, *above]
        return self._walks[key]

    def project_folders(self, cwd: str) -> list[str]:
        return self.up_to_root(cwd) or upward(cwd)

    def worktree(self, cwd: str) -> str | None:
        folders = self.up_to_root(cwd)
        return folders[-1] if folders else None

    def read(self, path: str) -> bytes:
        self.consulted[path] = True
        return read_bytes(path, limits.CONFIG_BYTES)

    def config(self, path: str, reader: Reader) -> Keys | None:
        """A config file's keys, or None if it is absent. `reader` runs only on new content."""
        if path not in self._configs:
            self._configs[path] = self._load(path, reader)
        return self._configs[path]

    def _load(self, path: str, reader: Reader) -> Keys | None:
        mode = self._mode(path)
        if mode is None:
            self.problems.append(problem("unreadable", path, 0, "permission denied"))
            return None
        if mode and not stat.S_ISREG(mode):
            self.problems.append(problem("special-file", path))
        before = self._recall(path)
        if not (stat.S_ISREG(mode) and self._shared_by_clones(path)):
            if before:
                self.config_news[path] = (before, None)
            return None
        try:
            data, changed_at = self.read(path), os.stat(path).st_ctime_ns
        except OSError as error:
            raise ConfigError(path, 0, f"cannot be read ({reason(error)})") from None
        digest, mark = _digests(data, changed_at, before)
        keys = secrets.reveal(before.keys, data) if before and before.digest == digest else None
        if keys is None:
            keys = reader(path, data) | {"_mark": mark}
        now = Remembered(digest, secrets.conceal(keys, data))
        if not before or before.digest != digest:
            self.config_news[path] = (before, now)
        self.configs[path] = settings_in(now.keys)
        return keys

    def _shared_by_clones(self, path: str) -> bool:
        committable = self._context.committable
        if self.escapes(path):
            self.problems.append(problem("leaves-repository", path, 0, "the link"))
        return committable is None or path in committable
