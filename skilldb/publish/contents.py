"""The files that each skill is published with. A link inside a skill becomes a copy."""

import os
from collections.abc import Iterator

from skilldb import diskpath, limits
from skilldb.errors import SkilldbError
from skilldb.fs.reading import reason
from skilldb.fs.skill_files import DEPENDENCY_FOLDERS, Entry
from skilldb.git.ignore import IgnoreRules
from skilldb.git.unignored import unignored_files
from skilldb.model.layout import SKILL_FILE
from skilldb.paths import portable, within
from skilldb.publish.selection import require_git_answered
from skilldb.remote.cache import checked_path
from skilldb.remote.state import RemoteError

# File systems take 255 bytes, and a file is first written under a longer name.
_LONGEST_FILE_NAME = 240

Contents = dict[str, str]  # By portable path in the skill, in order: the file to copy.


def contents_of(folders: list[str], rules: IgnoreRules) -> tuple[dict[str, Contents], list[str]]:
    """The contents of each real skill folder, and the dependency folders that were left out."""
    subfolders = []

    def is_hidden(entry: Entry) -> bool:
        name = os.path.basename(entry.path)
        if name.startswith("."):
            return True
        if entry.is_folder and name not in DEPENDENCY_FOLDERS:
            subfolders.append(entry)
        return False

    found = unignored_files(folders, rules, follow_links=False, skip=is_hidden)
    _require_readable(subfolders, rules)
    require_git_answered(rules)

    contents = {}
    dependency_folders = []
    for folder, supporting in found.items():
        if supporting.cut_short:
            raise SkilldbError(
                f"{folder}: the skill is over the limit of {limits.WALKED_NAMES:,} "
                "files and folders"
            )
        paths = [diskpath.join(folder, SKILL_FILE), *(entry.path for entry in supporting.files)]
        contents[folder] = _checked_contents(folder, set(paths))
        for name in supporting.dependency_folders:
            dependency_folders.append(diskpath.join(folder, name))
    return contents, dependency_folders


def _require_readable(folders: list[Entry], rules: IgnoreRules) -> None:
    """The walk passes over a folder that it cannot read, which would publish half a skill."""
    for folder in folders:
        try:
            os.scandir(folder.path).close()
        except OSError as error:
            if not rules.ignored([(folder.skill, folder.path)]):
                raise SkilldbError(f"{folder.path}: cannot be read ({reason(error)})") from None


def _checked_contents(skill: str, paths: set[str]) -> Contents:
    contents = {}
    size = 0
    for path in sorted(paths):
        for copy, original in _copies(path, path, skill, paths, []):
            contents[_published_path(copy, skill)] = original
            size += os.path.getsize(original)
            if len(contents) > limits.REMOTE_SKILL_FILES:
                limit = f"{limits.REMOTE_SKILL_FILES:,} files"
                raise SkilldbError(f"{skill}: the skill is over the limit of {limit}")
    require_small_enough(skill, size)
    return dict(sorted(contents.items()))


def require_small_enough(skill: str, size: int) -> None:
    if size > limits.REMOTE_SKILL_BYTES:
        limit = f"{limits.REMOTE_SKILL_BYTES >> 20} MiB"
        raise SkilldbError(f"{skill}: the skill is over the limit of {limit}")


def _copies(
    path: str, copy: str, skill: str, published: set[str], followed: list[str]
) -> Iterator[tuple[str, str]]:
    """The files that put `path` at `copy`, as pairs of a copy and its original.

    `followed` holds the links whose folders are being copied. Meeting one again is a loop.
    """
    if not diskpath.islink(path):
        if not os.path.isfile(path):
            raise SkilldbError(f"{path}: not a regular file; remove it")
        yield copy, path
        return

    target = diskpath.realpath(path)
    if not within(target, skill):
        raise SkilldbError(f"{path}: the link leaves the skill; put a copy in its place")
    if not os.path.exists(path):
        raise SkilldbError(f"{path}: the link leads nowhere; remove it or restore its target")
    if path in followed:
        raise SkilldbError(f"{path}: the link leads round in a loop; remove it")
    behind = sorted(each for each in published if within(each, target))
    if not behind:
        raise SkilldbError(f"{path}: the link leads to {target}, which is not published")
    for each in behind:
        yield from _copies(
            each, copy + each.removeprefix(target), skill, published, [*followed, path]
        )


def _published_path(path: str, skill: str) -> str:
    inside = diskpath.relpath(path, skill)
    if any(len(part) > _LONGEST_FILE_NAME for part in os.fsencode(inside).split(b"/")):
        raise SkilldbError(f"{path}: a name is over {_LONGEST_FILE_NAME} bytes; shorten it")
    try:
        return checked_path(portable(inside))
    except RemoteError as error:
        raise SkilldbError(f"{path}: {error}; rename it") from None
