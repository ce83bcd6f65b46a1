"""Comparing what the agents see."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from skilldb import agents
from skilldb.agents.config_reader import ConfigReader
from skilldb.lookup.answer import Answer
from skilldb.lookup.query import Query
from skilldb.model.problems import Problem, problem
from skilldb.model.skill import ACTIVE, DEFERRED, Skill


class AgentsRow(NamedTuple):
    """One name, and what each agent has under it."""

    name: str
    agents: dict[str, list[Skill]]  # Empty for an agent that does not have it.
    differs: bool  # Whether the name stands for more than one content.


def for_every_agent(query: Query) -> Query:
    return query._replace(agents=agents.every())


def table(query: Query) -> list[AgentsRow]:
    """A row for each name that any agent has in effect, now or later."""
    answer = for_every_agent(query).answer()
    query.warn(each for each in answer.problems if each.unseen)
    by_name: dict[str, dict[str, list[Skill]]] = {}
    for resolution in answer.resolutions:
        for skill in resolution.candidates:
            if skill.status in (ACTIVE, DEFERRED):
                row = by_name.setdefault(skill.name, {name: [] for name in agents.NAMES})
                row[resolution.plan.agent.name].append(skill)
    rows = []
    for name, row in sorted(by_name.items()):
        contents = {skill.sha256 for skills in row.values() for skill in skills}
        rows.append(AgentsRow(name, row, differs=len(contents) > 1))
    return rows


def more_for_others(query: Query) -> dict[str, int]:
    """For each agent that the query leaves out, how many skills it has that the others lack."""
    asked = {agent.name for agent in query.agents_in(ConfigReader(query.context))}
    if len(asked) > 1:
        return {}
    counts: Counter[str] = Counter()
    for skill in for_every_agent(query).offline().answer().skills:
        if asked.isdisjoint(skill.agents):
            counts.update(skill.agents)
    return dict(sorted(counts.items()))


def hint(query: Query, empty: Answer) -> Iterator[Problem]:
    """For a folder in which one agent has no skills: the others that have some."""
    options = [f"--agent {agent} has {count}" for agent, count in more_for_others(query).items()]
    if options:
        yield problem("other-agent", empty.agents[0], 0, ", ".join(options))
