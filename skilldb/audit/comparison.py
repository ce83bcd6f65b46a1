"""Comparing what the agents see."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from skilldb import agents
from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import Agent, SearchPlan
from skilldb.audit.packages import survey, survey_layout
from skilldb.errors import ConfigError
from skilldb.lookup.skill import Skill
from skilldb.lookup.survey import Survey, repository_layout
from skilldb.lookup.view import Query
from skilldb.model import faults
from skilldb.model.context import Context
from skilldb.model.problems import WARNING, Problem, bad_config, problem


class AgentsRow(NamedTuple):
    name: str
    agents: dict[str, list[Skill]]  # Empty for an agent that does not have it.
    differs: bool  # Whether the name stands for more than one content.


def table(query: Query) -> list[AgentsRow]:
    rows: dict[str, dict[str, list[Skill]]] = {}
    for agent in agents.every():
        try:
            view = query._replace(agent=agent).view()
        except ConfigError as error:
            query.warn([bad_config(error)])
            continue
        query.warn(found for found in view.problems if found.unseen)
        for skill in view.skills:
            row = rows.setdefault(skill.name, {name: [] for name in agents.NAMES})
            row[agent.name].append(skill)
    return [
        AgentsRow(name, row, len({skill.sha256 for skills in row.values() for skill in skills}) > 1)
        for name, row in sorted(rows.items())
    ]


def _as(query: Query, agent: Agent) -> Query:
    """A side look for another agent, which is never worth a request."""
    return query._replace(agent=agent).offline()


def hint(query: Query) -> Iterator[Problem]:
    """For a folder with no skills: the other agents that have some."""
    options = []
    for agent in agents.every():
        if agent.name != query.agent.name:
            try:
                count = len(_as(query, agent).view().skills)
            except ConfigError:
                continue
            options += [f"--agent {agent.name} has {count}"] if count else []
    if options:
        yield problem("other-agent", query.agent.name, 0, ", ".join(options))


def surveyor(query: Query, whole_repository: bool) -> Callable[..., Survey]:
    """A survey that any agent can take. They share one walk of the repository."""
    if not whole_repository:
        return partial(survey, whole_repository=False)
    layout = query.store.lookup(partial(repository_layout, query=query, markers=agents.markers()))
    return partial(survey_layout, layout=layout)


def disagreements(query: Query, look: Callable[..., Survey]) -> Iterator[Problem]:
    """Files that one agent loads and another rejects."""
    verdicts: dict[str, dict[str, list[str]]] = {}
    for agent in agents.every():

        def trusting(disk: ConfigReader, context: Context, agent: Agent = agent) -> SearchPlan:
            plan = agent.plan(disk, context)
            return SearchPlan(
                plan.sources + [place for place, _ in plan.ignored if not place.entry]
            )

        other = _as(query, agent._replace(plan=trusting, real_locations=False))
        try:
            found = query.store.lookup(partial(look, query=other))
        except ConfigError as error:
            yield bad_config(error)._replace(severity=WARNING)
            continue
        rejected = agent.skips | agent.repairs | faults.OUT_OF_REACH
        for skill in found.files:
            if not skill.faults & faults.UNREADABLE:
                file = os.path.join(found.config.real(skill.directory), "SKILL.md")
                verdicts.setdefault(file, {})[agent.name] = faults.codes(skill.faults & rejected)
    for file, by_agent in verdicts.items():
        loaders = [name for name, codes in by_agent.items() if not codes]
        rejecters = [f"{name} ({', '.join(codes)})" for name, codes in by_agent.items() if codes]
        if loaders and rejecters:
            cause = f"loaded by {', '.join(loaders)}, but rejected by {', '.join(rejecters)}"
            yield problem("agents-disagree", file, 1, cause)
