"""The working tree: every tracked or unignored file, as git would store it."""

import os
import re
import stat
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory

from skilldb.audit.git import Git
from skilldb.discovery.files import Files, FileState
from skilldb.discovery.reading import ABSENT, hash_file, reason, sha256
from skilldb.problems import problem
from skilldb.review.blobs import read_blobs
from skilldb.review.tree import Tree

# Not --exclude-standard: a user's own ignore files must not change what is locked.
_OTHERS = ("ls-files", "-z", "--others", "--exclude-per-directory=.gitignore")
_CONVERTING = ("filter", "ident", "working-tree-encoding")


def _joined(paths: Collection[str]) -> bytes:
    return os.fsencode("".join(path + "\0" for path in paths))


class _Checkout:
    """One repository's share of the working tree: the top one's, or a submodule's."""

    def __init__(self, git: Git, prefix: str) -> None:
        self.git, self.prefix = git, prefix
        pool = ThreadPoolExecutor()
        staged = pool.submit(git.text, "ls-files", "-z", "--stage", "-t")
        others = pool.submit(git.text, *_OTHERS)
        self._trusts_modes = git.attempt("config", "--bool", "core.fileMode") != "false"
        import skilldb.store.writes  # noqa: F401  Needed soon, and slow to load, so while git works.

        self._staged, untracked = "\0" + staged.result(), others.result().split("\0")[:-1]
        self._ignored = pool.submit(git.text, *_OTHERS, "--ignored", "--directory")
        pool.shutdown(wait=False)
        self.nested = re.findall(r"\0. 160000 [^\t]*\t([^\0]*)", self._staged)
        self.nested += [path[:-1] for path in untracked if path.endswith("/")]
        self.left_out = re.findall(r"\0S [^\t]*\t([^\0]*)", self._staged)
        self._has_attributes = ".gitattributes\0" in self._staged + others.result()
        # A dictionary keeps git's order, which makes sorting them later nearly free.
        self.paths = dict.fromkeys(re.findall(r"\t([^\0]*)", self._staged) + untracked)
        for path in self.nested:
            self.paths.pop(path if path in self.paths else path + "/", None)

    def ignored(self) -> list[str]:
        return [self.prefix + path.rstrip("/") for path in self._ignored.result().split("\0")[:-1]]

    def _index(self) -> dict[str, tuple[str, str]]:
        found = re.findall(r"\0. (\d+) (\w+) \d\t([^\0]*)", self._staged)
        return {path: (mode, blob) for mode, blob, path in found}

    def as_stored(self, raw: Files, has_cr: set[str]) -> Files:
        """Apply what git does on the way in: line ends, filters and modes."""
        suspects = set(has_cr)
        if self._has_attributes:
            told = self.git.text("check-attr", "-z", "--stdin", *_CONVERTING, feed=_joined(raw))
            words = told.split("\0")
            pairs = zip(words[0::3], words[2::3], strict=False)
            suspects |= {path for path, value in pairs if value not in ("unspecified", "unset")}
        if not suspects and self._trusts_modes:
            return raw
        index, stored = self._index(), dict(raw)
        # A file that equals its version in the index is stored as it is, whatever a filter that
        # came later would make of it.
        ids = {path: index[path][1] for path in suspects if path in index}
        indexed = {blob: sha256(data) for blob, data in read_blobs(self.git, set(ids.values()))}
        suspects -= {path for path, blob in ids.items() if indexed[blob] == raw[path].sha256}
        for path, digest in self._converted(suspects, index).items() if suspects else ():
            stored[path] = stored[path]._replace(sha256=digest)
        if not self._trusts_modes:
            for path, state in stored.items():
                stored[path] = state._replace(executable=index.get(path, ("", ""))[0] == "100755")
        return stored

    def _converted(self, paths: set[str], index: dict[str, tuple[str, str]]) -> dict[str, str]:
        """Add the files to a scratch index and object folder, and hash what git made of them.

        Git leaves a file's line ends alone if the version in the index has carriage returns, so
        the scratch index starts with those versions, but with no timestamps to trust.
        """
        objects = self.git.text("rev-parse", "--git-path", "objects").strip()
        objects = os.path.join(self.git.folder, objects).replace("\\", "\\\\").replace('"', '\\"')
        with TemporaryDirectory(prefix="skilldb-") as scratch:
            env = {
                "GIT_INDEX_FILE": os.path.join(scratch, "index"),
                "GIT_OBJECT_DIRECTORY": scratch,
                "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{objects}"',
            }
            options = ("core.safecrlf=false", "core.splitIndex=false", "core.looseCompression=0")
            update = (
                *(word for option in options for word in ("-c", option)),
                "update-index",
                "-z",
            )
            known = [" ".join(index[path]) + f"\t{path}" for path in paths if path in index]
            self.git.run(*update, "--index-info", feed=_joined(known), **env)
            self.git.run(*update, "--add", "--replace", "--stdin", feed=_joined(paths), **env)
            listed = self.git.text("ls-files", "-z", "--stage", feed=b"", **env)
            blobs = {path: blob for blob, path in re.findall(r" (\w+) 0\t([^\0]*)", listed)}
            contents = read_blobs(self.git, set(blobs.values()), None, **env)
            digests = {blob: sha256(data) for blob, data in contents}
        return {path: digests[blob] for path, blob in blobs.items()}


class Worktree(Tree):
    def __init__(self, root: str, env: Mapping[str, str]) -> None:
        self._checkouts = [_Checkout(Git(root, env), "")]
        missing = {}
        for checkout in self._checkouts:
            for folder in (checkout.prefix + path for path in checkout.nested):
                if os.path.exists(f"{root}/{folder}/.git"):
                    self._checkouts.append(_Checkout(Git(f"{root}/{folder}", env), folder + "/"))
                else:
                    missing[folder] = "run `git submodule update --init`"
        top, *nested = self._checkouts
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
        found: Files = {}
        for checkout in self._checkouts:
            raw, has_cr, start = {}, set(), len(checkout.prefix)
            for path in paths:
                own, mode = path[start:], self._mode(path)
                if (
                    stat.S_ISREG(mode)
                    and own in checkout.paths
                    and path.startswith(checkout.prefix)
                ):
                    try:
                        digest, cr = hashed.get(path) or hash_file(f"{self.root}/{path}")
                    except OSError as error:
                        self._cannot_read(path, error)
                        continue
                    raw[own] = FileState(digest, bool(mode & stat.S_IXUSR))
                    if cr:
                        has_cr.add(own)
            stored = checkout.as_stored(raw, has_cr)
            found |= {checkout.prefix + own: state for own, state in stored.items()}
        return found
