"""The <available_skills> block of a system prompt, within a budget of characters."""

from bisect import bisect_right
from itertools import accumulate, starmap
from typing import NamedTuple

from skilldb.errors import SkilldbError
from skilldb.lookup.skill import Skill
from skilldb.store.store import Store
from skilldb.text import one_line, trim_cut

_OPEN, _CLOSE = "<available_skills>\n", "</available_skills>\n"
SHORTEST_DESCRIPTION = 80
FAVOURED = 5


class Prompt(NamedTuple):
    text: str
    included: list[str]
    shortened: list[str]
    omitted: list[str]


def _entry(name: str, description: str, location: str) -> str:
    return (
        f"  <skill>\n    <name>{name}</name>\n    <description>{description}</description>\n"
        f"    <location>{location}</location>\n  </skill>\n"
    )


def _escaped(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        text = one_line(text).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
    if "&" in text or "<" in text or ">" in text:
        text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return text


def _cut(escaped: str, length: int) -> str:
    kept = escaped[: length - 1]
    if kept.rfind("&") > kept.rfind(";"):
        kept = kept[: kept.rfind("&")]
    return trim_cut(kept) + "…"


def prompt(store: Store, skills: list[Skill], task: str | None, budget: int | None) -> Prompt:
    relevant = []
    if task:
        from skilldb.serve.search import rank

        relevant = [skill for skill, _ in rank(store, skills, task)]
    return _build(skills, relevant, budget)


def _build(skills: list[Skill], relevant: list[Skill], budget: int | None) -> Prompt:
    """The relevant skills come first, then the rest by name.

    Over the budget, descriptions are cut to one length, the longest that fits but at least
    SHORTEST_DESCRIPTION; if that is not enough, skills are left out from the end. The FAVOURED
    most relevant keep their whole description while they fit on their own.
    """
    first = {skill.location for skill in relevant}
    ordered = relevant + [skill for skill in skills if skill.location not in first]
    # No entry is shorter than its frame, so most of a long list need not even be escaped.
    frame = len(_entry("", "", ""))
    possible = ordered if budget is None else ordered[: max(0, budget) // frame]
    entries = [[_escaped(s.name), _escaped(s.description), _escaped(s.location)] for s in possible]
    count, shortened = len(entries), []
    if budget is not None:
        room = budget - len(_OPEN + _CLOSE)
        if room < 0:
            raise SkilldbError(f"the budget must be at least {len(_OPEN + _CLOSE)} characters")
        fixed = [frame + len(name) + len(location) for name, _, location in entries]
        lengths = [len(description) for _, description, _ in entries]
        totals = list(accumulate(map(sum, zip(fixed, lengths, strict=True))))
        whole = bisect_right(totals[: min(FAVOURED, len(relevant))], room)

        def sizes(cap: int, count: int) -> list[int]:
            capped = lengths[:whole] + [min(length, cap) for length in lengths[whole:count]]
            return list(map(sum, zip(fixed[:count], capped, strict=True)))

        count = bisect_right(list(accumulate(sizes(SHORTEST_DESCRIPTION, count))), room)
        caps = range(SHORTEST_DESCRIPTION, max([SHORTEST_DESCRIPTION, *lengths]) + 1)
        cap = caps[bisect_right(caps, room, key=lambda cap: sum(sizes(cap, count))) - 1]
        for n in range(whole, count):
            if lengths[n] > cap:
                entries[n][1] = _cut(entries[n][1], cap)
                shortened.append(ordered[n].name)
    text = "".join([_OPEN, *starmap(_entry, entries[:count]), _CLOSE])
    names = [skill.name for skill in ordered]
    return Prompt(text, names[:count], shortened, names[count:])
