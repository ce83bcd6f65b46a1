"""Finding the projects at or below some folders."""

import os

from skilldb import agents
from skilldb.fs.crawl import crawl
from skilldb.fs.skill_files import DEPENDENCY_FOLDERS
from skilldb.model.problems import Problem, problem
from skilldb.paths import worktree_of


def projects_in(folder: str, home: str) -> tuple[list[str], list[Problem]]:
    """The outermost repositories, and the folders outside any that hold an agent's folder."""
    if os.path.exists(os.path.join(folder, ".git")):
        return [folder], []
    markers = agents.markers()
    found, problems = set(), []
    skipped = DEPENDENCY_FOLDERS | markers  # An agent's own folder holds its clones of plugins.
    for listing in crawl(folder, markers.__contains__, nested=False, skip=skipped):
        found.update(listing.repositories)
        found.update(holder for holder, _ in listing.hits if holder != home)
        problems += [problem("unreadable", path, 0, cause) for path, cause in listing.unreadable]
    return sorted(found), problems


def scope_for(folder: str, home: str) -> str:
    """A folder inside a repository stands for all of it, unless that is the home's own."""
    root = worktree_of(folder)
    return root if root and root != home else folder
