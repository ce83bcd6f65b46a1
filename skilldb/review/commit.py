"""A commit as a Tree: just the files that matter, copied out of git's objects."""

import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from skilldb import limits
from skilldb.fs.skill_files import Files, FileState
from skilldb.git.blobs import read_blobs
from skilldb.git.runner import Git
from skilldb.review.tree import Tree

LINK, SUBMODULE = "120000", "160000"
_ODD_PATH = re.compile(r"(?i)(?:^|/)(?:\.\.?|\.git|)(?:/|$)")


class Blob(NamedTuple):
    mode: str
    id: str


def list_commit(git: Git, commit: str) -> dict[str, Blob]:
    listed = git.text("ls-tree", "-r", "-z", "--full-tree", commit)
    found = re.findall(r"(\d+) \w+ (\w+)\t([^\0]*)\0", listed)
    return {path: Blob(mode, blob) for mode, blob, path in found}


class CommitTree(Tree):
    """Digests here are git's object ids, so supporting files are never copied."""

    def __init__(self, root: str, git: Git, blobs: dict[str, Blob]) -> None:
        self.blobs, self._git = blobs, git
        files = [path for path, blob in blobs.items() if blob.mode != SUBMODULE]
        super().__init__(root, files, files)
        os.makedirs(os.path.join(root, ".git"))
        links = {path: blob.id for path, blob in blobs.items() if blob.mode == LINK}
        targets = dict(read_blobs(git, set(links.values()), 4096))
        self.links = {path: os.fsdecode(targets[blob]) for path, blob in links.items()}
        for path, target in self.links.items():
            if place := self._place_for(path):
                with suppress(OSError, ValueError):
                    os.symlink(target, place)

    def link(self, path: str) -> str | None:
        return self.links.get(path)

    def states(self, paths: Collection[str], hashed: Mapping[str, tuple[str, bool]]) -> Files:
        blobs = self.blobs
        return {path: FileState(blobs[path].id, blobs[path].mode == "100755") for path in paths}

    def copy_out(self, paths: Collection[str]) -> None:
        by_blob: dict[str, list[str]] = {}
        for path in paths:
            if path in self.blobs and self.blobs[path].mode not in (LINK, SUBMODULE):
                by_blob.setdefault(self.blobs[path].id, []).append(path)
        for blob, data in read_blobs(self._git, by_blob, limits.SKILL_BYTES):
            for place in filter(None, map(self._place_for, by_blob[blob])):
                with suppress(FileExistsError), open(place, "xb") as file:
                    file.write(data)

    def _place_for(self, path: str) -> str | None:
        """Where to write. None for a path that git would not check out, or one behind a link."""
        if _ODD_PATH.search(path):
            return None
        place = os.path.join(self.root, path)
        folder = os.path.dirname(place)
        try:
            if self.links and os.path.realpath(folder) != folder:
                return None
            os.makedirs(folder, exist_ok=True)
        except OSError:
            return None
        return place
