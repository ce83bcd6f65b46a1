"""The one lister of a skill's files, and the hashing that is built on it.

`walk` goes through skills in a `FileTree`: the `Disk`, or git's view of a repository. It leaves
out only what its caller prunes. `list_files` walks one skill on disk and hashes what it finds.

The rule for links: a link is listed under its own name. If it leads to a folder, that folder's
files are listed below the link's name too, provided that the folder

- is in the skill's repository,
- is neither inside the skill nor above it, and
- has not been entered through another link of the same skill.
"""

import os
import stat
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple, Protocol

from skilldb import diskpath
from skilldb.fs.reading import ABSENT, hash_file, reason
from skilldb.fs.stamps import UNSETTLED, Snapshot, stamp, status_of
from skilldb.model.layout import ROOT
from skilldb.paths import within, worktree_of

# Package managers fill these with other people's files. MCP's lists and `doctor` stay out of them.
DEPENDENCY_FOLDERS = frozenset(
    {"node_modules", "bower_components", "site-packages", ".venv", "venv", "__pycache__"}
)
# Reports show each of these as one entry, where git cannot say what is ignored.
BULK_FOLDERS = DEPENDENCY_FOLDERS | {
    ".pnpm-store",
    "__pypackages__",
    ".tox",
    ".nox",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
}


class Entry(NamedTuple):
    """A file, link or folder that a walk found in a skill."""

    skill: str  # The skill's real folder.
    name: str  # The path inside the skill, with forward slashes. ROOT is the skill's own folder.
    path: str  # Where it lies in the tree. Only the last part can be a link.
    is_folder: bool = False  # False for a link, wherever it leads.
    is_link: bool = False

    def child(self, name: str, path: str, is_folder: bool, is_link: bool) -> Entry:
        """The entry for something in this folder."""
        if self.name != ROOT:
            name = f"{self.name}/{name}"
        return Entry(self.skill, name, path, is_folder, is_link)


class FileTree(Protocol):
    """What `walk` needs to know of the place where the files are."""

    def entries(self, folder: Entry) -> list[Entry]:
        """What is in a folder, by name. A tree without folders gives the files at every depth."""

    def linked_folder(self, link: Entry) -> str | None:
        """The real folder that a link leads to, if it is one in the skill's repository."""


class Disk:
    """The file system as a FileTree. Anything named `.git` is left out, unless `keep_git`."""

    def __init__(self, keep_git: bool = False) -> None:
        self._keep_git = keep_git

    def entries(self, folder: Entry) -> list[Entry]:
        found = []
        with os.scandir(folder.path) as scan:
            for each in scan:
                if each.name != ".git" or self._keep_git:
                    is_link = diskpath.is_link_entry(each)
                    is_folder = not is_link and each.is_dir(follow_symlinks=False)
                    found.append(
                        folder.child(each.name, diskpath.slashed(each.path), is_folder, is_link)
                    )
        return sorted(found)

    def linked_folder(self, link: Entry) -> str | None:
        if not os.path.isdir(link.path):
            return None
        return target_in_repository(link)


def target_in_repository(link: Entry) -> str | None:
    """The real path behind a link on disk, if that is in the skill's repository."""
    target = diskpath.realpath(link.path)
    repository = worktree_of(link.skill)
    if repository and within(target, repository):
        return target
    return None


def lies_apart(target: str, skill: str) -> bool:
    """Whether a link's target is neither inside the skill nor above it.

    One inside is listed under its own name anyway, and one above would lead round in a loop.
    """
    return not within(target, skill) and not within(skill, target)


Prune = Callable[[list[Entry]], list[Entry]]
OnError = Callable[[Entry, OSError], None]


def walk(
    tree: FileTree,
    skills: Iterable[str],
    *,
    follow_links: bool = True,
    prune: Prune | None = None,
    on_error: OnError | None = None,
) -> Iterator[Entry]:
    """Everything in these real folders, nearest the top first, and then what links lead to.

    All skills are walked together, a level at a time. `prune` gets each level as one batch, so it
    can ask git once for all of them, and returns the entries to keep. A folder is read only after
    it, or the link to it, has been yielded. One that cannot be read is passed to `on_error`.
    """
    starts = [Entry(skill, ROOT, skill, is_folder=True) for skill in skills]
    entered: set[tuple[str, str]] = set()  # Each skill with a folder that it links to.
    waiting: dict[str, list[Entry]] = {}  # The linked folders still to be read, by skill.
    while starts:
        links = []
        for entry in _descend(tree, starts, prune, on_error):
            yield entry
            if follow_links and entry.is_link:
                links.append(entry)

        # This order decides which of two links to one folder gets its files. Locks depend on it.
        for link in sorted(links):
            target = tree.linked_folder(link)
            if target and lies_apart(target, link.skill) and (link.skill, target) not in entered:
                entered.add((link.skill, target))
                folder = Entry(link.skill, link.name, target, is_folder=True)
                waiting.setdefault(link.skill, []).append(folder)
        starts = [folders.pop() for folders in waiting.values() if folders]


def _descend(
    tree: FileTree, folders: list[Entry], prune: Prune | None, on_error: OnError | None
) -> Iterator[Entry]:
    """Everything below the folders, without following a link."""
    while folders:
        level = []
        for folder in folders:
            try:
                level += tree.entries(folder)
            except OSError as error:
                if on_error:
                    on_error(folder, error)
        if prune:
            level = prune(level)
        yield from level
        folders = [entry for entry in level if entry.is_folder]


class FileState(NamedTuple):
    """What is recorded about one file, in order to tell later whether it has changed."""

    sha256: str | None  # Of the content, behind a link too. None if there is no file to read.
    executable: bool = False
    link: str | None = None  # The target as written, if the file is a link.


Files = dict[str, FileState]  # By path in the skill. "." is there if the folder is behind a link.
Hashes = Mapping[tuple[str, int], str]  # By a file's path and the stamp that it had when hashed.


class HashedFolder(NamedTuple):
    """A skill's files, with the stamps that will tell whether they need hashing again."""

    files: Files
    snapshot: Snapshot  # Its first path is ROOT.
    unreadable: dict[str, str]  # The cause, by path.


def reusable_hashes(files: Files, snapshot: Snapshot) -> Hashes:
    """The hashes of an earlier listing that stay valid for as long as their stamps do."""
    hashes = {}
    for path, stamped in zip(snapshot.path_list(), array("q", snapshot.stamps), strict=False):
        state = files.get(path)
        if state and state.sha256 and stamped != UNSETTLED:
            hashes[path, stamped] = state.sha256
    return hashes


def list_files(
    folder: str,
    known: Hashes | None = None,
    skip: Callable[[str], bool] | None = None,
    realpath: Callable[[str], str] = diskpath.realpath,
) -> HashedFolder:
    """List a skill's files, and hash those whose path and stamp are not `known`.

    Files that `skip` accepts are left out. They get an unsettled stamp, so that a later listing
    which wants them does not trust this one.
    """
    hasher = _Hasher(folder, known or {}, skip)
    real = realpath(folder)
    if real != folder:
        hasher.files[ROOT] = FileState(None, link=real)
    hasher.add(Entry(real, ROOT, real, is_folder=True))
    for entry in walk(Disk(), [real], on_error=hasher.add_error):
        hasher.add(entry)
    snapshot = Snapshot.pack(list(hasher.stamps), "", hasher.stamps.values())
    return HashedFolder(hasher.files, snapshot, hasher.unreadable)


def links_not_followed(folder: str, files: Files) -> dict[str, str]:
    """The skill's links to folders elsewhere whose files are not listed, with their targets."""
    found = {}
    for name, state in files.items():
        if state.link and not state.sha256 and name != ROOT:
            link = Entry(diskpath.realpath(folder), name, diskpath.join(folder, name))
            target = diskpath.realpath(link.path)
            is_elsewhere = lies_apart(target, link.skill) and not target_in_repository(link)
            if is_elsewhere and os.path.isdir(target):
                found[name] = target
    return found


class _Hasher:
    """Stamps and hashes the entries of one skill as the walk finds them."""

    def __init__(self, folder: str, known: Hashes, skip: Callable[[str], bool] | None) -> None:
        self._folder = folder
        self._known = known
        self._skip = skip
        self.files: Files = {}
        self.stamps: dict[str, int] = {}
        self.unreadable: dict[str, str] = {}

    def add(self, entry: Entry) -> None:
        try:
            self._read(entry)
        except OSError as error:
            self.add_error(entry, error)

    def add_error(self, entry: Entry, error: OSError) -> None:
        if error.errno in ABSENT:
            self.stamps[entry.name] = error.errno  # The stamp of a path that is not there.
        else:
            self.stamps[entry.name] = UNSETTLED
            self.unreadable[entry.name] = reason(error)

    def _read(self, entry: Entry) -> None:
        name = entry.name
        path = diskpath.join(self._folder, name)
        if self._skip and self._skip(name) and not os.path.isdir(path):
            self.stamps[name] = UNSETTLED
            return

        link = None
        if entry.is_link:
            link = diskpath.readlink(path)
            self.files[name] = FileState(None, link=link)  # Listed even if it leads nowhere.
        status = status_of(path)
        self.stamps[name] = stamp(status)
        if stat.S_ISREG(status.st_mode):
            sha256 = self._known.get((name, self.stamps[name]))
            if sha256 is None:
                sha256, _ = hash_file(path)
            self.files[name] = FileState(sha256, bool(status.st_mode & stat.S_IXUSR), link)
        elif not stat.S_ISDIR(status.st_mode):
            self.files[name] = FileState(None, link=link)
