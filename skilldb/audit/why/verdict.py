"""Why a file that an agent finds has the status that it has."""

from typing import NamedTuple

from skilldb.audit.why.advice import Adviser
from skilldb.lookup.answer import Answer
from skilldb.lookup.reach import obstacle
from skilldb.lookup.resolve import Resolution
from skilldb.lookup.warnings import file_faults
from skilldb.model import faults
from skilldb.model.fix import Fix, in_words
from skilldb.model.problems import problem
from skilldb.model.skill import ACTIVE, SKIPPED, Skill


class Verdict(NamedTuple):
    """One file that the agent finds."""

    skill: Skill
    order: int  # Its source's position in `sources`, from 1.
    reason: str
    fix: str | None  # The steps, in words.
    steps: list[Fix]


def verdict_on(
    answer: Answer, resolution: Resolution, adviser: Adviser, skill: Skill, name: str, order: int
) -> Verdict:
    """`name` is what was asked for, which may not be what the agent calls the skill."""
    steps = []
    if skill.status == SKIPPED:
        reason = why_skipped(answer, resolution, skill)
    elif skill.status != ACTIVE:
        reason = skill.reason.cause if skill.reason else ""
    elif skill.name != name:
        reason = _why_named_so(resolution, skill)
        steps = [Fix("ask-for", value=skill.name)]
    else:
        reason = _why_in_effect(resolution, skill)
    if skill.status != ACTIVE:
        steps = adviser.for_candidate(skill)
    return Verdict(skill, order, reason, in_words(steps) or None, steps)


def why_skipped(answer: Answer, resolution: Resolution, skill: Skill) -> str:
    agent = resolution.plan.agent
    if skill.faults & faults.UNREADABLE:
        return (
            "its cached copy is missing or altered" if skill.origin.remote else "it cannot be read"
        )
    if skill.faults & faults.OUT_OF_REACH:
        folders = {file.folder for file in answer.synced.contents[skill.origin.key].files}
        return obstacle(skill.folder, agent.reach, folders) or ""
    first = file_faults(answer.synced, skill, agent.skips | faults.UNUSABLE)[0]
    cause = problem(first.code, skill.location, first.line, first.detail).cause
    return f"{cause} (line {first.line})" if first.line else cause


def _why_named_so(resolution: Resolution, skill: Skill) -> str:
    if ":" in skill.name and not skill.is_single_file:
        return f"its name is '{skill.name}', with its plugin's in front"
    if resolution.plan.agent.named_by_folder:
        agent = resolution.plan.agent.name
        return f"its name is '{skill.name}': {agent} goes by the folder, not the header"
    return f"its name is '{skill.name}', whatever its folder is called"


def _why_in_effect(resolution: Resolution, skill: Skill) -> str:
    plan = resolution.plan
    agent = plan.agent
    rivals = [
        each for each in resolution.candidates if each.name == skill.name and each is not skill
    ]
    reason = "it is the only one that loads"
    if any(rival.status == ACTIVE for rival in rivals):
        reason = f"{agent.name} keeps every duplicate"
    elif any(rival.status != SKIPPED for rival in rivals):
        reason = "it outranks the others"
    if skill.state == "repaired":
        reason += f", once repaired: {agent.name} itself skips it"
    return "; ".join((reason, *restrictions(resolution, skill)))


def restrictions(resolution: Resolution, skill: Skill) -> list[str]:
    """What keeps a skill in effect from the model or the user, in words."""
    rules = resolution.plan.permission
    found = []
    if rules and skill.permission == "deny":
        found.append(f"{rules.setting} denies it to the agent")
    elif rules and skill.permission == "ask":
        found.append(f"{rules.setting} makes the agent ask first")
    if skill.invoked_by == "model":
        found.append("only the model may invoke it, as user-invocable is false")
    elif skill.invoked_by == "user":
        cause = "it has no description"
        if skill.reason:
            cause = skill.reason.cause
        elif skill.faults & resolution.plan.agent.withholds & faults.SWITCHES:
            cause = "disable-model-invocation is set"
        found.append(f"only the user may invoke it, as {cause}")
    return found
