"""Which of Claude Code's plugins load here, and from which folder.

A plugin is known as NAME@MARKETPLACE. `plugin_contents` says what a folder then holds.
"""

import os
from collections.abc import Callable
from typing import NamedTuple

from skilldb import diskpath
from skilldb.agents.claude.plugin_contents import (
    MANIFEST_FOLDER,
    has_bad_path,
    manifest_of,
    sources_of,
)
from skilldb.agents.claude.settings import Settings, state_file
from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.marketplace import catalogue_of, entries_in, path_in, written_entries_in
from skilldb.errors import ConfigError
from skilldb.fs.stamps import Snapshot
from skilldb.model.context import Context
from skilldb.model.fix import Fix, Reason, by_hand
from skilldb.model.problems import Problem, problem
from skilldb.model.skill import Skill
from skilldb.model.source import COMMANDS, Keys, Source
from skilldb.parse.formats import dig, read_json
from skilldb.paths import within

_TRUST_IT = "trust the folder in Claude Code"


class Marketplace(NamedTuple):
    folder: str
    is_local: bool  # Its plugins are read in place, and not from the cache.


class Install(NamedTuple):
    """A record of where a plugin was installed."""

    folder: str
    project: str | None  # The checkout that it is for. None if it is for every folder.


def _tree(path: str, data: bytes) -> Keys:
    """The agent takes a record of its own that it cannot read for an empty one."""
    try:
        return read_json(path, data, strict=True)
    except ConfigError:
        return {}


def _read_known(path: str, data: bytes) -> Keys:
    known = {}
    for name, record in _tree(path, data).items():
        is_local = dig(record, "source", "source", of=str) == "directory"
        if folder := dig(record, "installLocation", of=str):
            known[name] = [folder, is_local]
    return {"marketplaces": known}


def _read_installed(path: str, data: bytes) -> Keys:
    installs = []
    for name, records in (dig(_tree(path, data), "plugins") or {}).items():
        for record in records if isinstance(records, list) else [records]:
            folder = dig(record, "installPath", of=str)
            is_scoped = dig(record, "scope", of=str) in ("project", "local")
            if folder:
                project = dig(record, "projectPath", of=str) if is_scoped else None
                installs.append([name, folder, project])
    return {"installs": installs}


def _read_trust(path: str, data: bytes) -> Keys:
    projects = (dig(_tree(path, data), "projects") or {}).items()
    trusted = [name for name, state in projects if dig(state, "hasTrustDialogAccepted", of=bool)]
    return {"_trusted": trusted}


class Plugins:
    """The plugins as one folder sees them."""

    def __init__(
        self, config: ConfigReader, context: Context, home: str, settings: Settings
    ) -> None:
        self._config = config
        self._context = context
        self._home = home
        self._settings = settings
        self._root = config.worktree(context.cwd) or context.cwd
        self.folder = f"{home}/plugins"
        self.problems: list[Problem] = []

    def sources(self) -> list[Source]:
        """The sources of every enabled plugin. One that fails to load adds to `problems`."""
        sources = []
        for plugin, (is_on, file) in self._settings.plugins.items():
            if not is_on or plugin.endswith("@skills-dir"):
                continue
            loaded = self._load(plugin)
            if not isinstance(loaded, Reason):
                sources += loaded
            elif not self._context.no_home:
                found = problem("broken-plugin", file, 0, loaded.cause)
                if loaded.code == "untrusted":
                    found = found._replace(fix=_TRUST_IT)
                elif loaded.fix and loaded.fix.action == "by-hand":
                    found = found._replace(fix=loaded.fix.words())
                self.problems.append(found)
        return sources

    def _load(self, plugin: str) -> list[Source] | Reason:
        name, _, market = plugin.partition("@")
        marketplace = self._marketplaces().get(market)
        if marketplace is None and market in self._marketplaces(as_if_trusted=True):
            cause = f"the marketplace of the plugin {plugin} counts only once the folder is trusted"
            key = ("projects", self._main_root(), "hasTrustDialogAccepted")
            trust = Fix("set", state_file(self._context), key=key, value=True)
            return Reason("untrusted", cause, trust)
        if marketplace is None:
            cause = f"the plugin {plugin} is enabled, but its marketplace has not been added"
            return Reason("plugin", cause, by_hand(f"add {market} with /plugin marketplace add"))
        entry = entries_in(self._config, marketplace.folder).get(name)
        if entry is None and name in written_entries_in(self._config, marketplace.folder):
            catalogue = catalogue_of(marketplace.folder)
            cause = f"the plugin {plugin} is in {catalogue}, which lacks a name or an owner"
            return Reason(
                "plugin", cause, by_hand('give it both "name" and "owner": {"name": …}', catalogue)
            )
        if entry is None:
            cause = f"{catalogue_of(marketplace.folder)} does not list the plugin {name}"
            return Reason("plugin", cause, _run(f"marketplace update {market}"))
        folder = self._folder_of(plugin, marketplace, entry)
        if isinstance(folder, Reason):
            return folder
        if not self._config.may_be_folder(folder):
            cause = f"the folder of the plugin {plugin} is gone: {folder}"
            return Reason("plugin", cause, _run(f"install {plugin}"))
        # A faulty entry counts as an empty one, so an installed copy still loads.
        return sources_of(self._config, plugin, folder, {} if has_bad_path(entry) else entry)

    def _folder_of(self, plugin: str, marketplace: Marketplace, entry: Keys) -> str | Reason:
        if marketplace.is_local and (folder := _source_of(marketplace, entry)):
            if not has_bad_path(entry):
                return folder
            cause = f"the entry of the plugin {plugin} has a path that does not start with ./"
            return Reason("plugin", cause, by_hand("correct it", catalogue_of(marketplace.folder)))
        installs = self._installs().get(plugin, [])
        folders = []
        for install in installs:
            if install.project is None or self._is_checkout_of(install.project):
                folders.append(install.folder)
        if folders:  # One that is gone is passed over, if another is left.
            return next(filter(self._config.may_be_folder, folders), folders[0])
        cause = f"the plugin {plugin} is enabled, but not installed"
        if installs:
            cause = f"the plugin {plugin} is installed only for {installs[0].project}"
        return Reason("plugin", cause, _run(f"install {plugin}"))

    def _is_checkout_of(self, project: str) -> bool:
        """Whether the working directory is the project, or in it or one of its worktrees."""
        config = self._config
        project = config.real(self._context.path(project))
        root = config.worktree(project)
        if root is None:
            return project == self._context.cwd
        return (config.main_checkout(root) or root) == self._main_root()

    def _main_root(self) -> str:
        return self._config.main_checkout(self._root) or self._root

    def _marketplaces(self, as_if_trusted: bool = False) -> dict[str, Marketplace]:
        found = {}
        declared = self._settings.marketplaces(lambda: as_if_trusted or self._is_trusted())
        for name, folder in declared.items():
            found[name] = Marketplace(self._context.path(folder, self._main_root()), is_local=True)
        known = self._own_file("known_marketplaces.json", _read_known).get("marketplaces", {})
        for name, (folder, is_local) in known.items():
            found[name] = Marketplace(self._context.path(folder), is_local)
        return found

    def _installs(self) -> dict[str, list[Install]]:
        found: dict[str, list[Install]] = {}
        records = self._own_file("installed_plugins.json", _read_installed).get("installs", ())
        for plugin, folder, project in records:
            found.setdefault(plugin, []).append(Install(self._context.path(folder), project))
        return found

    def _own_file(self, name: str, parse: Callable[[str, bytes], Keys]) -> Keys:
        if self._context.no_home:
            return {}
        return self._config.keys(f"{self.folder}/{name}", parse) or {}

    def among_skills(
        self, sources: list[Source], snapshot_of: Callable[[Source], Snapshot]
    ) -> list[Source]:
        """The sources of skill folders that hold a manifest, and so are plugins as well."""
        found = []
        own = (f"{self._home}/skills", f"{self._context.cwd}/.claude/skills")
        for source in sources:
            if source.path not in own:
                continue
            for path in snapshot_of(source).ending_with(f"/{MANIFEST_FOLDER}"):
                if path.count("/") == 1:
                    found += self._skill_as_plugin(source, os.path.dirname(f"{source.path}/{path}"))
        return found

    def _skill_as_plugin(self, source: Source, folder: str) -> list[Source]:
        name = (manifest_of(self._config, folder) or {}).get("name")
        plugin = f"{name}@skills-dir"
        if not name or self._is_switched_off(plugin):
            return []
        loaded = sources_of(self._config, plugin, folder, entry={})
        if isinstance(loaded, Reason):
            return []
        deferred = None
        if source.kind == "project" and not self._is_trusted():
            cause = "a plugin among a project's skills loads only once the folder is trusted"
            deferred = Reason("untrusted", cause, by_hand(_TRUST_IT))
        # Its own SKILL.md stays a plain skill.
        loaded = [each for each in loaded if each.path != folder or each.walk == COMMANDS]
        return [each._replace(deferred=deferred) for each in loaded]

    def switch_for(self, skill: Skill) -> Reason | None:
        """Switching off a plugin among the skills also removes the plain skill that it is."""
        if skill.origin.plugin or skill.origin.walk == COMMANDS:
            return None
        manifest = manifest_of(self._config, skill.directory)
        if manifest is None:
            return None
        plugin = f"{manifest.get('name', skill.name)}@skills-dir"
        if not self._is_switched_off(plugin):
            return None
        _, file = self._settings.plugins[plugin]
        fix = Fix("set", file, key=("enabledPlugins", plugin), value=True)
        return Reason("disabled", f"the plugin {plugin} is switched off in {file}", fix)

    def may_switch_off_skills(self) -> bool:
        plugins = self._settings.plugins
        return any(each.endswith("@skills-dir") and self._is_switched_off(each) for each in plugins)

    def _is_switched_off(self, plugin: str) -> bool:
        is_on, _ = self._settings.plugins.get(plugin, (True, ""))
        return not is_on

    def _is_trusted(self) -> bool:
        """With `no_home` the user's record is not read, and the project counts as trusted."""
        if self._context.no_home:
            return True
        keys = self._config.keys(state_file(self._context), _read_trust) or {}
        return os.path.normcase(self._main_root()) in map(
            os.path.normcase, keys.get("_trusted", ())
        )

    # The rest is for `why`.

    def folders(self) -> list[str]:
        """Where the files of plugins may lie, whether they load or not."""
        return [self.folder, *(each.folder for each in self._marketplaces().values())]

    def why_unread(self, file: str) -> Reason | None:
        """Why a file of a plugin does not load. None if it belongs to none."""
        plugin = self._owner(file)
        if plugin is None:
            return None
        is_on, settings_file = self._settings.plugins.get(plugin, (False, ""))
        if not is_on:
            cause = f"the plugin {plugin} is not enabled"
            if settings_file:
                cause = f"the plugin {plugin} is switched off in {settings_file}"
            settings_file = settings_file or next(iter(self._settings.layers))
            fix = Fix("set", settings_file, key=("enabledPlugins", plugin), value=True)
            return Reason("plugin", cause, fix)
        loaded = self._load(plugin)
        if isinstance(loaded, Reason):
            return loaded
        return self._why_left_out(plugin, file, loaded)

    def _why_left_out(self, plugin: str, file: str, sources: list[Source]) -> Reason:
        name, _, market = plugin.partition("@")
        marketplace = self._marketplaces()[market]
        entries = entries_in(self._config, marketplace.folder)
        folder = self._folder_of(plugin, marketplace, entries[name])
        assert isinstance(folder, str)
        if not within(file, folder):
            cause = f"it is in another copy of the plugin {plugin}; the one in use is {folder}"
            return Reason("other-version", cause, _run(f"update {plugin}"))
        relative = "./" + diskpath.relpath(os.path.dirname(file), folder)
        manifest = f"{folder}/{MANIFEST_FOLDER}/plugin.json"
        cause = f"the plugin {plugin} does not list it"
        if not marketplace.is_local:
            return Reason("plugin", cause, by_hand(f"ask its publisher to list {relative}"))
        if "skills" in entries[name] or not self._config.exists(manifest):
            fix = Fix("add", catalogue_of(marketplace.folder), key=("plugins", name, "skills"))
        else:
            fix = Fix("add", manifest, key=("skills",))
        return Reason("plugin", cause, fix._replace(value=relative))

    def _owner(self, file: str) -> str | None:
        """The plugin that a file belongs to. Of several in one folder, the one that lists it."""
        if within(file, f"{self.folder}/cache"):
            market, _, rest = diskpath.relpath(file, f"{self.folder}/cache").partition("/")
            return f"{rest.partition('/')[0]}@{market}"
        owners = []
        known = self._marketplaces()
        for market, marketplace in self._marketplaces(as_if_trusted=True).items():
            is_usable = market in known and bool(entries_in(self._config, marketplace.folder))
            for name, entry in written_entries_in(self._config, marketplace.folder).items():
                folder = _source_of(marketplace, entry)
                if not (folder and within(file, folder)):
                    continue
                paths = [path_in(folder, path) for path in entry.get("skills", ())]
                lists_it = any(path and within(file, path) for path in paths)
                is_on, _ = self._settings.plugins.get(f"{name}@{market}", (False, ""))
                # A marketplace that does not count is the cause only if nothing else is.
                if is_usable or (is_on and (lists_it or not paths)):
                    owners.append((lists_it, len(folder), f"{name}@{market}"))
        return max(owners)[2] if owners else None


def _source_of(marketplace: Marketplace, entry: Keys) -> str | None:
    """The plugin's folder in the marketplace, if it is not a download."""
    return path_in(marketplace.folder, entry["source"]) if "source" in entry else None


def _run(arguments: str) -> Fix:
    """Names come from files, so one that a shell would act on is never put in a command."""
    if all(letter.isalnum() or letter in " @._-" for letter in arguments):
        return Fix("run", value=f"claude plugin {arguments}")
    return by_hand("repair it under /plugin in Claude Code")
