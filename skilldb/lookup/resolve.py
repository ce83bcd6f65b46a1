"""From the resolution query's rows to skills, with the agent's finishing rules applied."""

import os
from collections.abc import Callable, Collection, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

from skilldb.agents.declaration import RENAME_OR_MOVE, Agent, SearchPlan
from skilldb.lookup.freshness import Checked
from skilldb.lookup.skill import ACTIVE, DISABLED, SHADOWED, SKIPPED, Skill, Texts
from skilldb.model import faults
from skilldb.model.source import Source
from skilldb.store import resolution
from skilldb.store.database import Database

_DESCRIPTION_CUT = 1536


# The query's rows, and a skill for each.
Ranking = tuple[list[Any], list[Skill]]


def rank(
    database: Database,
    agent: Agent,
    plan: SearchPlan,
    checked: Checked,
    texts: Texts,
    name: str | None = None,
    ids: Collection[int] | None = None,
) -> Ranking:
    """Every candidate, by name and the strongest first; or only those of one name, or some ids.

    This reads only the database, so it may be done before the places are known to be fresh.
    """
    places = plan.sources
    searched = [
        (position, checked.stored[place.key].id, place.prefix, _place_faults(place, checked))
        for position, place in enumerate(places)
        if place.key in checked.stored
    ]
    rows = resolution.candidates(database, agent, searched, name, ids)
    if name is not None and agent.one_per_file and rows:
        # The same file may also be reached under another name, and load only there.
        twins = resolution.same_text(database, searched, [row[2] for row in rows])
        if set(twins) - (own := {row[6] for row in rows}):
            rows = resolution.candidates(database, agent, searched, ids=own.union(twins))

    skips, repairs = agent.skips | faults.UNUSABLE, agent.repairs
    losing = ACTIVE if agent.duplicates == "kept" else SHADOWED
    roots = [place.path.rstrip(os.sep) + os.sep for place in places]
    permission = _permission(plan.permission)
    make = tuple.__new__  # Twice as fast as the constructor, over thousands of rows.
    skills = [
        make(
            Skill,
            (
                called,
                description or "",
                f"{roots[at]}{folder}/SKILL.md" if folder else f"{roots[at]}SKILL.md",
                sha256,
                SKIPPED if bits & skips else "repaired" if bits & repairs else "loaded",
                SKIPPED if bits & skips else losing if called == above else ACTIVE,
                permission(called) if permission else "allow",
                places[at],
                folder,
                bits,
                number,
                None,
                texts,
            ),
        )
        for (called, description, sha256, folder, bits, at, number, _), above in zip(
            rows, chain([None], map(itemgetter(0), rows)), strict=False
        )
    ]
    return rows, skills


def finish(
    ranking: Ranking, agent: Agent, plan: SearchPlan, checked: Checked, name: str | None = None
) -> list[Skill]:
    """Apply the agent's own rules, which may look at the disk."""
    rows, skills = ranking
    if agent.folder_cap:
        _cap_folders(skills, agent.folder_cap, checked)
    if agent.one_per_file:
        _one_per_file(skills, [row[5] for row in rows], agent.real_locations)
    if plan.switched_off:
        for n, (skill, row) in enumerate(zip(skills, rows, strict=True)):
            if skill.status == ACTIVE and (
                why := plan.switched_off(skill.name, row[7], skill.location, skill.origin)
            ):
                skills[n] = skill._replace(status=DISABLED, off_because=why)
    if agent.redescribe:
        skills = [s._replace(description=agent.redescribe(s.description)) for s in skills]
    if agent.described_by_body:
        skills = [s if s.description or s.status == SKIPPED else _described(s) for s in skills]
    return skills if name is None else [skill for skill in skills if skill.name == name]


def _place_faults(place: Source, checked: Checked) -> int:
    if place.remote is None:
        return 0
    from skilldb.remote.terms import FILES_FORMAT

    return faults.FOREIGN if checked.remotes[place.remote.identity].format != FILES_FORMAT else 0


def _permission(rules: Sequence[tuple[str, str]]) -> Callable[[str], str] | None:
    if not rules:
        return None
    import fnmatch
    import re

    matchers = [
        (re.compile(fnmatch.translate(pattern.replace("[", "[[]"))).match, action)
        for pattern, action in reversed(rules)
    ]

    def action_for(name: str) -> str:
        for matches, action in matchers:
            if matches(name):
                return action
        return "allow"

    return action_for


def _described(skill: Skill) -> Skill:
    if faults.may_be_private(skill.faults):
        return skill
    first_line = skill.content.lstrip().partition("\n")[0].strip()
    return skill._replace(description=first_line[:_DESCRIPTION_CUT])


def _cap_folders(skills: list[Skill], cap: int, checked: Checked) -> None:
    def level_order(folder: str) -> tuple[int, list[str]]:
        return folder.count("/"), folder.split("/")

    last_read = {}
    for key, stored in checked.stored.items():
        kinds = stored.snapshot.kinds.decode().lower()
        if kinds.count("d") > cap:
            below = zip(stored.snapshot.path_list()[1:], kinds[1:], strict=True)
            last_read[key] = sorted(level_order(p) for p, kind in below if kind == "d")[cap - 2]
    for n, skill in enumerate(skills if last_read else ()):
        last = last_read.get(skill.origin.key)
        if last and skill.status == ACTIVE and level_order(skill.folder) > last:
            why = f"the agent reads only the first {cap:,} folders of {skill.origin.path}"
            skills[n] = skill._replace(status=DISABLED, off_because=(why, RENAME_OR_MOVE))


def _one_per_file(skills: list[Skill], positions: list[int], real_locations: bool) -> None:
    """Of several paths to one file, only that in the strongest place stays in effect."""
    roots = {path: os.path.realpath(path) for path in {skill.origin.path for skill in skills}}
    if all(path == real for path, real in roots.items()) and not any(
        skill.faults & faults.LINKED for skill in skills
    ):
        return
    seen = set()
    for n in sorted(range(len(skills)), key=lambda n: -positions[n]):
        skill = skills[n]
        if skill.status == ACTIVE:
            real = roots[skill.origin.path] + skill.location[len(skill.origin.path) :]
            real = os.path.realpath(real) if skill.faults & faults.LINKED else real
            if real in seen:
                why = f"{real} loads only once", None
                skills[n] = skill._replace(status=SHADOWED, off_because=why)
            elif real_locations:
                skills[n] = skill._replace(location=real)
            seen.add(real)
