"""GitHub Copilot CLI, as of 1.0.102. `plugins` finds what its plugins add."""

import os

from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import Agent, SearchPlan
from skilldb.agents.marketplace import local_marketplaces
from skilldb.errors import ConfigError
from skilldb.model import faults
from skilldb.model.context import Context
from skilldb.model.fix import Fix, Reason
from skilldb.model.layout import folder_name
from skilldb.model.problems import problem
from skilldb.model.skill import DISABLED, Skill, SkillFile
from skilldb.model.source import COMMANDS, HIDDEN, Keys, Reach, Source
from skilldb.parse.formats import dig, present, read_json
from skilldb.paths import native, within

_PROJECT_FOLDERS = (".claude", ".agents", ".github")  # The weakest first.
_COMMANDS_REACH = Reach(depths=(0, 0), enters_hidden=False)
_NO_NAME = faults.mask("name-case")
_NO_DESCRIPTION = faults.mask("no-description", "description-case") | faults.NO_HEADER
_LONGEST_NAME = 64
_DESCRIBING_LINES = 3


def _read_settings(path: str, data: bytes) -> Keys:
    try:
        tree = read_json(path, data)
    except ConfigError as error:
        return {"_ignored": [error.line, error.cause]}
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
        installed=installed or None,
        _trusted=_texts(tree, "trustedFolders"),
    )


def _texts(tree: Keys, key: str) -> list[str] | None:
    return [str(each) for each in dig(tree, key, of=list) or ()] or None


def _layers(config: ConfigReader, context: Context, home: str) -> dict[str, Keys]:
    """The settings by file, the weakest first."""
    layers = {}
    if not context.no_home:
        for name in ("config.json", "settings.json"):
            layers[f"{home}/{name}"] = config.keys(f"{home}/{name}", _read_settings) or {}
    root = config.worktree(context.cwd)
    trusted = layers.get(f"{home}/config.json", {}).get("_trusted", ())
    # With `no_home` the user's record is not read, and the project counts as trusted.
    is_trusted = context.no_home or context.env.get("COPILOT_ALLOW_ALL") == "true"
    if root and (is_trusted or any(within(context.cwd, context.path(each)) for each in trusted)):
        for name in ("settings.json", "settings.local.json"):
            file = f"{root}/.github/copilot/{name}"
            layers[file] = config.keys(file, _read_settings) or {}
    return layers


def _listed_sources(context: Context, layers: dict[str, Keys]) -> list[Source]:
    """The folders that the settings and the environment add, the strongest first."""
    sources = []
    if not context.no_home:
        for entry in filter(None, context.env.get("COPILOT_SKILLS_DIRS", "").split(",")):
            path = os.path.normpath(os.path.join(context.cwd, entry.strip()))
            sources.append(Source("env", path, path))
    listed: list[str] = []
    for keys in layers.values():
        listed = keys.get("folders", listed)
    for entry in listed:
        sources.append(
            Source("path", os.path.normpath(os.path.join(context.cwd, native(entry))), entry)
        )
    return sources


def _plan(config: ConfigReader, context: Context) -> SearchPlan:
    moved_home = context.variable_path("COPILOT_HOME")
    home = moved_home or os.path.join(context.home, ".copilot")
    layers = _layers(config, context, home)
    walk = config.project_folders(context.cwd)
    if not config.worktree(context.cwd) and context.home in walk:
        walk = walk[: walk.index(context.home) + 1]

    def project_folders(name: str) -> list[str]:
        """The farthest first. The home's .claude is never read."""
        folders = [f"{folder}/{name}" for folder in reversed(walk)]
        return [folder for folder in folders if folder != f"{context.home}/.claude"]

    plugin_commands: list[Source] = []
    plugin_skills: list[Source] = []
    if any(keys.get("installed") or keys.get("plugins") for keys in layers.values()):
        from skilldb.agents.copilot.plugins import plugin_sources

        plugin_commands, plugin_skills = plugin_sources(config, context, layers)

    sources = [each._replace(reach=_COMMANDS_REACH) for each in plugin_commands]
    for folder in project_folders(".claude"):
        commands = Source("project", f"{folder}/commands", folder, walk=COMMANDS)
        sources.append(commands._replace(reach=_COMMANDS_REACH))
    sources += reversed(_listed_sources(context, layers))
    sources += plugin_skills
    if not context.no_home:
        personal = [home] if moved_home else [f"{context.home}/.agents", home]
        sources += [Source("home", f"{each}/skills", each, walk=HIDDEN) for each in personal]
    for name in _PROJECT_FOLDERS:
        for folder in project_folders(name):
            sources.append(Source("project", f"{folder}/skills", folder, walk=HIDDEN))

    problems = []
    disabled = {}
    for file, keys in layers.items():
        if "_ignored" in keys:
            problems.append(problem("ignored-config", file, *keys["_ignored"]))
        for name in keys.get("disabled", ()):
            fix = Fix("drop", file, key=("disabledSkills",), value=name)
            disabled[name] = Reason("disabled", f"disabledSkills in {file} lists it", fix)

    def switched_off(skill: Skill) -> Reason | None:
        return disabled.get(skill.name)

    return SearchPlan(
        AGENT, context, sources, problems, switched_off=switched_off if disabled else None
    )


def _reread(file: SkillFile) -> SkillFile:
    """A key in another letter case is as good as absent."""
    if file.faults & _NO_NAME:
        file = file._replace(name=None)
    if file.faults & _NO_DESCRIPTION:
        file = file._replace(description=None)
    return file


def _name_of(source: Source, file: SkillFile) -> str:
    name = folder_name(source, file.folder) if file.name is None else file.name
    return "-".join(name.split()) if " " in name else name


def _is_valid(name: str) -> bool:
    letters = name.replace("-", "").replace("_", "").replace(".", "").replace(":", "")
    return (
        len(name) <= _LONGEST_NAME and name.isascii() and name[:1].isalnum() and letters.isalnum()
    )


def _finish(skill: Skill) -> None:
    if not _is_valid(skill.name):
        cause = "its name is not 1 to 64 ASCII letters, digits, -, _, . or :"
        skill.status, skill.reason = DISABLED, Reason("refused-header-name", cause)
    if skill.file.description is None:
        lines = [line.strip() for line in skill.content.split("\n")]
        prose = [line for line in lines if line and not line.startswith("#")]
        skill.description = " ".join(prose[:_DESCRIBING_LINES])


AGENT: Agent = Agent(
    name="copilot",
    plan=_plan,
    markers=_PROJECT_FOLDERS,
    skills_folder=".github/skills",
    signs=(".github/copilot", ".github/copilot-instructions.md", ".github/skills"),
    skips=faults.NO_HEADER
    | faults.AMBIGUOUS
    | (faults.REPAIRABLE & ~faults.mask("name-case", "description-case"))
    | faults.mask("bare-colon", "unclosed-header", "odd-fence", "null-description")
    | faults.mask("switch-not-boolean", "long-description", "over-mebibyte"),
    withholds=faults.mask("user-only"),
    hides=faults.mask("model-only"),
    reach=Reach(enters_hidden=False, enters_skills=False),
    reread=_reread,
    name_of=_name_of,
    finish=_finish,
    one_per_file=True,
)
