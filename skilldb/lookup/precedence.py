"""Which of two files with one name wins, and by which rule. This is the only place that says."""

import os
from typing import NamedTuple

from skilldb.agents.declaration import SearchPlan
from skilldb.model import faults
from skilldb.model.skill import ACTIVE, SKIPPED, Reason, Skill

ALIAS, TIE, DUPLICATE = "alias", "tie", "duplicate"  # The codes of the reasons for losing.
_FIX = "rename it, or remove the winner"


class Strength(NamedTuple):
    """The greater wins. So the first field in which two differ is the rule that decides."""

    loads: bool  # A skipped file shadows nothing.
    competes: bool  # Nor does one that is out for a reason of its own.
    loads_unaided: bool  # One that only skilldb can read yields to one that the agent can.
    source: int
    index_entry: int
    path: list[str]  # The order of the walk.


def strength(plan: SearchPlan, skill: Skill) -> Strength:
    return Strength(
        loads=skill.status != SKIPPED,
        competes=skill.status == ACTIVE,
        loads_unaided=not skill.faults & (plan.agent.repairs | faults.FOREIGN),
        source=plan.position(skill.origin),
        index_entry=skill.file.rank,
        path=skill.folder.split("/"),
    )


def why_it_loses(plan: SearchPlan, winner: Skill, loser: Skill) -> Reason:
    """The rule by which a file that loads is shadowed."""
    agent = plan.agent
    stronger, weaker = strength(plan, winner), strength(plan, loser)
    if same_file(winner, loser):
        return Reason(ALIAS, "both paths lead to one file, and the later path stands", _FIX)
    if stronger.loads_unaided != weaker.loads_unaided:
        rule = f"a file that {agent.name} cannot load never shadows one that it can"
        return Reason(DUPLICATE, rule, _FIX)
    same_source = (winner.source, winner.origin.label) == (loser.source, loser.origin.label)
    # Within a source or an index entry, the agent takes files in whatever order the disk has.
    if agent.duplicates == "race" or (same_source and stronger.index_entry == weaker.index_entry):
        rule = f"{agent.name} may choose either (a race); skilldb takes the later path"
        return Reason(TIE, rule, _FIX)
    if same_source:
        return Reason(DUPLICATE, "the later entry of the index wins", _FIX)
    return Reason(DUPLICATE, "the later source wins", _FIX)


def same_file(one: Skill, other: Skill) -> bool:
    try:
        return one.sha256 == other.sha256 and os.path.samefile(one.location, other.location)
    except OSError:
        return False
