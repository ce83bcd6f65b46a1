"""Skills that are in effect in the repository though git ignores them, so that no lock has them."""

import os
from collections.abc import Container, Iterator
from contextlib import closing
from functools import partial

from skilldb import agents
from skilldb.changes.differences import Difference
from skilldb.changes.manifest import key_of
from skilldb.lookup.answer import Answer
from skilldb.lookup.packages import look_up_packages
from skilldb.lookup.query import Query
from skilldb.lookup.repo_layout import listed_layout
from skilldb.lookup.warnings import shadowings
from skilldb.model.context import Context
from skilldb.model.problems import Problem, problem
from skilldb.model.skill import ACTIVE, Skill
from skilldb.review.collect import locked_key
from skilldb.review.path_shapes import MARKERS, is_config
from skilldb.review.tree import Tree
from skilldb.store.store import Store


def find(
    tree: Tree, ignored: list[str], locked: Container[str]
) -> tuple[list[Problem], list[Difference]]:
    """A problem for each such skill, and a difference for each locked skill that one displaces."""
    folders = [path for path in ignored if _may_be_agents_folder(tree, path)]
    has_ignored_skills = any(each.code == "not-locked" for each in tree.problems)
    if not (folders or has_ignored_skills):
        return [], []
    # This lookup sees the disk as it is, and not as a fresh clone would have it.
    layout = listed_layout(tree.root, [*tree.own, *folders], MARKERS)
    context = Context(tree.root, os.devnull, {}, no_home=True, offline=True, contactable=())
    with closing(Store()) as store:
        query = Query(store, agents.every(), context)
        answer = store.lookup(partial(look_up_packages, query=query, layout=layout))

    found: dict[str, Problem] = {}
    for resolution in answer.resolutions:
        for skill in resolution.candidates:
            if skill.status == ACTIVE and skill.found_at not in tree:
                path = tree.relative(skill.found_at)
                found.setdefault(skill.real, problem("unguarded", path, 0, skill.name))
    return list(found.values()), list(displacements(tree, answer, locked))


def _may_be_agents_folder(tree: Tree, path: str) -> bool:
    """A personal settings file is often ignored, and brings no skill."""
    is_near_marker = is_config(path) or is_config(os.path.dirname(path))
    return is_near_marker and os.path.isdir(f"{tree.root}/{path}")


def displacements(tree: Tree, answer: Answer, locked: Container[str]) -> Iterator[Difference]:
    """Each skill that is not locked and wins over one that is, with where and for whom."""

    def key(skill: Skill) -> str:
        is_in_tree = skill.origin.remote or skill.found_at in tree
        return locked_key(tree, skill) if is_in_tree else tree.relative(key_of(skill))

    packages: dict[tuple[str, str, str], set[str]] = {}
    names: dict[tuple[str, str, str], set[str]] = {}
    for resolution in answer.resolutions:
        for winner, loser in shadowings(resolution.candidates):
            pair = (winner.name, key(winner), key(loser))
            if key(winner) not in locked and key(loser) in locked:
                packages.setdefault(pair, set()).add(tree.relative(resolution.plan.context.cwd))
                names.setdefault(pair, set()).add(resolution.plan.agent.name)
    for pair in sorted(packages):
        yield Difference(
            "winner", *pair, packages=sorted(packages[pair]), agents=sorted(names[pair])
        )
