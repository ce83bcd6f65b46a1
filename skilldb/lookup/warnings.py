"""The problems that bear on an answer."""

from collections.abc import Iterable, Iterator

from skilldb import diskpath, limits
from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import Agent, SearchPlan
from skilldb.lookup.precedence import DUPLICATE, TIE
from skilldb.lookup.reach import hidden_part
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


def of_plan(plan: SearchPlan, synced: Synced, searched: list[SourceVerdicts]) -> list[Problem]:
    """What is wrong with the plan's config and sources."""
    found = list(plan.problems)
    for source in plan.sources:
        found += _of_source(plan, synced, source)
    for verdicts in searched:
        for path in verdicts.uncommittable:
            found.append(problem("not-locked", path, 0, f"git ignores this {SKILL_FILE}"))
    return found


def of_files(
    plan: SearchPlan, synced: Synced, candidates: list[Skill]
) -> list[tuple[Skill, Problem]]:
    """What is wrong with the candidates."""
    found = []
    told = plan.agent.skips | plan.agent.repairs | _TOLD_TO_ALL
    for skill in candidates:
        if skill.file.faults & told and not skill.file.faults & _NOT_ABOUT_THE_TEXT:
            # A command that loads with no header has nothing wrong with it.
            wanted = told if skill.status == SKIPPED else told & ~plan.agent.skips
            for fault in file_faults(synced, skill, wanted):
                found.append((skill, _of_file(plan.agent, skill, fault)))
    for winner, loser in shadowings(candidates):
        assert loser.reason
        detail = f"'{loser.name}' is shadowed by {winner.location}"
        found.append((loser, problem(loser.reason.code, loser.location, detail=detail)))
    return found


def _of_source(plan: SearchPlan, synced: Synced, source: Source) -> Iterator[Problem]:
    if source.remote:
        from skilldb.lookup import remotes

        state = synced.remotes[source.remote.identity]
        yield from remotes.problems(source.remote, state, plan.context, plan.agent.name)
    reach = source.reach or plan.agent.reach
    deepest = reach.depths[1]
    for met in synced.contents[source.key].problems.get(None, ()):
        if hidden_part(met.path, reach):
            continue
        depth = met.path.removesuffix(f"/{SKILL_FILE}").count("/")
        if depth < deepest or deepest == limits.SOURCE_DEPTH:
            yield problem_in(source, met)


def problem_in(source: Source, met: StoredProblem) -> Problem:
    """A problem that the walk of a source met, with its whole path."""
    path = diskpath.join(source.path, met.path) if met.path else source.path
    return problem(met.code, path, met.line, met.detail)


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


def shadowings(candidates: list[Skill]) -> Iterator[tuple[Skill, Skill]]:
    """The strongest file of a name with each that it shadows, unless the two are one file."""
    winner = None
    for skill in candidates:
        if winner is None or winner.name != skill.name:
            winner = skill
        elif skill.reason and skill.reason.code in (TIE, DUPLICATE):
            yield winner, skill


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
