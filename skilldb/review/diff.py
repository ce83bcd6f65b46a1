"""`skilldb diff`: what happens to the skills between two commits.

The files that matter are copied from git's objects into two scratch folders. Ordinary discovery
runs in each, and the two manifests are compared. The working tree is never read.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from tempfile import TemporaryDirectory

from skilldb.changes.differences import Difference, compare
from skilldb.changes.manifest import Manifest
from skilldb.errors import ConfigError
from skilldb.git.revisions import CommitRange, commit_range
from skilldb.git.runner import Git
from skilldb.git.trees import SUBMODULE, list_commit
from skilldb.lookup.query import Query
from skilldb.review.collect import collect
from skilldb.review.commit import CommitTree
from skilldb.review.details import with_details
from skilldb.review.gate import repository_root
from skilldb.review.selection import files_that_matter

_SUBMODULE_FIX = "review the submodule's change in its own repository"


def diff(query: Query, base: str, head: str | None) -> list[Difference]:
    """The differences between two revisions, each with its patch, commit and author."""
    git = Git(repository_root(query.context), query.context.env)
    commits = commit_range(git, base, head)
    with TemporaryDirectory(prefix="skilldb-") as scratch:
        old, new = _check_out(git, commits, os.path.realpath(scratch))
        before = _collect_without_broken_configs(old)
        try:
            after = collect(new, contactable=())
        except ConfigError as error:
            file = f"{commits.new[:12]}:{new.relative(error.path)}"
            raise ConfigError(file, error.line, error.cause) from None
    query.warn(problem for problem in new.problems if problem.unseen)
    return with_details(git, commits, old, new, compare(before, after))


def _check_out(git: Git, commits: CommitRange, scratch: str) -> tuple[CommitTree, CommitTree]:
    """Both commits, with the files that discovery needs copied below `scratch`."""
    with ThreadPoolExecutor() as pool:
        old_blobs, new_blobs = pool.map(partial(list_commit, git), commits)
    old = CommitTree(os.path.join(scratch, "old"), git, old_blobs)
    new = CommitTree(os.path.join(scratch, "new"), git, new_blobs)

    changed = old_blobs.items() ^ new_blobs.items()
    submodules = {path: _SUBMODULE_FIX for path, blob in changed if blob.mode == SUBMODULE}
    wanted = files_that_matter(git, old, new, {path for path, _ in changed})
    for tree in (old, new):
        tree.unseen_folders = submodules
        tree.copy_out(wanted)
    return old, new


def _collect_without_broken_configs(tree: CommitTree) -> Manifest:
    """Drop each broken config file, so that the commit which mends it can be reviewed."""
    while True:
        try:
            return collect(tree, contactable=())
        except ConfigError as error:
            os.unlink(error.path)
