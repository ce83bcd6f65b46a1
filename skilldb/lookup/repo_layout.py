"""The folders of a repository, and which of them hold an agent's config or a skill."""

from collections.abc import Collection
from itertools import chain
from typing import NamedTuple

from skilldb.fs.crawl import crawl
from skilldb.model.layout import SKILL_FILE, folder_of
from skilldb.model.problems import Problem, problem


class RepoLayout(NamedTuple):
    """What one pass over a repository found. All paths are absolute."""

    root: str
    folders: Collection[str]
    holding: dict[str, list[str]]  # For each name looked for, the folders that hold it.
    problems: list[Problem]
    # Whether a relative path entry is also tried from within the agent's config folders.
    # Nobody works there, but lock format 1 records what would win.
    from_config_folders: bool = False
    repositories: Collection[str] = ()  # The other repositories within it, which were left out.
    links: Collection[str] = ()


def walk_layout(root: str, markers: Collection[str]) -> RepoLayout:
    """The layout on the disk. It enters no link and no other repository."""
    holding: dict[str, list[str]] = {name: [] for name in (*markers, SKILL_FILE)}
    folders, unreadable, nested, links = {root}, [], [], []
    for listing in crawl(root, holding.__contains__, nested=False):
        folders.update(listing.below)
        folders.difference_update(listing.repositories)
        nested += listing.repositories
        unreadable += listing.unreadable
        links += listing.links
        for folder, name in listing.hits:
            holding[name].append(folder)
    problems = [problem("unreadable", folder, 0, cause) for folder, cause in sorted(unreadable)]
    return RepoLayout(root, folders, holding, problems, repositories=nested, links=links)


def listed_layout(root: str, paths: Collection[str], markers: Collection[str]) -> RepoLayout:
    """The same, from the files that git lists."""
    holding: dict[str, list[str]] = {name: [] for name in (*markers, SKILL_FILE)}

    def absolute(path: str) -> str:
        return f"{root}/{path}" if path else root

    folders = {""}
    parents = set(map(folder_of, paths))
    while parents := parents - folders:
        folders |= parents
        parents = set(map(folder_of, parents))
    names = tuple(holding)
    for path in chain(paths, folders):
        if path.endswith(names):  # Much quicker than splitting every path.
            folder, _, name = path.rpartition("/")
            if name in holding:
                holding[name].append(absolute(folder))
    return RepoLayout(root, set(map(absolute, folders)), holding, [], from_config_folders=True)
