"""What git ignores.

`RepositoryRules` asks one repository, and is the only code that runs `git check-ignore`.
`IgnoreRules` answers for the files of skills, which may lie in any number of repositories.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property

from skilldb import diskpath
from skilldb.git.runner import Git, GitError, join_paths, split_paths
from skilldb.model.layout import SKILL_FILE
from skilldb.model.sorted_paths import at_or_below

# A made-up file name. Git ignores it only in a folder where it would ignore every new file.
ANY_NEW_FILE = "any-new-file"
# check-ignore refuses literal pathspecs, and by default makes one write for each answer.
_CHECK_IGNORE_ENV = {"GIT_LITERAL_PATHSPECS": "0", "GIT_FLUSH": "0"}


class RepositoryRules:
    """What one repository ignores and tracks. It reads the index once, so do not keep it long.

    Paths are absolute, lie in the repository and pass through no link. They need not exist.
    Methods raise GitError if git is missing or refuses the repository.
    """

    def __init__(self, repository: str, env: Mapping[str, str]) -> None:
        self._git = Git(repository, env)
        self._prefix = diskpath.join(repository, "")

    def ignored(self, paths: Collection[str]) -> set[str]:
        """Those of the paths that match an ignore rule and are not tracked."""
        if not paths:
            return set()
        # Without --no-index, git goes through its whole index for each path.
        arguments = ("check-ignore", "--no-index", "-z", "--stdin")
        process = self._git.start(*arguments, env=_CHECK_IGNORE_ENV)
        matched = self._git.finish(process, join_paths(paths), allowed=(0, 1))  # 1: no match.
        return {path for path in split_paths(matched) if not self.is_tracked(path)}

    def is_tracked(self, path: str) -> bool:
        """Whether git tracks this file, or any file in this folder."""
        return bool(at_or_below(path.removeprefix(self._prefix), self._tracked))

    @cached_property
    def _tracked(self) -> list[str]:
        return sorted(split_paths(self._git.run("ls-files", "-z", "--recurse-submodules")))


def ignored_paths(repository: str, paths: Collection[str], env: Mapping[str, str]) -> set[str]:
    """`RepositoryRules.ignored`, for a caller with only one question."""
    return RepositoryRules(repository, env).ignored(paths)


SkillPath = tuple[str, str]  # A skill's real folder, and the absolute path of one of its files.


class IgnoreRules:
    """What git ignores inside skills. It caches, so make a new one for each request.

    Each path is judged by the nearest repository above it, which may be the skill itself or lie
    inside it. Where git cannot answer, `failures` has the cause by the skill's folder, and the
    paths count as ignored only with `fail_closed`. Git is not asked about a path of which
    `is_kept` knows that it is not ignored.
    """

    def __init__(
        self,
        env: Mapping[str, str],
        fail_closed: bool,
        is_kept: Callable[[str], bool] = lambda path: False,
    ) -> None:
        self._env = env
        self._is_kept = is_kept
        self._fail_closed = fail_closed
        self._repositories: dict[str, str | None] = {}  # By a folder in them.
        self._rules: dict[str, RepositoryRules] = {}
        self.failures: dict[str, str] = {}

    def ignored(self, paths: Iterable[SkillPath]) -> set[SkillPath]:
        """Those of the paths that are ignored. Git runs at most twice for each repository.

        A repository that ignores a whole skill says nothing about which of its files are private,
        so none of them counts as ignored.
        """
        by_repository = defaultdict(list)
        for skill, path in paths:
            if self._is_kept(path):
                continue
            if repository := self._repository_of(os.path.dirname(path)):
                by_repository[repository].append((skill, path))

        found = set()
        for repository, own_paths in by_repository.items():
            try:
                found.update(self._ignored_in(repository, own_paths))
            except GitError as error:
                for skill, _ in own_paths:
                    self.failures[skill] = str(error)
                if self._fail_closed:
                    found.update(own_paths)
        return found

    def _ignored_in(self, repository: str, paths: list[SkillPath]) -> list[SkillPath]:
        # A skill is wholly ignored if its SKILL.md is, and a new file beside it would be too.
        probes = {}
        for skill, _ in paths:
            if skill not in probes and self._repository_of(skill) == repository:
                probes[skill] = {diskpath.join(skill, name) for name in (SKILL_FILE, ANY_NEW_FILE)}
        asked = {path for _, path in paths}
        asked.update(*probes.values())

        if repository not in self._rules:
            self._rules[repository] = RepositoryRules(repository, self._env)
        ignored = self._rules[repository].ignored(asked)
        exempt = {skill for skill in probes if probes[skill] <= ignored}
        return [(skill, path) for skill, path in paths if path in ignored and skill not in exempt]

    def _repository_of(self, folder: str) -> str | None:
        """The top of the worktree that a real folder lies in."""
        passed = []
        while folder not in self._repositories:
            parent = os.path.dirname(folder)
            if _is_repository(folder):
                self._repositories[folder] = folder
            elif parent == folder:
                self._repositories[folder] = None
            else:
                passed.append(folder)
                folder = parent
        found = self._repositories[folder]
        self._repositories.update(dict.fromkeys(passed, found))
        return found


def _is_repository(folder: str) -> bool:
    """Whether the folder has a `.git` that is more than an empty folder."""
    marker = diskpath.join(folder, ".git")
    try:
        return bool(os.listdir(marker))
    except OSError:
        return os.path.lexists(marker)  # A worktree's or submodule's file, or unreadable.
