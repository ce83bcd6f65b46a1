"""Why a skill is in effect, or why it is not."""

import os
from collections import Counter
from typing import NamedTuple

from skilldb.audit import absence
from skilldb.audit.absence import Absence
from skilldb.errors import ConfigError
from skilldb.lookup.answer import Answer
from skilldb.lookup.query import Query
from skilldb.lookup.warnings import file_faults
from skilldb.model import faults
from skilldb.model.layout import SKILL_FILE
from skilldb.model.problems import StoredProblem, problem
from skilldb.model.skill import ACTIVE, SHADOWED, SKIPPED, Skill

_LOOKED_UP = 20


class SourceLine(NamedTuple):
    source: str
    kind: str
    config: str | None  # The file and line that brought it in.
    files: int


class Verdict(NamedTuple):
    skill: Skill
    order: int  # Its source's place in `sources`, from 1.
    reason: str
    fix: str | None


class Explanation(NamedTuple):
    name: str
    in_effect: bool  # Of the file, if a path was asked about.
    winner: Skill | None
    shadowed: list[Skill]
    rule: str | None
    sources: list[SourceLine]  # The weakest first.
    candidates: list[Verdict]  # The strongest first.
    absent: list[Absence]  # Files that no source here leads to.
    suggestions: list[str]


def why(query: Query, subject: str) -> Explanation:
    answer = query.answer()
    query.warn(found for found in answer.problems if found.code in ("unreadable", "remote-failed"))
    name, file, asked = subject, None, None
    path = answer.context.typed_path(subject)
    is_name = any(skill.name == subject for skill in answer.candidates)
    if not is_name and (file := absence.skill_file_at(path)):
        asked = _found_as(answer, file)
        name = asked.name if asked else absence.name_in(file)

    own = [skill for skill in answer.candidates if skill.name == name]
    if not own and not file:  # The folder may be called so, and the header otherwise.
        own = [skill for skill in answer.candidates if os.path.basename(skill.directory) == name]
    winner = next((s for s in own if s.status == ACTIVE and s.name == name), None)
    lines = _sources(answer)
    order = {(line.source, line.kind): number for number, line in enumerate(lines, 1)}
    verdicts = [
        Verdict(skill, order[skill.origin.label, skill.source], *_reason(answer, skill, name, own))
        for skill in own
    ]
    if file:
        absent = [] if asked else [absence.explain(answer, file)]
    else:
        absent = [] if winner else absence.search(answer, name)
    absent = [_as_it_fares_there(query, each) for each in absent[:_LOOKED_UP]] + absent[_LOOKED_UP:]
    shadowed = [skill for skill in own if skill.status == SHADOWED]
    rule = None
    if winner:
        rule = shadowed[0].reason.cause if shadowed and shadowed[0].reason else verdicts[0].reason
    in_effect = bool(asked and asked.status == ACTIVE) if file else winner is not None
    near = [] if own or absent else answer.near_names(name)
    return Explanation(name, in_effect, winner, shadowed, rule, lines, verdicts, absent, near)


def _as_it_fares_there(query: Query, absent: Absence) -> Absence:
    """Going to the file's package is no fix if it is shadowed there too."""
    if absent.applies_in is None:
        return absent
    there = query._replace(context=query.context._replace(cwd=absent.applies_in)).offline()
    name = absence.name_in(absent.location)
    try:
        winner = there.answer(name).by_name.get(name)
    except ConfigError:
        return absent
    if winner is None or winner.location == absent.location:
        return absent
    cause = f"{absent.cause}; even there, {winner.location} shadows it"
    return absent._replace(cause=cause, fix="rename it, or remove that one")


def _found_as(answer: Answer, file: str) -> Skill | None:
    exact = next((skill for skill in answer.candidates if skill.location == file), None)
    if exact or os.path.basename(file) != SKILL_FILE:
        return exact
    real = os.path.realpath(file)
    return next(
        (skill for skill in answer.candidates if answer.config.real(skill.location) == real), None
    )


def _sources(answer: Answer) -> list[SourceLine]:
    files = {(skill.origin.label, skill.source, skill.found_at) for skill in answer.candidates}
    counts = Counter(file[:2] for file in files)
    lines: dict[tuple[str, str], SourceLine] = {}
    for place in answer.resolutions[0].plan.sources:
        key = (place.label, place.kind)
        config = f"{place.entry.file}:{place.entry.line}" if place.entry else None
        lines.pop(key, None)  # A source that is listed twice counts where it comes last.
        lines[key] = SourceLine(*key, config, counts[key])
    return list(lines.values())


def _reason(answer: Answer, skill: Skill, name: str, own: list[Skill]) -> tuple[str, str | None]:
    if skill.faults & faults.UNREADABLE and skill.origin.remote:
        return "its cached copy is missing or altered", "run `skilldb remote refresh`"
    if skill.status == SKIPPED:
        fatal = answer.resolutions[0].plan.agent.skips | faults.UNUSABLE
        found = file_faults(answer.synced, skill, fatal)
        if skill.faults & faults.UNREADABLE:
            found = [StoredProblem("unreadable", 0, "see the warning")]
        elif skill.faults & faults.OUT_OF_REACH:
            found = [StoredProblem("out-of-reach")]
        first = problem(found[0].code, skill.location, found[0].line, found[0].detail)
        return first.cause + (f" (line {first.line})" if first.line else ""), first.fix
    if skill.name != name:
        return f"its name is '{skill.name}', whatever its folder is called", "ask for that name"
    if skill.reason:
        return skill.reason.cause, skill.reason.fix
    rivals = [other for other in own if other is not skill and other.status != SKIPPED]
    reason = "it is the only one that loads"
    if rivals:
        kept = answer.resolutions[0].plan.agent.duplicates == "kept"
        reason = (
            f"{answer.resolutions[0].plan.agent.name} keeps every duplicate"
            if kept
            else "it outranks the others"
        )
    if skill.state == "repaired":
        reason += f", once repaired: {answer.resolutions[0].plan.agent.name} itself skips it"
    if skill.permission == "deny" and answer.resolutions[0].plan.permission:
        return (
            f"{reason}; {answer.resolutions[0].plan.permission.setting} denies it to the agent",
            "change that rule",
        )
    return reason, None
