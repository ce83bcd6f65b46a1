"""Bulk folders, such as node_modules, which count as one entry in reports and in the log.

Every file's hash is stored, and files are folded into their bulk folder only when there is
something to tell. Both sides of a comparison are folded alike, so a new ignore rule is no change.
"""

import json
import os
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from skilldb.fs.reading import sha256
from skilldb.fs.skill_files import Files, FileState
from skilldb.model.layout import SKILL_FILE
from skilldb.paths import within, worktree_of

# The bulk folders of a skill that git has no say in.
_DEPENDENCY_FOLDERS = frozenset(
    {
        *("node_modules", "bower_components", ".pnpm-store"),
        *(".venv", "venv", "site-packages", "__pycache__", "__pypackages__"),
        *(".tox", ".nox", ".mypy_cache", ".pytest_cache", ".ruff_cache"),
    }
)
# Git is asked about this made-up file in each folder. Asking about the folder itself would miss
# one that has been deleted, and one that ignores itself with a `*` in its own .gitignore.
_ANY_FILE = "any-new-file"
# The command refuses literal pathspecs, and would otherwise write each answer on its own.
_CHECK_IGNORE_ENV = {"GIT_LITERAL_PATHSPECS": "0", "GIT_FLUSH": "0"}

# For each file that is folded, its bulk folder with a slash at the end.
Folding = dict[str, str]


class Versions(NamedTuple):
    """A skill's files before and after a change. `folder` is None for a downloaded skill."""

    folder: str | None
    old: Files
    new: Files


def fold(skills: Sequence[Versions], env: Mapping[str, str]) -> list[Versions]:
    """The same skills, with one entry such as `node_modules/` for the files of each bulk folder.

    Git is started at most twice for each repository, and not for skills without subfolders.
    """
    by_repository: dict[str | None, list[int]] = {}
    for number, skill in enumerate(skills):
        if _nested_paths(skill):
            # A download could bring its own .git, so git is never asked about one.
            repository = skill.folder and worktree_of(os.path.realpath(skill.folder))
            by_repository.setdefault(repository, []).append(number)

    folded = list(skills)
    for repository, numbers in by_repository.items():
        foldings = _foldings(repository, [skills[number] for number in numbers], env)
        for number, folding in zip(numbers, foldings, strict=True):
            folder, old, new = skills[number]
            folded[number] = Versions(folder, _apply(folding, old), _apply(folding, new))
    return folded


def _apply(folding: Folding, files: Files) -> Files:
    entries: Files = {}
    members: dict[str, list[tuple[str, FileState]]] = {}
    for path, state in files.items():
        if path in folding:
            members.setdefault(folding[path], []).append((path, state))
        else:
            entries[path] = state
    for folder, states in members.items():
        # Names go in as bytes, so that the digest does not depend on the locale.
        listed = [
            (os.fsencode(path).hex(), content, executable, os.fsencode(link or "").hex())
            for path, (content, executable, link) in states
        ]
        entries[folder] = FileState(sha256(json.dumps(sorted(listed)).encode()))
    return entries


def _nested_paths(skill: Versions) -> list[str]:
    return [path for path in skill.old.keys() | skill.new.keys() if "/" in path]


def _folders_above(path: str) -> list[str]:
    """For a/b/c, these are a/ and a/b/."""
    parts = path.split("/")
    return ["/".join(parts[:end]) + "/" for end in range(1, len(parts))]


def _by_name(paths: Collection[str]) -> Folding:
    folding = {}
    for path in paths:
        for folder in _folders_above(path):
            if os.path.basename(folder[:-1]) in _DEPENDENCY_FOLDERS:
                folding[path] = folder
                break
    return folding


def _foldings(
    repository: str | None, skills: list[Versions], env: Mapping[str, str]
) -> list[Folding]:
    """The folding of each of the skills of one repository."""
    if repository is None:
        return [_by_name(_nested_paths(skill)) for skill in skills]
    from skilldb.git.runner import Git, GitError

    questions = [_paths_to_ask_about(repository, skill) for skill in skills]
    asked = b"".join(os.fsencode(f"./{path}\0") for each in questions for path in each.values())
    git = Git(repository, env)
    try:
        # Without --no-index, as in `ignored_paths`, git goes through its whole index for each
        # path. That is too slow for every file of every skill, so the index is listed once.
        process = git.start("check-ignore", "--no-index", "-z", "--stdin", **_CHECK_IGNORE_ENV)
        listed = os.fsdecode(git.finish(process, asked, allowed=(0, 1)))
        matched = {path.removeprefix("./") for path in listed.split("\0")[:-1]}
        tracked: set[str] = set()
        if matched:
            tracked.update(git.text("ls-files", "-z", "--recurse-submodules").split("\0"))
    except GitError:
        return [_by_name(_nested_paths(skill)) for skill in skills]

    foldings = []
    for skill, in_repository in zip(skills, questions, strict=True):
        committed = {path for path, real in in_repository.items() if real in tracked}
        ignored = {path for path, real in in_repository.items() if real in matched} - committed
        untracked = [path for path in _nested_paths(skill) if path not in committed]
        if SKILL_FILE in ignored:
            foldings.append(_by_name(untracked))
        else:
            foldings.append(
                _deleted_with_their_rule(skill, untracked) | _by_git(untracked, ignored)
            )
    return foldings


def _paths_to_ask_about(repository: str, skill: Versions) -> dict[str, str]:
    """For paths in the skill, where they lie in the repository. Git refuses to follow a link."""

    @cache
    def prefix(folder: str) -> str | None:
        real = os.path.realpath(os.path.join(skill.folder or "", folder))
        if not within(real, repository):
            return None
        return os.path.join(real, "")[len(os.path.join(repository, "")) :]

    files = _nested_paths(skill)
    parents = {os.path.dirname(path) + "/" for path in files}
    made_up = {folder + _ANY_FILE for parent in parents for folder in _folders_above(parent)}
    located = {}
    for path in (SKILL_FILE, *files, *made_up):
        folder, _, name = path.rpartition("/")
        start = prefix(folder)
        if start is not None:
            located[path] = start + name
    return located


def _by_git(paths: list[str], ignored: set[str]) -> Folding:
    """Each ignored file goes to the outermost folder in which git would ignore any new file."""
    folding = {}
    for path in ignored.intersection(paths):
        for folder in _folders_above(path):
            if folder + _ANY_FILE in ignored:
                folding[path] = folder
                break
    return folding


def _deleted_with_their_rule(skill: Versions, paths: list[str]) -> Folding:
    """Git cannot tell what a deleted .gitignore ignored, as in a deleted .venv. Names then must."""
    deleted = skill.old.keys() - skill.new.keys()
    if not any(os.path.basename(path) == ".gitignore" for path in deleted):
        return {}
    return _by_name(deleted.intersection(paths))
