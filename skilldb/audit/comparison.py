"""Comparing what the agents see."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from skilldb import agents
from skilldb.lookup.answer import Answer
from skilldb.lookup.query import Query
from skilldb.model import faults
from skilldb.model.layout import SKILL_FILE
from skilldb.model.problems import Problem, problem
from skilldb.model.skill import ACTIVE, Skill


class AgentsRow(NamedTuple):
    """One name, and what each agent has under it."""

    name: str
    agents: dict[str, list[Skill]]  # Empty for an agent that does not have it.
    differs: bool  # Whether the name stands for more than one content.


def for_every_agent(query: Query) -> Query:
    return query._replace(agents=agents.every())


def table(query: Query) -> list[AgentsRow]:
    """A row for each name that any agent has in effect."""
    answer = for_every_agent(query).answer()
    query.warn(each for each in answer.problems if each.unseen or each.code == "bad-config")
    by_name: dict[str, dict[str, list[Skill]]] = {}
    for plan, candidates, _ in answer.resolutions:
        for skill in candidates:
            if skill.status == ACTIVE:
                row = by_name.setdefault(skill.name, {name: [] for name in agents.NAMES})
                row[plan.agent.name].append(skill)
    rows = []
    for name, row in sorted(by_name.items()):
        contents = {skill.sha256 for skills in row.values() for skill in skills}
        rows.append(AgentsRow(name, row, differs=len(contents) > 1))
    return rows


def hint(query: Query) -> Iterator[Problem]:
    """For a folder with no skills: the other agents that have some."""
    options = []
    for plan, candidates, _ in for_every_agent(query).offline().answer().resolutions:
        count = sum(skill.status == ACTIVE for skill in candidates)
        if count and plan.agent not in query.agents:
            options.append(f"--agent {plan.agent.name} has {count}")
    if options:
        yield problem("other-agent", query.agents[0].name, 0, ", ".join(options))


def disagreements(answer: Answer) -> Iterator[Problem]:
    """Files that one agent loads and another rejects, in an answer for every agent."""
    rejections: dict[str, dict[str, list[str]]] = {}
    for plan, candidates, _ in answer.resolutions:
        rejected = plan.agent.skips | plan.agent.repairs | faults.OUT_OF_REACH
        for skill in candidates:
            if not skill.faults & faults.UNREADABLE:
                file = os.path.join(answer.config.real(skill.directory), SKILL_FILE)
                codes = faults.codes(skill.faults & rejected) if skill.faults & rejected else []
                rejections.setdefault(file, {})[plan.agent.name] = codes
    for file, by_agent in rejections.items():
        loaders = [name for name, codes in by_agent.items() if not codes]
        rejecters = [f"{name} ({', '.join(codes)})" for name, codes in by_agent.items() if codes]
        if loaders and rejecters:
            cause = f"loaded by {', '.join(loaders)}, but rejected by {', '.join(rejecters)}"
            yield problem("agents-disagree", file, 1, cause)
