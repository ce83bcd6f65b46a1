"""Turning the revisions that a user typed into the two commits to compare."""

import re
from typing import NamedTuple

from skilldb.errors import SkilldbError
from skilldb.git.runner import Git

_RANGE = re.compile(r"(?P<base>.*?)(?P<dots>\.\.\.?)(?P<head>.*)")


class CommitRange(NamedTuple):
    """The ids of the commit before a change and of the one after it."""

    old: str
    new: str


def commit_range(git: Git, base: str, head: str | None) -> CommitRange:
    """The commits that `BASE`, `BASE HEAD`, `BASE..HEAD` or `BASE...HEAD` stands for.

    The first and the last form start where the two histories parted, as a pull request does.
    """
    from_fork = head is None
    if head is None and (typed := _RANGE.fullmatch(base)):
        base = typed["base"] or "HEAD"
        head = typed["head"]
        from_fork = typed["dots"] == "..."
    head = head or "HEAD"

    git.run("rev-parse", "--git-dir")  # So that a broken repository is not blamed on a revision.
    old = _commit_id(git, base)
    new = _commit_id(git, head)
    if from_fork:
        old = git.attempt("merge-base", old, new)
        if not old:
            raise _error(git, f"'{base}' and '{head}' have no common commit")
    return CommitRange(old, new)


def _commit_id(git: Git, revision: str) -> str:
    commit = git.attempt("rev-parse", "-q", "--verify", "--end-of-options", revision + "^{commit}")
    if not re.fullmatch("[0-9a-f]+", commit):
        raise _error(git, f"unknown revision '{revision}'")
    return commit


def _error(git: Git, cause: str) -> SkilldbError:
    if git.attempt("rev-parse", "--is-shallow-repository") == "true":
        cause += "; this clone is shallow, so run `git fetch --unshallow` (fetch-depth: 0)"
    return SkilldbError(f"{git.folder}: {cause}")
