"""Several agents' skills as one list, in which a real file is one row."""

import os
from collections.abc import Hashable, Iterable
from operator import attrgetter

from skilldb.agents import REFERENCE
from skilldb.agents.config_reader import ConfigReader
from skilldb.lookup.precedence import DUPLICATE, TIE
from skilldb.lookup.resolve import Resolution
from skilldb.lookup.warnings import shadowings
from skilldb.model.problems import Problem
from skilldb.model.skill import ACTIVE, DEFERRED, DISABLED, SHADOWED, SKIPPED, UNREAD, Skill

_BEST_FIRST = (ACTIVE, DEFERRED, DISABLED, SHADOWED, SKIPPED, UNREAD)
# For both, the most restrictive comes last.
_PERMISSIONS = ("allow", "ask", "deny")
_INVOKERS = ("both", "model", "user")


def rows_of(resolutions: Iterable[Resolution]) -> list[Skill]:
    """A row for each real file, by name. The first agent for which it fares best describes it."""
    views: dict[str, list[Skill]] = {}
    for resolution in resolutions:
        for skill in resolution.candidates:
            views.setdefault(skill.real, []).append(skill)
    rows = [_row(same) if len(same) > 1 else same[0] for same in views.values()]
    rows.sort(key=attrgetter("name"))
    return rows


def better_row(one: Skill, other: Skill) -> Skill:
    """One file as two projects have it: the better status, with every agent that gives it."""
    if one.status == other.status:
        return one.replace(agents=tuple(sorted({*one.agents, *other.agents})))
    return min(one, other, key=lambda skill: _BEST_FIRST.index(skill.status))


def _row(views: list[Skill]) -> Skill:
    """One skill from all that the agents make of one file."""
    lead = views[0]
    if lead.status != ACTIVE:
        lead = min(views, key=lambda skill: _BEST_FIRST.index(skill.status))
    if ":" in lead.name:  # Where only some agents add a prefix, the plain name stands.
        plain = (each for each in views if each.status == lead.status and ":" not in each.name)
        lead = next(plain, lead)
    status, permission, invoked_by = lead.status, lead.permission, lead.invoked_by
    agents: tuple[str, ...] = ()
    also_at: tuple[str, ...] = ()
    for skill in views:
        if skill.status == status and skill.agents[0] not in agents:
            agents += skill.agents
        if skill.location != lead.location and skill.location not in also_at:
            also_at += (skill.location,)
        # A restriction counts even from an agent that does not have the skill in effect just now.
        if skill.permission != permission:
            permission = max(permission, skill.permission, key=_PERMISSIONS.index)
        if skill.invoked_by != invoked_by:
            invoked_by = max(invoked_by, skill.invoked_by, key=_INVOKERS.index)
    return lead.replace(
        description=lead.file.description or lead.description,  # Not in one agent's spelling.
        agents=agents,
        also_at=also_at,
        permission=permission,
        invoked_by=invoked_by,
    )


def problems_of(resolutions: list[Resolution], config: ConfigReader) -> list[Problem]:
    """The agents' problems, each once however many agents and links lead to it.

    What is only one agent's quirk is left to `doctor` and `why`.
    """
    found: dict[Hashable, Problem] = {}
    for resolution in resolutions:
        for each in resolution.problems:
            if each.code != "untrusted-folder":
                folder, name = os.path.split(each.path)
                real_folder = config.real(folder) if os.path.isabs(folder) else folder
                found.setdefault((real_folder, name, each.code, each.line, each.cause), each)
    if not any(resolution.file_problems for resolution in resolutions):
        return list(found.values())

    loaded: set[str] = set()
    for resolution in resolutions:
        loaded.update(skill.real for skill in resolution.candidates if skill.status != SKIPPED)
    for resolution in resolutions:
        winners = {id(loser): winner for winner, loser in shadowings(resolution.candidates)}
        for skill, each in resolution.file_problems:
            if each.code in (TIE, DUPLICATE):
                winner = winners[id(skill)]
                # People keep equal copies on purpose, one for each agent's folder.
                if winner.sha256 != skill.sha256 or resolution.plan.agent.name == REFERENCE:
                    found.setdefault(frozenset((winner.real, skill.real)), each)
            elif skill.status != SKIPPED or skill.real not in loaded or each.unseen:
                found.setdefault((skill.real, each.code, each.line), each)
    return list(found.values())
