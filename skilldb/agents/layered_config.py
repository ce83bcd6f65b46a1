"""The config of 0x0 and opencode: layers of files, merged into the sources that they add."""

import os
import re
from collections.abc import Callable
from typing import NamedTuple, cast

from skilldb.agents.config_reader import ConfigReader, ParseConfig
from skilldb.agents.declaration import Agent, PermissionRules, SearchPlan, UnreadSource
from skilldb.agents.secrets import shown
from skilldb.errors import ConfigError
from skilldb.fs.reading import reason
from skilldb.model.context import Context
from skilldb.model.fix import Fix, Reason
from skilldb.model.problems import Problem, problem
from skilldb.model.skill import Permission
from skilldb.model.source import PATHS, URLS, ConfigEntry, Keys, Remote, Source, SourceKind
from skilldb.parse.formats import PLACEHOLDER, read_json
from skilldb.paths import native, portable
from skilldb.text import decode
from skilldb.urls import identity

ConfigFolders = dict[str, SourceKind]  # In search order.


def sources_in(folders: ConfigFolders) -> list[Source]:
    """skill/ and skills/ in each config folder."""
    sources = []
    for folder, kind in folders.items():
        for name in ("skill", "skills"):
            sources.append(Source(kind, f"{folder}/{name}", folder))
    return sources


def config_folders(
    context: Context, user: str, projects: list[str], home: str, variable: str
) -> ConfigFolders:
    """The config folders. One that comes up twice keeps its first position."""
    folders: ConfigFolders = {user: "user"}
    for project in projects:
        folders.setdefault(project, "project")
    if home != user:
        folders[home] = "home"  # Even if the upward walk has passed through the home.
    if extra := context.variable_path(variable):
        folders.setdefault(extra, "env")
    if context.no_home:
        return {folder: kind for folder, kind in folders.items() if kind == "project"}
    return folders


class _Listed(NamedTuple):
    """An entry of `skills.paths` or `skills.urls`."""

    entry: ConfigEntry
    whole: str  # With its secrets.
    personal: bool


class LayeredConfig:
    """Add the layers from the weakest to the strongest, then ask for the plan."""

    def __init__(self, config: ConfigReader, context: Context, parse: ParseConfig) -> None:
        self._config = config
        self._context = context
        self._parse = parse
        self._lists: dict[str, list[_Listed]] = {PATHS: [], URLS: []}
        self._displaced_paths: list[ConfigEntry] = []
        self._permission: dict[str, ConfigEntry] = {}  # The action for each pattern.
        self._problems: list[Problem] = []

    def add_file(self, path: str, personal: bool) -> None:
        """A `personal` file is the user's or the machine's, and not a project's."""
        if not (personal and self._context.no_home):
            self._add(path, self._config.keys(path, self._parse), personal)

    def add_named_file(self, variable: str) -> None:
        """The file that an environment variable names."""
        path = self._context.variable_path(variable)
        if path and not self._context.no_home:
            self.add_file(path, personal=True)
            if not self._config.exists(path):
                self._problems.append(problem("missing-config", path, 0, f"${variable}"))

    def add_inline(self, variable: str, extract: Callable[..., Keys]) -> None:
        """The JSON in an environment variable."""
        data = os.fsencode(self._context.env.get(variable, ""))
        if data and not self._context.no_home:
            label = f"${variable}"
            self._add(label, extract(label, read_json(label, data), data), personal=True)

    def _add(self, path: str, keys: Keys | None, personal: bool) -> None:
        if not keys:
            return
        for line, meant in keys["_near"]:
            self._problems.append(problem("near-miss-key", path, line, meant))
        if PATHS in keys:
            for listed in self._lists[PATHS]:
                self._displaced_paths.append(listed.entry._replace(displaced_by=path))
        for key in keys.keys() & self._lists.keys():
            self._lists[key] = [
                _Listed(ConfigEntry(f"skills.{key}", shown(key, text), path, line), text, personal)
                for text, line in zip(keys[key], keys["_lines"][key], strict=True)
            ]
        if keys.get("resets_permission"):
            self._permission.clear()
        for pattern, action in keys.get("permission", ()):
            self._permission[pattern] = ConfigEntry("permission", action, path, 0)

    def plan(self, agent: Agent, sources: list[Source], unread: list[UnreadSource]) -> SearchPlan:
        """The plan, with the listed paths and URLs after the `sources` given."""
        added = [self._path(listed) for listed in self._lists[PATHS]]
        added += [self._url(listed) for listed in self._lists[URLS]]
        sources = sources + [source for source in added if source]
        for entry in self._displaced_paths:
            if not re.search(PLACEHOLDER, entry.text):
                source = Source("path", self._context.path(entry.text), entry.text, entry)
                unread.append(UnreadSource(source, _displaced(entry)))
        rules = [(pattern, self._action(entry)) for pattern, entry in self._permission.items()]
        return SearchPlan(
            agent,
            self._context,
            sources,
            self._problems,
            unread,
            permission=PermissionRules("permission.skill", rules) if rules else None,
            relative_paths=self._relative_paths(),
        )

    def _relative_paths(self) -> list[str]:
        paths = []
        for listed in self._lists[PATHS]:
            if "{file:" not in listed.whole:
                path = self._expand(listed.whole, listed.entry)[0]
                if not _is_anchored(path):
                    paths.append(native(path))
        return paths

    def _action(self, entry: ConfigEntry) -> Permission:
        action = entry.text
        if "{" in action and self._is_lockable(action, entry):
            action = self._expand(action, entry)[0]
            if action not in ("allow", "ask", "deny"):
                cause = f"{entry.text} in permission.skill is not allow, ask or deny"
                raise ConfigError(entry.file, 0, cause)
            # One of three words is no secret, and a scan or a lock must see it change.
            settings = self._config.settings.get(entry.file, {})
            settings.setdefault("placeholders", {})[entry.text] = action
        return cast(Permission, action)

    def _is_lockable(self, text: str, entry: ConfigEntry) -> bool:
        """For the review gate: whether the entry means the same in every clone."""
        committable = self._context.committable
        if committable is None:
            return True
        beside = os.path.dirname(entry.file)
        is_committed = all(
            kind == "file" and self._context.path(name, beside) in committable
            for kind, name in re.findall(PLACEHOLDER, text)
        )
        if is_committed and not _is_anchored(self._expand(text, entry)[0]):
            return True
        self._warn("not-locked", entry, " differs from one machine to the next")
        return False

    def _warn(self, code: str, entry: ConfigEntry, more: str = "") -> None:
        self._problems.append(problem(code, entry.file, entry.line, entry.described + more))

    def _path(self, listed: _Listed) -> Source | None:
        entry = listed.entry
        if not self._is_lockable(listed.whole, entry):
            return None
        expanded = self._expand(listed.whole, entry)[0]
        if not expanded:
            self._warn("empty-path", entry)
        path = self._context.path(expanded)
        if self._config.escapes(path):
            self._warn("leaves-repository", entry)
            return None
        return Source("path", path, entry.text, entry)

    def _url(self, listed: _Listed) -> Source | None:
        entry, text, personal = listed
        if not personal and "{" in text and re.search(PLACEHOLDER, text):
            self._warn("placeholder-in-url", entry)
            return None
        url, expansions = self._expand(text.strip(), entry)
        scheme, _, rest = url.partition("://")
        has_host = bool(rest[:1].strip().strip("/"))
        if scheme.lower() not in ("http", "https") or not has_host:
            self._warn("bad-url", entry)
            return None
        netrc = self._context.netrc_file()
        remote = Remote(url, identity(url), entry.text, expansions, personal, netrc)
        folder = self._context.cache_folder(remote.identity)
        return Source("url", folder, entry.text, entry, remote=remote)

    def _expand(self, text: str, entry: ConfigEntry) -> tuple[str, tuple[tuple[str, str], ...]]:
        """The text with its placeholders filled in, and each value with its placeholder."""
        if "{" not in text:
            return text, ()
        expansions = []

        def fill(placeholder: re.Match[str]) -> str:
            value = self._value_of(placeholder, entry)
            expansions.append((value, placeholder[0]))
            return value.replace("\0", "\ufffd")

        expanded = re.sub(PLACEHOLDER, fill, text)
        return expanded, tuple(expansions)

    def _value_of(self, placeholder: re.Match[str], entry: ConfigEntry) -> str:
        kind, name = placeholder.groups()
        if kind == "env":
            return portable(self._context.env.get(name, ""))
        path = self._context.path(name, os.path.dirname(entry.file) or None)
        try:
            return decode(self._config.read(path))[0].strip()
        except OSError as error:
            cause = f"{placeholder[0]} cannot be read ({reason(error)})"
            raise ConfigError(entry.file, entry.line, cause) from None


def _displaced(entry: ConfigEntry) -> Reason:
    cause = (
        f"'{entry.text}' is in {entry.setting} at {entry.file}:{entry.line}, "
        f"but its list was replaced by that of {entry.displaced_by}"
    )
    fix = Fix("add", entry.displaced_by or "", key=("skills", PATHS), value=entry.text)
    return Reason("displaced", cause, fix)


def _is_anchored(path: str) -> bool:
    """Whether the path is the same from every working directory."""
    return os.path.isabs(path) or path.partition("/")[0] == "~"
