"""The 0x0 agent, skilldb's reference."""

from skilldb import diskpath
from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import Agent, SearchPlan, UnreadSource, variable_is_set
from skilldb.agents.layered_config import LayeredConfig, config_folders, sources_in
from skilldb.agents.skill_keys import extract
from skilldb.model import faults
from skilldb.model.context import Context
from skilldb.model.source import Keys
from skilldb.parse.formats import read_yaml

_NO_PROJECT = "ZEROXZERO_DISABLE_PROJECT_CONFIG"
_VARIABLES = ("ZEROXZERO_CONFIG", "ZEROXZERO_CONFIG_DIR", "ZEROXZERO_CONFIG_CONTENT")
_SYSTEM_FILE = "/etc/zeroxzero/config.yaml"


def _read_config(path: str, data: bytes) -> Keys:
    return extract(path, read_yaml(path, data), data)


def is_used(config: ConfigReader, context: Context) -> bool:
    """Whether one of its folders or config files exists, in the project or the home."""
    paths = []
    for folder in config.project_folders(context.cwd):
        paths += [diskpath.join(folder, marker) for marker in AGENT.markers]
    if not context.no_home:
        if any(context.env.get(variable) for variable in _VARIABLES):
            return True
        paths += [_user_folder(context), diskpath.join(context.home, ".zeroxzero"), _SYSTEM_FILE]
    return any(map(config.exists, paths))


def _user_folder(context: Context) -> str:
    return diskpath.join(context.xdg("XDG_CONFIG_HOME", ".config"), "0x0")


def _plan(config: ConfigReader, context: Context) -> SearchPlan:
    walk = config.project_folders(context.cwd)
    projects = [diskpath.join(folder, ".zeroxzero") for folder in walk]
    unread = []
    if context.switch(_NO_PROJECT):
        for source in sources_in(dict.fromkeys(projects, "project")):
            unread.append(UnreadSource(source, variable_is_set(_NO_PROJECT)))
        walk, projects = [], []
    user = _user_folder(context)
    home = diskpath.join(context.home, ".zeroxzero")
    folders = config_folders(context, user, projects, home, "ZEROXZERO_CONFIG_DIR")

    layers = LayeredConfig(config, context, _read_config)
    layers.add_file(diskpath.join(user, "config.yaml"), personal=True)
    layers.add_named_file("ZEROXZERO_CONFIG")
    for folder in reversed(walk):
        layers.add_file(diskpath.join(folder, ".0x0", "config.yaml"), personal=False)
    for folder, kind in folders.items():
        if kind != "user":
            layers.add_file(diskpath.join(folder, "config.yaml"), personal=kind != "project")
    layers.add_inline("ZEROXZERO_CONFIG_CONTENT", extract)
    layers.add_file(_SYSTEM_FILE, personal=True)
    return layers.plan(AGENT, sources_in(folders), unread)


AGENT: Agent = Agent(
    name="0x0",
    plan=_plan,
    markers=(".zeroxzero", ".0x0"),
    skills_folder=".zeroxzero/skills",
    skips=faults.NO_HEADER
    | faults.AMBIGUOUS
    | faults.mask("no-name", "null-name", "no-description", "null-description"),
    repairs=faults.REPAIRABLE,
)
