"""opencode, as of 1.19.5."""

import os
from typing import Any

from skilldb.agents.config_reader import ConfigReader, Keys
from skilldb.agents.declaration import Agent, SearchPlan
from skilldb.agents.layered_config import Settings, config_folders, folder_places
from skilldb.agents.skill_keys import extract
from skilldb.model import faults
from skilldb.model.context import Context
from skilldb.model.source import Source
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
    return extract(path, tree | {"skills": tree.get("skills") or None}, data)


def _read(path: str, data: bytes) -> Keys:
    return _extract(path, read_json(path, data), data)


def _plan(disk: ConfigReader, context: Context) -> SearchPlan:
    off = {
        name: f"$OPENCODE_DISABLE_{switch} is set"
        for name, switches in _SWITCHES.items()
        for switch in switches
        if context.switch(f"OPENCODE_DISABLE_{switch}", "yes")
    }
    walk = disk.project_folders(context.cwd)
    roots = [] if context.no_home else [("home", context.home)]
    roots += [("project", folder) for folder in walk if folder != context.home]
    places, ignored = [], []
    for kind, root in roots:
        for name in (".claude", ".agents"):
            folder = os.path.join(root, name)
            place = Source(kind, os.path.join(folder, "skills"), folder, hidden=True)
            if name in off:
                ignored.append((place, off[name]))
            else:
                places.append(place)

    projects = [os.path.join(folder, ".opencode") for folder in walk]
    if ".opencode" in off:
        unread = folder_places([("project", folder) for folder in projects])
        ignored += [(place, off[".opencode"]) for place in unread]
        walk, projects = [], []
    user = os.path.join(context.xdg("XDG_CONFIG_HOME", ".config"), "opencode")
    home = os.path.join(context.home, ".opencode")
    folders = config_folders(context, user, projects, home, "OPENCODE_CONFIG_DIR")

    settings = Settings(disk, context, _read)
    for name in ("config.json", *_FILES):
        settings.add_file(os.path.join(user, name), personal=True)
    settings.add_named_file("OPENCODE_CONFIG")
    layers = [("project", folder) for folder in reversed(walk)]
    for kind, folder in layers + [pair for pair in folders if pair[0] != "user"]:
        for name in _FILES:
            settings.add_file(os.path.join(folder, name), personal=kind != "project")
    settings.add_inline("OPENCODE_CONFIG_CONTENT", _extract)
    return settings.plan(places + folder_places(folders), ignored)


AGENT = Agent(
    name="opencode",
    plan=_plan,
    markers=(".opencode", ".claude", ".agents", *_FILES),
    skips=faults.NO_HEADER
    | faults.AMBIGUOUS
    | (faults.REPAIRABLE & ~faults.mask("description-case"))
    | faults.mask("no-name", "null-name", "null-description", "foreign-index"),
    withholds=faults.mask("no-description", "description-case"),
    duplicates="race",
)
