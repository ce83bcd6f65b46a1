"""What Claude Code tells its model: every name, and as many descriptions as fit."""

import re
import time
from collections import Counter
from collections.abc import Callable
from functools import cache

from skilldb.agents.claude import home_of
from skilldb.agents.claude.settings import Settings, state_file
from skilldb.agents.claude.skills import as_listed
from skilldb.agents.installs import RecordReader
from skilldb.agents.listing import Line, Listing, Offer, positive
from skilldb.model.skill import Skill
from skilldb.model.source import COMMANDS
from skilldb.parse.formats import dig

VERSION = "2.1.358"
_BUDGET_VARIABLE = "SLASH_COMMAND_TOOL_CHAR_BUDGET"
_LONGEST_TEXT = 1536
_SHARE_OF_WINDOW = 0.01
_WEEK_MS = 7 * 86_400_000
# The width of each bundled skill's line. These always keep their text.
_BUNDLED = {
    "dataviz": 1447,
    "update-config": 707,
    "keybindings-help": 248,
    "code-review": 1075,
    "simplify": 188,
    "fewer-permission-prompts": 191,
    "loop": 344,
    "claude-api": 1184,
    "workflow-authoring": 252,
    "run": 368,
    "plugin-authoring": 275,
}
_BUILT_IN = {"init": 67, "security-review": 90}  # These compete for room, after all others.


def listing(offer: Offer) -> Listing:
    context = offer.plan.context
    settings = Settings(offer.config, context, home_of(context))
    budget = _budget(offer, settings)
    remedy = "raise skillListingBudgetFraction in its settings"
    if positive(context.env.get(_BUDGET_VARIABLE)):
        remedy = f"raise ${_BUDGET_VARIABLE}"
    if any("Skill" in keys.get("deny", ()) for keys in settings.layers.values()):
        hidden = [Line(skill, "hidden") for skill in offer.skills]
        return Listing(hidden, 0, 0, budget, checked_against=VERSION)

    skills = _in_order(offer)
    whole, bare = _lines(offer, settings, skills)
    bundled, built_in = (_kept(each, settings, skills) for each in (_BUNDLED, _BUILT_IN))
    used = sum(bundled.values()) + sum(len(f"- {name}") for name in built_in)
    used += sum(_width(line.text) for line in bare) + len(bare) + len(bundled) + len(built_in) - 1
    extras = [_width(w.text) - _width(b.text) for w, b in zip(whole, bare, strict=True)]
    last_extras = [width - len(f"- {name}") for name, width in built_in.items()]
    needed = used + sum(extras) + sum(last_extras)
    if needed <= budget:
        return Listing(whole, needed, needed, budget, "characters", VERSION, remedy)

    cut = f"the list is over its budget; {remedy}, or set skills that you seldom need to name-only"
    lines = list(whole)
    score = _scorer(offer)
    for position in sorted(range(len(skills)), key=lambda each: -score(skills[each].name)):
        if used + extras[position] <= budget:
            used += extras[position]
        elif extras[position]:
            lines[position] = bare[position]._replace(remedy=cut)
    for extra in last_extras:
        used += extra if used + extra <= budget else 0
    return Listing(lines, used, needed, budget, "characters", VERSION, remedy)


def _budget(offer: Offer, settings: Settings) -> int:
    env = offer.plan.context.env
    if given := positive(env.get(_BUDGET_VARIABLE)):
        return int(given)
    model = (env.get("ANTHROPIC_MODEL") or settings.value("model") or "").lower()
    window, characters_per_token = _window_of(model)
    share = positive(settings.value("skillListingBudgetFraction")) or _SHARE_OF_WINDOW
    return int((offer.context_window or window) * characters_per_token * share)


def _window_of(model: str) -> tuple[int, int]:
    """A model's context window, and how many characters the agent takes a token for."""
    version = re.search(r"claude-(?:[a-z]+-)?(\d)(?:[-.](\d)(?!\d))?", model)
    is_older = version is not None and (int(version[1]), int(version[2] or 0)) <= (4, 6)
    if not is_older:
        return 1_000_000, 3
    return (1_000_000 if "[1m]" in model else 200_000), 4


def _in_order(offer: Offer) -> list[Skill]:
    strongest_first = {source: -number for number, source in enumerate(offer.plan.sources)}
    plugins = {source.plugin: number for number, source in enumerate(offer.plan.sources)}

    def place(skill: Skill) -> tuple[int, int, str]:
        source = skill.origin
        if source.plugin:
            return 2 + (source.walk != COMMANDS), plugins[source.plugin], skill.name.lower()
        if source.walk == COMMANDS:
            return 1, 0, skill.name.lower()
        return 0, strongest_first[source], skill.name.lower()

    return sorted(offer.skills, key=place)


def _lines(offer: Offer, settings: Settings, skills: list[Skill]) -> tuple[list[Line], list[Line]]:
    """Each skill's line where there is room, and where there is none."""
    longest = _longest_text(settings)
    too_long = (
        f"its text is over {longest:,} characters; shorten it, or raise skillListingMaxDescChars"
    )
    names = Counter(name for each in skills for name in {each.name, _header_name(each)})
    whole, bare = [], []
    for skill in skills:
        start = f"- {skill.name}"
        if (other := _header_name(skill)) != skill.name and names[other] == 1:
            start += f" ({other})"
        bare.append(Line(skill, "name-only", start))

        text = skill.description
        if when := offer.when_to_use(skill):
            text += f" - {as_listed(when)}"
        override, file = settings.overrides.get(skill.name, ("on", ""))
        if override == "name-only" and not skill.origin.plugin:
            whole.append(
                Line(skill, "name-only", start, f"set it to on in skillOverrides in {file}")
            )
        elif _width(text) > longest:
            whole.append(Line(skill, "shortened", f"{start}: {_cut(text, longest - 1)}…", too_long))
        else:
            whole.append(Line(skill, "described", f"{start}: {text}"))
    return whole, bare


def _longest_text(settings: Settings) -> int:
    return int(positive(settings.value("skillListingMaxDescChars")) or _LONGEST_TEXT)


def _header_name(skill: Skill) -> str:
    if skill.origin.walk == COMMANDS or not skill.file.name:
        return skill.name
    return skill.origin.prefix + skill.file.name.removeprefix(skill.origin.prefix)


def _kept(widths: dict[str, int], settings: Settings, skills: list[Skill]) -> dict[str, int]:
    """The agent's own skills, less those that are switched off or replaced."""
    if settings.value("disableBundledSkills"):
        return {}
    gone = {skill.name for skill in skills}
    gone.update(name for name, (value, _) in settings.overrides.items() if value != "on")
    kept = {name: width for name, width in widths.items() if name not in gone}
    return {name: min(kept[name], len(f"- {name}: ") + _longest_text(settings)) for name in kept}


def _scorer(offer: Offer) -> Callable[[str], float]:
    """Skills that were used often and lately get their text first."""
    context = offer.plan.context
    state = {} if context.no_home else RecordReader().read(state_file(context))
    scores = {}
    for name, use in (dig(state, "skillUsage") or {}).items():
        age = max(0, time.time() * 1000 - (dig(use, "lastUsedAt", of=(int, float)) or 0))
        scores[name] = (positive(dig(use, "usageCount", of=int)) or 0) * max(
            0.1, 0.5 ** (age / _WEEK_MS)
        )
    return lambda name: scores.get(name, 0)


def _width(text: str) -> int:
    """On a terminal, where a CJK character or an emoji takes two places."""
    if text.isascii():
        return len(text)
    return len(text) + sum(map(_extra_width, re.findall(r"[^\x00-\x7f]", text)))


def _cut(text: str, width: int) -> str:
    text = text[:width]
    while (excess := _width(text) - width) > 0:
        text = text[: -max(1, excess // 2)]
    return text


@cache
def _extra_width(character: str) -> int:
    import unicodedata

    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0 if character == "\ufe0f" else -1  # That one widens the sign before it.
    return int(unicodedata.east_asian_width(character) in "WF")
