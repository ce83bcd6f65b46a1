"""Claude Code 2.1, from its documentation alone."""

import os

from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import (
    EDIT_THAT_FILE,
    RENAME_OR_MOVE,
    Agent,
    SearchPlan,
    UnreadSource,
)
from skilldb.model import faults
from skilldb.model.context import Context
from skilldb.model.skill import Reason, Skill
from skilldb.model.source import Keys, Source, SourceKind
from skilldb.parse.formats import dig, present, read_json
from skilldb.paths import within

_MANAGED = "/etc/claude-code"
_RESERVED = "anthropic-skills"


def _read_settings(path: str, data: bytes) -> Keys:
    tree = read_json(path, data)
    overrides, plugins = dig(tree, "skillOverrides"), dig(tree, "enabledPlugins")
    strict = dig(tree, "strictPluginOnlyCustomization", of=(list, bool))
    return present(
        overrides=overrides and {name: str(value) for name, value in overrides.items()},
        plugins=plugins and {name: value is True for name, value in plugins.items()},
        plugins_only=strict and (strict is True or "skills" in strict),
    )


def _read_installed(path: str, data: bytes) -> Keys:
    plugins = dig(read_json(path, data), "plugins") or {}
    return {
        "installs": [
            [name, dig(install, "installPath", of=str), dig(install, "projectPath", of=str)]
            for name, installs in plugins.items()
            for install in (installs if isinstance(installs, list) else [installs])
        ]
    }


def _refusal(folder: str, header_name: str | None) -> str | None:
    if folder.lower() == "synced":
        return "the folder name synced is reserved"
    if _RESERVED in (folder.partition(":")[0], header_name and header_name.partition(":")[0]):
        return f"the name {_RESERVED} is reserved"
    if "<" in folder or ">" in folder or not folder.isprintable():
        return "its folder's name holds <, > or an invisible character"
    if " " in folder and folder != " ".join(folder.split()):
        return "its folder's name has irregular spacing"
    return None


def _plan(config: ConfigReader, context: Context) -> SearchPlan:
    home = context.variable_path("CLAUDE_CONFIG_DIR") or os.path.join(context.home, ".claude")
    walk = config.project_folders(context.cwd)
    root = config.worktree(context.cwd) or context.cwd
    managed = f"{_MANAGED}/managed-settings.json"
    files = [f"{context.cwd}/.claude/settings.json", f"{root}/.claude/settings.local.json"]
    kinds: dict[str, SourceKind] = {
        os.path.join(folder, ".claude"): "project" for folder in reversed(walk)
    }
    kinds.pop(home, None)
    if not context.no_home:
        files = [f"{home}/settings.json", *files, managed]
        kinds[home] = "home"
        if not context.switch("CLAUDE_CODE_DISABLE_POLICY_SKILLS"):
            kinds[f"{_MANAGED}/.claude"] = "system"
    layers = {file: config.keys(file, _read_settings) or {} for file in files}
    sources = [Source(kind, os.path.join(path, "skills"), path) for path, kind in kinds.items()]

    ignored = []
    if layers.get(managed, {}).get("plugins_only"):
        why = f"strictPluginOnlyCustomization is set in {managed}"
        ignored = [UnreadSource(source, why) for source in sources if source.kind != "system"]
        sources = [source for source in sources if source.kind == "system"]
    plugins = {n: on for keys in layers.values() for n, on in keys.get("plugins", {}).items()}
    if any(plugins.values()) and not context.no_home:
        installed = config.keys(f"{home}/plugins/installed_plugins.json", _read_installed) or {}
        for name, path, project in installed.get("installs", ()):
            if path and plugins.get(name) and (not project or within(context.cwd, project)):
                folder = os.path.join(context.path(path), "skills")
                sources.insert(0, Source("plugin", folder, name, prefix=name.split("@")[0] + ":"))
    for switch in ("CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SIMPLE"):
        if context.switch(switch):
            ignored += [UnreadSource(source, f"${switch} is set") for source in sources]
            return SearchPlan(AGENT, context, [], unread=ignored)

    overrides: dict[str, Reason | None] = {}
    for file, keys in layers.items():
        for name, value in keys.get("overrides", {}).items():
            reason = Reason("disabled", f"skillOverrides in {file} turns it off", EDIT_THAT_FILE)
            overrides[name] = reason if value == "off" else None

    def switched_off(skill: Skill) -> Reason | None:
        if skill.origin.prefix:
            return None
        if refusal := _refusal(skill.name, skill.file.name):
            return Reason("refused", refusal, RENAME_OR_MOVE)
        return overrides.get(skill.name)

    return SearchPlan(AGENT, context, sources, unread=ignored, switched_off=switched_off)


AGENT: Agent = Agent(
    name="claude",
    plan=_plan,
    markers=(".claude",),
    skips=0,
    withholds=faults.mask("user-only"),
    depths=(1, 1),
    named_by_folder=True,
    described_by_body=True,
    one_per_file=True,
)
