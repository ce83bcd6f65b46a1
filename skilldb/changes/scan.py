"""`scan`: what changed since the last scan of the same scope.

A scope is an agent or all, a folder or its whole repository, and whether the user's own skills
count. Each has a baseline, which is the manifest that its last scan stored."""

import json
import os
from collections.abc import Container, Sequence
from contextlib import suppress

from skilldb.agents import ALL, REFERENCE, chosen
from skilldb.changes import capabilities, inventory
from skilldb.changes.aliases import merge_differences
from skilldb.changes.bulk import FilesBeforeAndAfter, fold
from skilldb.changes.differences import Difference, compare, file_changes, gains_first
from skilldb.changes.manifest import (
    Manifest,
    add_winners,
    carry_skipped,
    carry_unseen,
    item_of,
    key_of,
)
from skilldb.changes.vanished import record_vanished
from skilldb.errors import ConfigError
from skilldb.fs.skill_files import Files
from skilldb.lookup.packages import survey
from skilldb.lookup.query import Query
from skilldb.model.problems import Problem
from skilldb.model.skill import ACTIVE
from skilldb.paths import native, portable, worktree_of
from skilldb.store import inventories
from skilldb.store.database import Database


def current_manifest(
    database: Database,
    query: Query,
    whole_repository: bool,
    earlier: Manifest | None,
    editor_files: bool = True,
) -> tuple[Manifest, list[Problem], list[str]]:
    """The manifest as of now, the problems met, and the packages that had to be skipped.

    A skill whose files are as the `earlier` manifest has them keeps its capabilities.
    """
    answer = survey(database, query, whole_repository)
    skills, unreadable = inventory.take(database, answer, answer.files, editor_files)
    agents: dict[str, set[str]] = {key: set() for key in skills}
    for resolution in answer.resolutions:
        for skill in resolution.candidates:
            if skill.status == ACTIVE:
                agents[key_of(skill)].update(skill.agents)
    items = {}
    for key, (skill, files) in skills.items():
        items[key] = item_of(skill, files)._replace(agents=tuple(sorted(agents[key])))
    unknown = []
    for key, item in items.items():
        was = earlier.items.get(key) if earlier else None
        if was and was.capabilities is not None and was.files == item.files:
            items[key] = item._replace(capabilities=was.capabilities)
        else:
            unknown.append(key)
    for key, facts in zip(
        unknown, capabilities.of_skills([skills[k][0] for k in unknown]), strict=True
    ):
        items[key] = items[key]._replace(capabilities=facts)
    configs = {file: keys for file, keys in answer.config.settings.items() if keys}
    manifest = Manifest(items, winners={}, configs=configs)
    add_winners(manifest.winners, answer.resolutions)
    return manifest, answer.problems + unreadable, answer.skipped_packages


def report(old: Manifest, new: Manifest, query: Query) -> list[Difference]:
    """What differs between the manifests, with each bulk folder as one entry."""
    differences = compare(old, new)
    if len(query.agents) > 1:
        differences = merge_differences(differences, old, new)
    env = query.context.env
    versions = [_files_before_and_after(difference, old) for difference in differences]
    reported = []
    for difference, folded in zip(differences, fold(versions, env), strict=True):
        if difference.item:
            files = folded.old if difference.kind == "removed" else folded.new
            item = difference.item._replace(files=files)
            difference = difference._replace(item=item)
        if difference.files:
            difference = difference._replace(files=file_changes(folded.old, folded.new))
        bulk = [path for path in (*folded.old, *folded.new) if path.endswith("/")]
        gains, loses = (_folded_facts(each, bulk) for each in (difference.gains, difference.loses))
        reported.append(difference._replace(gains=gains, loses=loses))
    return gains_first(reported)


def _folded_facts(facts: Sequence[str], bulk_folders: list[str]) -> Sequence[str]:
    """The scripts of a bulk folder are one fact too."""
    for prefix in (f"script:{folder}" for folder in bulk_folders):
        facts = list(dict.fromkeys(prefix if each.startswith(prefix) else each for each in facts))
    return facts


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
    _, folder, whole_repository, *_ = json.loads(scope)
    return native(folder), whole_repository


def _scope(query: Query, whole_repository: bool) -> str:
    context = query.context
    root = worktree_of(context.cwd) if whole_repository else None
    agent = ALL if len(query.agents) > 1 else query.agents[0].name
    folder = portable(root or context.cwd)
    dirs = map(portable, context.dirs)
    return json.dumps([agent, folder, whole_repository, context.no_home, *dirs])


def _first_baseline(
    database: Database, query: Query, whole_repository: bool, new: Manifest
) -> Manifest:
    """What a scope's first scan compares with. Every skill is news then, and no config file.

    But a scan for all agents takes over from 0x0's, so that only the others' skills are news.
    """
    reference = query._replace(agents=chosen(REFERENCE))
    baseline = inventories.baseline(database, _scope(reference, whole_repository))
    if baseline is None or len(query.agents) == 1:
        return Manifest(items={}, winners={}, configs=new.configs)
    old = Manifest.loads(baseline.manifest)
    own_files: Container[str] = old.configs
    with suppress(ConfigError):
        own_files = survey(database, reference, whole_repository).config.settings
    others = {file: keys for file, keys in new.configs.items() if file not in own_files}
    return old._replace(configs=others | old.configs)


def scan(query: Query, whole_repository: bool, rehash: bool) -> list[Difference]:
    """What changed since the last scan of the same scope, which this one then replaces."""
    query = query.where(rehash=rehash)
    context = query.context
    root = worktree_of(context.cwd) if whole_repository else None
    scope = _scope(query, whole_repository)

    def work(database: Database) -> tuple[list[Difference], list[Problem]]:
        record_vanished(database, context, root)
        while True:  # Start again if another scan replaces the baseline first.
            baseline = inventories.baseline(database, scope)
            old = Manifest.loads(baseline.manifest) if baseline else None
            new, problems, skipped = current_manifest(database, query, whole_repository, old)
            if old is None:
                old = _first_baseline(database, query, whole_repository, new)
            carry_unseen(old, new, problems)
            carry_skipped(old, new, skipped, root, context)
            if baseline and new == old:
                return [], problems
            if inventories.replace_baseline(database, scope, baseline, new.dumps()):
                return report(old, new, query), problems

    differences, problems = query.store.audit(work)
    query.warn(problems)
    return differences
