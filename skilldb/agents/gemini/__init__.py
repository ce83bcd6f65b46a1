"""Gemini CLI, as of 0.72.0.

It searches its extensions, then the user's folders, and then the working directory if that is
trusted. Its settings can switch off single skills, or all of them."""

import os

from skilldb import diskpath
from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import Agent, SearchPlan, UnreadSource, header_or_folder_name
from skilldb.agents.system_folders import on_this_system
from skilldb.errors import ConfigError
from skilldb.model import faults
from skilldb.model.context import Context
from skilldb.model.fix import Fix, Reason, by_hand
from skilldb.model.problems import problem
from skilldb.model.skill import Skill, SkillFile
from skilldb.model.source import HIDDEN, Keys, Reach, Source, SourceKind
from skilldb.parse.formats import dig, present, read_json
from skilldb.paths import within

_TO_DASHES = str.maketrans(dict.fromkeys(':\\/<>*?"|', "-"))
_SYSTEM = on_this_system(
    linux="/etc/gemini-cli",
    macos="/Library/Application Support/GeminiCli",
    windows="C:/ProgramData/gemini-cli",
)


def _read_settings(path: str, data: bytes) -> Keys:
    tree = read_json(path, data)
    disabled = dig(tree, "skills", "disabled", of=list)
    if disabled:
        disabled = [str(name) for name in disabled]
    return present(
        disabled=disabled,
        enabled=dig(tree, "skills", "enabled", of=bool),
        folder_trust=dig(tree, "security", "folderTrust", "enabled", of=bool),
    )


def _read_trust(path: str, data: bytes) -> Keys:
    return {"rules": {folder: str(level) for folder, level in read_json(path, data).items()}}


def _read_extension(path: str, data: bytes) -> Keys:
    """An extension's gemini-extension.json, or the record of how it was installed."""
    try:
        tree = read_json(path, data)
    except ConfigError:
        return {}
    link = None
    if tree.get("type") == "link":
        link = dig(tree, "source", of=str)
    return present(name=dig(tree, "name", of=str), version=dig(tree, "version", of=str), link=link)


def _read_enablement(path: str, data: bytes) -> Keys:
    """For each extension, the rules that say in which folders it is on."""
    rules = {}
    for extension, table in read_json(path, data).items():
        overrides = dig(table, "overrides", of=list) or ()
        rules[extension] = [str(rule) for rule in overrides]
    return {"rules": rules}


def _distrust(config: ConfigReader, context: Context, home: str, settings: Keys) -> Reason | None:
    """Why the working directory is not trusted, if it is not."""
    asked = context.env.get("GEMINI_CLI_TRUST_WORKSPACE")
    if context.env.get("GEMINI_RESTRICTED_MODE") == "true" or asked == "false":
        cause = "the environment marks the folder as untrusted"
        fix = by_hand("unset $GEMINI_RESTRICTED_MODE and $GEMINI_CLI_TRUST_WORKSPACE")
        return Reason("untrusted", cause, fix)
    # With `no_home` the user's trust file is not read, and the project counts as trusted.
    if asked == "true" or settings.get("folder_trust") is False or context.no_home:
        return None
    file = context.variable_path("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or f"{home}/trustedFolders.json"
    trust = config.keys(file, _read_trust) or {}
    matches = []
    for folder, level in trust.get("rules", {}).items():
        path = context.path(folder)
        if level == "TRUST_PARENT":
            path = os.path.dirname(path)
        if within(context.cwd, config.real(path)):
            matches.append((len(folder), level))
    if matches:
        _, level = max(matches)  # The rule with the longest path decides.
        if level in ("TRUST_FOLDER", "TRUST_PARENT"):
            return None
    fix = Fix("set", file, key=(context.cwd,), value="TRUST_FOLDER")
    return Reason("untrusted", f"the folder is untrusted, going by {file}", fix)


def _extension_sources(config: ConfigReader, context: Context, home: str) -> list[Source]:
    """The skills folder of each extension that is on in the working directory."""
    root = diskpath.join(home, "extensions")
    sources = []
    enablement = config.keys(f"{root}/extension-enablement.json", _read_enablement) or {}
    for folder in config.folders_in(root):
        installed = config.keys(f"{folder}/.gemini-extension-install.json", _read_extension) or {}
        folder = context.path(installed.get("link", folder))
        manifest = config.keys(f"{folder}/gemini-extension.json", _read_extension) or {}
        if "name" not in manifest or "version" not in manifest:
            continue
        rules = enablement.get("rules", {}).get(manifest["name"], [])
        if _is_enabled(rules, context.cwd):
            sources.append(Source("plugin", diskpath.join(folder, "skills"), folder, plugin=folder))
    return sources


def _is_enabled(rules: list[str], cwd: str) -> bool:
    """The last rule that covers the folder decides. One that starts with `!` means off."""
    for rule in reversed(rules):
        if _covers(rule.removeprefix("!"), cwd):
            return not rule.startswith("!")
    return True


def _covers(rule: str, cwd: str) -> bool:
    # Gemini CLI starts every rule with a slash, before a drive letter too.
    folder = "/" + diskpath.slashed(rule).rstrip("*").strip("/")
    cwd = "/" + cwd.lstrip("/")
    if rule.endswith("*"):
        return within(cwd, folder)
    return cwd == folder


def _sources_in(kind: SourceKind, folder: str) -> list[Source]:
    sources = []
    for name in (".gemini", ".agents"):
        config_folder = diskpath.join(folder, name)
        sources.append(
            Source(kind, diskpath.join(config_folder, "skills"), config_folder, walk=HIDDEN)
        )
    return sources


def _system_file(context: Context, variable: str, name: str) -> str:
    return context.variable_path(variable) or f"{_SYSTEM}/{name}"


def _settings(config: ConfigReader, *files: str) -> dict[str, Keys]:
    return {file: config.keys(file, _read_settings) or {} for file in files}


def _why_all_are_off(layers: dict[str, Keys]) -> Reason | None:
    """The strongest file that sets `skills.enabled` decides."""
    for file, keys in reversed(layers.items()):
        if "enabled" not in keys:
            continue
        if keys["enabled"]:
            return None
        fix = Fix("set", file, key=("skills", "enabled"), value=True)
        return Reason("unread", f"skills.enabled is false in {file}", fix)
    return None


def _disabled_names(layers: dict[str, Keys]) -> dict[str, Reason]:
    """Each name that any of the files disables, in lower case."""
    disabled = {}
    for file, keys in layers.items():
        for name in keys.get("disabled", ()):
            cause = f"skills.disabled in {file} lists it"
            fix = Fix("drop", file, key=("skills", "disabled"), value=name)
            disabled[name.lower()] = Reason("disabled", cause, fix)
    return disabled


def home_of(context: Context) -> str:
    return diskpath.join(context.variable_path("GEMINI_CLI_HOME") or context.home, ".gemini")


def _plan(config: ConfigReader, context: Context) -> SearchPlan:
    home = home_of(context)
    root = os.path.dirname(home)

    sources = []
    # Settings by file, the weakest first. The system's own settings override even the project's.
    layers: dict[str, Keys] = {}
    overrides: dict[str, Keys] = {}
    if not context.no_home:
        sources = _extension_sources(config, context, home) + _sources_in("home", root)
        defaults = _system_file(context, "GEMINI_CLI_SYSTEM_DEFAULTS_PATH", "system-defaults.json")
        system = _system_file(context, "GEMINI_CLI_SYSTEM_SETTINGS_PATH", "settings.json")
        layers = _settings(config, defaults, f"{home}/settings.json")
        overrides = _settings(config, system)
    personal: Keys = {}
    for keys in (layers | overrides).values():
        personal.update(keys)

    problems = []
    if context.cwd != root:
        distrust = _distrust(config, context, home, personal)
        project_sources = _sources_in("project", context.cwd)
        sources += [source._replace(deferred=distrust) for source in project_sources]
        if not distrust:
            layers |= _settings(config, diskpath.join(context.cwd, ".gemini", "settings.json"))
        elif any(config.exists(source.path) for source in project_sources):
            problems.append(problem("untrusted-folder", context.cwd, 0, distrust.cause))
    layers |= overrides

    if reason := _why_all_are_off(layers):
        return SearchPlan(AGENT, context, [], unread=[UnreadSource(s, reason) for s in sources])
    disabled = _disabled_names(layers)

    def switched_off(skill: Skill) -> Reason | None:
        return disabled.get(skill.name.lower())

    return SearchPlan(AGENT, context, sources, problems, switched_off=switched_off)


def _name_of(source: Source, file: SkillFile) -> str:
    return header_or_folder_name(source, file).translate(_TO_DASHES)


AGENT: Agent = Agent(
    name="gemini",
    plan=_plan,
    markers=(".gemini", ".agents"),
    skills_folder=".gemini/skills",
    skips=faults.NO_HEADER
    | faults.MISPLACED_HEADER
    | faults.mask("no-name", "no-description", "unclosed-header", "odd-fence"),
    reach=Reach((0, 1), enters_hidden=False, skipped_folders=frozenset({"node_modules"})),
    name_of=_name_of,
    parts=("installs", "listing", "transcripts"),
)
