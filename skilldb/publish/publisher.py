"""Publishing, step by step. Every check comes before the first write to the output folder."""

import os
import tempfile
from collections.abc import Iterable
from typing import NamedTuple

from skilldb import diskpath
from skilldb.errors import SkilldbError
from skilldb.fs.reading import reason
from skilldb.git.ignore import IgnoreRules
from skilldb.lookup.query import Query
from skilldb.paths import StrPath, absolute, within
from skilldb.publish import checks, destination, site
from skilldb.publish.contents import contents_of
from skilldb.publish.selection import Selection
from skilldb.remote.terms import DISCOVERY_FORMAT, FILES_FORMAT


class Published(NamedTuple):
    """What was published. `written` and `removed` are paths in the folder `path`."""

    path: str
    format: str
    skills: list[str]  # The names of the index's entries.
    written: list[str]  # Without the files that were up to date.
    removed: list[str]
    left_out: list[str]  # Whole skills and dependency folders, by absolute path.


def publish(query: Query, out: StrPath, index_format: str) -> Published:
    """Write the site to `out`, or raise SkilldbError with the file and the cause."""
    if not query.context.dirs:
        raise SkilldbError("name the folders to publish with --dir, or with Index(dirs=...)")
    if index_format not in (FILES_FORMAT, DISCOVERY_FORMAT):
        raise SkilldbError(
            f"unknown format {index_format!r}; use {FILES_FORMAT} or {DISCOVERY_FORMAT}"
        )
    if not os.fspath(out):
        raise SkilldbError("the output folder's name is empty")
    folder = diskpath.realpath(absolute(out))
    try:
        return _publish(query, folder, index_format)
    except OSError as error:
        raise SkilldbError(f"{error.filename or folder}: {reason(error)}") from None


def _publish(query: Query, out: str, index_format: str) -> Published:
    dirs = query.context.dirs
    _require_apart(out, dirs)
    rules = IgnoreRules(query.context.env, fail_closed=True)
    selection = Selection(dirs, rules)
    folders, left_out = selection.skill_folders(query.answer())
    _require_apart(out, folders)  # A link can lead to a skill outside the --dir folders.

    checks.require_no_errors(query, selection)
    if not folders:
        cause = "there are no skills to publish"
        if left_out:
            cause += f"; {left_out[0]} is hidden, git-ignored or in a dependency folder"
        raise SkilldbError(f"{', '.join(dirs)}: {cause}")
    contents, dependency_folders = contents_of(folders, rules)
    skills = checks.checked_skills(contents, index_format)

    with tempfile.TemporaryDirectory(prefix="skilldb-") as scratch:
        draft = diskpath.slashed(scratch)
        site.build(skills, index_format, draft)
        written, removed = destination.update(out, draft)
    names = [skill.name for skill in skills]
    left_out = sorted(left_out + dependency_folders)
    return Published(out, index_format, names, written, removed, left_out)


def _require_apart(out: str, folders: Iterable[str]) -> None:
    """Otherwise the next run would publish the site itself, or write over a skill."""
    for folder in folders:
        if within(out, folder):
            raise SkilldbError(f"{out}: the output folder is inside {folder}; choose another")
        if within(folder, out):
            raise SkilldbError(f"{out}: the output folder holds {folder}; choose another")
