"""A lookup in every package of a repository: each folder from which the skills may differ."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from skilldb import diskpath
from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import Agent, SearchPlan
from skilldb.errors import ConfigError, SkilldbError
from skilldb.lookup.answer import Answer
from skilldb.lookup.query import Query, config_reader, look_up, sync_plans
from skilldb.lookup.query import plan as plan_agent
from skilldb.lookup.repo_layout import RepoLayout, walk_layout
from skilldb.lookup.resolve import Resolution, resolve
from skilldb.lookup.sync import Synced
from skilldb.lookup.texts import StoredTexts
from skilldb.lookup.verdicts import SourceVerdicts, verdicts_for
from skilldb.model.context import Context
from skilldb.model.layout import SKILL_FILE
from skilldb.model.problems import Problem, bad_config, problem
from skilldb.model.skill import TextStore
from skilldb.paths import upward, within, worktree_of
from skilldb.store.database import Database

if TYPE_CHECKING:
    from skilldb.lookup.remotes import Refresh


def survey(database: Database, query: Query, whole_repository: bool) -> Answer:
    """The answer for the working directory, or for every package of its repository."""
    if not whole_repository or query.context.dirs:
        return look_up(database, query)
    markers = {marker for agent in query.agents for marker in agent.markers}
    return look_up_packages(database, query, repository_layout(query.context, markers))


def repository_layout(context: Context, markers: Collection[str]) -> RepoLayout:
    root = worktree_of(context.cwd)
    if root is None:
        raise SkilldbError(f"{context.cwd}: --all needs a git repository")
    return walk_layout(root, markers)


def look_up_packages(
    database: Database, query: Query, layout: RepoLayout, refresh: Refresh | None = None
) -> Answer:
    """An answer with a resolution for each agent and package, parents before their children.

    A resolution has only the names that may fare otherwise than in the package above.
    """
    context = query.context._replace(search_repository=False)  # Every package is visited anyway.
    config = config_reader(database, context)
    texts = StoredTexts(query.store, database)
    problems = list(layout.problems)
    broken: dict[tuple[str, str], ConfigError] = {}

    plans = []
    with database.reading():
        for agent in query.agents:
            plans += _plan_packages(agent, config, context, layout, broken)
    problems += _skipped_packages(layout.root, query, broken.values())
    if context.fence:
        plans = [_fenced(plan, config, problems) for plan in plans]
    plans, synced = sync_plans(database, config, context, plans, refresh)
    resolutions = []
    for agent in query.agents:
        own = [plan for plan in plans if plan.agent is agent]
        resolutions += _resolve_packages(own, config, synced, texts)

    answer = Answer(context, config, synced, resolutions, problems)
    answer.skipped_packages = sorted({folder for _, folder in broken})
    return answer


def _plan_packages(
    agent: Agent,
    config: ConfigReader,
    context: Context,
    layout: RepoLayout,
    broken: dict[tuple[str, str], ConfigError],
) -> list[SearchPlan]:
    """The agent's plan in each package. `broken` gets the packages that have none, and why."""
    plans: dict[str, SearchPlan] = {}

    def plan_in(folder: str) -> SearchPlan | None:
        try:
            return plan_agent(agent, config, context._replace(cwd=folder))
        except ConfigError as error:
            broken[agent.name, folder] = error
            return None

    marked = {folder for marker in agent.markers for folder in layout.holding.get(marker, ())}
    for folder in sorted(marked | {layout.root}):
        if plan := plan_in(folder):
            plans[folder] = plan

    # A relative path in a config file makes a package of each folder from which it finds skills.
    relative_paths = {path for plan in plans.values() for path in plan.relative_paths}
    with_skills = _with_parents(layout.holding[SKILL_FILE]) if relative_paths else set()
    for path in relative_paths:
        for folder in layout.folders:
            target = diskpath.normpath(diskpath.join(folder, path))
            if folder in plans or not (target in with_skills or _may_hide_skills(target, layout)):
                continue
            parts = folder[len(layout.root) :].split("/")
            if not layout.from_config_folders and any(marker in parts for marker in agent.markers):
                continue
            plan = plan_in(folder)
            if plan and any(source.path == target for source in plan.sources):
                plans[folder] = plan
    return [plans[folder] for folder in sorted(plans)]


def _with_parents(folders: Iterable[str]) -> set[str]:
    everything: set[str] = set()
    for folder in folders:
        while folder not in everything:
            everything.add(folder)
            folder = os.path.dirname(folder)
    return everything


def _may_hide_skills(target: str, layout: RepoLayout) -> bool:
    """Whether the folder may lead to skills by a way that the layout does not show."""
    if target not in layout.folders:
        return os.path.isdir(target)
    for folder, names, _ in os.walk(target):
        if any(name == ".git" or diskpath.islink(diskpath.join(folder, name)) for name in names):
            return True
    return False


def _skipped_packages(root: str, query: Query, errors: Collection[ConfigError]) -> list[Problem]:
    """The problems for broken config files, unless one of them has to stop the lookup.

    One that git ignores never does: it is most often part of a dependency, and not the user's.
    """
    if not errors:
        return []
    from skilldb.git.ignore import ignored_paths
    from skilldb.git.runner import GitError

    inside = {e.path: _up_to_first_link(root, e.path) for e in errors if within(e.path, root)}
    ignored: set[str] = set()
    if not query.context.fence:  # The review gate reads no ignored file.
        with suppress(GitError):
            ignored = ignored_paths(root, set(inside.values()), query.context.env)
    problems = []
    for error in errors:
        if inside.get(error.path) in ignored:
            problems.append(problem("package-skipped", error.path, error.line, error.cause))
        elif query.outlives_broken_config:
            problems.append(bad_config(error))
        else:
            raise error
    return problems


def _up_to_first_link(root: str, path: str) -> str:
    """Git knows a link, and nothing that lies behind it."""
    for step in reversed(upward(path)):
        if within(step, root) and diskpath.islink(step):
            return step
    return path


def _fenced(plan: SearchPlan, config: ConfigReader, problems: list[Problem]) -> SearchPlan:
    """The plan without the sources that lead out of the repository, which go to `problems`."""
    inside = []
    for source in plan.sources:
        if source.remote or not config.escapes(source.path):
            inside.append(source)
        else:
            problems.append(problem("leaves-repository", source.path, 0, "the link"))
    return plan._replace(sources=inside)


def _resolve_packages(
    plans: list[SearchPlan], config: ConfigReader, synced: Synced, texts: TextStore
) -> list[Resolution]:
    searched: dict[str, list[SourceVerdicts]] = {}
    resolutions = []
    for plan in plans:
        package = plan.context.cwd
        here = searched[package] = verdicts_for(plan, config, synced, texts)
        above = next((searched[up] for up in upward(package)[1:] if up in searched), [])
        resolutions.append(resolve(plan, here, synced, _names_to_settle(here, above)))
    return resolutions


def _names_to_settle(here: list[SourceVerdicts], above: list[SourceVerdicts]) -> set[str]:
    """The names in the sources that came, went or changed their order since the package above."""
    kept = [each for each in here if each in above]
    order_is_kept = kept == [each for each in above if each in here]
    names: set[str] = set()
    for verdicts in here:
        if verdicts not in kept or not order_is_kept:
            names.update(verdicts.by_name)
    for gone in above:
        if gone not in here:
            for verdicts in here:
                names |= gone.by_name.keys() & verdicts.by_name.keys()
    return names
