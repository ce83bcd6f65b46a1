"""Looking through a whole tree of folders, such as a repository, for some names."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from skilldb.fs.parallel import share
from skilldb.fs.reading import ABSENT, reason

_BATCH = 100


class Listing(NamedTuple):
    """What some folders of one level hold."""

    below: list[str]
    hits: list[tuple[str, str]]  # A folder, and a wanted name in it.
    unreadable: list[tuple[str, str]]  # A folder, and the cause.
    repositories: list[str]  # Those that were left out as other repositories.


def crawl(
    root: str, wanted: Callable[[str], object], depth: int | None = None, nested: bool = True
) -> Iterator[Listing]:
    """Level by level. Enters no link and no `.git`, and other repositories only if `nested`."""
    level, reached = [root], 0
    while level and (depth is None or reached <= depth):
        listings = share(partial(_list, wanted, nested or not reached), level, _BATCH)
        level, reached = [], reached + 1
        for _, listing in listings:
            level += listing.below
            yield listing


def _list(wanted: Callable[[str], object], nested: bool, folders: Sequence[str]) -> Listing:
    listing = Listing([], [], [], [])
    for folder in folders:
        below, hits, is_repository = [], [], False
        try:
            with os.scandir(folder) as scan:
                for item in scan:
                    if (name := item.name) == ".git":
                        is_repository = True
                        continue
                    if item.is_dir(follow_symlinks=False):
                        below.append(item.path)
                    if wanted(name):
                        hits.append((folder, name))
        except OSError as error:
            if error.errno not in ABSENT:
                listing.unreadable.append((folder, reason(error)))
        if is_repository and not nested:
            listing.repositories.append(folder)
        else:
            listing.below.extend(below)
            listing.hits.extend(hits)
    return listing
