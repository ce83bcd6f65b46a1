"""Layers of 0x0 or opencode config, merged into the places that they add."""

import os
import re
from collections.abc import Callable

from skilldb.agents.config_reader import ConfigReader, Keys, Reader
from skilldb.agents.declaration import SearchPlan
from skilldb.agents.secrets import shown
from skilldb.errors import ConfigError
from skilldb.fs.reading import reason
from skilldb.model.context import Context
from skilldb.model.problems import Problem, problem
from skilldb.model.source import ConfigEntry, Remote, Source
from skilldb.parse.formats import PLACEHOLDER, read_json
from skilldb.paths import portable
from skilldb.text import decode
from skilldb.urls import identity


def folder_places(folders: list[tuple[str, str]]) -> list[Source]:
    """skill/ and skills/ in each config folder, given with its kind."""
    return [
        Source(kind, f"{folder}{os.sep}{name}", folder)
        for kind, folder in folders
        for name in ("skill", "skills")
    ]


def config_folders(
    context: Context, user: str, projects: list[str], home: str, variable: str
) -> list[tuple[str, str]]:
    """The folders in search order, with their kinds. One that comes up twice keeps its first."""
    extra = context.variable_path(variable)
    kinds = {user: "user"} | dict.fromkeys(projects, "project") | {home: "home", user: "user"}
    if extra:
        kinds.setdefault(extra, "env")
    return [
        (kind, path) for path, kind in kinds.items() if kind == "project" or not context.no_home
    ]


class Settings:
    """Add the layers from the weakest to the strongest, then ask for the plan."""

    def __init__(self, disk: ConfigReader, context: Context, reader: Reader) -> None:
        self._disk, self._context, self._reader = disk, context, reader
        self._lists: dict[str, list[tuple[ConfigEntry, str, bool]]] = {"paths": [], "urls": []}
        self._permission: dict[str, tuple[str, str]] = {}
        self._identities: dict[str, str] = {}
        self._displaced: list[ConfigEntry] = []
        self._problems: list[Problem] = []

    def add_file(self, path: str, personal: bool) -> None:
        """A `personal` file is the user's or the machine's, and not a project's."""
        if not (personal and self._context.no_home):
            self._add(path, self._disk.config(path, self._reader), personal)

    def add_named_file(self, variable: str) -> None:
        path = self._context.variable_path(variable)
        if path and not self._context.no_home:
            self.add_file(path, personal=True)
            if not self._disk.exists(path):
                self._problems.append(problem("missing-config", path, 0, f"${variable}"))

    def add_inline(self, variable: str, extract: Callable[..., Keys]) -> None:
        data = os.fsencode(self._context.env.get(variable, ""))
        if data and not self._context.no_home:
            label = f"${variable}"
            self._add(label, extract(label, read_json(label, data), data), personal=True)

    def _add(self, path: str, keys: Keys | None, personal: bool) -> None:
        if not keys:
            return
        self._problems += [problem("near-miss-key", path, *miss) for miss in keys["_near"]]
        for key, earlier in self._lists.items():
            if key in keys:
                self._displaced += [entry._replace(displaced_by=path) for entry, _, _ in earlier]
                earlier[:] = [
                    (ConfigEntry(key, shown(key, text), path, line), text, personal)
                    for text, line in zip(keys[key], keys["_lines"][key], strict=True)
                ]
        self._identities.update(
            zip(keys.get("urls", ()), keys.get("_identities", ()), strict=False)
        )
        if keys.get("resets_permission"):
            self._permission.clear()
        for pattern, action in keys.get("permission", ()):
            self._permission[pattern] = (action, path)

    def plan(self, places: list[Source], ignored: list[tuple[Source, str]]) -> SearchPlan:
        added = [self._path(entry, text) for entry, text, _ in self._lists["paths"]]
        added += [self._url(*listed) for listed in self._lists["urls"]]
        permission = [(pattern, self._action(*rule)) for pattern, rule in self._permission.items()]
        for entry in self._displaced:
            if entry.key == "paths" and not re.search(PLACEHOLDER, entry.text):
                place = Source("path", self._context.path(entry.text), entry.text, entry)
                ignored.append((place, f"its list was replaced by that of {entry.displaced_by}"))
        places += [place for place in added if place]
        return SearchPlan(places, self._problems, self._displaced, permission, ignored)

    def _action(self, action: str, file: str) -> str:
        if "{" not in action:
            return action
        entry = ConfigEntry("permission", action, file, 0)
        if not self._is_lockable(action, entry):
            return action
        value = self._expand(action, entry)[0]
        if value not in ("allow", "ask", "deny"):
            raise ConfigError(file, 0, f"{action} in permission.skill is not allow, ask or deny")
        # One of three words is no secret, and a scan or a lock must see it change.
        self._disk.configs.get(file, {}).setdefault("placeholders", {})[action] = value
        return value

    def _is_lockable(self, text: str, entry: ConfigEntry) -> bool:
        """For the review gate: whether the entry means the same in every clone."""
        committable = self._context.committable
        if committable is None:
            return True
        files = [
            self._context.path(name, os.path.dirname(entry.file)) if kind == "file" else None
            for kind, name in re.findall(PLACEHOLDER, text)
        ]
        if all(file and file in committable for file in files):
            expanded = self._expand(text, entry)[0]
            if not os.path.isabs(expanded) and expanded.partition("/")[0] != "~":
                return True
        self._note("not-locked", entry, "{} differs from one machine to the next")
        return False

    def _note(self, code: str, entry: ConfigEntry, detail: str = "{}") -> None:
        named = detail.format(f"the {entry.key} entry '{entry.text}'")
        self._problems.append(problem(code, entry.file, entry.line, named))

    def _path(self, entry: ConfigEntry, text: str) -> Source | None:
        if not self._is_lockable(text, entry):
            return None
        expanded = self._expand(text, entry)[0]
        if not expanded:
            self._note("empty-path", entry)
        path = self._context.path(expanded)
        if self._disk.escapes(path):
            self._note("leaves-repository", entry)
            return None
        if not self._disk.may_be_folder(path):
            self._note("missing-path", entry)
        return Source("path", path, entry.text, entry)

    def _url(self, entry: ConfigEntry, text: str, personal: bool) -> Source | None:
        if not personal and "{" in text and re.search(PLACEHOLDER, text):
            self._note("placeholder-in-url", entry)
            return None
        url, expansions = self._expand(text.strip(), entry)
        scheme, _, rest = url.partition("://")
        if scheme.lower() not in ("http", "https") or not rest[:1].strip().strip("/"):
            self._note("bad-url", entry)
            return None
        url_id = self._identities.get(url) or identity(url)
        remote = Remote(url, url_id, entry.text, expansions, personal, self._context.netrc_file())
        folder = self._context.cache_folder(remote.identity)
        return Source("url", folder, entry.text, entry, remote=remote)

    def _expand(self, text: str, entry: ConfigEntry) -> tuple[str, tuple[tuple[str, str], ...]]:
        expansions = []

        def value(match: re.Match[str]) -> str:
            if match[1] == "env":
                found = portable(self._context.env.get(match[2], ""))
            else:
                beside = os.path.dirname(entry.file) or None
                try:
                    found = decode(self._disk.read(self._context.path(match[2], beside)))[0].strip()
                except OSError as error:
                    cause = f"{match[0]} cannot be read ({reason(error)})"
                    raise ConfigError(entry.file, entry.line, cause) from None
            expansions.append((found, match[0]))
            return found.replace("\0", "\ufffd")

        return re.sub(PLACEHOLDER, value, text) if "{" in text else text, tuple(expansions)
