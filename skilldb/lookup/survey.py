"""The answers for one agent in many packages at once."""

import os
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import Agent, SearchPlan
from skilldb.errors import ConfigError, SkilldbError
from skilldb.lookup import packages, warnings
from skilldb.lookup.freshness import Checked, Refresh, read_fresh
from skilldb.lookup.packages import RepoLayout
from skilldb.lookup.resolve import finish, rank
from skilldb.lookup.skill import Skill, Texts
from skilldb.lookup.view import Query, look, new_disk
from skilldb.model.context import Context
from skilldb.model.layout import SKILL_FILE
from skilldb.model.problems import Problem, problem
from skilldb.model.source import Source
from skilldb.store.database import Database


class Survey(NamedTuple):
    config: ConfigReader
    plans: dict[str, SearchPlan]
    files: list[Skill]  # Every SKILL.md. Only `rulings` can say whether one is in effect.
    # For each package, the candidates of each name that may fare otherwise than in the one above.
    rulings: dict[str, list[Skill]]
    problems: list[Problem]
    skipped: list[str]  # The packages that have no answer, as their config is broken.


# Gets the repository's root and the errors in config files. It raises one, or else returns and
# so has their packages skipped.
OnBroken = Callable[[str, Context, Collection[ConfigError]], None]


def _refuse(root: str, context: Context, errors: Collection[ConfigError]) -> None:
    raise next(iter(errors))


def repository_layout(database: Database, query: Query, markers: Collection[str]) -> RepoLayout:
    root = new_disk(database, query.context).worktree(query.context.cwd)
    if root is None:
        raise SkilldbError(f"{query.context.cwd}: --all needs a git repository")
    return packages.walk_layout(root, markers)


def survey(
    database: Database, query: Query, whole_repository: bool, on_broken: OnBroken = _refuse
) -> Survey:
    if whole_repository:
        layout = repository_layout(database, query, query.agent.markers)
        return survey_layout(database, query, layout, on_broken=on_broken)
    view = look(database, query)
    cwd = query.context.cwd
    return Survey(
        view.config, {cwd: view.plan}, view.candidates, {cwd: view.candidates}, view.problems, []
    )


def survey_layout(
    database: Database,
    query: Query,
    layout: RepoLayout,
    refresh: Refresh | None = None,
    on_broken: OnBroken = _refuse,
) -> Survey:
    store, agent, context = query
    disk, texts = new_disk(database, context), Texts(store)
    with database.reading():
        plans, broken = packages.plans(disk, agent, context, layout)
    if broken:
        on_broken(layout.root, context, broken.values())
    distinct = {(p.key, p.prefix): p for plan in plans.values() for p in plan.sources}
    places, problems = [], [*layout.problems, *_plan_problems(disk, plans.values())]
    problems += [problem("package-skipped", e.path, e.line, e.cause) for e in broken.values()]
    for place in distinct.values():
        if context.fence and not place.remote and disk.escapes(place.path):
            problems.append(problem("leaves-repository", place.path, 0, "the link"))
        else:
            places.append(place)

    def read(checked: Checked) -> Survey:
        def resolve(agent: Agent, plan: SearchPlan, ids: set[int] | None = None) -> list[Skill]:
            return finish(
                rank(database, agent, plan, checked, texts, ids=ids), agent, plan, checked
            )

        plain = agent._replace(one_per_file=False, folder_cap=None, described_by_body=False)
        files = resolve(plain, SearchPlan(places))
        found = warnings.of_places(database, context, agent, places, checked, files)
        if (committable := context.committable) is not None:
            ignored = {s.id for s in files if not s.origin.remote and s.location not in committable}
            found += [
                problem("not-locked", skill.location, 0, f"git ignores this {SKILL_FILE}")
                for skill in files
                if skill.id in ignored
            ]
            files = [skill for skill in files if skill.id not in ignored]
        names: dict[tuple[str, bool], dict[str, list[int]]] = {}
        for skill in files:
            names.setdefault(skill.origin.key, {}).setdefault(skill.name, []).append(skill.id)

        rulings = {}
        searched = {
            package: [place.key for place in plan.sources if place.key in names]
            for package, plan in plans.items()
        }
        for package, plan in plans.items():
            above = _package_above(package, searched)
            ids = _ids_to_rule_on(searched[package], searched[above] if above else [], names)
            ruling = resolve(agent, plan, ids) if ids else []
            rulings[package] = ruling
            found += warnings.of_duplicates(agent, ruling)
        everything = list(dict.fromkeys([*problems, *disk.problems, *found]))
        return Survey(disk, plans, files, rulings, everything, list(broken))

    return read_fresh(database, disk, context, places, read, refresh)


def _package_above(package: str, known: dict[str, list[tuple[str, bool]]]) -> str | None:
    while (parent := os.path.dirname(package)) != package:
        if parent in known:
            return parent
        package = parent
    return None


def _ids_to_rule_on(
    here: list[tuple[str, bool]],
    above: list[tuple[str, bool]],
    names: dict[tuple[str, bool], dict[str, list[int]]],
) -> set[int]:
    """The candidates of the names in places that came, went or changed their order."""
    same_order = [key for key in here if key in above] == [key for key in above if key in here]
    new = [key for key in here if not same_order or key not in above]
    open_names = {name for key in new for name in names[key]}
    for gone in set(above).difference(here):
        for key in here:
            open_names |= names[gone].keys() & names[key].keys()
    return {n for key in here for name in names[key].keys() & open_names for n in names[key][name]}


def _plan_problems(disk: ConfigReader, plans: Iterable[SearchPlan]) -> list[Problem]:
    """A relative `paths` entry is missing only if it leads nowhere from any package."""
    found: dict[Problem, None] = {}
    listed: set[Source] = set()
    for plan in plans:
        found |= dict.fromkeys(plan.problems)
        listed.update(place for place in plan.sources if place.kind == "path")
    useful = {
        (place.entry.file, place.entry.line, place.label)
        for place in listed
        if place.entry and disk.may_be_folder(place.path)
    }
    return [
        each
        for each in found
        if each.code != "missing-path"
        or not any((each.path, each.line) == at[:2] and f"'{at[2]}'" in each.cause for at in useful)
    ]
