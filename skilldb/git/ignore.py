"""Asking git which files it ignores, and listing the files of skills without them."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping

from skilldb import limits
from skilldb.git.runner import Git, GitError
from skilldb.model.layout import SKILL_FILE

# A tool fills these folders with other people's files, often tens of thousands.
DEPENDENCY_FOLDERS = frozenset(
    {"node_modules", "bower_components", "site-packages", ".venv", "venv", "__pycache__"}
)
# Only a rule that ignores everything in a folder would match this name.
_ANY_NAME = "skilldb-any-name"


def ignored_paths(repository: str, paths: Collection[str], env: Mapping[str, str]) -> set[str]:
    """Those of the paths that git ignores, found with one run of git.

    The paths are absolute, lie in the repository and pass through no link. A tracked file is
    never ignored. Raises GitError if git is missing or refuses the repository.
    """
    return _check_ignore(repository, paths, env)


def _check_ignore(
    repository: str, paths: Collection[str], env: Mapping[str, str], *options: str
) -> set[str]:
    if not paths:
        return set()
    git = Git(repository, env)
    asked = os.fsencode("".join(path + "\0" for path in paths))
    process = git.start("check-ignore", "-z", "--stdin", *options, GIT_LITERAL_PATHSPECS="0")
    listed = git.finish(process, asked, allowed=(0, 1))  # 1 means that none is ignored.
    return set(os.fsdecode(listed).split("\0")[:-1])


def _is_repository(folder: str) -> bool:
    """Whether the folder has a `.git` that is more than an empty folder."""
    marker = os.path.join(folder, ".git")
    try:
        return bool(os.listdir(marker))
    except OSError:
        return os.path.lexists(marker)  # A worktree's or submodule's file, or unreadable.


class IgnoreRules:
    """What git ignores inside skills. Make a new one for each question, as it caches.

    Each path is judged by the nearest repository above it, which may be the skill itself or lie
    inside it. Where git cannot answer, `failures` has the cause by the skill's folder, and the
    paths count as ignored only with `fail_closed`.
    """

    def __init__(self, env: Mapping[str, str], fail_closed: bool) -> None:
        self._env = env
        self._fail_closed = fail_closed
        self._repositories: dict[str, str | None] = {}
        self.failures: dict[str, str] = {}

    def repository(self, folder: str) -> str | None:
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

    def ignored(self, paths: Iterable[tuple[str, str]]) -> set[tuple[str, str]]:
        """Of these pairs of a skill's real folder and a path, those whose path is ignored.

        A repository that ignores a whole skill says nothing about which of its files are private,
        so none of them counts. Git runs at most twice for each repository.
        """
        by_repository = defaultdict(list)
        for folder, path in paths:
            if repository := self.repository(os.path.dirname(path)):
                by_repository[repository].append((folder, path))
        found = set()
        for repository, pairs in by_repository.items():
            try:
                found.update(self._ignored_in(repository, pairs))
            except GitError as error:
                for folder, _ in pairs:
                    self.failures[folder] = str(error)
                if self._fail_closed:
                    found.update(pairs)
        return found

    def _ignored_in(self, repository: str, pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
        # A skill is wholly ignored if its SKILL.md is, and a new file beside it would be too.
        signs = {}
        for folder, _ in pairs:
            if folder not in signs and self.repository(folder) == repository:
                signs[folder] = {os.path.join(folder, name) for name in (SKILL_FILE, _ANY_NAME)}
        asked = {path for _, path in pairs}.union(*signs.values())
        # To spare tracked files, git reads through its whole index for each path. So that is
        # asked only about the few paths that some rule matches.
        matched = _check_ignore(repository, asked, self._env, "--no-index")
        ignored = ignored_paths(repository, matched, self._env)
        wholly_ignored = {folder for folder in signs if signs[folder] <= ignored}
        return [(f, path) for f, path in pairs if path in ignored and f not in wholly_ignored]


class Contents:
    """What a walk found in one skill, less its SKILL.md. Paths are absolute."""

    def __init__(self) -> None:
        self.files: list[str] = []  # Nearest to the top first. Links of any kind are here too.
        self.dependency_folders: list[str] = []  # These were not entered.
        self.names_seen = 0
        self.cut_short = False


def walk_skills(
    folders: Iterable[str],
    rules: IgnoreRules,
    skips: Callable[[str, str], bool],
    enough: int = limits.WALKED_NAMES,
) -> dict[str, Contents]:
    """The contents of real skill folders, less what git ignores and what `skips(folder, path)`.

    All skills are walked together, a level at a time. So no ignored folder is entered, and the
    number of git runs depends on the depth and not on the number of skills. A skill's walk goes
    no deeper once it has found `enough` files.
    """
    found = {folder: Contents() for folder in folders}
    level = [(folder, folder) for folder in found]
    while level:
        entries = []
        for folder, current in level:
            for entry in _next_entries(current, found[folder], enough):
                is_skill_file = current == folder and entry.name == SKILL_FILE
                if not (is_skill_file or entry.name == ".git" or skips(folder, entry.path)):
                    entries.append((folder, entry))
        ignored = rules.ignored((folder, entry.path) for folder, entry in entries)
        level = []
        for folder, entry in entries:
            if (folder, entry.path) in ignored:
                continue
            if not entry.is_dir(follow_symlinks=False):
                found[folder].files.append(entry.path)
            elif entry.name in DEPENDENCY_FOLDERS:
                found[folder].dependency_folders.append(entry.path)
            else:
                level.append((folder, entry.path))
    return found


def _next_entries(folder: str, contents: Contents, enough: int) -> list[os.DirEntry[str]]:
    """A folder's entries by name, as far as the skill's limits leave room for them."""
    room = limits.WALKED_NAMES - contents.names_seen
    if room == 0 or len(contents.files) >= enough:
        contents.cut_short = True
        return []
    try:
        with os.scandir(folder) as scan:
            entries = sorted(scan, key=lambda entry: entry.name)
    except OSError:
        return []
    if len(entries) > room:
        contents.cut_short = True
        del entries[room:]
    contents.names_seen += len(entries)
    return entries
