"""The problems that bear on an answer."""

import os
from collections.abc import Iterable, Iterator

from skilldb import limits
from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import Agent, SearchPlan
from skilldb.lookup.precedence import DUPLICATE, TIE
from skilldb.lookup.sync import Synced
from skilldb.lookup.verdicts import SourceVerdicts
from skilldb.model import faults
from skilldb.model.layout import SKILL_FILE
from skilldb.model.problems import ERROR, WARNING, Problem, StoredProblem, problem
from skilldb.model.skill import SKIPPED, Skill
from skilldb.model.source import ConfigEntry, Source

_TOLD_TO_ALL = faults.mask("not-utf-8", "too-large")
# The walk reports the first, and only `doctor` the second.
_NOT_ABOUT_THE_TEXT = faults.UNREADABLE | faults.OUT_OF_REACH


def of_plan(
    plan: SearchPlan, synced: Synced, searched: list[SourceVerdicts], candidates: list[Skill]
) -> list[Problem]:
    """What is wrong with the plan's config and sources, and with the candidates' files."""
    found = list(plan.problems)
    for source in plan.sources:
        found += _of_source(plan, synced, source)
    for verdicts in searched:
        for path in verdicts.uncommittable:
            found.append(problem("not-locked", path, 0, f"git ignores this {SKILL_FILE}"))

    told = plan.agent.skips | plan.agent.repairs | _TOLD_TO_ALL
    for skill in candidates:
        if skill.file.faults & told and not skill.file.faults & _NOT_ABOUT_THE_TEXT:
            for fault in file_faults(synced, skill, told):
                found.append(_of_file(plan.agent, skill, fault))
    found += _of_duplicates(candidates)
    return found


def _of_source(plan: SearchPlan, synced: Synced, source: Source) -> Iterator[Problem]:
    if source.remote:
        from skilldb.lookup import remotes

        state = synced.remotes[source.remote.identity]
        yield from remotes.problems(source.remote, state, plan.context)
    deepest = plan.agent.depths[1]
    for met in synced.contents[source.key].problems.get(None, ()):
        depth = met.path.removesuffix(f"/{SKILL_FILE}").count("/")
        if depth < deepest or deepest == limits.SOURCE_DEPTH:
            path = os.path.join(source.path, met.path) if met.path else source.path
            yield problem(met.code, path, met.line, met.detail)


def file_faults(synced: Synced, skill: Skill, wanted: int) -> list[StoredProblem]:
    """The file's faults that are among the `wanted` bits, with their lines."""
    wanted &= skill.faults
    stored = synced.contents[skill.origin.key].problems.get(skill.folder, ())
    found = [fault for fault in stored if faults.BITS[fault.code] & wanted]
    # These are about where the file lies, so the parser has not recorded them.
    found += map(StoredProblem, faults.codes(wanted & (faults.LINKED_FILE | faults.FOREIGN)))
    return found


def _of_file(agent: Agent, skill: Skill, fault: StoredProblem) -> Problem:
    found = problem(fault.code, skill.location, fault.line, fault.detail)
    bit = faults.BITS[fault.code]
    if bit & (agent.skips | faults.UNUSABLE):
        return found._replace(severity=ERROR, cause=f"skipped: {found.cause}")
    if bit & agent.repairs and skill.status != SKIPPED:
        cause = f"repaired ({agent.name} skips this file): {found.cause}"
        return found._replace(severity=WARNING, cause=cause)
    return found


def _of_duplicates(candidates: list[Skill]) -> Iterator[Problem]:
    winner = None
    for skill in candidates:
        if winner is None or winner.name != skill.name:
            winner = skill
        elif skill.reason and skill.reason.code in (TIE, DUPLICATE):
            detail = f"'{skill.name}' is shadowed by {winner.location}"
            yield problem(skill.reason.code, skill.location, detail=detail)


def of_missing_paths(plans: Iterable[SearchPlan], config: ConfigReader) -> Iterator[Problem]:
    """Config entries that lead to no folder. A relative one need only work from one package."""
    leads_somewhere: dict[ConfigEntry, bool] = {}
    for plan in plans:
        for source in plan.sources:
            if source.kind == "path" and source.entry and not leads_somewhere.get(source.entry):
                leads_somewhere[source.entry] = config.may_be_folder(source.path)
    for entry, is_useful in leads_somewhere.items():
        if not is_useful:
            yield problem("missing-path", entry.file, entry.line, entry.described)
