"""A repository's files as git sees them. `Worktree` and `CommitTree` are the two kinds."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from skilldb import limits
from skilldb.fs.skill_files import Entry, Files, walk
from skilldb.model import sorted_paths
from skilldb.model.layout import ROOT
from skilldb.model.problems import Problem, problem
from skilldb.paths import within
from skilldb.review import LOCK_FILE

OUTSIDE = ".."  # What a path resolves to if it leaves the repository.
_LINK_HOPS = 40


class Member(NamedTuple):
    """One file of a skill."""

    name: str  # Its path inside the skill.
    real: str | None  # The file that has its content. None for a link to anything but a file.
    link: str | None  # The target as written, if it is a link.


class Tree(ABC):
    """The paths that git has, and the means to follow links among them.

    Paths are relative to `root`, a folder on disk in which at least every link exists. The root
    itself is "". A real path is one with no link in it. Whatever cannot be seen or locked is added
    to `problems` on the way.
    """

    is_on_disk = True

    def __init__(self, root: str, paths: Collection[str], own: Collection[str]) -> None:
        self.root = root
        self.own = own  # The paths that are not in a submodule.
        self.problems: list[Problem] = []
        self.unseen_folders: dict[str, str] = {}  # Submodules that cannot be read, with the fix.
        self._sorted = sorted(paths)
        self._paths = frozenset(paths)
        self._real_folders: dict[str, str | None] = {"": ""}

    @abstractmethod
    def link(self, path: str) -> str | None:
        """The target, if the path is a link."""

    @abstractmethod
    def states(self, paths: Collection[str], hashed: Mapping[str, tuple[str, bool]]) -> Files:
        """The digest and executable bit of each of these files that exists.

        `hashed` has what `hash_file` would give for the files that were just read.
        """

    @abstractmethod
    def read(
        self, paths: Iterable[str], limit: int = limits.SKILL_BYTES
    ) -> Iterator[tuple[str, bytes]]:
        """Each of the paths that leads to a file of git's, with its content, or none if huge."""

    def exists(self, path: str) -> bool:
        """Whether a file that git lists is still there."""
        return True

    def note(self, code: str, path: str, detail: str) -> None:
        """Record a problem."""
        self.problems.append(problem(code, path, 0, detail))

    def relative(self, path: str) -> str:
        """An absolute path as the lock writes it."""
        if path == self.root:
            return ROOT
        return path.removeprefix(self.root + "/")

    def resolve(self, path: str, hops: int = _LINK_HOPS) -> str | None:
        """The real path, by the links that git has. OUTSIDE if they leave, None if they loop."""
        parent, _, name = path.rpartition("/")
        if parent not in self._real_folders:
            self._real_folders[parent] = self.resolve(parent, hops)
        folder = self._real_folders[parent]
        if folder is None or folder == OUTSIDE or name in ("", "."):
            return folder
        if name == "..":
            return folder.rpartition("/")[0] if folder else OUTSIDE

        prefix = f"{folder}/" if folder else ""
        real = prefix + name
        if real not in self._paths:
            return real
        target = self.link(real)
        if target is None:
            return real
        if os.path.isabs(target):
            return OUTSIDE
        if hops == 0:
            return None
        return self.resolve(prefix + target, hops - 1)

    def links_on_way(self, path: str) -> list[str]:
        """Every link that is followed to get to a path, which may be one itself."""
        links: list[str] = []
        waiting = [path]
        while waiting and len(links) < _LINK_HOPS:
            steps = waiting.pop().split("/")
            for count, name in enumerate(steps):
                folder = self.resolve("/".join(steps[:count]))
                if folder is None or folder == OUTSIDE:
                    break
                here = f"{folder}/{name}" if folder else name
                if here in self._paths and here not in links and (target := self.link(here)):
                    links.append(here)
                    if not os.path.isabs(target):
                        waiting.append(f"{folder}/{target}" if folder else target)
        return links

    def note_if_unguarded(self, link: str) -> None:
        """Record a problem if a link outside any skill leads to what the lock cannot cover."""
        real = self.resolve(link)
        if real == OUTSIDE:
            self.note("leaves-repository", link, "the link")
        elif real and not self.has(real) and os.path.exists(f"{self.root}/{real}"):
            self.note("not-locked", link, "git ignores the link's target")

    def __contains__(self, path: object) -> bool:
        """Whether an absolute path leads to a file that git has."""
        return self.resolve(self.relative(str(path))) in self._paths

    def below(self, folder: str) -> list[str]:
        """The files at every depth of a real folder, sorted."""
        if not folder:
            return self._sorted
        return sorted_paths.below(folder, self._sorted)

    def has_file(self, real: str) -> bool:
        return real in self._paths

    def has(self, real: str | None) -> bool:
        """Whether git has a file at this real path, or any below it."""
        if real is None:
            return False
        return real in self._paths or bool(self.below(real))

    def is_unseen(self, path: str) -> bool:
        """Whether the path leads into a submodule that cannot be read.

        That is recorded as a problem, and so is each such submodule below the path.
        """
        if not self.unseen_folders:
            return False
        real = self.resolve(path)
        if real is None or real == OUTSIDE:
            return False
        for folder, fix in self.unseen_folders.items():
            if within(real, folder):
                self.note("not-checked-out", path, fix)
                return True
            if not real or within(folder, real):
                self.note("not-checked-out", folder, fix)
        return False

    def members(self, folder: str) -> Iterator[Member]:
        """The files to lock for the skill in a real folder."""
        for entry in walk(self, [folder]):
            real: str | None = entry.path
            link = None
            if entry.is_link:
                real = self.resolve(entry.path)
                link = self.link(entry.path)
                self._note_if_not_locked(entry, real)
            if real not in self._paths:
                real = None
            if entry.path != LOCK_FILE:
                yield Member(entry.name, real, link)

    def _note_if_not_locked(self, link: Entry, real: str | None) -> None:
        """Record a problem if a link leads to something that the lock will not cover."""
        if real is None or real in self._paths or within(real, link.skill):
            return
        if self.is_unseen(link.path):
            return
        if real == OUTSIDE:
            self.note("leaves-repository", link.path, "the link")
        elif not real or within(link.skill, real):
            self.note("not-locked", link.path, "the link leads to a folder above the skill")
        elif not self.below(real) and os.path.exists(f"{self.root}/{real}"):
            self.note("not-locked", link.path, "git ignores the link's target")

    # The next two methods make this a FileTree, which `walk` can go through.

    def entries(self, folder: Entry) -> list[Entry]:
        found = []
        for path in self.below(folder.path):
            name = path.removeprefix(folder.path).lstrip("/")
            is_link = self.link(path) is not None
            found.append(folder.child(name, path, is_folder=False, is_link=is_link))
        return found

    def linked_folder(self, link: Entry) -> str | None:
        real = self.resolve(link.path)
        if real is None or real == OUTSIDE or real in self._paths or not self.below(real):
            return None
        if any(within(real, folder) for folder in self.unseen_folders):
            return None
        return real
