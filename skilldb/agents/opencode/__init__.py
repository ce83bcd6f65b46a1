"""opencode, as of 1.19.5."""

from typing import Any

from skilldb import diskpath
from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import Agent, SearchPlan, UnreadSource, variable_is_set
from skilldb.agents.layered_config import LayeredConfig, config_folders, sources_in
from skilldb.agents.skill_keys import extract
from skilldb.model import faults
from skilldb.model.context import Context
from skilldb.model.fix import Reason
from skilldb.model.source import HIDDEN, Keys, Source, SourceKind
from skilldb.parse.formats import dig, read_json

_FILES = ("opencode.json", "opencode.jsonc")
_SWITCHES = {
    ".claude": ("CLAUDE_CODE_SKILLS", "CLAUDE_CODE", "EXTERNAL_SKILLS"),
    ".agents": ("EXTERNAL_SKILLS",),
    ".opencode": ("PROJECT_CONFIG",),
}


def _extract(path: str, tree: dict[str, Any], data: bytes) -> Keys:
    if listed := dig(tree, "skills", of=list):
        urls = [entry for entry in listed if str(entry).startswith(("http://", "https://"))]
        paths = [entry for entry in listed if entry not in urls]
        tree = tree | {"skills": {"paths": paths, "urls": urls}}
    if dig(tree, "tools", "skill", of=bool) is False and not dig(
        tree, "permission", "skill", of=object
    ):
        # The older way to deny every skill.
        tree = tree | {"permission": (dig(tree, "permission") or {}) | {"skill": "deny"}}
    return extract(path, tree | {"skills": tree.get("skills") or None}, data)


def _read_config(path: str, data: bytes) -> Keys:
    return _extract(path, read_json(path, data), data)


def _switched_off(context: Context) -> dict[str, Reason]:
    """The folder names that the environment tells opencode to pass over, and why."""
    causes = {}
    for name, switches in _SWITCHES.items():
        for switch in switches:
            if context.switch(f"OPENCODE_DISABLE_{switch}", "yes"):
                causes[name] = variable_is_set(f"OPENCODE_DISABLE_{switch}")
    return causes


def _plan(config: ConfigReader, context: Context) -> SearchPlan:
    off = _switched_off(context)
    walk = config.project_folders(context.cwd)

    # Other agents' folders come first.
    roots: dict[str, SourceKind] = {} if context.no_home else {context.home: "home"}
    roots.update((folder, "project") for folder in walk if folder != context.home)
    sources, unread = [], []
    for root, kind in roots.items():
        for name in (".claude", ".agents"):
            folder = diskpath.join(root, name)
            source = Source(kind, diskpath.join(folder, "skills"), folder, walk=HIDDEN)
            if name in off:
                unread.append(UnreadSource(source, off[name]))
            else:
                sources.append(source)

    projects = [diskpath.join(folder, ".opencode") for folder in walk]
    if ".opencode" in off:
        for source in sources_in(dict.fromkeys(projects, "project")):
            unread.append(UnreadSource(source, off[".opencode"]))
        walk, projects = [], []
    user = diskpath.join(context.xdg("XDG_CONFIG_HOME", ".config"), "opencode")
    home = diskpath.join(context.home, ".opencode")
    folders = config_folders(context, user, projects, home, "OPENCODE_CONFIG_DIR")

    layers = LayeredConfig(config, context, _read_config)
    for name in ("config.json", *_FILES):
        layers.add_file(diskpath.join(user, name), personal=True)
    layers.add_named_file("OPENCODE_CONFIG")
    for folder in reversed(walk):
        for name in _FILES:
            layers.add_file(diskpath.join(folder, name), personal=False)
    for folder, kind in folders.items():
        if kind != "user":
            for name in _FILES:
                layers.add_file(diskpath.join(folder, name), personal=kind != "project")
    layers.add_inline("OPENCODE_CONFIG_CONTENT", _extract)
    return layers.plan(AGENT, sources + sources_in(folders), unread)


AGENT: Agent = Agent(
    name="opencode",
    plan=_plan,
    markers=(".opencode", ".claude", ".agents", *_FILES),
    skills_folder=".opencode/skills",
    signs=(".opencode", *_FILES),
    skips=faults.NO_HEADER
    | faults.AMBIGUOUS
    | (faults.REPAIRABLE & ~faults.mask("description-case"))
    | faults.mask("no-name", "null-name", "null-description", "foreign-index"),
    withholds=faults.mask("no-description", "description-case"),
    duplicates="race",
    parts=("listing", "transcripts"),
)
