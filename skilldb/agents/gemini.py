"""Gemini CLI, as of 0.72.0."""

import os
import re

from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import EDIT_THAT_FILE, Agent, SearchPlan, UnreadSource
from skilldb.errors import ConfigError
from skilldb.model import faults
from skilldb.model.context import Context
from skilldb.model.problems import problem
from skilldb.model.skill import Reason, Skill
from skilldb.model.source import Keys, Source, SourceKind
from skilldb.parse.formats import dig, present, read_json
from skilldb.paths import within


def _read_settings(path: str, data: bytes) -> Keys:
    tree = read_json(path, data)
    disabled = dig(tree, "skills", "disabled", of=list)
    return present(
        disabled=disabled and [str(name) for name in disabled],
        enabled=dig(tree, "skills", "enabled", of=bool),
        folder_trust=dig(tree, "security", "folderTrust", "enabled", of=bool),
    )


def _read_trust(path: str, data: bytes) -> Keys:
    return {"rules": {folder: str(level) for folder, level in read_json(path, data).items()}}


def _read_extension(path: str, data: bytes) -> Keys:
    """The manifest, or the record of how the extension was installed."""
    try:
        tree = read_json(path, data)
    except ConfigError:
        return {}
    link = dig(tree, "source", of=str) if tree.get("type") == "link" else None
    return present(name=dig(tree, "name", of=str), version=dig(tree, "version", of=str), link=link)


def _read_enablement(path: str, data: bytes) -> Keys:
    tables = read_json(path, data).items()
    return {"rules": {n: [str(r) for r in dig(t, "overrides", of=list) or ()] for n, t in tables}}


def _distrust(config: ConfigReader, context: Context, home: str, settings: Keys) -> str | None:
    """Why the working directory is not trusted, if it is not."""
    asked = context.env.get("GEMINI_CLI_TRUST_WORKSPACE")
    if context.env.get("GEMINI_RESTRICTED_MODE") == "true" or asked == "false":
        return "the environment marks the folder as untrusted"
    # Trust is the user's to give. Without the user, the question is what the project offers.
    if asked == "true" or settings.get("folder_trust") is False or context.no_home:
        return None
    file = context.variable_path("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or f"{home}/trustedFolders.json"
    matches = []
    for folder, level in (config.keys(file, _read_trust) or {}).get("rules", {}).items():
        path = context.path(folder)
        if within(
            context.cwd, config.real(os.path.dirname(path) if level == "TRUST_PARENT" else path)
        ):
            matches.append((len(folder), level))
    if matches and max(matches)[1] in ("TRUST_FOLDER", "TRUST_PARENT"):
        return None
    return f"the folder is untrusted, going by {file}"


def _extension_sources(config: ConfigReader, context: Context, home: str) -> list[Source]:
    root, sources = os.path.join(home, "extensions"), []
    enablement = config.keys(f"{root}/extension-enablement.json", _read_enablement) or {}
    for folder in config.folders_in(root):
        installed = config.keys(f"{folder}/.gemini-extension-install.json", _read_extension) or {}
        folder = context.path(installed.get("link", folder))
        manifest = config.keys(f"{folder}/gemini-extension.json", _read_extension) or {}
        if "name" in manifest and "version" in manifest:
            rules = enablement.get("rules", {}).get(manifest["name"], ())
            matching = [rule for rule in rules if _covers(rule.removeprefix("!"), context.cwd)]
            if not (matching and matching[-1].startswith("!")):
                sources.append(Source("plugin", os.path.join(folder, "skills"), folder))
    return sources


def _covers(rule: str, cwd: str) -> bool:
    folder = rule.rstrip("*").rstrip("/") or "/"
    return within(cwd, folder) if rule.endswith("*") else cwd == folder


def _plan(config: ConfigReader, context: Context) -> SearchPlan:
    root = context.variable_path("GEMINI_CLI_HOME") or context.home
    home = os.path.join(root, ".gemini")

    def sources_in(kind: SourceKind, folder: str) -> list[Source]:
        folders = [os.path.join(folder, name) for name in (".gemini", ".agents")]
        return [Source(kind, os.path.join(source, "skills"), source) for source in folders]

    def read(*files: str) -> dict[str, Keys]:
        return {file: config.keys(file, _read_settings) or {} for file in files}

    def system(variable: str, name: str) -> str:
        return context.variable_path(f"GEMINI_CLI_SYSTEM_{variable}") or f"/etc/gemini-cli/{name}"

    sources, below, above, ignored, problems = [], {}, {}, [], []
    if not context.no_home:
        sources = _extension_sources(config, context, home) + sources_in("home", root)
        below = read(system("DEFAULTS_PATH", "system-defaults.json"), f"{home}/settings.json")
        above = read(system("SETTINGS_PATH", "settings.json"))
    personal = {key: value for keys in (below | above).values() for key, value in keys.items()}
    if context.cwd != root:
        if why := _distrust(config, context, home, personal):
            ignored = [UnreadSource(source, why) for source in sources_in("project", context.cwd)]
            if any(config.exists(source.path) for source, _ in ignored):
                problems.append(problem("untrusted-folder", context.cwd, 0, why))
        else:
            sources += sources_in("project", context.cwd)
            below |= read(os.path.join(context.cwd, ".gemini", "settings.json"))

    layers = (below | above).items()
    switches = [(file, keys["enabled"]) for file, keys in layers if "enabled" in keys]
    if switches and not switches[-1][1]:
        why = f"skills.enabled is false in {switches[-1][0]}"
        ignored += [UnreadSource(source, why) for source in sources]
        return SearchPlan(AGENT, context, [], unread=ignored)
    disabled = {}
    for file, keys in layers:
        for name in keys.get("disabled", ()):
            cause = f"skills.disabled in {file} lists it"
            disabled[name.lower()] = Reason("disabled", cause, EDIT_THAT_FILE)

    def switched_off(skill: Skill) -> Reason | None:
        return disabled.get(skill.name.lower())

    return SearchPlan(AGENT, context, sources, problems, ignored, switched_off=switched_off)


AGENT: Agent = Agent(
    name="gemini",
    plan=_plan,
    markers=(".gemini", ".agents"),
    skips=faults.NO_HEADER
    | faults.MISPLACED_HEADER
    | faults.mask("no-name", "no-description", "unclosed-header", "odd-fence"),
    depths=(0, 1),
    skips_folder="node_modules",
    rename=lambda name: re.sub(r'[:\\/<>*?"|]', "-", name),
)
