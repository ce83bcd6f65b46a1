"""Finding the projects at or below some folders."""

import os
from typing import NamedTuple

from skilldb import agents, diskpath
from skilldb.fs.crawl import crawl
from skilldb.fs.skill_files import DEPENDENCY_FOLDERS
from skilldb.lookup.collection import behind_links
from skilldb.model.layout import SKILL_FILE
from skilldb.model.problems import Problem, problem
from skilldb.paths import worktree_of


class Found(NamedTuple):
    """What lies below a folder, outside any repository."""

    projects: set[str]  # Repositories, and other folders that hold an agent's folder.
    linked: set[str]  # The real folders of the projects that links lead to.
    files: set[str]  # Each SKILL.md.
    problems: list[Problem]


def projects_in(folder: str, home: str) -> Found:
    found = Found(set(), set(), set(), [])
    if os.path.exists(diskpath.join(folder, ".git")):
        return found._replace(projects={folder})
    markers = agents.markers()
    skipped = DEPENDENCY_FOLDERS | markers  # An agent's own folder holds its clones of plugins.
    for listing in crawl(folder, {*markers, SKILL_FILE}.__contains__, nested=False, skip=skipped):
        found.projects.update(listing.repositories)
        for holder, name in listing.hits:
            if name == SKILL_FILE:
                found.files.add(diskpath.join(holder, name))
            elif holder != home:
                found.projects.add(holder)
        found.files.update(behind_links(listing.links, folder))
        for target in set(map(diskpath.realpath, filter(os.path.isdir, listing.links))) - {home}:
            if any(os.path.exists(diskpath.join(target, sign)) for sign in (".git", *markers)):
                found.linked.add(target)
        found.problems.extend(
            problem("unreadable", path, 0, why) for path, why in listing.unreadable
        )
    return found


def scope_for(folder: str, home: str) -> str:
    """A folder inside a repository stands for all of it, unless that is the home's own."""
    root = worktree_of(folder)
    return root if root and root != home else folder
