"""`cost`: what each agent tells its model of the skills here, and how large that is."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from skilldb import agents
from skilldb.agents.listing import (
    Line,
    Listed,
    Listing,
    Offer,
    Unit,
    tokens_in,
    without_budget,
)
from skilldb.lookup.answer import Answer, offered_to_model
from skilldb.lookup.query import Query, look_up
from skilldb.lookup.resolve import Resolution
from skilldb.model import faults
from skilldb.model.problems import Problem, problem
from skilldb.model.skill import ACTIVE, DEFERRED, Skill, texts_of
from skilldb.store import derived
from skilldb.store.database import Database

_WHEN_TO_USE = faults.mask("when-to-use")


class SkillCost(NamedTuple):
    """What one agent sends of one skill. The numbers of tokens are estimates."""

    skill: Skill
    listed: Listed
    listing_tokens: int  # In every conversation.
    body_tokens: int  # When it is used.
    plugin: str | None
    remedy: str | None  # Why the model gets less than the description, and what would help.


class AgentCost(NamedTuple):
    """One agent's list. `budget`, `used` and `needed` count the agent's bundled skills too."""

    agent: str
    budget: int | None  # None if there is none, or the rule is not known.
    used: int
    needed: int  # What it would take to cut nothing.
    unit: Unit
    tokens: int  # The sum of the skills' `listing_tokens`.
    checked_against: str | None  # The agent's version. None if the rule is not known.
    estimates: list[str]  # The fields that are estimates.
    skills: list[SkillCost]  # The costliest first.


def cost(query: Query, context_window: int | None) -> list[AgentCost]:
    def work(database: Database) -> list[AgentCost]:
        answer = look_up(database, query.where(search_repository=True))
        query.warn(each for each in answer.problems if each.unseen)
        return costs_in(database, answer, context_window)

    return query.store.lookup(work)


def costs_in(
    database: Database, answer: Answer, context_window: int | None = None
) -> list[AgentCost]:
    """For each agent that has a skill in effect."""
    listings = {}
    for resolution in answer.resolutions:
        if any(skill.status == ACTIVE for skill in resolution.candidates):
            listings[resolution.plan.agent.name] = listing_of(answer, resolution, context_window)
    bodies = body_tokens(
        database, [line.skill for each in listings.values() for line in each.lines]
    )

    found = []
    for agent, listing in listings.items():
        skills = []
        for skill, listed, text, remedy in listing.lines:
            plugin = skill.origin.label if skill.origin.plugin else None
            body = bodies.get(skill.sha256 or "", 0)
            skills.append(SkillCost(skill, listed, tokens_in(text), body, plugin, remedy))
        skills.sort(key=lambda each: (-each.listing_tokens, -each.body_tokens))
        estimates = ["tokens", "listing_tokens", "body_tokens"]
        if listing.budget is None:
            estimates += ["used", "needed"]
        sizes = (listing.budget, listing.used, listing.needed, listing.unit)
        tokens = sum(each.listing_tokens for each in skills)
        found.append(AgentCost(agent, *sizes, tokens, listing.checked_against, estimates, skills))
    return found


def listing_of(
    answer: Answer, resolution: Resolution, context_window: int | None = None
) -> Listing:
    """The resolution must be of every name."""
    offered, hidden = offered_to_model(resolution)
    hidden += [skill for skill in resolution.candidates if skill.status == DEFERRED]
    offer = Offer(resolution.plan, answer.config, offered, _when_to_use, context_window)
    rule = agents.part(resolution.plan.agent.name, "listing")
    listing: Listing = rule.listing(offer) if rule else without_budget(offer)
    return listing._replace(lines=listing.lines + [Line(skill, "hidden") for skill in hidden])


def _when_to_use(skill: Skill) -> str | None:
    if not skill.file.faults & _WHEN_TO_USE:
        return None
    return str(skill.metadata.get("when_to_use") or "").strip() or None


def body_tokens(database: Database, skills: Sequence[Skill]) -> dict[str, Any]:
    """By the hash of each skill's text."""
    by_hash = {s.sha256: s for s in skills if s.sha256 and not s.file.faults & faults.PRIVATE}

    def compute(missing: list[str]) -> dict[str, int]:
        texts = texts_of([by_hash[digest] for digest in missing])
        return {key: tokens_in(json.loads(t.body)) for key, t in zip(missing, texts, strict=True)}

    return derived.values(database, "body-tokens-1", by_hash, compute)


def over_budget(answer: Answer, resolution: Resolution) -> Problem | None:
    """The finding for `doctor`, if the agent has to cut its list."""
    agent, cwd = resolution.plan.agent, resolution.plan.context.cwd
    if not (resolution.candidates and agent.has_budget):
        return None
    listing = listing_of(answer, resolution)
    if listing.budget is None or listing.needed <= listing.budget:
        return None
    sizes = f"{listing.needed:,} {listing.unit}, and its budget is {listing.budget:,}"
    found = problem("over-budget", cwd, 0, f"{agent.name}'s list of skills needs {sizes}")
    return found._replace(fix=f"{found.fix}, or {listing.remedy}")
