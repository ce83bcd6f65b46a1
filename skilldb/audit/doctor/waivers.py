"""skilldb.toml, in which a repository says which of `doctor`'s findings it accepts."""

import os
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from skilldb import limits
from skilldb.errors import ConfigError
from skilldb.fs.reading import ABSENT, read_bytes, reason
from skilldb.model.layout import PROJECT_FILE
from skilldb.model.problems import CATALOG, Problem
from skilldb.parse.formats import read_toml
from skilldb.paths import portable, within


class Waiver(NamedTuple):
    """One [[ignore]] table."""

    codes: list[str]
    paths: list[list[str]]  # Each pattern, split at its slashes.


class Waivers:
    """The [[ignore]] tables of the repository at `root`. Outside a repository there are none."""

    def __init__(self, root: str | None) -> None:
        self._root = root
        self._waivers: list[Waiver] = []
        if root:
            file = os.path.join(root, PROJECT_FILE)
            tree = read_project_file(file)
            self._waivers = [_waiver(file, table) for table in _tables(file, tree)]

    def cover(self, found: Problem) -> bool:
        """Nothing can waive that something was not seen."""
        return not found.unseen and self.match(found.code, found.path)

    def match(self, code: str, path: str) -> bool:
        if not (self._waivers and self._root and within(path, self._root)):
            return False
        parts = portable(os.path.relpath(path, self._root)).split(os.sep)
        for waiver in self._waivers:
            has_code = any(fnmatchcase(code, pattern) for pattern in waiver.codes)
            if has_code and any(_matches(pattern, parts) for pattern in waiver.paths):
                return True
        return False


def read_project_file(file: str) -> dict[str, Any]:
    """The file's tables. An absent file has none."""
    try:
        tree = read_toml(file, read_bytes(file, limits.CONFIG_BYTES))
    except OSError as error:
        if error.errno in ABSENT:
            return {}
        raise ConfigError(file, 0, f"cannot be read ({reason(error)})") from None
    require_known(file, tree, ("ignore",), "at the top")
    return tree


def require_known(file: str, table: dict[str, Any], known: tuple[str, ...], where: str) -> None:
    for key in table:
        if key not in known:
            raise ConfigError(file, 0, f"unknown key '{key}' {where}; use {' or '.join(known)}")


def _tables(file: str, tree: dict[str, Any]) -> list[dict[str, Any]]:
    tables = tree.get("ignore", [])
    if not isinstance(tables, list) or not all(isinstance(each, dict) for each in tables):
        raise ConfigError(file, 0, "write each ignore rule as an [[ignore]] table, in two brackets")
    return tables


def patterns_under(file: str, table: dict[str, Any], key: str, default: list[str]) -> list[str]:
    """The patterns under a key that takes one or a list."""
    value = table.get(key, default)
    listed = value if isinstance(value, list) else [value]
    if not all(isinstance(each, str) and each.strip() for each in listed):
        raise ConfigError(file, 0, f"{key} takes a pattern in quotes, or a list of them")
    return [each.strip() for each in listed]


def _waiver(file: str, table: dict[str, Any]) -> Waiver:
    require_known(file, table, ("code", "path"), "in [[ignore]]")
    if not table:
        raise ConfigError(file, 0, "an [[ignore]] table needs a code, a path or both")
    codes = patterns_under(file, table, "code", ["*"])
    for pattern in codes:
        if not any(fnmatchcase(code, pattern) for code in CATALOG):
            raise ConfigError(file, 0, f"no finding has the code '{pattern}'")
    paths = []
    for pattern in patterns_under(file, table, "path", ["**"]):
        parts = [part for part in pattern.replace("\\", "/").split("/") if part not in ("", ".")]
        if ".." in parts:
            raise ConfigError(file, 0, f"the path '{pattern}' leaves the repository")
        paths.append(parts)
    return Waiver(codes, paths)


def _matches(pattern: list[str], parts: list[str]) -> bool:
    """Whether the pattern fits the path or a folder above it. `**` is any number of folders."""
    reached = {0}  # How many of the path's parts the pattern so far can stand for.
    for step in pattern:
        if step == "**" and reached:
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(parts) and fnmatchcase(parts[n], step)}
    return bool(reached)
