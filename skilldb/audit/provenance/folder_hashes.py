"""Checking a folder against what an installer hashed. Line ends alone make no difference."""

import hashlib
import os
import stat
import string
from collections.abc import Callable
from typing import NamedTuple

from skilldb import diskpath, limits
from skilldb.fs.reading import read_bytes, sha256
from skilldb.fs.skill_files import Disk, Entry, walk
from skilldb.git.trees import EXECUTABLE

# The order of JavaScript's `localeCompare`, in which `skills` sorts the paths.
_COLLATION = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$" + string.digits + string.ascii_lowercase
_NOT_HASHED = ("node_modules", "__pycache__", ".DS_Store")


class Content(NamedTuple):
    data: bytes
    is_executable: bool


Contents = dict[str, Content]  # By path in the folder.


def read_folder(folder: str) -> Contents:
    """The regular files, less what running a skill leaves behind. Raises OSError."""

    def prune(level: list[Entry]) -> list[Entry]:
        return [entry for entry in level if os.path.basename(entry.name) not in _NOT_HASHED]

    def fail(entry: Entry, error: OSError) -> None:
        raise error

    found = {}
    room = limits.COMPARED_FOLDER_BYTES
    for entry in walk(Disk(), [folder], follow_links=False, prune=prune, on_error=fail):
        if entry.is_link:  # An installer copies what a link leads to, so one is an edit.
            found[entry.name] = Content(os.fsencode(diskpath.readlink(entry.path)), False)
        elif not entry.is_folder:
            data = read_bytes(entry.path, room)
            room -= len(data)
            found[entry.name] = Content(data, bool(os.stat(entry.path).st_mode & stat.S_IXUSR))
    return found


def with_lf(data: bytes) -> bytes:
    return data if b"\0" in data else data.replace(b"\r\n", b"\n")


def _with_crlf(data: bytes) -> bytes:
    return data if b"\0" in data else with_lf(data).replace(b"\n", b"\r\n")


LINE_ENDS: tuple[Callable[[bytes], bytes], ...] = (bytes, with_lf, _with_crlf)


def has_folder_hash(contents: Contents, digest: str) -> bool:
    """`skills` records a git tree's id, or else a hash of all the paths and contents."""
    recipe = _tree_id if len(digest) == 40 else _joined_hash
    for convert in LINE_ENDS:
        converted = {path: own._replace(data=convert(own.data)) for path, own in contents.items()}
        if recipe(converted) == digest.lower():
            return True
    return False


def has_file_hashes(
    contents: Contents, hashes: dict[str, str], hash_of: Callable[[bytes], str] = sha256
) -> bool:
    hashes = {path: h for path, h in hashes.items() if set(path.split("/")).isdisjoint(_NOT_HASHED)}
    if contents.keys() != hashes.keys():
        return False
    return all(
        any(hash_of(convert(content.data)) == hashes[path] for convert in LINE_ENDS)
        for path, content in contents.items()
    )


def _collation_key(path: str) -> tuple[list[int], list[bool]]:
    ranks = [_COLLATION.index(c) if c in _COLLATION else ord(c) + 128 for c in path.lower()]
    return ranks, [letter.isupper() for letter in path]


def _joined_hash(contents: Contents) -> str:
    digest = hashlib.sha256()
    for path in sorted(contents, key=_collation_key):
        digest.update(os.fsencode(path) + contents[path].data)
    return digest.hexdigest()


def object_id(data: bytes, kind: str = "blob") -> str:
    return hashlib.sha1(f"{kind} {len(data)}\0".encode() + data).hexdigest()


def _tree_id(contents: Contents) -> str:
    entries = {}  # By name, a folder's with a slash, as git sorts them.
    subfolders: dict[str, Contents] = {}
    for path, content in contents.items():
        name, slash, rest = path.partition("/")
        if slash:
            subfolders.setdefault(name, {})[rest] = content
        else:
            mode = EXECUTABLE if content.is_executable else "100644"
            entries[name] = (mode, object_id(content.data))
    for name, below in subfolders.items():
        entries[f"{name}/"] = ("40000", _tree_id(below))

    listing = b""
    for name in sorted(entries, key=os.fsencode):
        mode, digest = entries[name]
        listing += os.fsencode(f"{mode} {name.rstrip('/')}\0") + bytes.fromhex(digest)
    return object_id(listing, "tree")
