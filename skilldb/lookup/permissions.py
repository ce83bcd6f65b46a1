"""The folders that the agent may read because a skill lives there."""

import os
from typing import TypedDict

from skilldb.lookup.skill import ACTIVE, SHADOWED, Skill
from skilldb.lookup.view import Resolution
from skilldb.model.problems import Warn, problem
from skilldb.paths import within


class Rule(TypedDict):
    permission: str
    pattern: str
    action: str


def _loaded(view: Resolution) -> dict[str, Skill]:
    """By folder. A shadowed skill opens its folder too."""
    loaded = (skill for skill in reversed(view.candidates) if skill.status in (ACTIVE, SHADOWED))
    return {os.path.dirname(skill.location): skill for skill in loaded}


def has_wildcard(folder: str) -> bool:
    """Whether a rule for this folder would match others too."""
    return "*" in folder or "?" in folder


def rules(view: Resolution, warn: Warn) -> list[Rule]:
    found = []
    for folder in sorted(_loaded(view)):
        if has_wildcard(folder):
            warn(problem("wildcard-folder", folder))
        else:
            pattern = os.path.join(folder, "*")
            found.append(Rule(permission="external_directory", pattern=pattern, action="allow"))
    return found


def opener(view: Resolution, path: str) -> Skill | None:
    """The skill whose real folder holds the real `path`; the innermost if several do."""
    real = os.path.realpath(os.path.join(view.context.cwd, path))
    holders = [
        (len(home), skill)
        for folder, skill in _loaded(view).items()
        if within(real, home := view.config.real(folder))
    ]
    return max(holders, key=lambda holder: holder[0])[1] if holders else None
