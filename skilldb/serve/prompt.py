"""The <available_skills> block of a system prompt, within a budget of characters.

Skills that are relevant to the task come first, then the rest by name. If the block is over the
budget, descriptions are cut to one common length: the longest that fits, but at least
SHORTEST_DESCRIPTION. If that is not enough, skills are left out from the end. The FAVOURED most
relevant skills keep their whole descriptions, as far as they fit on their own.
"""

import html
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from skilldb.errors import SkilldbError
from skilldb.model.skill import Skill
from skilldb.text import one_line, trim_cut

SHORTEST_DESCRIPTION = 80
FAVOURED = 5

_OPEN = "<available_skills>\n"
_CLOSE = "</available_skills>\n"


class Prompt(NamedTuple):
    """The block's text, and the names of the skills that it has, has cut short, and leaves out."""

    text: str
    included: list[str]
    shortened: list[str]
    omitted: list[str]


class _Entry(NamedTuple):
    """One skill's part of the block. The fields are escaped already."""

    name: str
    description: str
    location: str

    def xml(self) -> str:
        return (
            "  <skill>\n"
            f"    <name>{self.name}</name>\n"
            f"    <description>{self.description}</description>\n"
            f"    <location>{self.location}</location>\n"
            "  </skill>\n"
        )


_TAGS_LENGTH = len(_Entry("", "", "").xml())


def prompt(skills: list[Skill], relevant: list[Skill], budget: int | None) -> Prompt:
    """The block for `skills`, which are in order of name. With no `budget`, nothing is cut."""
    relevant_locations = {skill.location for skill in relevant}
    ordered = relevant + [skill for skill in skills if skill.location not in relevant_locations]

    shortened = []
    if budget is None:
        entries = [_entry(skill) for skill in ordered]
    else:
        room = budget - len(_OPEN + _CLOSE)
        if room < 0:
            raise SkilldbError(f"the budget must be at least {len(_OPEN + _CLOSE)} characters")
        # No entry is shorter than its tags, so most of a long list need not even be escaped.
        candidates = [_entry(skill) for skill in ordered[: room // _TAGS_LENGTH]]
        lengths = _description_lengths(candidates, min(FAVOURED, len(relevant)), room)
        entries = []
        for skill, entry, length in zip(ordered, candidates, lengths, strict=False):
            if len(entry.description) > length:
                entry = entry._replace(description=_cut(entry.description, length))
                shortened.append(skill.name)
            entries.append(entry)

    text = _OPEN + "".join(entry.xml() for entry in entries) + _CLOSE
    names = [skill.name for skill in ordered]
    return Prompt(text, names[: len(entries)], shortened, names[len(entries) :])


def _description_lengths(entries: list[_Entry], favoured: int, room: int) -> list[int]:
    """How long each description may be. The list ends with the last entry that fits in `room`."""
    overheads = [_TAGS_LENGTH + len(entry.name) + len(entry.location) for entry in entries]
    lengths = [len(entry.description) for entry in entries]

    def how_many_fit(descriptions: list[int]) -> int:
        sizes = map(sum, zip(overheads, descriptions, strict=False))
        return bisect_right(list(accumulate(sizes)), room)

    kept_whole = how_many_fit(lengths[:favoured])

    def capped(cap: int, count: int) -> list[int]:
        return lengths[:kept_whole] + [min(length, cap) for length in lengths[kept_whole:count]]

    # Take as many entries as fit with the shortest descriptions.
    count = how_many_fit(capped(SHORTEST_DESCRIPTION, len(entries)))

    # Then find the largest cap with which those still fit.
    description_room = room - sum(overheads[:count])
    caps = range(SHORTEST_DESCRIPTION, max([SHORTEST_DESCRIPTION, *lengths]) + 1)
    fitting = bisect_right(caps, description_room, key=lambda cap: sum(capped(cap, count)))
    return capped(caps[fitting - 1], count)


def _entry(skill: Skill) -> _Entry:
    return _Entry(_escape(skill.name), _escape(skill.description), _escape(skill.location))


def _escape(text: str) -> str:
    """One line that is valid between XML tags. XML forbids U+FFFE and U+FFFF even when escaped."""
    text = one_line(text).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
    return html.escape(text, quote=False)


def _cut(escaped: str, length: int) -> str:
    """At most `length` characters, with an ellipsis, and never half of an entity like `&amp;`."""
    kept = escaped[: length - 1]
    last_entity = kept.rfind("&")
    if last_entity > kept.rfind(";"):
        kept = kept[:last_entity]
    return trim_cut(kept) + "…"
