"""`skilldb diff`: what happens to the skills between two commits.

The files that matter are copied from git's objects into two scratch folders. Ordinary discovery
runs in each, and the two manifests are compared. For `--worktree`, the second is a tree that git
makes of the working tree.
"""

import os
from contextlib import ExitStack, suppress
from tempfile import TemporaryDirectory

from skilldb import diskpath, limits
from skilldb.changes.differences import Difference, compare, gains_first
from skilldb.changes.manifest import Manifest
from skilldb.errors import ConfigError, SkilldbError
from skilldb.git import uncommitted
from skilldb.git.partial import Supply
from skilldb.git.revisions import CommitRange, commit_range
from skilldb.git.runner import Git
from skilldb.git.trees import list_commits
from skilldb.lookup.query import Query
from skilldb.model.problems import problem
from skilldb.review import LOCK_FILE, lockfile
from skilldb.review.collect import collect
from skilldb.review.commit import CommitTree
from skilldb.review.details import with_details
from skilldb.review.gate import repository_root
from skilldb.review.link_gains import with_link_gains
from skilldb.review.records import add_capabilities
from skilldb.review.selection import Selection, may_matter, select, worth_fetching
from skilldb.text import decode

_SUBMODULE_FIX = "review the submodule's change in its own repository"


def diff(query: Query, base: str, head: str | None, worktree: bool = False) -> list[Difference]:
    """The differences between two revisions, each with its patch, commit and author."""
    git = Git(repository_root(query.context), query.context.env)
    commits = commit_range(git, base, head)
    is_checked_out = commits.new == git.attempt("rev-parse", "-q", "--verify", "HEAD")
    if worktree and not is_checked_out:
        raise SkilldbError("--worktree compares with the working tree, so give only one revision")

    with TemporaryDirectory(prefix="skilldb-") as scratch, ExitStack() as stack:
        edited = None
        if is_checked_out and head is None and not worktree:
            edited = stack.enter_context(uncommitted.changed_paths(git))
        supply = Supply(git, commits, query.context.offline)
        trees = commits._replace(new=uncommitted.write_tree(git, scratch)) if worktree else commits
        old, new, selection = _check_out(git, supply, trees, diskpath.realpath(scratch))
        for path, cause in git.unreadable.items():  # Only --worktree has read the disk by now.
            new.note("unreadable", path, cause)
        try:
            before, after = _manifests(old, new, selection)
        except ConfigError as error:
            place = "" if worktree else f"{commits.new[:12]}:"
            raise ConfigError(place + new.relative(error.path), error.line, error.cause) from None
        _drop_unread_configs(supply.refused, (old, before), (new, after))
        differences = gains_first(with_link_gains(new, after, compare(before, after)))
        differences = with_details(git, commits, old, new, differences)
        if edited and (paths := [p for p in edited() if may_matter(new, p)]):
            query.warn([problem("uncommitted", git.folder, 0, f"{len(paths):,}")])

    query.warn(each for each in new.problems if each.unseen)
    if supply.refused:
        query.warn([problem("not-in-clone", git.folder, 0, f"{len(supply.refused):,}")])
    return differences


def _manifests(old: CommitTree, new: CommitTree, selection: Selection) -> tuple[Manifest, Manifest]:
    """Both sides, with the capabilities of whatever differs."""
    wanted = None if selection.landmarks is None else selection.files | selection.changed
    before = _collect_without_broken_configs(old, wanted)
    after = collect(new, contactable=(), only=wanted).manifest
    if not selection.has_rivals:
        before.winners.clear()
        after.winners.clear()
    _add_downloads(old, before, new, after)
    keys = before.items.keys() | after.items.keys()
    differing = {key for key in keys if _differs(key, before, after)}
    add_capabilities(old, before, differing)
    add_capabilities(new, after, differing)
    return before, after


def _drop_unread_configs(refused: set[str], *sides: tuple[CommitTree, Manifest]) -> None:
    """A config file that a partial clone lacks on one side was not emptied. It is unknown."""
    for tree, _ in sides if refused else ():
        for path in (path for path, blob in tree.blobs.items() if blob.id in refused):
            for _, manifest in sides:
                manifest.configs.pop(path, None)


def _differs(key: str, before: Manifest, after: Manifest) -> bool:
    old, new = before.items.get(key), after.items.get(key)
    return old is None or new is None or old.files != new.files


def _check_out(
    git: Git, supply: Supply, trees: CommitRange, scratch: str
) -> tuple[CommitTree, CommitTree, Selection]:
    """Both commits, with the files that discovery needs copied below `scratch`."""
    old_blobs, new_blobs, changed = list_commits(git, *trees)
    if supply.missing:
        supply.prefetch(worth_fetching(old_blobs, changed) | worth_fetching(new_blobs, changed))
    old = CommitTree(diskpath.join(scratch, "old"), git, supply, old_blobs)
    new = CommitTree(diskpath.join(scratch, "new"), git, supply, new_blobs)

    submodules = dict.fromkeys(changed & (old.submodules | new.submodules), _SUBMODULE_FIX)
    selection = select(old, new, changed)
    for tree in (old, new):
        tree.unseen_folders = submodules
        tree.copy_out(selection.files)
        if selection.landmarks is not None:
            tree.own = [path for path in selection.landmarks if tree.has_file(path)]
    return old, new, selection


def _collect_without_broken_configs(tree: CommitTree, wanted: set[str] | None) -> Manifest:
    """Drop each broken config file, so that the commit which mends it can be reviewed."""
    while True:
        try:
            return collect(tree, contactable=(), only=wanted).manifest
        except ConfigError as error:
            os.unlink(error.path)


def _add_downloads(old: CommitTree, before: Manifest, new: CommitTree, after: Manifest) -> None:
    """A remote skill has no file in the repository. What was accepted of it is in the two locks."""
    if old.blobs.get(LOCK_FILE) == new.blobs.get(LOCK_FILE):
        return
    for tree, manifest in ((old, before), (new, after)):
        for _, data in tree.read([LOCK_FILE], limits.LOCK_BYTES):
            if b"://" not in data:
                continue
            with suppress(SkilldbError):  # `verify` tells of a damaged lock.
                locked = lockfile.loads(LOCK_FILE, decode(data)[0]).manifest.items
                manifest.items.update((key, item) for key, item in locked.items() if "://" in key)
