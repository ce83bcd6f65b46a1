"""The walk below one source, which lists again only the folders that changed."""

import os
import stat
from array import array
from collections.abc import Collection, Container
from typing import NamedTuple

from skilldb import limits
from skilldb.fs.reading import ABSENT, reason
from skilldb.fs.stamps import UNSETTLED, Snapshot, stamp
from skilldb.model.layout import ROOT, SKILL_FILE, folder_of
from skilldb.model.problems import StoredProblem
from skilldb.paths import portable, within

# The kinds of path in a snapshot. OTHER is kept only so that a change to it is noticed.
FOLDER, LINKED_FOLDER, SKILL, LINKED_SKILL = "d", "D", "s", "S"
OTHER, DANGLING, SPECIAL, UNREADABLE, ESCAPING = "o", "x", "p", "?", "e"
_NOTES = {DANGLING: "dangling-link", SPECIAL: "special-file", ESCAPING: "leaves-repository"}


class WalkRules(NamedTuple):
    hidden: bool = False  # Enter folders whose name starts with a dot.
    fence: str | None = None  # Follow no link out of this folder.
    # For a remote source: the folders to walk, in order. Every file in them is stamped.
    starts: tuple[str, ...] | None = None


class FoundSkill(NamedTuple):
    """A SKILL.md. `slot` is its position in the snapshot and `rank` that of its start."""

    slot: int
    rank: int
    is_link: bool
    below_link: bool
    changed: bool


_Entry = tuple[str, str, int, bool]  # path, kind, stamp, whether it may have changed


class _RefusedError(Exception):
    pass


class Walk:
    """Walks on construction. `found` is keyed by folder, relative to the root ("" for itself)."""

    def __init__(
        self,
        root: str,
        rules: WalkRules,
        old: Snapshot,
        stale: Collection[int],
        withheld: Container[str] = (),
    ) -> None:
        self.paths: list[str] = []
        self.kinds: list[str] = []
        self.stamps: list[int] = []
        self.found: dict[str, FoundSkill] = {}
        self.notes: list[StoredProblem] = []
        self.unseen: list[str] = []  # Folders below which nothing can be said.
        self._root, self._rules = root + os.sep, rules
        self._folders = self._revisits = self._rank = 0
        self._entered: set[tuple[int, int]] = set()
        self._identities: dict[str, tuple[int, int]] = {}
        self._recall(old, stale)
        try:
            for self._rank, start in enumerate([ROOT] if rules.starts is None else rules.starts):
                self._start(start, start in withheld)
        except _RefusedError as refusal:
            # Without kinds, the partial snapshot keeps this verdict but seeds no later walk.
            self.found, self.kinds, self.unseen = {}, [], [""]
            self.notes = [StoredProblem("source-too-large", 0, str(refusal), path="")]

    def snapshot(self) -> Snapshot:
        return Snapshot.pack(self.paths, self.kinds, self.stamps)

    def _recall(self, old: Snapshot, stale: Collection[int]) -> None:
        self._unchanged: dict[str, _Entry] = {}
        self._listings: dict[str, list[_Entry]] = {}
        self._relist: set[str] = set()
        if not old.kinds:
            return
        paths = old.path_list()
        recorded = zip(paths, old.kinds.decode(), array("q", old.stamps), strict=True)
        for slot, (path, kind, value) in enumerate(recorded):
            if slot not in stale:
                entry = self._unchanged[path] = (path, kind, value, False)
                if path != ROOT:
                    self._listings.setdefault(path.rpartition("/")[0], []).append(entry)
        self._relist = {folder_of(paths[slot]) for slot in stale}

    def _start(self, start: str, withheld: bool) -> None:
        entry = self._unchanged.get(start) or self._examine(start, is_link=False)
        if withheld:
            self.unseen.append(start)
            self._record(start, UNREADABLE, UNSETTLED)
        elif entry[1] == FOLDER:
            self._enter(entry, [], below_link=False)
        else:
            self._record(*entry[:3])

    def _record(self, path: str, kind: str, value: int) -> None:
        self.paths.append(path)
        self.kinds.append(kind)
        self.stamps.append(value)

    def _enter(self, entry: _Entry, ancestors: list[str], below_link: bool) -> None:
        path, kind, value, changed = entry
        folder = "" if path == ROOT else path
        self._folders += 1
        if self._folders > limits.SOURCE_FOLDERS:
            raise _RefusedError(f"over the limit of {limits.SOURCE_FOLDERS:,} folders in a source")
        below_link = below_link or kind == LINKED_FOLDER
        try:
            if obstacle := self._obstacle(path, ancestors, below_link):
                self.notes.append(obstacle)
                self._record(path, kind, value)
                return
            # Below a link, a folder once passed over as a loop may need its first listing.
            listed = not (changed or below_link or folder in self._relist)
            children = self._listings.get(folder, []) if listed else self._list(folder)
        except OSError as error:
            if error.errno not in ABSENT:
                self._cannot_see(folder, error)
            self._record(path, UNREADABLE, UNSETTLED)
            return
        self._record(path, kind, value)
        for child in children:
            child_path, child_kind, child_stamp, child_changed = child
            if child_kind in (FOLDER, LINKED_FOLDER):
                self._enter(child, [*ancestors, path], below_link)
                continue
            if child_kind in (SKILL, LINKED_SKILL):
                is_link = child_kind == LINKED_SKILL
                self.found[folder] = FoundSkill(
                    len(self.paths), self._rank, is_link, below_link, child_changed
                )
            elif child_kind in _NOTES:
                self.notes.append(StoredProblem(_NOTES[child_kind], 0, "the link", path=child_path))
            self._record(child_path, child_kind, child_stamp)

    def _obstacle(self, path: str, ancestors: list[str], below_link: bool) -> StoredProblem | None:
        if len(ancestors) > limits.SOURCE_DEPTH:
            too_deep = f"over the limit of {limits.SOURCE_DEPTH} folders deep"
            return StoredProblem("source-too-large", 0, too_deep, path=path)
        if not path.isascii() and any("\ud800" <= letter <= "\udfff" for letter in portable(path)):
            return StoredProblem("name-not-utf-8", path=path)
        if below_link:
            identity = self._identity(path)
            if identity in map(self._identity, ancestors):
                return StoredProblem("link-loop", path=path)
            self._revisits += identity in self._entered
            self._entered.add(identity)
            if self._revisits > limits.SOURCE_REVISITS:
                raise _RefusedError(
                    f"links repeat folders past the limit of {limits.SOURCE_REVISITS:,} times"
                )
        return None

    def _identity(self, path: str) -> tuple[int, int]:
        if path not in self._identities:
            status = os.stat(self._root + path)
            self._identities[path] = (status.st_dev, status.st_ino)
        return self._identities[path]

    def _list(self, folder: str) -> list[_Entry]:
        prefix = folder + "/" if folder else ""
        every_file = self._rules.starts is not None
        with os.scandir(self._root + folder) as scan:
            names = [
                (item.name, item.is_symlink())
                for item in scan
                if every_file or item.name == SKILL_FILE or item.is_symlink() or item.is_dir()
            ]
        entries = []
        for name, is_link in sorted(names):
            if self._rules.hidden or every_file or name[0] != ".":
                entry = self._unchanged.get(prefix + name)
                if entry is None or is_link or entry[1].isupper():
                    entry = self._examine(prefix + name, is_link)
                entries.append(entry)
        return entries

    def _examine(self, path: str, is_link: bool) -> _Entry:
        fence = self._rules.fence
        if is_link and fence and not within(os.path.realpath(self._root + path), fence):
            return path, ESCAPING, UNSETTLED, True
        try:
            status = os.stat(self._root + path)
        except OSError as error:
            if error.errno in ABSENT:
                return path, DANGLING if is_link else OTHER, error.errno or UNSETTLED, True
            self._cannot_see("" if path == ROOT else path, error)
            return path, UNREADABLE, UNSETTLED, True
        kind = OTHER
        if stat.S_ISDIR(status.st_mode):
            kind = LINKED_FOLDER if is_link else FOLDER
        elif path.rpartition("/")[2] == SKILL_FILE:
            if self._rules.starts is not None and "/." in path:
                return path, OTHER, stamp(status), True  # Stamped, but too hidden to load.
            regular = stat.S_ISREG(status.st_mode)
            kind = SPECIAL if not regular else LINKED_SKILL if is_link else SKILL
        value = stamp(status)
        known = self._unchanged.get(path)
        return path, kind, value, known is None or known[1:3] != (kind, value)

    def _cannot_see(self, path: str, error: OSError) -> None:
        self.notes.append(StoredProblem("unreadable", 0, reason(error), path=path))
        self.unseen.append(folder_of(path) if path.rpartition("/")[2] == SKILL_FILE else path)
