"""The list of skills that an agent sends to its model. Each agent's own rule is in its package."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import SearchPlan
from skilldb.model.skill import Skill

Listed = Literal["described", "shortened", "name-only", "left-out", "hidden"]
Unit = Literal["characters", "tokens"]

BYTES_PER_TOKEN = 4  # An estimate, and the one that Codex counts with.


class Offer(NamedTuple):
    """What a rule is given."""

    plan: SearchPlan
    config: ConfigReader
    skills: list[Skill]  # In effect, and not kept from the model.
    when_to_use: Callable[[Skill], str | None]  # That key of a header.
    context_window: int | None  # In tokens, if the user gave it.


class Line(NamedTuple):
    """What the model gets of one skill."""

    skill: Skill
    listed: Listed
    text: str = ""
    remedy: str | None = None  # For one that is not described: why, and what would help.


class Listing(NamedTuple):
    """The whole list. Its sizes count the skills that come with the agent too."""

    lines: list[Line]
    used: int
    needed: int  # The size if the budget cut nothing.
    budget: int | None = None
    unit: Unit = "characters"
    checked_against: str | None = None  # The agent's version. None if its rule is not known.
    remedy: str | None = None  # What raises the budget.


def tokens_in(text: str) -> int:
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return -(-size // BYTES_PER_TOKEN)


def positive(value: object) -> float | None:
    """A setting's or a variable's number, unless it is none that could be a size."""
    try:
        number = float(value) if isinstance(value, str | int | float) else 0
    except ValueError, OverflowError:
        return None
    return number if 0 < number < 1e12 and not isinstance(value, bool) else None


def without_budget(offer: Offer, checked_against: str | None = None, repeats: int = 0) -> Listing:
    """For an agent that sends XML and cuts nothing. It may send each name `repeats` more times."""
    lines = []
    for skill in offer.skills:
        if skill.permission == "deny" or skill.state == "repaired":
            lines.append(Line(skill, "hidden"))
            continue
        text = (
            f"  <skill>\n    <name>{skill.name}</name>\n"
            f"    <description>{skill.description}</description>\n"
            f"    <location>{skill.location}</location>\n  </skill>\n"
        )
        lines.append(Line(skill, "described", text + f"'{skill.name}', " * repeats))
    size = sum(len(line.text) for line in lines)
    return Listing(lines, size, size, checked_against=checked_against)
