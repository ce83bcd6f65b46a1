"""Comparing what the agents see."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from skilldb.audit.packages import survey, survey_layout
from skilldb.discovery import agents, faults
from skilldb.discovery.context import Context
from skilldb.discovery.disk import Disk
from skilldb.discovery.plan import Agent, Plan
from skilldb.errors import ConfigError
from skilldb.lookup.skill import Skill
from skilldb.lookup.survey import Survey, repository_layout
from skilldb.lookup.view import Asker
from skilldb.problems import WARNING, Problem, bad_config, problem


class Seen(NamedTuple):
    name: str
    agents: dict[str, list[Skill]]  # Empty for an agent that does not have it.
    differs: bool  # Whether the name stands for more than one content.


def table(asker: Asker) -> list[Seen]:
    rows: dict[str, dict[str, list[Skill]]] = {}
    for agent in agents.every():
        try:
            view = asker._replace(agent=agent).view()
        except ConfigError as error:
            asker.warn([bad_config(error)])
            continue
        asker.warn(found for found in view.problems if found.unseen)
        for skill in view.skills:
            row = rows.setdefault(skill.name, {name: [] for name in agents.NAMES})
            row[agent.name].append(skill)
    return [
        Seen(name, row, len({skill.sha256 for skills in row.values() for skill in skills}) > 1)
        for name, row in sorted(rows.items())
    ]


def _as(asker: Asker, agent: Agent) -> Asker:
    """A side look for another agent, which is never worth a request."""
    return asker._replace(agent=agent).offline()


def hint(asker: Asker) -> Iterator[Problem]:
    """For a folder with no skills: the other agents that have some."""
    options = []
    for agent in agents.every():
        if agent.name != asker.agent.name:
            try:
                count = len(_as(asker, agent).view().skills)
            except ConfigError:
                continue
            options += [f"--agent {agent.name} has {count}"] if count else []
    if options:
        yield problem("other-agent", asker.agent.name, 0, ", ".join(options))


def surveyor(asker: Asker, whole_repository: bool) -> Callable[..., Survey]:
    """A survey that any agent can take. They share one walk of the repository."""
    if not whole_repository:
        return partial(survey, whole_repository=False)
    layout = asker.session.lookup(partial(repository_layout, asker=asker, markers=agents.markers()))
    return partial(survey_layout, layout=layout)


def disagreements(asker: Asker, look: Callable[..., Survey]) -> Iterator[Problem]:
    """Files that one agent loads and another rejects."""
    verdicts: dict[str, dict[str, list[str]]] = {}
    for agent in agents.every():

        def trusting(disk: Disk, context: Context, agent: Agent = agent) -> Plan:
            plan = agent.plan(disk, context)
            return Plan(plan.places + [place for place, _ in plan.ignored if not place.entry])

        other = _as(asker, agent._replace(plan=trusting, real_locations=False))
        try:
            found = asker.session.lookup(partial(look, asker=other))
        except ConfigError as error:
            yield bad_config(error)._replace(severity=WARNING)
            continue
        rejected = agent.skips | agent.repairs | faults.OUT_OF_REACH
        for skill in found.files:
            if not skill.faults & faults.UNREADABLE:
                file = os.path.join(found.disk.real(skill.directory), "SKILL.md")
                verdicts.setdefault(file, {})[agent.name] = faults.codes(skill.faults & rejected)
    for file, by_agent in verdicts.items():
        loaders = [name for name, codes in by_agent.items() if not codes]
        rejecters = [f"{name} ({', '.join(codes)})" for name, codes in by_agent.items() if codes]
        if loaders and rejecters:
            cause = f"loaded by {', '.join(loaders)}, but rejected by {', '.join(rejecters)}"
            yield problem("agents-disagree", file, 1, cause)
