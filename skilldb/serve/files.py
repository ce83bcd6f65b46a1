"""Which of a skill's files the MCP server lists and serves.

An agent gets SKILL.md, and the files in the skill's real folder that are not hidden, not ignored by
git, and not part of another skill whose permission is `deny` or `ask`. A link must pass these tests
both by its own name and by where it leads.
"""

import os
from functools import lru_cache
from typing import NamedTuple

from skilldb import diskpath, limits
from skilldb.errors import NotFoundError
from skilldb.fs.reading import read_bytes, reason
from skilldb.fs.skill_files import Entry
from skilldb.git.ignore import IgnoreRules, SkillPath
from skilldb.git.unignored import SupportingFiles, unignored_files
from skilldb.lookup.answer import Answer
from skilldb.model.layout import SKILL_FILE
from skilldb.model.skill import Skill
from skilldb.paths import upward, within

_NAMED_FOLDERS = 5  # How many dependency folders a note names.


class FileList(NamedTuple):
    """A skill's supporting files, and a sentence for each reason why the list is not whole."""

    paths: list[str]
    notes: list[str]


@lru_cache(maxsize=1)  # One resolution serves many calls, and may have thousands of skills.
def _guarded_paths(resolution: Answer) -> frozenset[str]:
    """The real folder and the real SKILL.md of each skill that is not simply allowed."""
    paths = set(resolution.denied_folders)
    for skill in resolution.candidates:
        if skill.permission == "ask":
            paths.add(diskpath.realpath(skill.whole))
        if skill.permission != "allow":
            paths.add(diskpath.realpath(skill.location))
    return frozenset(paths)


def _git_failed(cause: str) -> str:
    return f"supporting files are withheld, as git cannot say which it ignores ({cause})"


class ServedSkill:
    """Reads the files of one skill, and refuses those that may not be served.

    The caller must have checked the skill's own permission.
    """

    def __init__(self, resolution: Answer, skill: Skill) -> None:
        self.skill = skill
        self.folder = diskpath.realpath(skill.directory)
        self._resolution = resolution

    def read(self, path: str) -> bytes:
        """One file, by its path in the skill. Raises NotFoundError if it is not served."""
        real = self._real_file(path)
        # SKILL.md is always served, even if it is ignored or is a link that leaves the folder.
        if real and diskpath.normpath(path) != SKILL_FILE:
            rules = IgnoreRules(self._resolution.context.env, fail_closed=True)
            ignored = rules.ignored(self._steps(path, real))
            if rules.failures:
                raise NotFoundError(_git_failed(rules.failures[self.folder]))
            if ignored:
                real = None
        return self._read(path, real)

    def read_listed(self, path: str) -> bytes:
        """Like `read`, for a path that `list_files` has just given: git is not asked again."""
        return self._read(path, self._real_file(path))

    def _read(self, path: str, real: str | None) -> bytes:
        name = self.skill.name
        if real is None:
            raise NotFoundError(f"the skill '{name}' has no file {path!r}")
        try:
            return read_bytes(real, limits.SERVED_FILE_BYTES)
        except OSError as error:
            raise NotFoundError(f"{path!r} of the skill '{name}': {reason(error)}") from None

    def _real_file(self, path: str) -> str | None:
        """The file behind a path, if it passes every test that needs no git."""
        if "\0" in path or os.path.isabs(path):
            return None
        path = diskpath.normpath(path)
        if self.skill.is_single_file:  # A command is served as a SKILL.md with nothing beside it.
            return self.skill.real if path == SKILL_FILE else None
        named = diskpath.join(self.folder, path)
        real = diskpath.realpath(named)
        if path != SKILL_FILE and (self.is_withheld(named) or self.is_withheld(real)):
            return None
        return real if os.path.isfile(real) else None

    def is_withheld(self, path: str) -> bool:
        """Whether an absolute path is outside the skill, hidden, or part of a guarded skill."""
        if not within(path, self.folder):
            return True
        guarded = _guarded_paths(self._resolution)
        for step in self._below_folder(path):
            if os.path.basename(step).startswith(".") or step in guarded:
                return True
        return False

    def _below_folder(self, path: str) -> list[str]:
        """The path, and each folder between it and the skill's."""
        return [step for step in upward(path) if len(step) > len(self.folder)]

    def _steps(self, path: str, real: str) -> set[SkillPath]:
        """What git must not ignore: each name on the way to a file, by both of its paths.

        The folders count too, as one of them may be an ignored repository with rules of its own.
        """
        steps = set(self._below_folder(real))
        named = diskpath.normpath(diskpath.join(self.folder, path))
        for step in self._below_folder(named):
            parent, name = os.path.split(step)
            # Git refuses a path that goes through a link.
            steps.add(diskpath.join(diskpath.realpath(parent), name))
        return {(self.folder, step) for step in steps}

    def file_list(self, found: SupportingFiles, rules: IgnoreRules, most: int) -> FileList:
        """At most `most` of the files that a walk found, less the links that may not be served."""
        cut_short = found.cut_short
        steps_of: dict[str, set[SkillPath]] = {}
        for entry in found.files:
            if len(steps_of) > 2 * most:  # Enough, even if many prove to be ignored links.
                cut_short = True
                break
            real = self._real_file(entry.name)
            if real is None or not entry.name.isprintable():
                continue
            # The walk has asked git about every name, but not about where a link leads.
            steps_of[entry.name] = set()
            if real != entry.path:
                steps_of[entry.name] = self._steps(entry.name, real)
        ignored = rules.ignored(set().union(*steps_of.values()))
        paths = [path for path, steps in steps_of.items() if steps.isdisjoint(ignored)]

        notes = []
        if self.folder in rules.failures:
            notes.append(_git_failed(rules.failures[self.folder]))
        if cut_short or len(paths) > most:
            paths = paths[:most]
            notes.append(f"the list is cut at {len(paths)} files; others can be read by path")
        if found.dependency_folders:
            named = ", ".join(found.dependency_folders[:_NAMED_FOLDERS])
            notes.append(f"dependency folders are not listed ({named}), but can be read by path")
        return FileList(paths, notes)


def list_files(resolution: Answer, skills: list[ServedSkill], most: int) -> list[FileList]:
    """The supporting files of each skill. Asking about many at once saves runs of git."""
    rules = IgnoreRules(resolution.context.env, fail_closed=True)
    by_folder = {served.folder: served for served in skills if not served.skill.is_single_file}

    def is_withheld(entry: Entry) -> bool:
        return by_folder[entry.skill].is_withheld(entry.path)

    # The walk follows only links that leave the skill, and nothing out there is served.
    found = unignored_files(by_folder, rules, follow_links=False, skip=is_withheld, enough=most + 1)
    lists = []
    for served in skills:
        if served.skill.is_single_file:
            lists.append(FileList([], []))
        else:
            lists.append(served.file_list(found[served.folder], rules, most))
    return lists
