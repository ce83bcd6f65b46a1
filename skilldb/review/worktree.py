"""The working tree: every tracked or unignored file, as git would store it."""

import os
import stat
from collections.abc import Collection, Iterator, Mapping, Sequence

from skilldb.fs.parallel import share
from skilldb.fs.reading import ABSENT, hash_file, reason
from skilldb.fs.skill_files import Files, FileState
from skilldb.git.checkout import Checkout
from skilldb.model.layout import SKILL_FILE, folder_of
from skilldb.model.problems import problem
from skilldb.review import LOCK_FILE
from skilldb.review.tree import Tree

_HASH_BATCH = 100


class Worktree(Tree):
    def __init__(self, top: Checkout) -> None:
        root, self._checkouts, missing = top.git.folder, [top], {}
        for checkout in self._checkouts:
            checkout.wait()
            for folder in checkout.nested:
                if os.path.exists(f"{checkout.git.folder}/{folder}/.git"):
                    self._checkouts.append(checkout.submodule(folder))
                else:
                    missing[checkout.prefix + folder] = "run `git submodule update --init`"
        nested = self._checkouts[1:]
        paths = [*top.paths, *(each.prefix + path for each in nested for path in each.paths)]
        self._modes: dict[str, int] = {}
        super().__init__(root, paths, top.paths)
        self.unseen_folders = missing
        self.problems += [
            problem("not-checked-out", path, 0, "run `git sparse-checkout disable`")
            for path in top.left_out
            if path.endswith(("SKILL.md", "config.yaml")) and not os.path.lexists(f"{root}/{path}")
        ]

    def ignored(self) -> list[str]:
        return [path for checkout in self._checkouts for path in checkout.ignored()]

    def unlocked_submodules(self) -> Iterator[tuple[str, list[str]]]:
        """Each submodule that has no lock of its own, with the folders of its skills."""
        for each in self._checkouts[1:]:
            if LOCK_FILE not in each.paths:
                files = (each.prefix + path for path in each.paths)
                folders = [folder_of(path) for path in files if path.endswith(f"/{SKILL_FILE}")]
                yield each.prefix.rstrip("/"), folders

    def _mode(self, path: str) -> int:
        """0 for a file that is not there, or cannot be seen."""
        if path not in self._modes:
            try:
                self._modes[path] = os.lstat(f"{self.root}/{path}").st_mode
            except OSError as error:
                self._modes[path] = 0
                self._cannot_read(path, error)
        return self._modes[path]

    def _cannot_read(self, path: str, error: OSError) -> None:
        if error.errno not in ABSENT:
            self.note("unreadable", path, reason(error))

    def link(self, path: str) -> str | None:
        return os.readlink(f"{self.root}/{path}") if stat.S_ISLNK(self._mode(path)) else None

    def states(self, paths: Collection[str], hashed: Mapping[str, tuple[str, bool]]) -> Files:
        regular = [path for path in paths if stat.S_ISREG(self._mode(path))]
        hashes: dict[str, tuple[str, bool] | OSError] = dict(hashed)
        for _, batch in share(self._hash, [p for p in regular if p not in hashed], _HASH_BATCH):
            hashes |= batch
        found: Files = {}
        for checkout in self._checkouts:
            raw, has_cr, start = {}, set(), len(checkout.prefix)
            for path in regular:
                if (own := path[start:]) in checkout.paths and path.startswith(checkout.prefix):
                    if isinstance(outcome := hashes[path], OSError):
                        self._cannot_read(path, outcome)
                        continue
                    raw[own] = FileState(outcome[0], bool(self._modes[path] & stat.S_IXUSR))
                    if outcome[1]:
                        has_cr.add(own)
            stored = checkout.as_stored(raw, has_cr)
            found |= {checkout.prefix + own: state for own, state in stored.items()}
        return found

    def _hash(self, paths: Sequence[str]) -> dict[str, tuple[str, bool] | OSError]:
        hashes: dict[str, tuple[str, bool] | OSError] = {}
        for path in paths:
            try:
                hashes[path] = hash_file(f"{self.root}/{path}")
            except OSError as error:
                hashes[path] = error
        return hashes
