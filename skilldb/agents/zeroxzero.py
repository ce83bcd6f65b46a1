"""The 0x0 agent."""

import os

from skilldb.agents.config_reader import ConfigReader, Keys
from skilldb.agents.declaration import Agent, SearchPlan
from skilldb.agents.layered_config import Settings, config_folders, folder_places
from skilldb.agents.skill_keys import extract
from skilldb.model import faults
from skilldb.model.context import Context
from skilldb.parse.formats import read_yaml

_NO_PROJECT = "ZEROXZERO_DISABLE_PROJECT_CONFIG"


def _read(path: str, data: bytes) -> Keys:
    return extract(path, read_yaml(path, data), data)


def _plan(disk: ConfigReader, context: Context) -> SearchPlan:
    walk = disk.project_folders(context.cwd)
    projects = [os.path.join(folder, ".zeroxzero") for folder in walk]
    ignored = []
    if context.switch(_NO_PROJECT):
        unread = folder_places([("project", folder) for folder in projects])
        ignored, walk, projects = [(place, f"${_NO_PROJECT} is set") for place in unread], [], []
    user = os.path.join(context.xdg("XDG_CONFIG_HOME", ".config"), "0x0")
    home = os.path.join(context.home, ".zeroxzero")
    folders = config_folders(context, user, projects, home, "ZEROXZERO_CONFIG_DIR")

    settings = Settings(disk, context, _read)
    settings.add_file(os.path.join(user, "config.yaml"), personal=True)
    settings.add_named_file("ZEROXZERO_CONFIG")
    for folder in reversed(walk):
        settings.add_file(os.path.join(folder, ".0x0", "config.yaml"), personal=False)
    for kind, folder in folders:
        if kind != "user":
            settings.add_file(os.path.join(folder, "config.yaml"), personal=kind != "project")
    settings.add_inline("ZEROXZERO_CONFIG_CONTENT", extract)
    settings.add_file("/etc/zeroxzero/config.yaml", personal=True)
    return settings.plan(folder_places(folders), ignored)


AGENT = Agent(
    name="0x0",
    plan=_plan,
    markers=(".zeroxzero", ".0x0"),
    skips=faults.NO_HEADER
    | faults.AMBIGUOUS
    | faults.mask("no-name", "null-name", "no-description", "null-description"),
    repairs=faults.REPAIRABLE,
)
