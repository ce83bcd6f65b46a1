"""What git says of one repository's share of the working tree."""

import os
import re
from collections.abc import Collection
from contextlib import ExitStack
from tempfile import TemporaryDirectory

from skilldb.fs.reading import sha256
from skilldb.fs.skill_files import Files
from skilldb.git.blobs import read_blobs
from skilldb.git.runner import Git

# Not --exclude-standard: a user's own ignore files must not change what is locked.
_OTHERS = ("ls-files", "-z", "--others", "--exclude-per-directory=.gitignore")
_CONVERTING = ("filter", "ident", "working-tree-encoding")


def _joined(paths: Collection[str]) -> bytes:
    return os.fsencode("".join(path + "\0" for path in paths))


class Checkout:
    """The top repository, or a submodule. Git starts listing at once, and `wait` takes the list."""

    def __init__(self, git: Git, prefix: str, running: ExitStack) -> None:
        self.git, self.prefix, self._running = git, prefix, running
        self._staging = running.enter_context(git.start("ls-files", "-z", "--stage", "-t"))
        self._walking = running.enter_context(git.start(*_OTHERS))

    def submodule(self, folder: str) -> "Checkout":
        git = Git(f"{self.git.folder}/{folder}", self.git.env)
        return Checkout(git, f"{self.prefix}{folder}/", self._running)

    def wait(self) -> None:
        git = self.git
        self._trusts_modes = git.attempt("config", "--bool", "core.fileMode") != "false"
        self._staged = os.fsdecode(b"\0" + git.finish(self._staging))
        others = os.fsdecode(git.finish(self._walking))
        self._ignoring = self._running.enter_context(
            git.start(*_OTHERS, "--ignored", "--directory")
        )
        untracked = others.split("\0")[:-1]
        self.nested = re.findall(r"\0. 160000 [^\t]*\t([^\0]*)", self._staged)
        self.nested += [path[:-1] for path in untracked if path.endswith("/")]
        self.left_out = re.findall(r"\0S [^\t]*\t([^\0]*)", self._staged)
        self._has_attributes = any(".gitattributes\0" in each for each in (self._staged, others))
        # A dictionary keeps git's order, which makes sorting them later nearly free.
        self.paths = dict.fromkeys(re.findall(r"\t([^\0]*)", self._staged) + untracked)
        for path in self.nested:
            self.paths.pop(path if path in self.paths else path + "/", None)

    def ignored(self) -> list[str]:
        listed = os.fsdecode(self.git.finish(self._ignoring))
        return [self.prefix + path.rstrip("/") for path in listed.split("\0")[:-1]]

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
