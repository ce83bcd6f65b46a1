"""The manifest of a Tree: what the lock covers, and what every agent makes of it."""

import os
from collections.abc import Container
from contextlib import closing
from functools import partial
from tempfile import TemporaryDirectory
from typing import NamedTuple

from skilldb import agents, diskpath
from skilldb.changes import capabilities
from skilldb.changes.manifest import Manifest, Winners, add_winners, item_of, key_of
from skilldb.fs.skill_files import list_files
from skilldb.lookup.answer import Answer
from skilldb.lookup.packages import look_up_packages
from skilldb.lookup.query import Query
from skilldb.lookup.remotes import Refresh
from skilldb.lookup.repo_layout import listed_layout
from skilldb.lookup.warnings import shadowings
from skilldb.model import faults
from skilldb.model.context import Context
from skilldb.model.layout import ROOT, SKILL_FILE
from skilldb.model.skill import Skill
from skilldb.review import records
from skilldb.review.coverage import Coverage
from skilldb.review.path_shapes import MARKERS
from skilldb.review.tree import OUTSIDE, Tree
from skilldb.store.store import Store

# For each name and agent, by package: the keys of the skills that compete, the winner first.
Contests = dict[tuple[str, str], dict[str, list[str]]]


class Collected(NamedTuple):
    """A tree's manifest, with what only its discovery can tell."""

    manifest: Manifest
    contests: Contests
    answer: Answer


def collect(
    tree: Tree,
    contactable: Container[str] | None,
    offline: bool = False,
    netrc: str | None = None,
    only: Container[str] | None = None,
) -> Collected:
    """The tree's manifest. What could not be seen is added to `tree.problems`.

    The URLs whose identities are `contactable`, or all if that is None, are downloaded afresh.
    The user's home and environment play no part, so that every machine gets the same manifest.
    The exception is the file `netrc`, without which private servers could not be reached.
    With `only`, other files are left out, and so are the skills whose SKILL.md they are.
    """
    env = {"NETRC": netrc} if netrc else {}
    layout = listed_layout(tree.root, tree.own, MARKERS)
    present = []
    for agent in agents.every():
        if any(layout.holding[marker] for marker in agent.markers):
            present.append(agent)
    manifest = Manifest(items={}, winners={}, configs={})
    with TemporaryDirectory(prefix="skilldb-") as home, closing(Store()) as store:
        context = Context(
            tree.root,
            diskpath.realpath(home),
            env,
            no_home=True,
            offline=offline,
            fence=tree.root,
            committable=tree,
            contactable=contactable,
        )
        query = Query(store, tuple(present), context)
        work = partial(look_up_packages, query=query, layout=layout, refresh=Refresh())
        answer = store.lookup(work)
        _add_downloads(manifest, answer)
    tree.problems += [each._replace(path=tree.relative(each.path)) for each in answer.problems]
    _add_configs(tree, manifest, answer)

    coverage = Coverage(tree, _discovered(tree, answer))
    manifest.items.update(records.of_skills(tree, coverage, answer, only))
    manifest.items.update(records.of_other_files(tree, coverage.other_files(only)))
    contests = _add_winners(tree, manifest.winners, answer)
    tree.problems = list(dict.fromkeys(tree.problems))
    return Collected(manifest, contests, answer)


def _discovered(tree: Tree, answer: Answer) -> set[str]:
    """The sources and plugins that agents read, and the links that lead them out of the tree."""
    paths = {each.path for each in tree.problems if each.code == "leaves-repository"}
    paths = {path for path in paths if tree.links_on_way(path)}
    for source in answer.sources:
        if not source.remote:
            paths.add(tree.relative(source.path))
        if source.plugin:
            paths.add(tree.relative(source.plugin))
    return {path for path in paths if not os.path.isabs(path)}


def _add_configs(tree: Tree, manifest: Manifest, answer: Answer) -> None:
    for file, keys in answer.config.settings.items():
        # A plugin's manifest is locked whole, as a file.
        if keys and not file.endswith("/plugin.json"):
            manifest.configs[tree.relative(file)] = dict(keys)
    # A URL is locked without its secrets, so a hash of the whole must show that they changed.
    for source in answer.sources:
        if source.entry and source.remote:
            keys = manifest.configs[tree.relative(source.entry.file)]
            keys["url_ids"] = sorted({*keys.get("url_ids", ()), source.remote.identity})


def _add_downloads(manifest: Manifest, answer: Answer) -> None:
    if not any(source.remote for source in answer.sources):
        return
    for skill in answer.files:
        if skill.origin.remote and not skill.faults & faults.UNREADABLE:
            key = key_of(skill)
            files = list_files(skill.directory).files
            files.pop(ROOT, None)
            manifest.items[key] = item_of(skill, files)._replace(
                location=f"{key}/{SKILL_FILE}", capabilities=capabilities.of_skill(skill)
            )


def locked_key(tree: Tree, skill: Skill) -> str:
    """What the lock knows a skill by: its real folder or file, or its URL."""
    key = tree.relative(key_of(skill))
    if skill.origin.remote or skill.real == skill.found_at:
        return key
    real = tree.resolve(key)
    return key if real in (None, OUTSIDE) else real or ROOT


def _add_winners(tree: Tree, winners: Winners, answer: Answer) -> Contests:
    add_winners(winners, answer.resolutions, tree.relative, partial(locked_key, tree))
    contests: Contests = {}
    for resolution in answer.resolutions:
        agent = resolution.plan.agent
        package = tree.relative(resolution.plan.context.cwd)
        for winner, loser in shadowings(resolution.candidates) if agent.has_winners else ():
            by_package = contests.setdefault((winner.name, agent.name), {})
            keys = by_package.setdefault(package, [locked_key(tree, winner)])
            keys.append(locked_key(tree, loser))
    return contests
