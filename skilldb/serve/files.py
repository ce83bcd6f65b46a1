"""A skill's files, for an agent: nothing outside its real folder, or inside a denied skill's."""

import os

from skilldb import limits
from skilldb.discovery.context import within
from skilldb.discovery.reading import read_bytes, reason
from skilldb.discovery.walk import SKILL_FILE
from skilldb.errors import NotFoundError
from skilldb.lookup.skill import Skill
from skilldb.lookup.view import View


class Served:
    def __init__(self, view: View, skill: Skill) -> None:
        self.skill = skill
        self._folder = os.path.realpath(skill.directory)
        self._denied = [other for other in view.denied_folders if not within(self._folder, other)]

    def _real_file(self, path: str) -> str | None:
        if "\0" in path or os.path.isabs(path):
            return None
        real = os.path.realpath(os.path.join(self._folder, path))
        parts = real[len(self._folder) :].lower().split(os.sep)
        inside = within(real, self._folder) and ".git" not in parts
        allowed = inside and not any(within(real, folder) for folder in self._denied)
        # The skill's own text is served wherever it lies: that is the skill.
        return real if (allowed or path == SKILL_FILE) and os.path.isfile(real) else None

    def names(self) -> list[str]:
        found = []
        for current, folders, files in os.walk(self._folder):
            folders[:] = sorted(name for name in folders if name != ".git")
            for name in sorted(files):
                path = os.path.join(current, name)[len(self._folder) + 1 :].replace(os.sep, "/")
                if path.isprintable() and self._real_file(path):
                    found.append(path)
        return found

    def read(self, path: str) -> bytes:
        real, name = self._real_file(path), self.skill.name
        if real is None:
            raise NotFoundError(f"the skill '{name}' has no file {path!r}")
        try:
            return read_bytes(real, limits.SERVED_FILE_BYTES)
        except OSError as error:
            raise NotFoundError(f"{path!r} of the skill '{name}': {reason(error)}") from None
