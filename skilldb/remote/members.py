"""The members of an archive as a tree in memory, in which its links are followed.

No link is ever made on disk, so nothing can be read or written through one. Each link becomes a
copy of what it leads to.
"""

import re
from typing import NamedTuple

from skilldb import limits
from skilldb.remote.budget import Budget
from skilldb.remote.cache import FILE_AND_FOLDER, checked_path
from skilldb.remote.state import RemoteError

# These bound the time and memory that following an archive's links can take.
LONGEST_PATH = 4096
_MOST_PARTS = 120
_LONGEST_CHAIN = 40  # As on Linux.


class _File(NamedTuple):
    """A regular file of the archive."""

    path: str
    size: int


class _Link(NamedTuple):
    """A link. A hard link's target starts at the top of the archive, and not beside the link."""

    path: str
    target: str
    is_hard: bool


_Folder = dict[str, "_Node"]
_Node = _File | _Link | _Folder | None  # None is a name that the archive does not have.


class Members:
    """Add each member before writing it, and then ask for the copies that replace the links.

    Every method raises RemoteError for a member that is unsafe or over a limit.
    """

    def __init__(self) -> None:
        self._top: _Folder = {}
        self._links: list[_Link] = []
        self._routes: dict[_Link, list[_Node]] = {}
        self._counts = {"file": 0, "folder": 0, "link": 0}
        self._bytes = Budget(limits.REMOTE_SKILL_BYTES, "the unpacked skill")

    def add_folder(self, name: str) -> None:
        self._count("folder")
        if name.strip("/") not in ("", "."):
            self._folder_at(_checked(name).split("/"))

    def add_file(self, name: str, size: int) -> str:
        """Returns the path to write the file to."""
        if size < 0:
            raise RemoteError("the archive is cut off, encrypted or malformed")
        self._count("file")
        self._bytes.spend(size)
        file = _File(_checked(name), size)
        self._insert(file)
        return file.path

    def add_link(self, name: str, target: str, is_hard: bool = False) -> None:
        self._count("link")
        link = _Link(_checked(name), target, is_hard)
        if is_hard and target == name:
            return  # This is how tar stores a file that it was given twice.
        if re.search(r"^/|^[A-Za-z]:|\\", target):
            raise _refusal(link, "leaves it")
        if len(target) > LONGEST_PATH or target.count("/") > _MOST_PARTS:
            raise _refusal(link, "is too long")
        self._insert(link)
        self._links.append(link)

    def copies(self) -> list[tuple[str, str]]:
        """The files that replace the links, as pairs of the original's path and the copy's."""
        copies: list[tuple[str, str]] = []
        for link in self._links:
            self._plan_copy(link, link.path, [], copies)
        return copies

    def _count(self, kind: str) -> None:
        self._counts[kind] += 1
        if self._counts[kind] > limits.REMOTE_SKILL_FILES:
            raise RemoteError(f"it is over the limit of {limits.REMOTE_SKILL_FILES:,} files")

    def _folder_at(self, parts: list[str]) -> _Folder:
        """The folder with this path, which is added if it is new."""
        folder = self._top
        for part in parts:
            node = folder.setdefault(part, {})
            if isinstance(node, _Link):
                raise _refusal(node, "is written through")
            if not isinstance(node, dict):
                raise RemoteError(FILE_AND_FOLDER)
            folder = node
        return folder

    def _insert(self, member: _File | _Link) -> None:
        """Put a member in the tree. Only a file may take the place of an earlier file."""
        *parents, name = member.path.split("/")
        folder = self._folder_at(parents)
        earlier = folder.get(name)
        if earlier is not None and earlier != member:
            for each in (earlier, member):
                if isinstance(each, _Link):
                    raise _refusal(each, "is written through")
            if isinstance(earlier, dict):
                raise RemoteError(FILE_AND_FOLDER)
        folder[name] = member

    def _route(self, link: _Link, chain_length: int = 1) -> list[_Node]:
        """The folders from the top of the archive down to the link's target, and that target.

        `..` after a link goes to the parent of the link's target, as it does on disk.
        """
        if link in self._routes:
            return self._routes[link]
        if chain_length > _LONGEST_CHAIN:
            raise _refusal(link, "loops, or is in too long a chain")
        parts = link.target.split("/")
        if not link.is_hard:
            parts = link.path.split("/")[:-1] + parts
        route: list[_Node] = [self._top]
        for part in parts:
            if part == "..":
                route.pop()
                if not route:
                    raise _refusal(link, "leaves it")
            elif part not in ("", "."):
                node = None
                if isinstance(route[-1], dict):
                    node = route[-1].get(part)
                if isinstance(node, _Link):
                    route = list(self._route(node, chain_length + 1))
                else:
                    route.append(node)
        if len(route) > _MOST_PARTS:
            raise _refusal(link, "is too long")
        self._routes[link] = route
        return route

    def _plan_copy(
        self, node: _Node, path: str, copying: list[_Link], copies: list[tuple[str, str]]
    ) -> None:
        """Add to `copies` the files that put `node` at `path`.

        `copying` holds the links whose folders are being copied. Meeting one again is a loop.
        """
        if isinstance(node, _Link):
            if node in copying:
                raise _refusal(node, "loops")
            copying = [*copying, node]
            node = self._route(node)[-1]
        path = _checked(path)
        if isinstance(node, dict):
            self._count("folder")
            for name, child in node.items():
                self._plan_copy(child, f"{path}/{name}", copying, copies)
            return
        # A link to nothing is left out, but still counted, so that the work stays bounded.
        self._count("file")
        if isinstance(node, _File):
            self._bytes.spend(node.size)
            copies.append((node.path, path))


def _checked(name: str) -> str:
    if len(name) > LONGEST_PATH:
        raise RemoteError(f"the path {name[:200]!a} is too long")
    return checked_path(name)


def _refusal(link: _Link, fault: str) -> RemoteError:
    return RemoteError(f"the archive holds a link that {fault}, {link.path[:200]!a}")
