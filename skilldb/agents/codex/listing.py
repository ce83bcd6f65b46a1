"""What Codex tells its model: a line for each skill, for as long as its budget lasts."""

import os
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from skilldb import diskpath
from skilldb.agents.codex import home_of, listing_settings
from skilldb.agents.listing import Line, Listed, Listing, Offer, positive, tokens_in
from skilldb.model.layout import skill_path
from skilldb.model.skill import Skill

VERSION = "0.177.4"
_WINDOW = 272_000
_MOST_TOKENS = 10_000
_LONGEST_DESCRIPTION = 1024
_FREE_TABLE_BYTES = 142
# The length of each bundled skill's description.
_BUNDLED = {"imagegen": 570, "openai-docs": 624, "skill-creator": 106, "skill-installer": 225}
_CUT_TO: dict[int | None, Listed] = {None: "left-out", 0: "name-only"}
_SCOPES = ("system", "project")  # These come first, after the bundled skills.


class _Entry(NamedTuple):
    skill: Skill | None  # None for a bundled one.
    name: str
    description: str
    path: str

    def text(self, length: int) -> str:
        description = f"{self.description[:length]} " if length else ""
        return f"- {self.name}: {description}(file: {self.path})\n"


def listing(offer: Offer) -> Listing:
    settings = listing_settings(offer.config, offer.plan.context)
    window = offer.context_window or positive(settings.get("window")) or _WINDOW
    budget = int(window * 0.02)
    if (given := positive(settings.get("budget"))) and not offer.context_window:
        budget = min(int(given), _MOST_TOKENS)
    remedy = f"raise max_context_tokens under [skills] in its config, up to {_MOST_TOKENS:,}"
    is_bare = settings.get("omits_descriptions", True)

    entries, table = _entries(offer)
    wanted = [0 if is_bare else len(entry.description) for entry in entries]
    table_size = tokens_in(table[_FREE_TABLE_BYTES:])
    needed = table_size + sum(tokens_in(e.text(n)) for e, n in zip(entries, wanted, strict=True))
    lengths: list[int | None] = list(wanted)
    if needed > budget:
        lengths = _fitted(entries, wanted, budget - table_size)

    bare = "it sends no descriptions; set features.omit_skill_descriptions = false in config.toml"
    over = f"the list is over its budget; {remedy}, or disable other skills"
    lines, used = [], table_size
    for entry, whole, length in zip(entries, wanted, lengths, strict=True):
        text = "" if length is None else entry.text(length)
        used += tokens_in(text)
        if entry.skill is None:
            continue
        listed: Listed = "described"
        cause = None
        if length != whole:
            listed, cause = _CUT_TO.get(length, "shortened"), over
        elif is_bare:
            listed, cause = "name-only", bare
        elif entry.description != entry.skill.description:
            listed, cause = (
                "shortened",
                f"keep its description within {_LONGEST_DESCRIPTION:,} characters",
            )
        lines.append(Line(entry.skill, listed, text, cause))
    return Listing(lines, used, needed, budget, "tokens", VERSION, remedy)


def _entries(offer: Offer) -> tuple[list[_Entry], str]:
    """The skills in order, and the table that says which folder each `rN` stands for."""
    bundled = diskpath.join(home_of(offer.plan.context), "skills", ".system")
    place_of = _placer(offer.skills)
    places = {bundled: 2, **{place_of(skill): _rank_of_place(skill) for skill in offer.skills}}
    short = {place: f"r{n}" for n, place in enumerate(sorted(places, key=places.__getitem__))}

    entries = []
    for name, length in _BUNDLED.items():
        entries.append(_Entry(None, name, "-" * length, f"{short[bundled]}/{name}/SKILL.md"))
    for skill in sorted(offer.skills, key=_order):
        description, place = skill.description, place_of(skill)
        if len(description) > _LONGEST_DESCRIPTION:
            description = description[: _LONGEST_DESCRIPTION - 3] + "..."
        below = f"{skill.origin.path.removeprefix(place)}/{skill_path(skill.folder)}"
        entries.append(_Entry(skill, skill.name, description, short[place] + below))
    return entries, "".join(f"- `{name}` = `{place}`\n" for place, name in short.items())


def _placer(skills: list[Skill]) -> Callable[[Skill], str]:
    """A plugin with one skill shares its place with its marketplace's other such plugins."""
    counts = Counter(skill.origin.plugin for skill in skills)

    def place_of(skill: Skill) -> str:
        plugin = skill.origin.plugin
        if plugin and counts[plugin] == 1:
            return os.path.dirname(os.path.dirname(plugin))
        return skill.origin.path

    return place_of


def _rank_of_place(skill: Skill) -> int:
    if skill.source == "project":
        return 4 if skill.origin.label.endswith(".agents") else 0
    return 3 if skill.origin.plugin else 1


def _order(skill: Skill) -> tuple[int, str, str]:
    scope = _SCOPES.index(skill.source) if skill.source in _SCOPES else len(_SCOPES)
    return scope, skill.name, skill.location


def _fitted(entries: list[_Entry], wanted: list[int], room: int) -> list[int | None]:
    """How much of each description is sent. None is for a skill that is left out."""
    costs = [tokens_in(entry.text(0)) for entry in entries]
    if sum(costs) > room:
        kept: list[int | None] = []
        for cost in costs:
            kept.append(0 if cost <= room else None)
            room -= cost if cost <= room else 0
        return kept

    # The descriptions take turns to grow by one character.
    room -= sum(costs)
    lengths = [0] * len(entries)
    growing = [position for position, length in enumerate(wanted) if length]
    while growing:
        still_growing = []
        for position in growing:
            cost = tokens_in(entries[position].text(lengths[position] + 1))
            if cost - costs[position] <= room:
                room -= cost - costs[position]
                costs[position] = cost
                lengths[position] += 1
                if lengths[position] < wanted[position]:
                    still_growing.append(position)
        growing = still_growing
    return list(lengths)
