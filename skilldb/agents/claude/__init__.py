"""Claude Code, as of 2.1.358: where it looks, and in which order.

`settings` reads its settings files, `plugins` finds what its plugins add, and `skills` says what
it makes of one file.
"""

from functools import partial

from skilldb import diskpath
from skilldb.agents.claude import skills
from skilldb.agents.claude.plugins import Plugins
from skilldb.agents.claude.settings import MANAGED, Settings
from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import Agent, SearchPlan, UnreadSource, variable_is_set
from skilldb.model import faults
from skilldb.model.context import Context
from skilldb.model.fix import Reason
from skilldb.model.skill import Skill
from skilldb.model.source import COMMANDS, HIDDEN, Reach, Source, SourceKind

_OFF_SWITCHES = ("CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SIMPLE")


def _config_folders(
    config: ConfigReader, context: Context, home: str, name: str
) -> dict[str, SourceKind]:
    """The folders whose `skills` or `commands` is read, the weakest first."""
    walk = config.project_folders(context.cwd)
    if context.home in walk:
        walk = walk[: walk.index(context.home)]
    root = config.worktree(context.cwd)
    main = config.main_checkout(root) if root else None
    if main and not config.may_be_folder(f"{root}/.claude/{name}"):
        walk = [*walk, main]

    folders: dict[str, SourceKind] = {f"{folder}/.claude": "project" for folder in reversed(walk)}
    folders.pop(home, None)
    if not context.no_home:
        folders[home] = "home"
        if not context.switch("CLAUDE_CODE_DISABLE_POLICY_SKILLS"):
            folders[f"{MANAGED}/.claude"] = "system"
    return folders


def home_of(context: Context) -> str:
    return context.variable_path("CLAUDE_CONFIG_DIR") or diskpath.join(context.home, ".claude")


def _plan(config: ConfigReader, context: Context) -> SearchPlan:
    home = home_of(context)
    settings = Settings(config, context, home)
    plugins = Plugins(config, context, home, settings)

    sources = plugins.sources()
    for folder, kind in _config_folders(config, context, home, "commands").items():
        sources.append(Source(kind, f"{folder}/commands", folder, walk=COMMANDS, reach=Reach()))
    for folder, kind in _config_folders(config, context, home, "skills").items():
        sources.append(Source(kind, f"{folder}/skills", folder, walk=HIDDEN))

    for switch in filter(context.switch, _OFF_SWITCHES):
        unread = [UnreadSource(source, variable_is_set(switch)) for source in sources]
        return SearchPlan(AGENT, context, [], unread=unread)
    unread = []
    if reason := settings.plugins_only():
        unread = [UnreadSource(s, reason) for s in sources if s.kind in ("project", "home")]
        sources = [source for source in sources if source.kind in ("plugin", "system")]

    has_plugin_switches = plugins.may_switch_off_skills()

    def switched_off(skill: Skill) -> Reason | None:
        reason = plugins.switch_for(skill) if has_plugin_switches else None
        return reason or settings.override_for(skill)

    return SearchPlan(
        AGENT,
        context,
        sources,
        settings.problems,
        unread,
        permission=settings.permission(),
        switched_off=switched_off if settings.overrides or has_plugin_switches else None,
        nested_sources=partial(plugins.among_skills, sources),
        notes=plugins.problems,
        plugins=plugins,
    )


AGENT: Agent = Agent(
    name="claude",
    plan=_plan,
    markers=(".claude",),
    skills_folder=".claude/skills",
    skips=faults.mask("over-megabyte"),
    withholds=faults.mask("user-only", "user-only-word"),
    hides=faults.mask("model-only"),
    reach=Reach(depths=(1, 1)),
    reread=skills.reread,
    name_of=skills.name_of,
    named_by_folder=True,
    finish=skills.finish,
    one_per_file=True,
    sorts_commands=True,
    offers_runner_up=True,
    has_budget=True,
    parts=("installs", "listing", "transcripts"),
)
