"""From a plan and the files of its sources to who wins, and why the others do not."""

from collections import Counter
from collections.abc import Collection
from itertools import combinations, groupby
from operator import attrgetter
from typing import NamedTuple

from skilldb.agents.declaration import SearchPlan
from skilldb.lookup import warnings
from skilldb.lookup.precedence import ALIAS, strength, why_it_loses, winner_over
from skilldb.lookup.sync import Synced
from skilldb.lookup.verdicts import SourceVerdicts
from skilldb.model.fix import USER_ONLY, Reason
from skilldb.model.problems import Problem
from skilldb.model.skill import ACTIVE, DISABLED, SHADOWED, Skill
from skilldb.model.source import COMMANDS, Source
from skilldb.paths import within


class Resolution(NamedTuple):
    """One agent's skills in one folder."""

    plan: SearchPlan
    searched: list[SourceVerdicts]
    candidates: list[Skill]  # Every file, by name, the strongest first.
    problems: list[Problem]  # Of its config and its sources.
    file_problems: list[tuple[Skill, Problem]]


def resolve(
    plan: SearchPlan,
    searched: list[SourceVerdicts],
    synced: Synced,
    names: Collection[str] | None = None,
) -> Resolution:
    """Settle every name, or only those given."""
    candidates = []
    for verdicts in searched:
        candidates += verdicts.all_skills() if names is None else verdicts.named(names)

    if plan.agent.one_per_file and _may_share_files(searched):
        candidates = _load_each_file_once(plan, searched, candidates)
    candidates.sort(key=attrgetter("name"))
    _settle_contests(plan, candidates)
    if plan.permission or plan.switched_off:
        candidates = [_under_settings(plan, skill) for skill in candidates]
    problems = warnings.of_plan(plan, synced, searched)
    file_problems = warnings.of_files(plan, synced, candidates)
    return Resolution(plan, searched, candidates, problems, file_problems)


def _may_share_files(searched: list[SourceVerdicts]) -> bool:
    if any(verdicts.has_links for verdicts in searched):
        return True
    roots = sorted(verdicts.real_root for verdicts in searched)
    return any(within(later, earlier) for earlier, later in combinations(roots, 2))


def _load_each_file_once(
    plan: SearchPlan, searched: list[SourceVerdicts], candidates: list[Skill]
) -> list[Skill]:
    """Of several paths to one file, only one stays, whatever the names that they give it."""
    hashes = {skill.sha256 for skill in candidates}
    loaded: set[str] = set()
    repeats: dict[int, Skill] = {}
    for _, batch in groupby(reversed(searched), lambda each: _batch_of(plan, each)):
        skills = [skill for verdicts in batch for skill in verdicts.with_hashes(hashes)]
        for skill in sorted(skills, key=attrgetter("name", "folder")):
            if skill.status != ACTIVE:
                continue
            real = skill.real
            if real in loaded:
                reason = Reason(ALIAS, f"{real} loads only once")
                repeats[id(skill)] = skill.replace(
                    status=SHADOWED, reason=reason, location=skill.found_at
                )
            loaded.add(real)
    return [repeats.get(id(skill), skill) for skill in candidates]


def _batch_of(plan: SearchPlan, verdicts: SourceVerdicts) -> Source | None:
    """Sources are loaded one by one, but an agent may take all its own commands together."""
    source = verdicts.source
    is_pooled = plan.agent.sorts_commands and source.walk == COMMANDS and not source.plugin
    return None if is_pooled else source


def _settle_contests(plan: SearchPlan, candidates: list[Skill]) -> None:
    """Put the files of each name in order of strength, and mark the losers."""
    counts = Counter(map(attrgetter("name"), candidates))
    if len(counts) == len(candidates):
        return
    start = 0
    for count in counts.values():  # In the order of the candidates, which are sorted by name.
        if count > 1:
            candidates[start : start + count] = _contest(plan, candidates[start : start + count])
        start += count


def _contest(plan: SearchPlan, rivals: list[Skill]) -> list[Skill]:
    rivals = sorted(rivals, key=lambda skill: strength(plan, skill), reverse=True)
    ranked = []
    for skill in rivals:
        winner = winner_over(plan, skill, rivals) if skill.status == ACTIVE else None
        if winner:
            skill = skill.replace(status=SHADOWED, reason=why_it_loses(plan, winner, skill))
        ranked.append(skill)
    return ranked


def _under_settings(plan: SearchPlan, skill: Skill) -> Skill:
    """The skill with its permission, and switched off if the agent's settings say so."""
    if plan.permission:
        permission = plan.permission.action_for(skill.name)
        if permission != skill.permission:
            skill = skill.replace(permission=permission)
    if plan.switched_off and skill.status == ACTIVE:
        reason = plan.switched_off(skill)
        if reason and reason.code == USER_ONLY:
            skill = skill.replace(invoked_by="user", reason=reason)
        elif reason:
            skill = skill.replace(status=DISABLED, reason=reason)
    return skill
