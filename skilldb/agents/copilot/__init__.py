"""GitHub Copilot CLI, as of 1.0.102: where it looks, and in which order.

`settings` reads its settings files, `plugins` finds what its plugins add, and `skills` says what
it makes of one file.
"""

from skilldb import diskpath
from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.copilot import skills
from skilldb.agents.copilot.settings import layers_of
from skilldb.agents.declaration import Agent, SearchPlan
from skilldb.agents.marketplace import path_in
from skilldb.model import faults
from skilldb.model.context import Context
from skilldb.model.fix import Fix, Reason
from skilldb.model.problems import problem
from skilldb.model.skill import Skill
from skilldb.model.source import COMMANDS, HIDDEN, Keys, Reach, Source
from skilldb.paths import native

_PROJECT_FOLDERS = (".claude", ".agents", ".github")  # The weakest first.
_REACH = Reach(enters_hidden=False, enters_skills=False)
_COMMANDS_REACH = Reach(depths=(0, 0), enters_hidden=False)


def _listed_sources(context: Context, root: str, layers: dict[str, Keys]) -> list[Source]:
    """The folders that the settings and the environment add, the strongest first."""
    sources = []
    if not context.no_home:
        for entry in filter(None, context.env.get("COPILOT_SKILLS_DIRS", "").split(",")):
            path = diskpath.normpath(diskpath.join(context.cwd, entry.strip()))
            sources.append(Source("env", path, path))
    # The project's local list replaces its shared one. What is left comes before the user's.
    of_project: list[str] = []
    of_user: list[str] = []
    for keys in layers.values():
        if "_is_project" in keys:
            of_project = keys.get("folders", of_project)
        else:
            of_user = keys.get("folders", of_user)
    for entry in of_project:
        if folder := path_in(root, entry):  # It starts at the root, and may not leave it.
            sources.append(Source("path", folder, entry, reach=_REACH._replace(fence=root)))
    for entry in of_user:
        folder = diskpath.normpath(diskpath.join(context.cwd, native(entry)))
        sources.append(Source("path", folder, entry))
    return sources


def home_of(context: Context) -> str:
    return context.variable_path("COPILOT_HOME") or diskpath.join(context.home, ".copilot")


def _plan(config: ConfigReader, context: Context) -> SearchPlan:
    moved_home = context.variable_path("COPILOT_HOME")
    home = home_of(context)
    layers = layers_of(config, context, home)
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

    sources = [each._replace(reach=each.reach or _COMMANDS_REACH) for each in plugin_commands]
    for folder in project_folders(".claude"):
        commands = Source("project", f"{folder}/commands", folder, walk=COMMANDS)
        sources.append(commands._replace(reach=_COMMANDS_REACH))
    root = config.worktree(context.cwd) or context.cwd
    sources += reversed(_listed_sources(context, root, layers))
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
    | faults.mask("null-name", "tab-indent", "option-not-text", "invocable-not-boolean")
    | faults.mask("switch-not-boolean", "long-description", "over-mebibyte"),
    withholds=faults.mask("user-only"),
    hides=faults.mask("model-only"),
    reach=_REACH,
    reread=skills.reread,
    name_of=skills.name_of,
    finish=skills.finish,
    one_per_file=True,
    has_budget=True,
    parts=("installs", "listing", "transcripts"),
)
