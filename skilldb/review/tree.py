"""A repository's files as git sees them, in the working tree or in a commit."""

import os
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping

from skilldb.fs.skill_files import Files
from skilldb.model.layout import ROOT
from skilldb.model.problems import Problem, problem
from skilldb.paths import within
from skilldb.review import LOCK_FILE

OUTSIDE = ".."
_LINK_HOPS = 40


class Tree(ABC):
    """Paths are relative to `root`, a folder in which at least every link exists."""

    def __init__(self, root: str, paths: Collection[str], own: Collection[str]) -> None:
        """`own` are the paths that are not in a submodule."""
        self.root, self.own = root, own
        self._sorted, self._paths = sorted(paths), frozenset(paths)
        self._folders: dict[str, str | None] = {"": ""}
        self.problems: list[Problem] = []
        self.unseen_folders: dict[str, str] = {}  # Submodules that cannot be looked into, and why.

    @abstractmethod
    def states(self, paths: Collection[str], hashed: Mapping[str, tuple[str, bool]]) -> Files:
        """The digest and executable bit of each of these files that exists.

        `hashed` has what `hash_file` would give for the files that were just read.
        """

    def relative(self, path: str) -> str:
        if path == self.root:
            return ROOT
        return path.removeprefix(self.root + os.sep).replace(os.sep, "/")

    @abstractmethod
    def link(self, path: str) -> str | None:
        """The target, if the path is a link."""

    def resolve(self, path: str, hops: int = _LINK_HOPS) -> str | None:
        """Follow the links that git has. OUTSIDE if they leave the root, None if they loop."""
        parent, _, name = path.rpartition("/")
        if parent not in self._folders:
            self._folders[parent] = self.resolve(parent, hops)
        folder = self._folders[parent]
        if folder is None or folder == OUTSIDE or name in ("", "."):
            return folder
        if name == "..":
            return folder.rpartition("/")[0] if folder else OUTSIDE
        real = f"{folder}/{name}" if folder else name
        if real not in self._paths or (target := self.link(real)) is None:
            return real
        if os.path.isabs(target):
            return OUTSIDE
        return self.resolve(f"{folder}/{target}" if folder else target, hops - 1) if hops else None

    def __contains__(self, path: object) -> bool:
        return self.resolve(self.relative(str(path))) in self._paths

    def below(self, folder: str) -> list[str]:
        if not folder:
            return self._sorted
        start, end = (bisect_left(self._sorted, folder + after) for after in "/0")
        return self._sorted[start:end]

    def has(self, real: str | None) -> bool:
        """Whether git has a file at this real path, or any below it."""
        return real is not None and (real in self._paths or bool(self.below(real)))

    def is_unseen(self, path: str) -> bool:
        """Whether the path overlaps a submodule that cannot be looked into. If so, say so."""
        real = self.resolve(path) if self.unseen_folders else None
        for folder, fix in self.unseen_folders.items() if real not in (None, OUTSIDE) else ():
            if real and within(real, folder):
                self.note("not-checked-out", path, fix)
                return True
            if not real or within(folder, real):
                self.note("not-checked-out", folder, fix)
        return False

    def members(self, folder: str) -> Iterator[tuple[str, str | None, str | None]]:
        """Each file of the skill in a real folder: its name there, its real path and its link."""
        followed, waiting = {folder}, [("", folder)]
        while waiting:
            prefix, current = waiting.pop()
            for path in self.below(current):
                name, link = prefix + path[len(current) :].lstrip("/"), self.link(path)
                real = path if link is None else self.resolve(path)
                if link and self._leads_on(path, real, folder) and real and real not in followed:
                    followed.add(real)
                    waiting.append((name + "/", real))
                if path != LOCK_FILE:
                    yield name, real if real in self._paths else None, link

    def _leads_on(self, link: str, real: str | None, skill: str) -> bool:
        """Whether a link in a skill leads to a folder whose files count as the skill's."""
        if real == OUTSIDE:
            self.note("leaves-repository", link, "the link")
        elif real is None or real in self._paths or within(real, skill) or self.is_unseen(link):
            pass
        elif not real or within(skill, real):
            self.note("not-locked", link, "the link leads to a folder above the skill")
        elif self.below(real):
            return True
        elif os.path.exists(f"{self.root}/{real}"):
            self.note("not-locked", link, "git ignores the link's target")
        return False

    def note(self, code: str, path: str, detail: str) -> None:
        self.problems.append(problem(code, path, 0, detail))
