"""`scan`: what changed since the last scan of the same scope.

A scope is an agent, a folder or its whole repository, and whether the user's own skills count.
Each has a baseline, which is the manifest that its last scan stored."""

import json
import os
from collections.abc import Mapping

from skilldb.changes import inventory
from skilldb.changes.bulk import FilesBeforeAndAfter, fold
from skilldb.changes.differences import Difference, compare, file_changes
from skilldb.changes.manifest import Manifest, add_winners, carry_skipped, carry_unseen, item_of
from skilldb.changes.vanished import record_vanished
from skilldb.fs.skill_files import Files
from skilldb.lookup.packages import survey
from skilldb.lookup.query import Query
from skilldb.model.problems import Problem
from skilldb.paths import native, portable, worktree_of
from skilldb.store import inventories
from skilldb.store.database import Database


def current_manifest(
    database: Database, query: Query, whole_repository: bool, editor_files: bool = True
) -> tuple[Manifest, list[Problem], list[str]]:
    """The manifest as of now, the problems met, and the packages that had to be skipped."""
    answer = survey(database, query, whole_repository)
    skills, unreadable = inventory.take(database, answer, answer.files, editor_files)
    items = {key: item_of(skill, files) for key, (skill, files) in skills.items()}
    configs = {file: keys for file, keys in answer.config.settings.items() if keys}
    manifest = Manifest(items, winners={}, configs=configs)
    add_winners(manifest.winners, answer.resolutions)
    return manifest, answer.problems + unreadable, answer.skipped_packages


def report(old: Manifest, new: Manifest, env: Mapping[str, str]) -> list[Difference]:
    """What differs between the manifests, with each bulk folder as one entry."""
    differences = compare(old, new)
    versions = [_files_before_and_after(difference, old) for difference in differences]
    reported = []
    for difference, folded in zip(differences, fold(versions, env), strict=True):
        if difference.item:
            files = folded.old if difference.kind == "removed" else folded.new
            item = difference.item._replace(files=files)
            difference = difference._replace(item=item)
        if difference.files:
            difference = difference._replace(files=file_changes(folded.old, folded.new))
        reported.append(difference)
    return reported


def _files_before_and_after(difference: Difference, old: Manifest) -> FilesBeforeAndAfter:
    folder = None
    files: Files = {}
    if difference.item:
        files = difference.item.files
        if os.path.isabs(difference.path):  # Otherwise it is the URL of a downloaded skill.
            folder = os.path.dirname(difference.item.location)
    if difference.kind == "removed":
        return FilesBeforeAndAfter(folder, old=files, new={})
    if difference.kind in ("changed", "moved"):
        earlier = old.items[difference.previous or difference.path]
        return FilesBeforeAndAfter(folder, old=earlier.files, new=files)
    return FilesBeforeAndAfter(folder, old={}, new=files)


def folder_of_scope(scope: str) -> tuple[str, bool]:
    """The folder that a baseline was taken in, and whether it covers that whole worktree."""
    _, folder, whole_repository, _ = json.loads(scope)
    return native(folder), whole_repository


def scan(query: Query, whole_repository: bool, rehash: bool) -> list[Difference]:
    """What changed since the last scan of the same scope, which this one then replaces."""
    query = query.where(rehash=rehash)
    context = query.context
    root = worktree_of(context.cwd) if whole_repository else None
    folder = portable(root or context.cwd)
    scope = json.dumps([query.agents[0].name, folder, whole_repository, context.no_home])

    def work(database: Database) -> tuple[list[Difference], list[Problem]]:
        record_vanished(database, context, root)
        while True:  # Start again if another scan replaces the baseline first.
            baseline = inventories.baseline(database, scope)
            new, problems, skipped = current_manifest(database, query, whole_repository)
            if baseline:
                old = Manifest.loads(baseline.manifest)
            else:
                # A first scan reports every skill as added, and no config file.
                old = Manifest(items={}, winners={}, configs=new.configs)
            carry_unseen(old, new, problems)
            carry_skipped(old, new, skipped, root, context)
            if baseline and new == old:
                return [], problems
            if inventories.replace_baseline(database, scope, baseline, new.dumps()):
                return report(old, new, context.env), problems

    differences, problems = query.store.audit(work)
    query.warn(problems)
    return differences
