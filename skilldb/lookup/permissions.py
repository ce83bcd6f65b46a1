"""The folders that the agent may read because a skill lives there."""

import os
from typing import TypedDict

from skilldb import diskpath
from skilldb.lookup.answer import Answer
from skilldb.model.problems import Warn, problem
from skilldb.model.skill import ACTIVE, SHADOWED, Skill
from skilldb.paths import within


class Rule(TypedDict):
    """A permission rule, in the form that 0x0 uses."""

    permission: str
    pattern: str
    action: str


def _loaded(answer: Answer) -> dict[str, Skill]:
    """The skills that load, by folder. A shadowed skill opens its folder too."""
    loaded = {}
    for skill in reversed(answer.candidates):
        if skill.status in (ACTIVE, SHADOWED) and not skill.is_single_file:
            loaded[os.path.dirname(skill.location)] = skill
    return loaded


def has_wildcard(folder: str) -> bool:
    """Whether a rule for this folder would match others too."""
    return "*" in folder or "?" in folder


def rules(answer: Answer, warn: Warn) -> list[Rule]:
    found = []
    for folder in sorted(_loaded(answer)):
        if has_wildcard(folder):
            warn(problem("wildcard-folder", folder))
        else:
            pattern = diskpath.join(folder, "*")
            found.append(Rule(permission="external_directory", pattern=pattern, action="allow"))
    return found


def opener(answer: Answer, path: str) -> Skill | None:
    """The skill whose real folder holds the real `path`; the innermost if several do."""
    real = diskpath.realpath(diskpath.join(answer.context.cwd, path))
    innermost, longest = None, -1
    for folder, skill in _loaded(answer).items():
        real_folder = answer.config.real(folder)
        if within(real, real_folder) and len(real_folder) > longest:
            innermost, longest = skill, len(real_folder)
    return innermost
