"""Listing the files of a commit."""

import os
import re
from typing import NamedTuple

from skilldb.git.runner import Git

# The modes that git records, apart from that of an ordinary file.
EXECUTABLE = "100755"
LINK = "120000"
SUBMODULE = "160000"


class Blob(NamedTuple):
    """What git records for one path, in a commit or in the index."""

    mode: str
    id: str


def list_commit(git: Git, commit: str) -> dict[str, Blob]:
    """Every file, link and submodule of a commit, by its path from the top of the repository."""
    listed = git.text("ls-tree", "-r", "-z", "--full-tree", commit)
    records = re.findall(r"(\d+) \w+ (\w+)\t([^\0]*)\0", listed)
    return {path: Blob(mode, blob) for mode, blob, path in records}


def quoted_object_folder(git: Git) -> str:
    """In C-style quotes, since git would otherwise split the path at a colon."""
    relative = git.text("rev-parse", "--git-path", "objects").strip()
    folder = os.path.join(git.folder, relative)
    escaped = folder.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'
