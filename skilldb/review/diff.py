"""What happens to the skills between two commits, read from git's objects."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory

from skilldb.changes.differences import Difference, compare
from skilldb.changes.manifest import Manifest
from skilldb.errors import ConfigError, SkilldbError
from skilldb.git.runner import Git
from skilldb.lookup.view import Query
from skilldb.review.collect import collect
from skilldb.review.commit import SUBMODULE, CommitTree, list_commit
from skilldb.review.details import with_details
from skilldb.review.gate import repository_root
from skilldb.review.selection import files_that_matter


def diff(query: Query, base: str, head: str | None) -> list[Difference]:
    git = Git(repository_root(query.context), query.context.env)
    commits = _commits(git, base, head)
    with TemporaryDirectory(prefix="skilldb-") as scratch, ThreadPoolExecutor() as pool:
        listings = list(pool.map(lambda commit: list_commit(git, commit), commits))
        old, new = (
            CommitTree(os.path.join(os.path.realpath(scratch), side), git, blobs)
            for side, blobs in zip(("old", "new"), listings, strict=True)
        )
        changed = old.blobs.items() ^ new.blobs.items()
        fix = "review the submodule's change in its own repository"
        bumped = {path: fix for path, blob in changed if blob.mode == SUBMODULE}
        wanted = files_that_matter(git, old, new, {path for path, _ in changed})
        for tree in (old, new):
            tree.unseen_folders = bumped
            tree.copy_out(wanted)
        before = _without_broken_configs(old)
        try:
            after = collect(new, contactable=())
        except ConfigError as error:
            file = f"{commits[1][:12]}:{new.relative(error.path)}"
            raise ConfigError(file, error.line, error.cause) from None
    query.warn(each for each in new.problems if each.unseen)
    return with_details(git, commits, old, new, compare(before, after))


def _without_broken_configs(tree: CommitTree) -> Manifest:
    """So that the commit which mends a config file can be reviewed."""
    while True:
        try:
            return collect(tree, contactable=())
        except ConfigError as error:
            os.unlink(error.path)


def _commits(git: Git, base: str, head: str | None) -> tuple[str, str]:
    """One revision, or `A...B`, compares from where the two parted, as a pull request does."""
    from_fork = head is None
    if head is None and (ends := re.fullmatch(r"(.*?)(\.\.\.?)(.*)", base)):
        base, head, from_fork = ends[1] or "HEAD", ends[3], ends[2] == "..."

    def fail(cause: str) -> SkilldbError:
        if git.attempt("rev-parse", "--is-shallow-repository") == "true":
            cause += "; this clone is shallow, so run `git fetch --unshallow` (fetch-depth: 0)"
        return SkilldbError(f"{git.folder}: {cause}")

    git.run("rev-parse", "--git-dir")  # So that a broken repository is not blamed on a revision.
    commits = []
    for revision in (base, head or "HEAD"):
        commit = git.attempt(
            "rev-parse", "-q", "--verify", "--end-of-options", revision + "^{commit}"
        )
        if not re.fullmatch("[0-9a-f]+", commit):
            raise fail(f"unknown revision '{revision}'")
        commits.append(commit)
    start = git.attempt("merge-base", *commits) if from_fork else commits[0]
    if not start:
        raise fail(f"'{base}' and '{head or 'HEAD'}' have no common commit")
    return start, commits[1]
