"""Which of two files with one name wins, and by which rule. This is the only place that says."""

import os
from typing import NamedTuple

from skilldb.agents.declaration import SearchPlan
from skilldb.model import faults
from skilldb.model.fix import Reason
from skilldb.model.skill import ACTIVE, SKIPPED, Skill

ALIAS, TIE, DUPLICATE = "alias", "tie", "duplicate"  # The codes of the reasons for losing.


class Strength(NamedTuple):
    """The greater wins. So the first field in which two differ is the rule that decides."""

    loads: bool  # A skipped file shadows nothing.
    competes: bool  # Nor does one that is out for a reason of its own.
    loads_unaided: bool  # One that only skilldb can read yields to one that the agent can.
    source: int
    index_entry: int
    is_single_file: bool  # Among commands, x.md beats x/SKILL.md.
    path: list[str]  # The order of the walk.


def strength(plan: SearchPlan, skill: Skill) -> Strength:
    return Strength(
        loads=skill.status != SKIPPED,
        competes=skill.status == ACTIVE,
        loads_unaided=not skill.faults & (plan.agent.repairs | faults.FOREIGN),
        source=plan.position(skill.origin),
        index_entry=skill.file.rank,
        is_single_file=skill.is_single_file,
        path=skill.folder.split("/"),
    )


def winner_over(plan: SearchPlan, skill: Skill, strongest_first: list[Skill]) -> Skill | None:
    """The file that shadows this one, among all those of its name."""
    if plan.agent.duplicates == "kept":
        return None
    winner = strongest_first[0]
    if plan.agent.duplicates == "siblings":
        # The stronger place wins here even with a file that does not load.
        siblings = [rival for rival in strongest_first if _are_siblings(rival, skill)]
        winner = max(siblings, key=lambda rival: plan.position(rival.origin))
    return None if winner is skill else winner


def _are_siblings(one: Skill, other: Skill) -> bool:
    """Whether two paths differ in nothing but the agent's folder, such as .claude or .agents."""

    def around_agent_folder(skill: Skill) -> tuple[str, str, str]:
        agent_folder, name = os.path.split(skill.origin.path)
        return os.path.dirname(agent_folder), name, skill.folder

    return around_agent_folder(one) == around_agent_folder(other)


def why_it_loses(plan: SearchPlan, winner: Skill, loser: Skill) -> Reason:
    """The rule by which a file that loads is shadowed."""
    agent = plan.agent
    stronger, weaker = strength(plan, winner), strength(plan, loser)
    if same_file(winner, loser):
        return Reason(ALIAS, "both paths lead to one file, and the later path stands")
    if agent.duplicates == "siblings":
        return Reason(DUPLICATE, f"the same path under {winner.origin.label} comes first")
    if stronger.loads_unaided != weaker.loads_unaided:
        rule = f"a file that {agent.name} cannot load never shadows one that it can"
        return Reason(DUPLICATE, rule)
    same_source = (winner.source, winner.origin.label) == (loser.source, loser.origin.label)
    same_source = same_source and winner.origin.walk == loser.origin.walk  # Skills beat commands.
    if same_source and stronger.is_single_file != weaker.is_single_file:
        return Reason(DUPLICATE, "a command that is one file beats one that is a folder")
    # Within a source or an index entry, the agent takes files in whatever order the disk has.
    if agent.duplicates == "race" or (same_source and stronger.index_entry == weaker.index_entry):
        rule = f"{agent.name} may choose either (a race); skilldb takes the later path"
        return Reason(TIE, rule)
    if same_source:
        return Reason(DUPLICATE, "the later entry of the index wins")
    return Reason(DUPLICATE, "the later source wins")


def same_file(one: Skill, other: Skill) -> bool:
    try:
        return one.sha256 == other.sha256 and os.path.samefile(one.location, other.location)
    except OSError:
        return False
