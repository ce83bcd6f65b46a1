"""Listing the files of a commit."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from skilldb import diskpath
from skilldb.git.runner import Git

# The modes that git records, apart from that of an ordinary file.
EXECUTABLE = "100755"
LINK = "120000"
SUBMODULE = "160000"
ABSENT = "000000"


class Blob(NamedTuple):
    """What git records for one path, in a commit or in the index."""

    mode: str
    id: str


Blobs = dict[str, Blob]  # By path from the top of the repository.


def list_tree(git: Git, commit: str, paths: Sequence[str] = ()) -> Blobs:
    """Every file, link and submodule of a commit. With `paths`, those below `git.folder` there."""
    listed = git.text(
        "ls-tree", "-r", "-z", *(() if paths else ("--full-tree",)), commit, "--", *paths
    )
    records = re.findall(r"([^ ]+) [^ ]+ ([^\t]+)\t([^\0]*)\0", listed)
    return {path: Blob(mode, blob) for mode, blob, path in records}


def list_commits(git: Git, old: str, new: str) -> tuple[Blobs, Blobs, set[str]]:
    """Every file, link and submodule of each commit, and the paths at which they differ."""
    with git.start(
        "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new
    ) as comparing:
        new_blobs = list_tree(git, new)
        differences = os.fsdecode(git.finish(comparing))
    old_blobs = dict(new_blobs)
    changed = set()
    for mode, blob, path in re.findall(r":(\d+) \d+ (\w+) \w+ \w\0([^\0]*)\0", differences):
        changed.add(path)
        if mode == ABSENT:
            del old_blobs[path]
        else:
            old_blobs[path] = Blob(mode, blob)
    return old_blobs, new_blobs, changed


def quoted_object_folder(git: Git) -> str:
    """In C-style quotes, since git would otherwise split the path at a colon."""
    relative = git.text("rev-parse", "--git-path", "objects").strip()
    folder = diskpath.join(git.folder, relative)
    escaped = folder.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'
