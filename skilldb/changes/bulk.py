"""Bulk folders, such as node_modules, which count as one entry in reports and in the log.

Every file's hash is stored, and files are folded into their bulk folder only when there is
something to report. Both sides of a comparison are folded alike, so a new ignore rule is no change.

A bulk folder is one that git ignores. Where git cannot tell, it is one named in BULK_FOLDERS.
"""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from skilldb import diskpath
from skilldb.fs.reading import sha256
from skilldb.fs.skill_files import BULK_FOLDERS, Files, FileState
from skilldb.git.ignore import ANY_NEW_FILE, RepositoryRules
from skilldb.git.runner import GitError
from skilldb.model.layout import SKILL_FILE, folder_of
from skilldb.paths import within, worktree_of

_FEW_FILES = 20

# For each file that is folded, its bulk folder with a slash at the end.
Folding = dict[str, str]


class FilesBeforeAndAfter(NamedTuple):
    """A skill's files before and after a change. `folder` is None for a downloaded skill."""

    folder: str | None
    old: Files
    new: Files


def fold(
    skills: Sequence[FilesBeforeAndAfter], env: Mapping[str, str]
) -> list[FilesBeforeAndAfter]:
    """The same skills, with one entry such as `node_modules/` for the files of each bulk folder.

    Git is started at most twice for each repository, and not for skills without subfolders.
    """
    positions_by_repository: dict[str | None, list[int]] = {}
    for position, skill in enumerate(skills):
        if _nested_paths(skill):
            positions_by_repository.setdefault(_repository_of(skill), []).append(position)

    folded = list(skills)
    for repository, positions in positions_by_repository.items():
        foldings = _foldings(repository, [skills[position] for position in positions], env)
        for position, folding in zip(positions, foldings, strict=True):
            folder, old, new = skills[position]
            folded[position] = FilesBeforeAndAfter(
                folder, _apply(folding, old), _apply(folding, new)
            )
    return folded


def _repository_of(skill: FilesBeforeAndAfter) -> str | None:
    if not skill.folder:
        return None  # A download could bring its own .git, so git is never asked about one.
    return worktree_of(diskpath.realpath(skill.folder))


def _nested_paths(skill: FilesBeforeAndAfter) -> list[str]:
    """The files, old or new, that lie in a subfolder."""
    return [path for path in skill.old.keys() | skill.new.keys() if "/" in path]


def _apply(folding: Folding, files: Files) -> Files:
    entries: Files = {}
    bulk_folders: dict[str, Files] = {}
    for path, state in files.items():
        if path in folding:
            bulk_folders.setdefault(folding[path], {})[path] = state
        else:
            entries[path] = state
    for folder, members in bulk_folders.items():
        entries[folder] = FileState(_digest(members))
    return entries


def _digest(files: Files) -> str:
    rows = []
    for path, state in files.items():
        # Names go in as bytes, so that the digest does not depend on the locale.
        name = os.fsencode(path).hex()
        link = os.fsencode(state.link or "").hex()
        rows.append((name, state.sha256, state.executable, link))
    return sha256(json.dumps(sorted(rows)).encode())


def _foldings(
    repository: str | None, skills: list[FilesBeforeAndAfter], env: Mapping[str, str]
) -> list[Folding]:
    """The folding of each of the skills of one repository."""
    if repository is not None:
        try:
            return _foldings_from_git(repository, skills, env)
        except GitError:
            pass
    return [_fold_by_name(_nested_paths(skill)) for skill in skills]


def _foldings_from_git(
    repository: str, skills: list[FilesBeforeAndAfter], env: Mapping[str, str]
) -> list[Folding]:
    rules = RepositoryRules(repository, env)
    questions = [_paths_to_ask_about(repository, skill) for skill in skills]
    ignored = rules.ignored([real for real_paths in questions for real in real_paths.values()])

    foldings = []
    for skill, real_paths in zip(skills, questions, strict=True):
        own_ignored = {path for path, real in real_paths.items() if real in ignored}
        if SKILL_FILE in own_ignored:
            # Git ignores the whole skill, which says nothing about its subfolders.
            by_name, by_rule = _nested_paths(skill), {}
        else:
            by_name = _deleted_with_their_rules(skill)
            by_rule = _fold_ignored(_nested_paths(skill), own_ignored)
        tracked = {p for p in by_name if p in real_paths and rules.is_tracked(real_paths[p])}
        foldings.append(_fold_by_name(set(by_name) - tracked) | by_rule)
    return foldings


def _paths_to_ask_about(repository: str, skill: FilesBeforeAndAfter) -> dict[str, str]:
    """From paths in the skill to where they really lie, since git refuses to follow a link.

    Git is also asked about a made-up file in each folder. Asking about the folder itself would
    miss one that has been deleted, and one that ignores itself with a `*` in its own .gitignore.
    """

    @cache
    def real_prefix(folder: str) -> str | None:
        real = diskpath.realpath(diskpath.join(skill.folder or "", folder))
        if not within(real, repository):
            return None
        return diskpath.join(real, "")

    files = _nested_paths(skill)
    made_up: set[str] = set()
    for parent in {folder_of(path) for path in files}:
        made_up.update(folder + ANY_NEW_FILE for folder in _folders_above(parent + "/"))

    real_paths = {}
    for path in (SKILL_FILE, *files, *made_up):
        folder, _, name = path.rpartition("/")
        if prefix := real_prefix(folder):
            real_paths[path] = prefix + name
    return real_paths


def _folders_above(path: str) -> list[str]:
    """For a/b/c, these are a/ and a/b/."""
    parts = path.split("/")
    return ["/".join(parts[:end]) + "/" for end in range(1, len(parts))]


def _fold_by_name(paths: Iterable[str]) -> Folding:
    """Each file goes to the outermost folder above it that is named like a bulk folder."""
    folding = {}
    for path in paths:
        for folder in _folders_above(path):
            if os.path.basename(folder.removesuffix("/")) in BULK_FOLDERS:
                folding[path] = folder
                break
    return folding


def _fold_ignored(paths: list[str], ignored: set[str]) -> Folding:
    """Each ignored file goes to the outermost folder in which git would ignore any new file.

    Many files that only a pattern such as `*.log` ignores go to their outermost folder.
    """
    folding = {}
    by_pattern: dict[str, list[str]] = {}
    for path in ignored.intersection(paths):
        for folder in _folders_above(path):
            if folder + ANY_NEW_FILE in ignored:
                folding[path] = folder
                break
        else:
            by_pattern.setdefault(_folders_above(path)[0], []).append(path)
    for folder, files in by_pattern.items():
        if len(files) > _FEW_FILES:
            folding.update(dict.fromkeys(files, folder))
    return folding


def _deleted_with_their_rules(skill: FilesBeforeAndAfter) -> list[str]:
    """The deleted files, if a .gitignore was among them, as when a .venv is deleted.

    Git can no longer tell what that file ignored, so these are folded by name.
    """
    deleted = list(skill.old.keys() - skill.new.keys())
    if any(os.path.basename(path) == ".gitignore" for path in deleted):
        return deleted
    return []
