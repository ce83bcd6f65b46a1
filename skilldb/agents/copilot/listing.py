"""What Copilot CLI tells its model: whole skills until its budget is spent, and then names."""

from itertools import groupby
from operator import attrgetter

from skilldb.agents.listing import Line, Listed, Listing, Offer, positive
from skilldb.model.skill import Skill
from skilldb.model.source import COMMANDS, Source

VERSION = "1.0.102"
_BUDGET, _BUDGET_VARIABLE = 15_000, "SKILL_CHAR_BUDGET"
_NAMES_START, _MOST_FOR_NAMES = 46, 5000  # Of the one line that has the remaining names.
_BUNDLED = {"customize-cloud-agent": 444, "github-pr-media": 325}  # The size of each element.
_WORDS = {
    "project": "project",
    "home": "user",
    "plugin": "plugin",
    "env": "custom",
    "path": "custom",
}
_ESCAPES = (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ('"', "&quot;"), ("'", "&apos;"))


def listing(offer: Offer) -> Listing:
    budget = int(positive(offer.plan.context.env.get(_BUDGET_VARIABLE)) or _BUDGET)
    remedy = f"set ${_BUDGET_VARIABLE} to more than {budget:,}"
    over = f"the list is over its budget; {remedy}, or disable other skills"
    skills = _in_order(offer)
    taken = {skill.name for skill in skills}
    bundled = [name for name in _BUNDLED if name not in taken]
    commands_start = sum(skill.origin.walk != COMMANDS for skill in skills)
    in_order: list[Skill | str] = [*skills[:commands_start], *bundled, *skills[commands_start:]]

    lines = []
    needed = described = 0
    named, names_are_cut = _NAMES_START - len(", "), False
    for each in in_order:
        name = each if isinstance(each, str) else each.name
        text = "-" * _BUNDLED[each] if isinstance(each, str) else _element(each)
        needed += _size(text)
        line: tuple[Listed, str, str | None] = ("described", text, None)
        if needed <= budget:
            described = needed
        elif not names_are_cut and named + len(f", {name}") <= _MOST_FOR_NAMES:
            named += len(f", {name}")
            line = ("name-only", f", {name}", over)
        else:
            names_are_cut = True
            line = ("left-out", "", over)
        if isinstance(each, Skill):
            lines.append(Line(each, *line))
    used = described + named if needed > budget else needed
    return Listing(lines, used, needed, budget, "characters", VERSION, remedy)


def _in_order(offer: Offer) -> list[Skill]:
    """The strongest source first. Sources of one kind that follow each other sort together."""
    own_folders = f"{offer.plan.context.cwd}/."
    by_source: dict[Source, list[Skill]] = {source: [] for source in reversed(offer.plan.sources)}
    for skill in offer.skills:
        by_source[skill.origin].append(skill)

    def kind(source: Source) -> tuple[bool, str, bool]:
        is_inherited = source.kind == "project" and not source.label.startswith(own_folders)
        return source.walk == COMMANDS, _WORDS[source.kind], is_inherited

    ordered = []
    for _, sources in groupby((each for each in by_source if by_source[each]), kind):
        skills = [skill for source in sources for skill in by_source[source]]
        ordered += sorted(skills, key=attrgetter("name"))
    return ordered


def _element(skill: Skill) -> str:
    description = skill.description
    for character, escaped in _ESCAPES:
        description = description.replace(character, escaped)
    return (
        f"<skill>\n  <name>{skill.name}</name>\n  <description>{description}</description>\n"
        f"  <location>{_WORDS[skill.source]}</location>\n</skill>\n"
    )


def _size(text: str) -> int:
    """As JavaScript counts, for which an emoji is two characters."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "replace")) // 2
