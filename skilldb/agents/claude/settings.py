"""Claude Code's settings files, merged. It ignores the whole of one that has any mistake."""

from collections.abc import Callable
from typing import Any

from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import PermissionRules
from skilldb.agents.marketplace import declared_sources, local_marketplaces
from skilldb.agents.system_folders import on_this_system
from skilldb.errors import ConfigError
from skilldb.model.context import Context
from skilldb.model.fix import USER_ONLY, Fix, Reason, by_hand
from skilldb.model.problems import Problem, problem
from skilldb.model.skill import Permission, Skill
from skilldb.model.source import Keys
from skilldb.parse.formats import dig, present, read_json, require_types

MANAGED = on_this_system(
    linux="/etc/claude-code",
    macos="/Library/Application Support/ClaudeCode",
    windows="C:/Program Files/ClaudeCode",
)

_OVERRIDES = ("on", "name-only", "user-invocable-only", "off")
_SAFEGUARDS = ("disableSkillShellExecution", "disableAllHooks", "disableBundledSkills")
_FOR_LISTING = ("model", "skillListingBudgetFraction", "skillListingMaxDescChars")
_GUARDS: tuple[Permission, ...] = ("ask", "deny")  # The stronger last.
# The keys that people set most. The agent checks more, which skilldb does not follow.
_KEYS_BY_TYPE: dict[type, tuple[str, ...]] = {
    str: (
        *("$schema", "model", "apiKeyHelper", "awsAuthRefresh", "outputStyle", "language"),
        *("agent", "plansDirectory", "autoUpdatesChannel", "permissions.defaultMode"),
    ),
    dict: (
        *("env", "permissions", "statusLine", "sandbox", "attribution", "worktree"),
        *("fileSuggestion", "skillOverrides", "enabledPlugins"),
    ),
    bool: (
        *("includeCoAuthoredBy", "includeGitInstructions", "disableAllHooks", "fastMode"),
        *("alwaysThinkingEnabled", "disableBundledSkills", "disableSkillShellExecution"),
        *("enableAllProjectMcpServers", "respectGitignore", "spinnerTipsEnabled"),
        "autoMemoryEnabled",
    ),
    list: (
        *("enabledMcpjsonServers", "disabledMcpjsonServers", "availableModels"),
        *("companyAnnouncements", "claudeMdExcludes", "permissions.additionalDirectories"),
        *("permissions.allow", "permissions.ask", "permissions.deny"),
    ),
    int: ("cleanupPeriodDays",),
}


def _read_settings(path: str, data: bytes) -> Keys:
    try:
        tree = read_json(path, data, strict=True)
        _check(path, tree)
    except ConfigError as error:
        return {"_ignored": [error.line, error.cause]}
    plugins = dig(tree, "enabledPlugins")
    strict = dig(tree, "strictPluginOnlyCustomization", of=(list, bool))
    return present(
        overrides=dig(tree, "skillOverrides"),
        plugins=plugins and {name: value is not False for name, value in plugins.items()},
        plugins_only=strict and (strict is True or "skills" in strict),
        marketplaces=local_marketplaces(tree),
        ask=_skill_rules(tree, "ask"),
        deny=_skill_rules(tree, "deny"),
        # The rest decide nothing about which skills load, but a scan and a lock must see them.
        allow=_skill_rules(tree, "allow"),
        marketplace_sources=declared_sources(tree),
        **{key: dig(tree, key, of=bool) for key in _SAFEGUARDS},
        # These bear only on how much the model is told.
        **{f"_{key}": dig(tree, key, of=(str, int, float)) for key in _FOR_LISTING},
    )


def _check(path: str, tree: dict[str, Any]) -> None:
    require_types(path, tree, _KEYS_BY_TYPE)
    if tree.get("cleanupPeriodDays", 1) < 1:
        raise ConfigError(path, 0, "cleanupPeriodDays is less than 1")
    if "statusLine" in tree and dig(tree, "statusLine", "command", of=str) is None:
        raise ConfigError(path, 0, "statusLine has no command")
    for name, value in tree.get("skillOverrides", {}).items():
        if value not in _OVERRIDES:
            raise ConfigError(path, 0, f"skillOverrides.{name} is not {' or '.join(_OVERRIDES)}")
    for name, value in tree.get("enabledPlugins", {}).items():
        if not isinstance(value, bool | list):
            raise ConfigError(path, 0, f"enabledPlugins.{name} is not true or false")


def _skill_rules(tree: dict[str, Any], guard: str) -> list[str] | None:
    rules = map(str, dig(tree, "permissions", guard, of=list) or ())
    return [rule for rule in rules if rule == "Skill" or rule.startswith("Skill(")] or None


def _pattern_of(rule: str) -> str:
    """`Skill` is every skill. `Skill(x *)` and `Skill(x:*)` are those that start with x."""
    name = rule.removeprefix("Skill").removeprefix("(").removesuffix(")").removeprefix("/")
    if name.endswith((" *", ":*")):
        return name[:-2] + "*"
    return name or "*"


def state_file(context: Context) -> str:
    """Claude Code's own record of the folders that are trusted and the skills that were used."""
    folder = context.variable_path("CLAUDE_CONFIG_DIR") or context.home
    return f"{folder}/.claude.json"


def _files(config: ConfigReader, context: Context, home: str) -> list[str]:
    """The weakest first. From a subfolder, the root's shared file is not among them."""
    files = [f"{context.cwd}/.claude/settings.json", f"{context.cwd}/.claude/settings.local.json"]
    if root := config.worktree(context.cwd):
        files.append(f"{config.main_checkout(root) or root}/.claude/settings.local.json")
    if context.no_home:
        return files
    drop_ins = config.paths_in(f"{MANAGED}/managed-settings.d")
    managed = [file for file in drop_ins if file.endswith(".json") and "/." not in file]
    return [f"{home}/settings.json", *files, f"{MANAGED}/managed-settings.json", *managed]


class Settings:
    """The settings in effect in one folder. Each merged value comes with the file that set it."""

    def __init__(self, config: ConfigReader, context: Context, home: str) -> None:
        files = _files(config, context, home)
        self.layers = {file: config.keys(file, _read_settings) or {} for file in files}
        self.problems: list[Problem] = []
        for file, keys in self.layers.items():
            if "_ignored" in keys:
                self.problems.append(problem("ignored-config", file, *keys["_ignored"]))
        self.overrides: dict[str, tuple[str, str]] = self._merged("overrides")
        self.plugins: dict[str, tuple[bool, str]] = self._merged("plugins")
        self._personal_file = f"{home}/settings.json"

    def marketplaces(self, is_trusted: Callable[[], bool]) -> dict[str, str]:
        """The folders that the files declare to be marketplaces. A project's files need trust."""
        folders: dict[str, str] = {}
        for file, keys in self.layers.items():
            is_projects = file != self._personal_file and not file.startswith(MANAGED)
            if "marketplaces" in keys and (not is_projects or is_trusted()):
                folders |= keys["marketplaces"]
        return folders

    def _merged(self, key: str) -> dict[str, tuple[Any, str]]:
        merged = {}
        for file, keys in self.layers.items():
            for name, value in keys.get(key, {}).items():
                merged[name] = value, file
        return merged

    def value(self, key: str) -> Any:
        """A plain setting, from the strongest file that has it."""
        values = (keys.get(key, keys.get(f"_{key}")) for keys in reversed(self.layers.values()))
        return next((value for value in values if value is not None), None)

    def plugins_only(self) -> Reason | None:
        """Why personal and project skills are not read, if the administrator says so."""
        for file, keys in self.layers.items():
            if keys.get("plugins_only") and file.startswith(MANAGED):
                cause = f"strictPluginOnlyCustomization is set in {file}"
                return Reason("unread", cause, by_hand("ask whoever manages this machine", file))
        return None

    def override_for(self, skill: Skill) -> Reason | None:
        """What `skillOverrides` does to a skill. It does not reach a plugin's."""
        if skill.name not in self.overrides or skill.origin.plugin:
            return None
        value, file = self.overrides[skill.name]
        fix = Fix("set", file, key=("skillOverrides", skill.name), value="on")
        if value == "off":
            return Reason("disabled", f"skillOverrides in {file} turns it off", fix)
        if value == "user-invocable-only" and skill.invoked_by == "model":
            cause = f"skillOverrides in {file} and its header let nobody invoke it"
            return Reason("disabled", cause, fix)
        if value == "user-invocable-only":
            return Reason(USER_ONLY, f"skillOverrides in {file} keeps it from the model", fix)
        return None

    def permission(self) -> PermissionRules | None:
        """The `Skill(name)` rules of all the files. A deny rule outranks an ask rule."""
        rules = []
        for guard in _GUARDS:
            for keys in self.layers.values():
                rules += [(_pattern_of(rule), guard) for rule in keys.get(guard, ())]
        return PermissionRules("a Skill rule under permissions", rules) if rules else None
