"""A skill's files, for an agent: nothing outside the skill's real folder."""

import os

from skilldb import limits
from skilldb.discovery.context import within
from skilldb.discovery.reading import read_bytes, reason
from skilldb.discovery.walk import SKILL_FILE
from skilldb.errors import NotFoundError
from skilldb.lookup.skill import Skill


def _real_file(folder: str, path: str) -> str | None:
    """`folder` is real. The skill's own text is served wherever it lies; that is the skill."""
    try:
        real = os.path.realpath(os.path.join(folder, path))
    except ValueError:
        return None
    inside = within(real, folder) and ".git" not in real[len(folder) :].lower().split(os.sep)
    return real if (inside or path == SKILL_FILE) and os.path.isfile(real) else None


def names(skill: Skill) -> list[str]:
    folder, found = os.path.realpath(skill.directory), []
    for current, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if name != ".git")
        for name in sorted(files):
            path = os.path.join(current, name)[len(folder) + 1 :].replace(os.sep, "/")
            if path.isprintable() and _real_file(folder, path):
                found.append(path)
    return found


def read(skill: Skill, path: str) -> bytes:
    real = _real_file(os.path.realpath(skill.directory), path)
    if real is None:
        raise NotFoundError(f"the skill '{skill.name}' has no file {path!r}")
    try:
        return read_bytes(real, limits.SERVED_FILE_BYTES)
    except OSError as error:
        raise NotFoundError(f"{path!r} of the skill '{skill.name}': {reason(error)}") from None
