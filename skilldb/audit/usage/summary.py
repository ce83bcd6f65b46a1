"""The recorded uses, set against the skills that are in effect here."""

import os
import time
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from typing import Literal, NamedTuple

from skilldb import clock
from skilldb.audit.cost import SkillCost, costs_in
from skilldb.audit.provenance.facts import SkillFacts
from skilldb.audit.usage.recording import Unread, record_uses
from skilldb.lookup.answer import Answer
from skilldb.lookup.merge import rows_of
from skilldb.lookup.query import Query, look_up
from skilldb.model.problems import problem
from skilldb.model.skill import ACTIVE, DEFERRED, Skill
from skilldb.store import uses as stored
from skilldb.store.database import Database
from skilldb.store.uses import Tally

UseVerdict = Literal["used", "unused", "too-new", "unknown"]
_YOUNGEST_JUDGED = 14 * 86_400


class SkillUsage(NamedTuple):
    """How one real file was used, from any folder."""

    skill: Skill
    uses: int
    last_used: str | None
    by: dict[str, int]  # The uses by who invoked it: the model or the user.
    used_in: dict[str, int]  # The uses by agent.
    verdict: UseVerdict
    listing_tokens: int  # The most that any agent sends of it in every conversation.
    body_tokens: int


class OtherUsage(NamedTuple):
    """A skill that was used, and is not among those here."""

    name: str
    location: str | None
    uses: int
    last_used: str | None


class Usage(NamedTuple):
    since: str | None  # The start of what could be observed. None if nothing could.
    agents: dict[str, str | None]  # The same for each agent that has records or skills.
    skills: list[SkillUsage]  # The most used first, and of the rest the costliest.
    elsewhere: list[OtherUsage]
    unread: list[Unread]


def usage(query: Query, since: str | datetime | None) -> Usage:
    start = clock.moment(since) if since else 0

    def work(database: Database) -> Usage:
        unread = record_uses(database, query, start)
        answer = look_up(database, query.offline())
        query.warn(each for each in answer.problems if each.unseen)
        query.warn(problem("transcript-unread", each.path, 0, each.cause) for each in unread)

        periods = observed_since(database, start)
        observed = {agent: at for agent, at in periods.items() if agent in answer.agents}
        by_file: dict[str, list[Tally]] = {}
        for tally in stored.tallies(database, start):
            if tally.agent in answer.agents:
                by_file.setdefault(tally.location or tally.name, []).append(tally)
        skills = _rows(database, answer, by_file, observed.keys(), {each.agent for each in unread})
        concerned = {*observed, *(agent for row in skills for agent in row.skill.agents)}
        return Usage(
            since=clock.iso(min(observed.values(), default=None)),
            agents={agent: clock.iso(observed.get(agent)) for agent in sorted(concerned)},
            skills=skills,
            elsewhere=sorted(map(_other, by_file.values()), key=lambda each: -each.uses),
            unread=unread,
        )

    return query.store.audit(work)


def observed_since(database: Database, start: float = 0) -> dict[str, float]:
    """For each agent with records from `start` on, the time of the first that was ever read."""
    found: dict[str, float] = {}
    for agent, progress in stored.progress(database).values():
        if progress["since"] and progress["until"] >= start:
            at = max(progress["since"], start)
            found[agent] = min(at, found.get(agent, at))
    return found


def _other(tallies: list[Tally]) -> OtherUsage:
    last = max(tallies, key=lambda tally: tally.last)
    return OtherUsage(last.name, last.location, sum(t.uses for t in tallies), clock.iso(last.last))


def _rows(
    database: Database,
    answer: Answer,
    by_file: dict[str, list[Tally]],
    observed: Collection[str],
    partly_unread: set[str],
) -> list[SkillUsage]:
    """The tallies that belong to a row are taken out of `by_file`."""
    skills = rows_of(answer.resolutions)
    skills = [each for each in skills if each.status in (ACTIVE, DEFERRED) or each.real in by_file]
    costliest: dict[str, SkillCost] = {}
    for each in (skill for agent in costs_in(database, answer) for skill in agent.skills):
        if each.listing_tokens >= costliest.get(each.skill.real, each).listing_tokens:
            costliest[each.skill.real] = each
    young = _young(database, answer, [each for each in skills if each.real not in by_file])

    rows = []
    for skill in skills:
        by, used_in = Counter(model=0, user=0), Counter[str]()
        tallies = by_file.pop(skill.real, [])
        for tally in tallies:
            by[tally.kind] += tally.uses
            used_in[tally.agent] += tally.uses
        verdict: UseVerdict = "too-new" if skill.real in young else "unused"
        if tallies:
            verdict = "used"
        elif partly_unread.intersection(skill.agents) or set(observed).isdisjoint(skill.agents):
            verdict = "unknown"
        last = clock.iso(max((tally.last for tally in tallies), default=None))
        cost = costliest.get(skill.real)
        tokens = (cost.listing_tokens, cost.body_tokens) if cost else (0, 0)
        rows.append(SkillUsage(skill, by.total(), last, dict(by), dict(used_in), verdict, *tokens))
    return sorted(rows, key=lambda row: (-row.uses, -row.listing_tokens))


def _young(database: Database, answer: Answer, skills: list[Skill]) -> set[str]:
    """Those of which neither their file's time, the log nor git shows that they are old enough."""
    limit = time.time() - _YOUNGEST_JUDGED
    young = [skill for skill in skills if _modified(skill) > limit]
    if young:
        first = stored.first_sightings(database, {skill.origin.path for skill in young})
        young = [skill for skill in young if first.get(skill.found_at, limit + 1) > limit]
    lifelines = SkillFacts(database, answer, young).lifelines
    old = {real for real, lifeline in lifelines.items() if lifeline.steps[0][0].at <= limit}
    return {skill.real for skill in young} - old


def _modified(skill: Skill) -> float:
    with suppress(OSError):
        return os.stat(skill.real).st_mtime
    return time.time()
