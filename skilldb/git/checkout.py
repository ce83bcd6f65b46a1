"""One repository's part of the working tree: which files it has, and how git would store them."""

import os
import re
from collections.abc import Collection
from contextlib import ExitStack
from tempfile import TemporaryDirectory

from skilldb import diskpath
from skilldb.fs.reading import sha256
from skilldb.fs.skill_files import Files
from skilldb.git.blobs import read_blobs
from skilldb.git.runner import Git, config_options, join_paths, split_paths
from skilldb.git.trees import EXECUTABLE, SUBMODULE, Blob, quoted_object_folder

# Not --exclude-standard: a user's own ignore files must not change what is locked.
_LIST_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-per-directory=.gitignore")
_CONVERTING_ATTRIBUTES = ("filter", "ident", "working-tree-encoding")
_SCRATCH_SETTINGS = ("core.safecrlf=false", "core.splitIndex=false", "core.looseCompression=0")

# `ls-files --stage -t` writes "TAG MODE ID STAGE<tab>PATH" for each file. An index can be huge, so
# each pattern picks out only what is needed. They expect a NUL before the first record too.
_ANY_PATH = re.compile(r"\t([^\0]*)")
_SUBMODULE_PATH = re.compile(rf"\0. {SUBMODULE} [^\t]*\t([^\0]*)")
_SPARSE_PATH = re.compile(r"\0S [^\t]*\t([^\0]*)")
_MODE_ID_AND_PATH = re.compile(r"\0. (\d+) (\w+) \d\t([^\0]*)")


class Checkout:
    """The top repository, or one nested in it. `prefix` is its path from the top, with a slash.

    Git starts listing files at once, so that the caller can do other work meanwhile. Call `wait`
    before anything else. `running` ends the processes when it closes.
    """

    paths: dict[str, None]  # Tracked and unignored files, in git's order, which is quick to sort.
    nested: list[str]  # Submodules, and untracked repositories.
    left_out: list[str]  # Tracked files that a sparse checkout omits.

    def __init__(self, git: Git, prefix: str, running: ExitStack) -> None:
        self.git = git
        self.prefix = prefix
        self._running = running
        self._index_process = running.enter_context(git.start("ls-files", "-z", "--stage", "-t"))
        self._untracked_process = running.enter_context(git.start(*_LIST_UNTRACKED))

    def submodule(self, folder: str) -> Checkout:
        """Start listing one of the `nested` repositories."""
        git = Git(f"{self.git.folder}/{folder}", self.git.env)
        return Checkout(git, f"{self.prefix}{folder}/", self._running)

    def wait(self) -> None:
        """Wait for git's lists, and fill in `paths`, `nested` and `left_out`."""
        git = self.git
        self._trusts_modes = git.attempt("config", "--bool", "core.fileMode") != "false"
        self._index_text = os.fsdecode(b"\0" + git.finish(self._index_process))
        untracked = split_paths(git.finish(self._untracked_process))
        ignored_process = git.start(*_LIST_UNTRACKED, "--ignored", "--directory")
        self._ignored_process = self._running.enter_context(ignored_process)

        self.paths = dict.fromkeys(_ANY_PATH.findall(self._index_text) + untracked)
        self.left_out = _SPARSE_PATH.findall(self._index_text)
        self._has_attributes = any(path.endswith(".gitattributes") for path in self.paths)

        submodules = _SUBMODULE_PATH.findall(self._index_text)
        repositories = [path for path in untracked if path.endswith("/")]
        self.nested = []
        for path in submodules + repositories:
            self.paths.pop(path, None)
            self.nested.append(path.removesuffix("/"))

    def ignored(self) -> list[str]:
        """The ignored files and folders, by their paths from the top repository."""
        listed = split_paths(self.git.finish(self._ignored_process))
        return [self.prefix + path.rstrip("/") for path in listed]

    def as_stored(self, on_disk: Files, has_cr: set[str]) -> Files:
        """The files as `git add` would store them: after line-end conversion, filters and modes.

        `has_cr` are those of them that hold a carriage return.
        """
        convertible = has_cr | self._with_converting_attributes(on_disk)
        if not convertible and self._trusts_modes:
            return on_disk

        index = self._index()
        stored = dict(on_disk)
        # A file that equals its version in the index is stored as it is, even if a filter that
        # was added later would change it.
        indexed = self._hashes({path: index[path].id for path in convertible if path in index})
        convertible -= {path for path in indexed if indexed[path] == on_disk[path].sha256}
        for path, digest in self._converted_hashes(convertible, index).items():
            stored[path] = stored[path]._replace(sha256=digest)

        if not self._trusts_modes:
            for path, state in stored.items():
                executable = path in index and index[path].mode == EXECUTABLE
                stored[path] = state._replace(executable=executable)
        return stored

    def _index(self) -> dict[str, Blob]:
        records = _MODE_ID_AND_PATH.findall(self._index_text)
        return {path: Blob(mode, blob) for mode, blob, path in records}

    def _with_converting_attributes(self, paths: Collection[str]) -> set[str]:
        if not self._has_attributes:
            return set()
        arguments = ("check-attr", "-z", "--stdin", *_CONVERTING_ATTRIBUTES)
        fields = split_paths(self.git.run(*arguments, feed=join_paths(paths)))
        # Each answer is three fields: the path, the attribute and its value.
        answers = zip(fields[0::3], fields[2::3], strict=False)
        return {path for path, value in answers if value not in ("unspecified", "unset")}

    def _hashes(self, ids: dict[str, str], **env: str) -> dict[str, str]:
        """From the object id of each path to the SHA-256 of that object's content."""
        contents = read_blobs(self.git, set(ids.values()), None, **env)
        digests = {blob: sha256(data) for blob, data in contents}
        return {path: digests[blob] for path, blob in ids.items()}

    def _converted_hashes(self, paths: set[str], index: dict[str, Blob]) -> dict[str, str]:
        """Add the files to a scratch index and object folder, and hash what git made of them.

        Git leaves a file's line ends alone if the version in the index has carriage returns. So
        the scratch index starts with those versions, but with no timestamps for git to trust.
        """
        if not paths:
            return {}
        known = [f"{index[path].mode} {index[path].id}\t{path}" for path in paths if path in index]
        update = (*config_options(_SCRATCH_SETTINGS), "update-index", "-z")
        with TemporaryDirectory(prefix="skilldb-") as scratch:
            env = {
                "GIT_INDEX_FILE": diskpath.join(scratch, "index"),
                "GIT_OBJECT_DIRECTORY": scratch,
                "GIT_ALTERNATE_OBJECT_DIRECTORIES": quoted_object_folder(self.git),
            }
            self.git.run(*update, "--index-info", feed=join_paths(known), **env)
            self.git.run(*update, "--add", "--replace", "--stdin", feed=join_paths(paths), **env)
            listed = self.git.text("ls-files", "-z", "--stage", feed=b"", **env)
            ids = {path: blob for blob, path in re.findall(r" (\w+) 0\t([^\0]*)", listed)}
            return self._hashes(ids, **env)
