"""Searching a whole tree of folders, such as a repository, for certain names.

Unlike the walk of a source, a crawl follows no links and remembers nothing for next time.
"""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from skilldb import diskpath
from skilldb.fs.parallel import share
from skilldb.fs.reading import ABSENT, reason

_BATCH = 100


class Listing(NamedTuple):
    """What a batch of folders, all at one depth, holds."""

    below: list[str]  # Their subfolders.
    hits: list[tuple[str, str]]  # A folder, and a wanted name in it.
    unreadable: list[tuple[str, str]]  # A folder, and the cause.
    repositories: list[str]  # The folders that were left out for being other repositories.
    links: list[str]


def crawl(
    root: str,
    wanted: Callable[[str], object],
    depth: int | None = None,
    nested: bool = True,
    skip: Collection[str] = (),
) -> Iterator[Listing]:
    """List `root` and the folders down to `depth` levels below it, level by level.

    No link and no `.git` is entered, and other repositories only if `nested`. Nor is a folder
    whose name is in `skip`.
    """
    folders = [root]
    level = 0
    while folders and (depth is None or level <= depth):
        enter_repositories = nested or level == 0  # The root may be a repository itself.
        subfolders = []
        for _, listing in share(partial(_list, wanted, enter_repositories), folders, _BATCH):
            subfolders += listing.below
            yield listing
        folders = subfolders
        if skip:
            folders = [folder for folder in folders if folder.rpartition("/")[2] not in skip]
        level += 1


def _list(
    wanted: Callable[[str], object], enter_repositories: bool, folders: Sequence[str]
) -> Listing:
    listing = Listing(below=[], hits=[], unreadable=[], repositories=[], links=[])
    for folder in folders:
        below = []
        hits = []
        links = []
        is_repository = False
        try:
            with os.scandir(folder) as scan:
                for item in scan:
                    name = item.name
                    if name == ".git":
                        is_repository = True
                        continue
                    if diskpath.is_link_entry(item):
                        links.append(diskpath.slashed(item.path))
                    elif item.is_dir(follow_symlinks=False):
                        below.append(diskpath.slashed(item.path))
                    if wanted(name):
                        hits.append((folder, name))
        except OSError as error:
            if error.errno not in ABSENT:
                listing.unreadable.append((folder, reason(error)))
        if is_repository and not enter_repositories:
            listing.repositories.append(folder)
        else:
            listing.below.extend(below)
            listing.hits.extend(hits)
            listing.links.extend(links)
    return listing
