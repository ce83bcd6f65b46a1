"""Finding every SKILL.md below one source, listing again only the folders that changed.

A walk starts from the snapshot of the last one and the positions in it that are stale. A folder
that has not changed gets its children from the snapshot, at no cost in system calls. The result
is the same as that of a walk from nothing, and gives the next snapshot.

Paths are relative to the source and use forward slashes. The source itself is ROOT as a path,
and "" as a folder.
"""

import os
import stat
from array import array
from collections.abc import Collection, Container
from typing import NamedTuple

from skilldb import diskpath, limits
from skilldb.fs.reading import ABSENT, reason
from skilldb.fs.stamps import UNSETTLED, Snapshot, stamp, status_of
from skilldb.model.layout import ROOT, SINGLE_FILE, SKILL_FILE, folder_of
from skilldb.model.problems import StoredProblem
from skilldb.model.source import COMMANDS, PLAIN, SHALLOW
from skilldb.paths import portable, within

# The kinds of path, each as the letter that a snapshot stores.
FOLDER = "d"
LINKED_FOLDER = "D"
SKILL = "s"
LINKED_SKILL = "S"
OTHER = "o"  # Kept only so that a change to it is noticed.
DANGLING = "x"  # A link that leads nowhere.
SPECIAL = "p"  # A SKILL.md that is a pipe, a device or the like.
UNREADABLE = "?"
ESCAPING = "e"  # A link that leads out of the fence.

_FOLDERS = (FOLDER, LINKED_FOLDER)
_SKILLS = (SKILL, LINKED_SKILL)
_LINKS = (LINKED_FOLDER, LINKED_SKILL)
_PROBLEM_CODES = {DANGLING: "dangling-link", SPECIAL: "special-file", ESCAPING: "leaves-repository"}

# A path, its kind, its stamp, and whether it may have changed since the last walk. This is a plain
# tuple because one is made for every path of a source, and a named one costs several times as much.
_Entry = tuple[str, str, int, bool]


class WalkRules(NamedTuple):
    """Where a walk may go."""

    walk: int = PLAIN  # One of the kinds in `model.source`.
    fence: str | None = None  # Follow no link out of this folder.
    # For a remote source: the folders to walk, in order. Every file in them is stamped.
    starts: tuple[str, ...] | None = None


class FoundSkill(NamedTuple):
    """A SKILL.md that a walk came to."""

    slot: int  # Its position in the new snapshot.
    rank: int  # The position, in `WalkRules.starts`, of the folder that it is below.
    is_link: bool  # The file itself is a link.
    below_link: bool  # It was reached through a link to a folder.
    changed: bool  # It may have changed since the last walk.


class _SourceTooLargeError(Exception):
    """Ends the walk. The message names the limit."""


class Walk:
    """One walk of the source at `root`. Making the object does the walk.

    `old` is the last snapshot, and `stale` has the positions in it that may have changed.
    `withheld` has those of `rules.starts` that must not be entered. The results are:

    found    each SKILL.md, by its folder
    notes    the problems that were met
    unseen   folders that could not be looked into, whose skills must not count as removed
    paths, kinds, stamps    the columns of the new snapshot
    """

    def __init__(
        self,
        root: str,
        rules: WalkRules,
        old: Snapshot,
        stale: Collection[int],
        withheld: Container[str] = (),
    ) -> None:
        self.found: dict[str, FoundSkill] = {}
        self.notes: list[StoredProblem] = []
        self.unseen: list[str] = []

        self._prefix = root + "/"
        self._rules = rules
        self._entries: list[_Entry] = []  # Every path so far, in order.
        self._rank = 0
        self._ancestors: list[str] = []  # The folders that the walk is now inside.
        self._folder_count = 0
        self._revisit_count = 0
        self._inodes: dict[str, tuple[int, int]] = {}
        self._inodes_below_links: set[tuple[int, int]] = set()

        # What can be reused from the last walk.
        self._unchanged: dict[str, _Entry] = {}
        self._unchanged_children: dict[str, list[_Entry]] = {}
        self._with_stale_child: set[str] = set()
        if old.kinds:
            self._recall(old, stale)

        is_complete = self._walk(withheld)
        self.paths = [path for path, _, _, _ in self._entries]
        self.kinds = [kind for _, kind, _, _ in self._entries]
        self.stamps = [path_stamp for _, _, path_stamp, _ in self._entries]
        if not is_complete:
            # Keep the stamps, so the refusal is cached.
            # Clear `kinds`, so the next walk starts over.
            self.kinds = []

    def snapshot(self) -> Snapshot:
        return Snapshot.pack(self.paths, self.kinds, self.stamps)

    def _recall(self, old: Snapshot, stale: Collection[int]) -> None:
        paths = old.path_list()
        recorded = zip(paths, old.kinds.decode(), array("q", old.stamps), strict=True)
        for slot, (path, kind, path_stamp) in enumerate(recorded):
            folder = path.rpartition("/")[0]  # `folder_of`, without a call for every path.
            if slot in stale:
                self._with_stale_child.add(folder)
                continue
            entry = (path, kind, path_stamp, False)
            self._unchanged[path] = entry
            if path != ROOT:
                self._unchanged_children.setdefault(folder, []).append(entry)

    def _walk(self, withheld: Container[str]) -> bool:
        """Walk each start. False if the source is over a limit, which voids all that was found."""
        starts = (ROOT,) if self._rules.starts is None else self._rules.starts
        try:
            for rank, start in enumerate(starts):
                self._rank = rank
                self._start(start, start in withheld)
        except _SourceTooLargeError as error:
            self.found = {}
            self.unseen = [""]
            self.notes = [StoredProblem("source-too-large", detail=str(error))]
            return False
        return True

    def _start(self, path: str, is_withheld: bool) -> None:
        entry = self._unchanged.get(path) or self._examine(path, is_link=False)
        _, kind, _, _ = entry
        if is_withheld:
            self.unseen.append(path)
            self._entries.append(_unreadable(path))
        elif kind == FOLDER:
            self._enter(entry, below_link=False)
        else:
            self._entries.append(entry)

    def _enter(self, entry: _Entry, below_link: bool) -> None:
        """Record a folder and everything below it."""
        path, kind, _, changed = entry
        folder = "" if path == ROOT else path
        if kind == LINKED_FOLDER:
            below_link = True
        self._folder_count += 1
        if self._folder_count > limits.SOURCE_FOLDERS:
            cause = f"over the limit of {limits.SOURCE_FOLDERS:,} folders in a source"
            raise _SourceTooLargeError(cause)

        try:
            if obstacle := self._obstacle(path, below_link):
                self.notes.append(obstacle)
                children = []
            elif changed or below_link or folder in self._with_stale_child:
                # Below a link, even an unchanged folder is listed: the last walk may have
                # skipped it as a loop, and so have recorded none of its children.
                children = self._list(folder)
            else:
                children = self._unchanged_children.get(folder, [])
        except OSError as error:
            if error.errno not in ABSENT:
                self._cannot_see(folder, error)
            self._entries.append(_unreadable(path))
            return

        self._entries.append(entry)
        self._ancestors.append(path)
        for child in children:
            child_path, child_kind, _, child_changed = child
            if child_kind in _FOLDERS:
                self._enter(child, below_link)
                continue
            if child_kind in _SKILLS:
                slot = len(self._entries)
                is_link = child_kind == LINKED_SKILL
                found = FoundSkill(slot, self._rank, is_link, below_link, child_changed)
                if _is_skill_file(child_path):
                    self.found[folder] = found
                else:
                    self.found[SINGLE_FILE + child_path] = found
            elif child_kind in _PROBLEM_CODES:
                code = _PROBLEM_CODES[child_kind]
                self.notes.append(StoredProblem(code, detail="the link", path=child_path))
            self._entries.append(child)
        self._ancestors.pop()

    def _obstacle(self, path: str, below_link: bool) -> StoredProblem | None:
        """Why this folder must not be entered, if there is a reason."""
        if len(self._ancestors) > limits.SOURCE_DEPTH:
            cause = f"over the limit of {limits.SOURCE_DEPTH} folders deep"
            return StoredProblem("source-too-large", detail=cause, path=path)
        if not path.isascii() and not _is_utf8(path):
            return StoredProblem("name-not-utf-8", path=path)
        if below_link:
            inode = self._inode(path)
            if inode in map(self._inode, self._ancestors):
                return StoredProblem("link-loop", path=path)
            self._count_visit(inode)
        return None

    def _count_visit(self, inode: tuple[int, int]) -> None:
        if inode in self._inodes_below_links:
            self._revisit_count += 1
        self._inodes_below_links.add(inode)
        if self._revisit_count > limits.SOURCE_REVISITS:
            cause = f"links repeat folders past the limit of {limits.SOURCE_REVISITS:,} times"
            raise _SourceTooLargeError(cause)

    def _inode(self, path: str) -> tuple[int, int]:
        """The device and inode, which are the same by whatever link a folder is reached."""
        if path not in self._inodes:
            status = status_of(self._prefix + path)
            self._inodes[path] = (status.st_dev, status.st_ino)
        return self._inodes[path]

    def _list(self, folder: str) -> list[_Entry]:
        """Read a folder from disk: the children that matter, in order of name."""
        every_file = self._rules.starts is not None
        commands = self._rules.walk == COMMANDS
        names = []
        with os.scandir(self._prefix + folder) as scan:
            for item in scan:
                name, is_link = item.name, diskpath.is_link_entry(item)
                may_load = name == SKILL_FILE or (commands and name.endswith(".md"))
                if every_file or is_link or may_load or item.is_dir():
                    names.append((name, is_link))
        if folder and self._rules.walk == SHALLOW:
            names = [entry for entry in names if entry[0] == SKILL_FILE]
        elif folder and commands:
            # A folder that has a SKILL.md is one skill, and its other files are no commands.
            names = [entry for entry in names if entry[0] == SKILL_FILE] or names

        skip_hidden = self._rules.walk == PLAIN and not every_file
        folder_prefix = folder + "/" if folder else ""
        children = []
        for name, is_link in sorted(names):
            if skip_hidden and name.startswith("."):
                continue
            path = folder_prefix + name
            # A stamp is that of a link's target, so it cannot show that a link came or went.
            entry = None if is_link else self._unchanged.get(path)
            if entry is None or _kind(entry) in _LINKS:
                entry = self._examine(path, is_link)
            children.append(entry)
        return children

    def _examine(self, path: str, is_link: bool) -> _Entry:
        """Ask the disk what a path is now."""
        fence = self._rules.fence
        if is_link and fence and not within(diskpath.realpath(self._prefix + path), fence):
            return path, ESCAPING, UNSETTLED, True
        try:
            status = status_of(self._prefix + path)
        except OSError as error:
            if error.errno not in ABSENT:
                self._cannot_see("" if path == ROOT else path, error)
                return _unreadable(path)
            kind = DANGLING if is_link else OTHER
            return path, kind, error.errno or UNSETTLED, True  # As `Snapshot.stale` stamps it.

        path_stamp = stamp(status)
        if stat.S_ISDIR(status.st_mode):
            kind = LINKED_FOLDER if is_link else FOLDER
        elif not (_is_skill_file(path) or self._is_command(path)):
            kind = OTHER
        elif self._rules.starts is not None and "/." in path:
            # A remote source's hidden folders are stamped, but no skill loads from them.
            return path, OTHER, path_stamp, True
        elif stat.S_ISREG(status.st_mode):
            kind = LINKED_SKILL if is_link else SKILL
        else:
            kind = SPECIAL
        changed = self._unchanged.get(path) != (path, kind, path_stamp, False)
        return path, kind, path_stamp, changed

    def _is_command(self, path: str) -> bool:
        return self._rules.walk == COMMANDS and path.endswith(".md") and _is_utf8(path)

    def _cannot_see(self, path: str, error: OSError) -> None:
        self.notes.append(StoredProblem("unreadable", detail=reason(error), path=path))
        self.unseen.append(folder_of(path) if _is_skill_file(path) else path)


def _kind(entry: _Entry) -> str:
    _, kind, _, _ = entry
    return kind


def _unreadable(path: str) -> _Entry:
    return path, UNREADABLE, UNSETTLED, True


def _is_skill_file(path: str) -> bool:
    return path.rpartition("/")[2] == SKILL_FILE


def _is_utf8(path: str) -> bool:
    """Python turns the bytes of a name that are not UTF-8 into surrogates."""
    return not any("\ud800" <= letter <= "\udfff" for letter in portable(path))
