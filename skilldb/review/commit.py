"""A commit as a Tree, for `diff`."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress

from skilldb import diskpath, limits
from skilldb.fs.skill_files import Files, FileState
from skilldb.git.blobs import read_blobs
from skilldb.git.partial import Supply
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

    is_on_disk = False

    def __init__(self, root: str, git: Git, supply: Supply, blobs: dict[str, Blob]) -> None:
        special = [path for path, blob in blobs.items() if blob.mode in (LINK, SUBMODULE)]
        self.submodules = {path for path in special if blobs[path].mode == SUBMODULE}
        files = [path for path in blobs if path not in self.submodules]
        super().__init__(root, files, files)
        self._git = git
        self.blobs = blobs
        self._supply = supply
        links = [path for path in special if path not in self.submodules]
        self.links = {}  # The target of each link.
        for path, data in self.read_exact(links, _LINK_TARGET_BYTES):
            self.links[path] = os.fsdecode(data)

        os.makedirs(diskpath.join(root, ".git"))  # Marks the top of the repository for discovery.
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

    def read(
        self, paths: Iterable[str], limit: int = limits.SKILL_BYTES
    ) -> Iterator[tuple[str, bytes]]:
        by_real: dict[str, list[str]] = {}
        for path in paths:
            by_real.setdefault(self.resolve(path) or "", []).append(path)
        for real, data in self.read_exact(by_real, limit):
            for path in by_real[real]:
                yield path, data if len(data) <= limit else b""

    def read_exact(self, paths: Iterable[str], limit: int) -> Iterator[tuple[str, bytes]]:
        """What git has at each path, with no link followed. It is cut one byte past the limit."""
        by_id: dict[str, list[str]] = {}
        for path in paths:
            if path in self._paths:
                by_id.setdefault(self.blobs[path].id, []).append(path)
        for blob_id, data in read_blobs(self._git, self._supply.get(by_id), limit):
            for path in by_id[blob_id]:
                yield path, data

    def copy_out(self, paths: Collection[str]) -> None:
        """Write those of the paths that are files in this commit into the scratch folder."""
        files = (path for path in paths if path not in self.links)
        for path, data in self.read_exact(files, limits.SKILL_BYTES):
            if destination := self._prepare_destination(path):
                with suppress(FileExistsError), open(destination, "xb") as file:
                    file.write(data)

    def _prepare_destination(self, path: str) -> str | None:
        """Make a path's folder, and return where to write it.

        None for a path that git would not check out, or one behind a link. Writing either could
        reach outside the scratch folder.
        """
        is_plain = diskpath.slashed(path) == path and not os.path.splitdrive(path)[0]
        if not is_plain or _UNSAFE_PATH.search(path):
            return None
        destination = diskpath.join(self.root, path)
        folder = os.path.dirname(destination)
        try:
            if self.links and diskpath.realpath(folder) != folder:
                return None
            os.makedirs(folder, exist_ok=True)
        except OSError:
            return None
        return destination
