"""`why`: for each agent, why a skill is in effect, or why it is not and what would help."""

import os
from collections import Counter
from typing import NamedTuple

from skilldb import diskpath
from skilldb.agents import REFERENCE, zeroxzero
from skilldb.agents.listing import Listed
from skilldb.audit.why.absence import Absence, AbsenceFinder
from skilldb.audit.why.advice import Adviser, Neighbours
from skilldb.audit.why.verdict import Verdict, restrictions, verdict_on
from skilldb.lookup.answer import Answer, near_names
from skilldb.lookup.query import Query
from skilldb.lookup.resolve import Resolution
from skilldb.model.fix import Fix
from skilldb.model.skill import ACTIVE, SHADOWED, Skill

_EXPLAINED = 20  # Of the files that lie elsewhere under one name, only so many are looked into.
_WARNINGS = ("unreadable", "remote-failed", "not-fetched", "bad-config", "ignored-config")


class SourceLine(NamedTuple):
    """One source, as users know it."""

    source: str
    kind: str
    config: str | None  # The file and line that brought it in.
    files: int


class Explanation(NamedTuple):
    """One agent's answer. The one that `why` returns also has every agent's, in `agents`."""

    name: str
    in_effect: bool  # Of the file, if a path was asked about.
    winner: Skill | None
    shadowed: list[Skill]
    rule: str | None
    sources: list[SourceLine]  # The weakest first.
    candidates: list[Verdict]  # The strongest first.
    absent: list[Absence]  # Files that no source here leads to.
    suggestions: list[str]
    agent: str
    # The answer in short: a skill's status or "absent", the file, the cause, and what would help.
    status: str
    location: str | None
    cause: str
    steps: list[Fix]
    agents: dict[str, Explanation]
    # For a skill in effect whose description does not reach the model whole: how much does, why,
    # and what would help.
    listed: Listed | None = None
    remedy: str | None = None


class _Subject(NamedTuple):
    """What was asked about."""

    name: str
    file: str | None  # If it was given by its path.
    others: list[str]  # Files of that name which an agent may be missing.


def why(query: Query, asked: str) -> Explanation:
    """Explain a name, or the path of a skill's file or folder."""
    answer = query.answer(asked)
    subject = _Subject(asked, None, [s.found_at for s in answer.skills if s.name == asked])
    if not any(skill.name == asked for skill in answer.files):
        answer = query.answer()
        subject = _identify(answer, asked)
    if subject.file is None and subject.name not in answer.by_name:
        subject = subject._replace(others=_files_called(answer, subject.name))
    elif subject.file is None:
        subject = subject._replace(others=[answer.by_name[subject.name].found_at])
    if _may_be_cursors(query, answer, subject):
        answer = query.where(search_repository=True).answer()
    query.warn(found for found in answer.problems if found.code in _WARNINGS)

    uses_reference = not answer.is_merged or zeroxzero.is_used(answer.config, answer.context)
    neighbours = Neighbours(query, answer)
    by_agent = {}
    for resolution in answer.resolutions:
        agent = resolution.plan.agent.name
        query.warn(note for note in resolution.plan.notes if note.code == "ignored-setting")
        if agent == REFERENCE and not (uses_reference or resolution.candidates):
            unused = _explain(
                query, answer, resolution, neighbours, _Subject(subject.name, None, [])
            )
            by_agent[agent] = unused._replace(cause="this agent is not set up here")
        else:
            by_agent[agent] = _explain(query, answer, resolution, neighbours, subject)

    by_agent |= _with_cuts(query, by_agent)
    picked = by_agent[REFERENCE] if uses_reference and answer.is_merged else _pick(by_agent)
    if not any(each.location for each in by_agent.values()):
        near = near_names(subject.name, answer.by_name)
        if not near and not answer.is_merged:  # It may be a skill that this agent does not have.
            near = near_names(subject.name, (skill.name for skill in neighbours.skills))
        picked = picked._replace(suggestions=near)
    return picked._replace(agents=by_agent)


def _with_cuts(query: Query, by_agent: dict[str, Explanation]) -> dict[str, Explanation]:
    """Whether a budget cuts one skill depends on all the others."""
    cutting = [a for a in query.agents if a.has_budget and by_agent[a.name].in_effect]
    if not cutting:
        return {}
    from skilldb.audit.cost import listing_of

    answer = query._replace(agents=tuple(cutting)).offline().answer()
    found = {}
    for resolution in answer.resolutions:
        own = by_agent[resolution.plan.agent.name]
        for line in listing_of(answer, resolution).lines:
            if line.remedy and line.skill.location == own.location:
                found[own.agent] = own._replace(listed=line.listed, remedy=line.remedy)
    return found


def _pick(by_agent: dict[str, Explanation]) -> Explanation:
    """The agent that `show` takes the skill from, or else the first that knows most about it."""
    return max(
        by_agent.values(),
        key=lambda each: (each.in_effect, bool(each.candidates), each.agent != REFERENCE),
    )


def _identify(answer: Answer, asked: str) -> _Subject:
    """For what is no skill's name: it may be a path."""
    from skilldb.audit import search

    file = search.skill_file_at(answer.context.typed_path(asked))
    if file is None:
        return _Subject(asked, None, [])
    real = diskpath.realpath(file)
    known = next((skill for skill in answer.files if skill.real == real), None)
    return _Subject(known.name if known else search.name_in(file), file, [file])


def _files_called(answer: Answer, name: str) -> list[str]:
    from skilldb.audit import search

    found = {
        skill.real: skill.found_at for skill in reversed(answer.files) if _goes_by(skill, name)
    }
    for file in search.files_called(answer, name):
        found.setdefault(diskpath.realpath(file), file)
    for each in answer.problems:
        if each.code == "dangling-link" and os.path.basename(each.path) == name:
            found.setdefault(each.path, each.path)
    return list(found.values())


def _goes_by(skill: Skill, name: str) -> bool:
    """Whether someone may call the skill so: by its folder, its header, or without its plugin."""
    names = (skill.name, skill.name.rpartition(":")[2], skill.file.name)
    return name in names or os.path.basename(skill.whole) in (name, f"{name}.md")


def _may_be_cursors(query: Query, answer: Answer, subject: _Subject) -> bool:
    """Whether a file was found that only a search of the whole repository gives to Cursor."""
    if query.context.search_repository or "cursor" not in answer.agents:
        return False
    known = {skill.found_at for skill in answer.files}
    (cursor,) = (agent for agent in query.agents if agent.name == "cursor")
    unknown = [file for file in subject.others if file not in known]
    return any(f"/{marker}/skills/" in file for file in unknown for marker in cursor.markers)


def _own_files(resolution: Resolution, subject: _Subject) -> tuple[str, list[Skill]]:
    """What this agent calls the subject, and the candidates that bear on it."""
    candidates = resolution.candidates
    name = subject.name
    if subject.file and (asked := _found_as(resolution, subject.file)):
        name = asked.name
    own = [skill for skill in candidates if skill.name == name]
    if not own and not subject.file:
        reals = set(map(diskpath.realpath, subject.others))
        own = [skill for skill in candidates if skill.real in reals or _goes_by(skill, name)]
    return name, own


def _found_as(resolution: Resolution, file: str) -> Skill | None:
    """The candidate for a path. Of several paths to the file, one in effect counts."""
    real = diskpath.realpath(file)
    same = [skill for skill in resolution.candidates if skill.real == real]
    exact = next((skill for skill in same if skill.found_at == file), None)
    for skill in same:
        if skill.status == ACTIVE and (exact is None or exact.name == skill.name):
            return skill
    return exact or next(iter(same), None)


def _explain(
    query: Query, answer: Answer, resolution: Resolution, neighbours: Neighbours, subject: _Subject
) -> Explanation:
    adviser = Adviser(answer, resolution, neighbours)
    name, own = _own_files(resolution, subject)
    winner = next((skill for skill in own if skill.status == ACTIVE and skill.name == name), None)
    sources = _sources(resolution)
    order = {(line.source, line.kind): number for number, line in enumerate(sources, 1)}
    verdicts = []
    for skill in own:
        position = order[skill.origin.label, skill.source]
        verdicts.append(verdict_on(answer, resolution, adviser, skill, name, position))

    absent = []
    if subject.file or not winner:
        finder = AbsenceFinder(query, answer, resolution.plan, adviser)
        found = {skill.real for skill in resolution.candidates}
        missing = [file for file in subject.others if diskpath.realpath(file) not in found]
        absent = [finder.explain(file) for file in missing[:_EXPLAINED]]

    shadowed = [skill for skill in own if skill.status == SHADOWED]
    rule = None
    if winner:
        rule = shadowed[0].reason.cause if shadowed and shadowed[0].reason else verdicts[0].reason
    asked = _found_as(resolution, subject.file) if subject.file else winner or next(iter(own), None)
    lead = next((verdict for verdict in verdicts if verdict.skill is asked), None)
    in_effect = bool(lead and lead.skill.status == ACTIVE and lead.skill.name == name)

    status, location, cause, steps = "absent", None, "no file of this name was found", []
    if lead:
        status, location, cause, steps = (
            lead.skill.status,
            lead.skill.location,
            lead.reason,
            lead.steps,
        )
        if in_effect:
            cause = "; ".join(restrictions(resolution, lead.skill))
    elif absent:
        location, cause, steps = absent[0].location, absent[0].cause, absent[0].steps
    elif broken := [each for each in resolution.plan.problems if each.code == "bad-config"]:
        cause = f"its config is broken: {broken[0].where}"
    return Explanation(
        *(name, in_effect, winner, shadowed, rule, sources, verdicts, absent, []),
        *(resolution.plan.agent.name, status, location, cause, steps, {}),
    )


def _sources(resolution: Resolution) -> list[SourceLine]:
    counts: Counter[tuple[str, str]] = Counter()
    for verdicts in resolution.searched:
        counts[verdicts.source.label, verdicts.source.kind] += len(verdicts.files)
    lines: dict[tuple[str, str], SourceLine] = {}
    for source in resolution.plan.sources:
        key = (source.label, source.kind)
        config = f"{source.entry.file}:{source.entry.line}" if source.entry else None
        lines.pop(key, None)  # A source that is listed twice counts where it comes last.
        lines[key] = SourceLine(*key, config, counts[key])
    return list(lines.values())
