"""A commit as a Tree, for `diff`."""

import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress

from skilldb import limits
from skilldb.fs.skill_files import Files, FileState
from skilldb.git.blobs import read_blobs
from skilldb.git.runner import Git
from skilldb.git.trees import EXECUTABLE, LINK, SUBMODULE, Blob
from skilldb.review.tree import Tree

_LINK_TARGET_BYTES = 4096
# A part that is empty, `.`, `..` or `.git`. Only a forged commit has one.
_UNSAFE_PATH = re.compile(r"(?i)(?:^|/)(?:\.\.?|\.git|)(?:/|$)")


class CommitTree(Tree):
    """A commit, partly checked out into the scratch folder `root` for discovery to read.

    Every link is made at once, and files only by `copy_out`. The digests are git's object ids, so
    supporting files never need to be copied.
    """

    def __init__(self, root: str, git: Git, blobs: dict[str, Blob]) -> None:
        files = [path for path, blob in blobs.items() if blob.mode != SUBMODULE]
        super().__init__(root, files, files)
        self._git = git
        self.blobs = blobs
        self.links = _read_links(git, blobs)  # The target of each link.

        os.makedirs(os.path.join(root, ".git"))  # Marks the top of the repository for discovery.
        for path, target in self.links.items():
            if destination := self._prepare_destination(path):
                with suppress(OSError, ValueError):
                    os.symlink(target, destination)

    def link(self, path: str) -> str | None:
        return self.links.get(path)

    def states(self, paths: Collection[str], hashed: Mapping[str, tuple[str, bool]]) -> Files:
        states = {}
        for path in paths:
            blob = self.blobs[path]
            states[path] = FileState(blob.id, executable=blob.mode == EXECUTABLE)
        return states

    def copy_out(self, paths: Collection[str]) -> None:
        """Write those of the paths that are files in this commit into the scratch folder."""
        paths_by_id: dict[str, list[str]] = {}
        for path in paths:
            blob = self.blobs.get(path)
            if blob and blob.mode not in (LINK, SUBMODULE):
                paths_by_id.setdefault(blob.id, []).append(path)
        for blob_id, data in read_blobs(self._git, paths_by_id, limits.SKILL_BYTES):
            for path in paths_by_id[blob_id]:
                if destination := self._prepare_destination(path):
                    with suppress(FileExistsError), open(destination, "xb") as file:
                        file.write(data)

    def _prepare_destination(self, path: str) -> str | None:
        """Make a path's folder, and return where to write it.

        None for a path that git would not check out, or one behind a link. Writing either could
        reach outside the scratch folder.
        """
        if _UNSAFE_PATH.search(path):
            return None
        destination = os.path.join(self.root, path)
        folder = os.path.dirname(destination)
        try:
            if self.links and os.path.realpath(folder) != folder:
                return None
            os.makedirs(folder, exist_ok=True)
        except OSError:
            return None
        return destination


def _read_links(git: Git, blobs: dict[str, Blob]) -> dict[str, str]:
    ids = {path: blob.id for path, blob in blobs.items() if blob.mode == LINK}
    targets = dict(read_blobs(git, set(ids.values()), _LINK_TARGET_BYTES))
    return {path: os.fsdecode(targets[blob_id]) for path, blob_id in ids.items()}
