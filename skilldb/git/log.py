"""Reading a branch's history, with no fetch whatever the clone lacks."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from skilldb import diskpath
from skilldb.git.partial import promising_remote
from skilldb.git.runner import Git, GitError
from skilldb.git.trees import ABSENT, Blob

# A replacement ref could hide a commit from an audit.
_AS_RECORDED = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_NO_REPLACE_OBJECTS": "1"}
# Each option that a user's own settings could change is spelled out.
_LOG = (
    *("-c", "log.follow=false", "-c", f"diff.orderFile={os.devnull}", "log", "-z", "--raw", "-c"),
    *("--root", "--no-abbrev", "--no-renames", "--no-relative", "--no-color", "--no-notes"),
    *("--topo-order", "--reverse", "--encoding=UTF-8", "--format=/%H %ct %aI %an <%ae>"),
)
_CHUNK = 1024 * 1024
_RENAME = re.compile(r"R\d+\0([^\0]*)\0([^\0]*)\0")


class RawEdit(NamedTuple):
    """One path of a commit, before and after. None stands for no file."""

    path: str
    old: Blob | None
    new: Blob | None


class RawCommit(NamedTuple):
    """A commit with its edits. Those of a merge are what differs from all its parents."""

    id: str
    at: int  # When it was committed.
    date: str  # The author's, in ISO 8601.
    author: str
    edits: list[RawEdit]


def without_fetching(folder: str, env: Mapping[str, str]) -> Git:
    return Git(folder, {**env, **_AS_RECORDED})


def head_of(git: Git) -> tuple[str | None, list[str]]:
    """HEAD if there is a commit, and the commits at which a shallow clone is cut off."""
    process = git.start("rev-parse", "--git-path", "shallow", "-q", "--verify", "HEAD")
    file, _, head = os.fsdecode(git.finish(process, allowed=(0, 1))).partition("\n")
    boundary = []
    with suppress(FileNotFoundError), open(diskpath.join(git.folder, file)) as shallow:
        boundary = sorted(shallow.read().split())
    return head.strip() or None, boundary


def commits(git: Git, revisions: list[str], paths: Collection[str] = ()) -> Iterator[RawCommit]:
    """The commits, with parents before their children."""
    commit = None
    fields = _fields(git, *_LOG, *revisions, "--", *paths)
    for field in fields:
        field = field.lstrip("\n")
        if field.startswith("/"):
            if commit:
                yield commit
            commit_id, at, date, author = field[1:].split(" ", 3)
            commit = RawCommit(commit_id, int(at or 0), date, author, [])
        elif commit and field:
            commit.edits.append(_edit(field, next(fields)))
    if commit:
        yield commit


def _edit(record: str, path: str) -> RawEdit:
    """A record has a colon for each parent, then all the modes, all the ids, and a status."""
    words = record.lstrip(":").split(" ")
    sides = len(words) // 2
    *olds, new = (
        None if mode == ABSENT else Blob(mode, blob)
        for mode, blob in zip(words[:sides], words[sides:-1], strict=True)
    )
    return RawEdit(path, next(filter(None, olds), None), new)


def _fields(git: Git, *arguments: str) -> Iterator[str]:
    """The output of a command with `-z`, as a stream: a whole history may not fit in memory."""
    with git.start(*arguments, env={"GIT_FLUSH": "0"}) as process:
        assert process.stdout
        rest = b""
        while chunk := process.stdout.read(_CHUNK):
            whole, _, rest = (rest + chunk).rpartition(b"\0")
            yield from os.fsdecode(whole).split("\0") if whole else ()
        git.finish(process)


def parted(git: Git, old: str, new: str) -> set[str] | None:
    """The commits that `old` has and `new` has not. None if the clone has no `old`."""
    try:
        return set(git.text("rev-list", old, f"^{new}", "--").split())
    except GitError:
        return None


def renames(git: Git, commit: str, paths: Collection[str]) -> dict[str, str]:
    """For those of the paths that git takes for renamed in a commit, the earlier path."""
    arguments = ("diff-tree", "-r", "-z", "-M", "--name-status", "--no-commit-id", commit)
    return {new: old for old, new in _RENAME.findall(git.attempt(*arguments, "--", *paths) + "\0")}


def missing_objects(git: Git, ids: Collection[str]) -> set[str]:
    """Those that a partial clone lacks. Asking for one by name would start a fetch."""
    missing = set(ids) if ids and promising_remote(git) else set()
    if missing:
        listing = ("cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname)")
        missing.difference_update(git.text(*listing).split())
    return missing


def absent_submodules(git: Git) -> list[str]:
    """The folders of the submodules that are not checked out."""
    if not os.path.exists(diskpath.join(git.folder, ".gitmodules")):
        return []
    listed = git.attempt("config", "-z", "-f", ".gitmodules", "--get-regexp", r"\.path$")
    paths = (entry.partition("\n")[2] for entry in listed.split("\0") if entry)
    folders = (diskpath.normpath(diskpath.join(git.folder, path)) for path in paths)
    return [each for each in folders if os.path.isdir(each) and not os.listdir(each)]
