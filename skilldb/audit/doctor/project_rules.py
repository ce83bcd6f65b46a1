"""skilldb.toml, in which a repository says what it forbids, and which findings it accepts."""

from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from skilldb import diskpath, limits
from skilldb.audit.where.criteria import fits, source_fits
from skilldb.errors import ConfigError
from skilldb.fs.reading import ABSENT, read_bytes, reason
from skilldb.model.layout import PROJECT_FILE
from skilldb.model.problems import CATALOG, Problem
from skilldb.parse.capabilities import KINDS
from skilldb.parse.formats import read_toml
from skilldb.paths import portable, within

LOCAL = "local"


class Waiver(NamedTuple):
    """One [[ignore]] table."""

    codes: list[str]
    paths: list[list[str]]  # Each pattern, split at its slashes.


class ProjectRules:
    """The rules for the repository at `root`: its own, or else only those of a `policy` file."""

    def __init__(self, root: str | None, policy: str | None = None) -> None:
        self._root = root
        self._waivers: list[Waiver] = []
        self.forbidden: list[str] = []  # Patterns of capabilities.
        self.origins: list[str] | None = None  # Patterns of the sources that are allowed.
        file = policy or (diskpath.join(root, PROJECT_FILE) if root else None)
        if file:
            tree = _read(file, must_exist=policy is not None)
            self._waivers = [_waiver(file, table) for table in _tables(file, tree)]
            self.forbidden = _forbidden(file, tree)
            if "origins" in tree.get("policy", {}):
                self.origins = _patterns_under(file, tree["policy"], "origins", [])

    def forbid(self, capability: str) -> bool:
        return any(fits(capability, each) or _grants(capability, each) for each in self.forbidden)

    def allow(self, source: str | None) -> bool:
        """None stands for a skill with no record. Only the word `local` allows that."""
        patterns = self.origins or []
        if source is None:
            return LOCAL in patterns
        return any(source_fits(source, pattern) for pattern in patterns if pattern != LOCAL)

    def waive(self, found: Problem) -> bool:
        """Nothing can waive that something was not seen."""
        return not found.unseen and self.has_waiver(found.code, found.path)

    def has_waiver(self, code: str, path: str) -> bool:
        if not (self._waivers and self._root and within(path, self._root)):
            return False
        parts = portable(diskpath.relpath(path, self._root)).split("/")
        for waiver in self._waivers:
            has_code = any(fnmatchcase(code, pattern) for pattern in waiver.codes)
            if has_code and any(_matches(pattern, parts) for pattern in waiver.paths):
                return True
        return False


def _grants(capability: str, pattern: str) -> bool:
    """Whether a wide grant, such as `*` or a bare `Bash`, includes what a pattern names."""
    capability, pattern = capability.lower(), pattern.lower()
    tool = capability.removesuffix("(*)")
    return pattern.startswith("tool:" if tool == "tool:*" else f"{tool}(")


def _read(file: str, must_exist: bool) -> dict[str, Any]:
    try:
        tree = read_toml(file, read_bytes(file, limits.CONFIG_BYTES))
    except OSError as error:
        if error.errno in ABSENT and not must_exist:
            return {}
        raise ConfigError(file, 0, f"cannot be read ({reason(error)})") from None
    _require_known(file, tree, ("ignore", "policy"), "at the top")
    return tree


def _require_known(file: str, table: dict[str, Any], known: tuple[str, ...], where: str) -> None:
    for key in table:
        if key not in known:
            raise ConfigError(file, 0, f"unknown key '{key}' {where}; use {' or '.join(known)}")


def _tables(file: str, tree: dict[str, Any]) -> list[dict[str, Any]]:
    tables = tree.get("ignore", [])
    if not isinstance(tables, list) or not all(isinstance(each, dict) for each in tables):
        raise ConfigError(file, 0, "write each ignore rule as an [[ignore]] table, in two brackets")
    return tables


def _patterns_under(file: str, table: dict[str, Any], key: str, default: list[str]) -> list[str]:
    """The patterns under a key that takes one or a list."""
    value = table.get(key, default)
    listed = value if isinstance(value, list) else [value]
    if not all(isinstance(each, str) and each.strip() for each in listed):
        raise ConfigError(file, 0, f"{key} takes a pattern in quotes, or a list of them")
    return [each.strip() for each in listed]


def _forbidden(file: str, tree: dict[str, Any]) -> list[str]:
    policy = tree.get("policy", {})
    if not isinstance(policy, dict):
        raise ConfigError(file, 0, "write the policy as one [policy] table")
    _require_known(file, policy, ("forbid", "origins"), "in [policy]")
    patterns = _patterns_under(file, policy, "forbid", [])
    for pattern in patterns:  # One that can match nothing would give a false all-clear.
        kind, colon, _ = pattern.lower().partition(":")
        is_whole = bool(colon) != (kind == "shell") or "*" in kind
        if not (is_whole and any(fnmatchcase(known, kind) for known in KINDS)):
            forms = ", ".join(kind if kind == "shell" else f"{kind}:*" for kind in KINDS)
            raise ConfigError(file, 0, f"no capability can match '{pattern}'; they are {forms}")
    return patterns


def _waiver(file: str, table: dict[str, Any]) -> Waiver:
    _require_known(file, table, ("code", "path"), "in [[ignore]]")
    if not table:
        raise ConfigError(file, 0, "an [[ignore]] table needs a code, a path or both")
    codes = _patterns_under(file, table, "code", ["*"])
    for pattern in codes:
        if not any(fnmatchcase(code, pattern) for code in CATALOG):
            raise ConfigError(file, 0, f"no finding has the code '{pattern}'")
    paths = []
    for pattern in _patterns_under(file, table, "path", ["**"]):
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
