"""The problems that bear on an answer."""

import os
from collections.abc import Iterable, Iterator
from itertools import groupby

from skilldb import limits
from skilldb.agents.declaration import Agent
from skilldb.lookup.freshness import Checked
from skilldb.lookup.skill import SHADOWED, SKIPPED, Skill
from skilldb.model import faults
from skilldb.model.context import Context
from skilldb.model.problems import ERROR, WARNING, Problem, StoredProblem, problem
from skilldb.model.source import Source
from skilldb.store import reads
from skilldb.store.database import Database

_ALWAYS = faults.mask("not-utf-8", "too-large")


def of_places(
    database: Database,
    context: Context,
    agent: Agent,
    places: Iterable[Source],
    checked: Checked,
    candidates: list[Skill],
) -> list[Problem]:
    """What the walk met in the places, and what is wrong with the candidates' files."""
    told = agent.skips | agent.repairs | _ALWAYS
    quiet = faults.UNREADABLE | faults.OUT_OF_REACH
    faulty = {
        (skill.origin.key, skill.folder): skill
        for skill in candidates
        if skill.faults & told and not skill.faults & quiet
    }
    found = []
    for place in {place.key: place for place in places}.values():
        if place.remote:
            from skilldb.lookup import remotes

            found += remotes.problems(place, checked.remotes.get(place.remote.identity), context)
        stored = checked.stored.get(place.key)
        for folder, note in reads.notes(database, stored.id) if stored else ():
            if folder is None:
                depth = note.path.removesuffix("/SKILL.md").count("/")
                if depth < agent.depths[1] or agent.depths[1] == limits.SOURCE_DEPTH:
                    path = os.path.join(place.path, note.path) if note.path else place.path
                    found.append(problem(note.code, path, note.line, note.detail))
            elif (skill := faulty.get((place.key, folder))) and faults.BITS[note.code] & told:
                found.append(_of_file(agent, skill, note))
    for skill in faulty.values():
        for code in faults.codes(skill.faults & told & (faults.LINKED_FILE | faults.FOREIGN)):
            found.append(_of_file(agent, skill, StoredProblem(code)))
    return found


def _of_file(agent: Agent, skill: Skill, note: StoredProblem) -> Problem:
    found, bit = problem(note.code, skill.location, note.line, note.detail), faults.BITS[note.code]
    if bit & (agent.skips | faults.UNUSABLE):
        return found._replace(severity=ERROR, cause=f"skipped: {found.cause}")
    if bit & agent.repairs and skill.status != SKIPPED:
        cause = f"repaired ({agent.name} skips this file): {found.cause}"
        return found._replace(severity=WARNING, cause=cause)
    return found


def same_file(one: Skill, other: Skill) -> bool:
    try:
        return one.sha256 == other.sha256 and os.path.samefile(one.location, other.location)
    except OSError:
        return False


def is_tie(agent: Agent, winner: Skill, loser: Skill) -> bool:
    """Whether the agent itself has no fixed rule for these two."""
    weak = agent.repairs | faults.FOREIGN
    together = (winner.origin.label, winner.source) == (loser.origin.label, loser.source)
    if winner.origin.remote:  # Only the files of one entry are in no fixed order.
        together = together and winner.folder.split("/")[0] == loser.folder.split("/")[0]
    return (together or agent.duplicates == "race") and not loser.faults & weak


def contests(candidates: list[Skill]) -> Iterator[list[Skill]]:
    """The candidates of each name that more than one loadable file has, the strongest first."""
    repeated = {skill.name for skill in candidates if skill.status == SHADOWED}
    loadable = (s for s in candidates if s.name in repeated and s.status != SKIPPED)
    for _, group in groupby(loadable if repeated else (), key=lambda skill: skill.name):
        yield list(group)


def of_duplicates(agent: Agent, candidates: list[Skill]) -> list[Problem]:
    return [
        problem(
            "tie" if is_tie(agent, winner, loser) else "duplicate",
            loser.location,
            detail=f"'{loser.name}' is shadowed by {winner.location}",
        )
        for winner, *losers in contests(candidates)
        for loser in losers
        if not (loser.off_because or same_file(winner, loser))
    ]
