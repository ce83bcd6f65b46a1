"""What changed since the last scan of the same scope."""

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
    manifest = Manifest(items, {}, configs)
    add_winners(manifest.winners, answer.resolutions)
    return manifest, answer.problems + unreadable, answer.skipped_packages


def report(old: Manifest, new: Manifest, env: Mapping[str, str]) -> list[Difference]:
    """What differs between the manifests, with each bulk folder as one entry."""
    differences = compare(old, new)
    versions = []
    for each in differences:
        before: Files = {}
        if each.kind in ("changed", "moved"):
            before = old.items[each.previous or each.path].files
        folder, files = None, {}
        if each.item:
            files = each.item.files
            if os.path.isabs(each.path):  # Otherwise it is the URL of a downloaded skill.
                folder = os.path.dirname(each.item.location)
        if each.kind == "removed":
            before, files = files, {}
        versions.append(FilesBeforeAndAfter(folder, before, files))

    reported = []
    for each, folded in zip(differences, fold(versions, env), strict=True):
        if each.item:
            files = folded.old if each.kind == "removed" else folded.new
            each = each._replace(item=each.item._replace(files=files))
        if each.files:
            each = each._replace(files=file_changes(folded.old, folded.new))
        reported.append(each)
    return reported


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
        while True:  # Until no other scan replaces the baseline meanwhile.
            baseline = inventories.baseline(database, scope)
            new, problems, skipped = current_manifest(database, query, whole_repository)
            old = Manifest.loads(baseline.manifest) if baseline else Manifest({}, {}, new.configs)
            carry_unseen(old, new, problems)
            carry_skipped(old, new, skipped, root, context)
            if baseline and new == old:
                return [], problems
            if inventories.replace_baseline(database, scope, baseline, new.dumps()):
                return report(old, new, context.env), problems

    differences, problems = query.store.audit(work)
    query.warn(problems)
    return differences
