"""Copilot CLI's settings files. It ignores the whole of one that has any mistake."""

from typing import Any

from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.marketplace import declared_sources, local_marketplaces
from skilldb.errors import ConfigError
from skilldb.model.context import Context
from skilldb.model.source import Keys
from skilldb.parse.formats import dig, present, read_json, require_types
from skilldb.paths import within

# The keys that people set most. The agent checks more, which skilldb does not follow.
_KEYS_BY_TYPE: dict[type, tuple[str, ...]] = {
    str: ("model",),
    bool: ("includeCoAuthoredBy", "respectGitignore", "disableAllHooks"),
    dict: ("hooks", "enabledPlugins", "extraKnownMarketplaces"),
    list: ("disabledSkills", "skillDirectories"),
}


def _read_state(path: str, data: bytes) -> Keys:
    """config.json, which the agent writes itself."""
    try:
        return _keys_of(read_json(path, data))
    except ConfigError as error:
        return _ignored(error)


def _read_personal(path: str, data: bytes) -> Keys:
    try:
        tree = read_json(path, data)
        _check(path, tree)
        require_types(path, tree, {dict: ("permissions",), list: ("permissions.deny",)})
        if "statusLine" in tree and dig(tree, "statusLine", "command", of=str) is None:
            raise ConfigError(path, 0, "statusLine has no command")
    except ConfigError as error:
        return _ignored(error)
    return _keys_of(tree)


def _read_project(path: str, data: bytes) -> Keys:
    """Unlike the user's file, a project's must be strict JSON."""
    try:
        if data.startswith(b"\xef\xbb\xbf"):
            raise ConfigError(path, 1, "the file has a byte order mark")
        tree = read_json(path, data, strict=True)
        _check(path, tree)
    except ConfigError as error:
        return _ignored(error)
    return _keys_of(tree) | {"_is_project": True}


def _ignored(error: ConfigError) -> Keys:
    return {"_ignored": [error.line, error.cause]}


def _check(path: str, tree: dict[str, Any]) -> None:
    require_types(path, tree, _KEYS_BY_TYPE)
    for key in _KEYS_BY_TYPE[list]:
        if not all(isinstance(each, str) for each in tree.get(key, ())):
            raise ConfigError(path, 0, f"{key} holds something that is not text")
    for name, value in tree.get("enabledPlugins", {}).items():
        if not isinstance(value, bool):
            raise ConfigError(path, 0, f"enabledPlugins.{name} is not true or false")


def _keys_of(tree: dict[str, Any]) -> Keys:
    plugins = dig(tree, "enabledPlugins")
    installed = []
    for record in dig(tree, "installedPlugins", of=list) or ():
        name, market = dig(record, "name", of=str), dig(record, "marketplace", of=str)
        if name and (folder := dig(record, "cache_path", of=str)):
            installed.append([f"{name}@{market}", folder, record.get("enabled") is True])
    return present(
        disabled=_texts(tree, "disabledSkills"),
        folders=_texts(tree, "skillDirectories"),
        plugins=plugins and {name: value is True for name, value in plugins.items()},
        marketplaces=local_marketplaces(tree),
        marketplace_sources=declared_sources(tree),
        installed=installed or None,
        _trusted=_texts(tree, "trustedFolders"),
    )


def _texts(tree: Keys, key: str) -> list[str] | None:
    return [str(each) for each in dig(tree, key, of=list) or ()] or None


def layers_of(config: ConfigReader, context: Context, home: str) -> dict[str, Keys]:
    """The settings by file, the weakest first."""
    layers = {}
    if not context.no_home:
        for name, read in (("config.json", _read_state), ("settings.json", _read_personal)):
            layers[f"{home}/{name}"] = config.keys(f"{home}/{name}", read) or {}
    repository = config.worktree(context.cwd)
    root = repository or context.cwd
    trusted = layers.get(f"{home}/config.json", {}).get("_trusted", ())
    # With `no_home` the user's record is not read, and the project counts as trusted.
    is_trusted = context.no_home or context.env.get("COPILOT_ALLOW_ALL") == "true"
    if is_trusted or any(within(context.cwd, context.path(each)) for each in trusted):
        for name in ("settings.json", "settings.local.json"):
            file = f"{root}/.github/copilot/{name}"
            keys = config.keys(file, _read_project) or {}
            if not repository:  # Outside one, the file can only add folders.
                keys = present(folders=keys.get("folders"), _is_project=True)
            if not (is_trusted or any(within(root, context.path(each)) for each in trusted)):
                # To add folders, trust in a subfolder is not enough.
                keys = {key: value for key, value in keys.items() if key != "folders"}
            layers[file] = keys
    return layers
