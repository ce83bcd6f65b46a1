"""What would happen to the names if the skills that wait for one fix, such as trust, all loaded."""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from skilldb.agents.declaration import SearchPlan
from skilldb.lookup.precedence import strength, winner_over
from skilldb.lookup.resolve import Resolution, resolve
from skilldb.lookup.sync import Synced
from skilldb.model.fix import Reason
from skilldb.model.skill import ACTIVE, Skill


def clashing(
    resolution: Resolution, synced: Synced, reason: Reason, asked: Skill | None
) -> Iterator[Skill]:
    """Those that need another name: each that would displace a skill, and `asked` if it lost."""
    plan, searched = resolution.plan, resolution.searched
    # The resolution may be of one name alone.
    names = {asked.name} if asked else set()
    for verdicts in searched:
        if not verdicts.source.deferred:
            names.update(skill.name for skill in verdicts.all_skills())
    candidates = resolve(plan, searched, synced, names).candidates

    for _, group in groupby(candidates, attrgetter("name")):
        rivals = list(group)
        active = [skill for skill in rivals if skill.status == ACTIVE]
        waiting = {s.real: s for s in rivals if s.reason == reason and not s.origin.plugin}
        for skill in waiting.values():
            loaded = [*active, *waiting.values()]
            displaces = any(s.sha256 != skill.sha256 and _loses(plan, s, [skill]) for s in active)
            if displaces or (asked and skill.real == asked.real and _loses(plan, skill, loaded)):
                yield skill


def _loses(plan: SearchPlan, skill: Skill, rivals: list[Skill]) -> bool:
    """Whether one of the rivals wins, if all are in effect."""
    own = skill.replace(status=ACTIVE)
    ranked = [own, *(each.replace(status=ACTIVE) for each in rivals if each.real != skill.real)]
    ranked.sort(key=lambda each: strength(plan, each), reverse=True)
    return winner_over(plan, own, ranked) is not None
