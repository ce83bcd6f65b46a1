"""The working tree as a Tree, for `lock` and `verify`."""

import os
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from skilldb import diskpath, limits
from skilldb.fs.parallel import share
from skilldb.fs.reading import ABSENT, TooLargeError, hash_file, read_bytes, reason
from skilldb.fs.skill_files import Files, FileState
from skilldb.git.checkout import Checkout
from skilldb.model.layout import SKILL_FILE, folder_of, is_skill_file
from skilldb.review import LOCK_FILE
from skilldb.review.path_shapes import is_command, is_config
from skilldb.review.tree import Tree

_HASH_BATCH = 100

_HashResults = dict[str, tuple[str, bool] | OSError]  # By path: what `hash_file` gave or raised.


class Worktree(Tree):
    """Every tracked or unignored file, submodules included, as git would store it."""

    def __init__(self, top: Checkout) -> None:
        self._top = top
        self._submodules, missing = _find_submodules(top)
        self._modes: dict[str, int] = {}
        paths = list(top.paths)
        for submodule in self._submodules:
            paths += [submodule.prefix + path for path in submodule.paths]
        super().__init__(top.git.folder, paths, top.paths)

        self.unseen_folders = dict.fromkeys(missing, "run `git submodule update --init`")
        for checkout in (top, *self._submodules):
            for path, cause in checkout.git.unreadable.items():
                self.note("unreadable", checkout.prefix + path, cause)
        for path in top.left_out:
            matters = is_skill_file(path) or is_config(path) or is_command(path)
            if matters and not os.path.lexists(f"{self.root}/{path}"):
                self.note("not-checked-out", path, "run `git sparse-checkout disable`")

    def ignored(self) -> list[str]:
        """The files and folders that the repositories' own .gitignore files leave out."""
        paths = self._top.ignored()
        for submodule in self._submodules:
            paths += submodule.ignored()
        return paths

    def unlocked_submodules(self) -> Iterator[tuple[str, list[str]]]:
        """Each submodule that has no lock of its own, with the folders of its skills."""
        for submodule in self._submodules:
            if LOCK_FILE not in submodule.paths:
                files = (submodule.prefix + path for path in submodule.paths)
                folders = [folder_of(path) for path in files if path.endswith(f"/{SKILL_FILE}")]
                yield submodule.prefix.rstrip("/"), folders

    def link(self, path: str) -> str | None:
        if stat.S_ISLNK(self._mode(path)):
            return diskpath.readlink(f"{self.root}/{path}")
        return None

    def exists(self, path: str) -> bool:
        return bool(self._mode(path))

    def read(
        self, paths: Iterable[str], limit: int = limits.SKILL_BYTES
    ) -> Iterator[tuple[str, bytes]]:
        for path in paths:
            real = self.resolve(path)
            if real not in self._paths:
                continue
            try:
                yield path, read_bytes(f"{self.root}/{real}", limit)
            except TooLargeError:
                yield path, b""
            except OSError:
                continue  # Hashing tells of it.

    def states(self, paths: Collection[str], hashed: Mapping[str, tuple[str, bool]]) -> Files:
        regular = [path for path in paths if stat.S_ISREG(self._mode(path))]
        unhashed = [path for path in regular if path not in hashed]
        results: _HashResults = dict(hashed)
        for _, batch in share(self._hash, unhashed, _HASH_BATCH):
            results.update(batch)

        found: Files = {}
        for checkout in (self._top, *self._submodules):
            found.update(self._states_in(checkout, regular, results))
        return found

    def _states_in(self, checkout: Checkout, paths: list[str], results: _HashResults) -> Files:
        """The states of those of the paths that belong to one repository."""
        on_disk = {}
        with_cr = set()
        for path in paths:
            own_path = path.removeprefix(checkout.prefix)
            if not path.startswith(checkout.prefix) or own_path not in checkout.paths:
                continue
            result = results[path]
            if isinstance(result, OSError):
                self._note_unreadable(path, result)
                continue
            digest, has_cr = result
            on_disk[own_path] = FileState(digest, bool(self._mode(path) & stat.S_IXUSR))
            if has_cr:
                with_cr.add(own_path)
        stored = checkout.as_stored(on_disk, with_cr)
        return {checkout.prefix + own_path: state for own_path, state in stored.items()}

    def _hash(self, paths: Sequence[str]) -> _HashResults:
        """Errors are returned and not recorded, because this may run in a child process."""
        results: _HashResults = {}
        for path in paths:
            try:
                results[path] = hash_file(f"{self.root}/{path}")
            except OSError as error:
                results[path] = error
        return results

    def _mode(self, path: str) -> int:
        """The mode that `lstat` gives, or 0 for a file that is not there or cannot be seen."""
        if path not in self._modes:
            try:
                self._modes[path] = os.lstat(f"{self.root}/{path}").st_mode
            except OSError as error:
                self._modes[path] = 0
                self._note_unreadable(path, error)
        return self._modes[path]

    def _note_unreadable(self, path: str, error: OSError) -> None:
        if error.errno not in ABSENT:
            self.note("unreadable", path, reason(error))


def _find_submodules(top: Checkout) -> tuple[list[Checkout], list[str]]:
    """The nested repositories at every depth, and the paths of those that are not checked out."""
    checkouts = [top]
    missing = []
    for checkout in checkouts:  # The list grows as nested ones are found.
        checkout.wait()
        for folder in checkout.nested:
            if os.path.exists(f"{checkout.git.folder}/{folder}/.git"):
                checkouts.append(checkout.submodule(folder))
            else:
                missing.append(checkout.prefix + folder)
    return checkouts[1:], missing
