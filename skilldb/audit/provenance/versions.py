"""Comparing two versions of a skill, each given as its files' contents."""

import json
import os
from collections.abc import Collection, Mapping
from contextlib import suppress

from skilldb import diskpath, limits
from skilldb.audit.provenance import records
from skilldb.changes.text_diff import text_diff
from skilldb.fs.reading import read_bytes
from skilldb.fs.skill_files import BULK_FOLDERS, Files
from skilldb.git.ignore import ignored_paths
from skilldb.git.runner import GitError
from skilldb.model.layout import SKILL_FILE
from skilldb.model.skill import Skill
from skilldb.parse.capabilities import is_binary
from skilldb.parse.header import parse
from skilldb.parse.likeness import differ_only_in_format
from skilldb.paths import within, worktree_of
from skilldb.text import decode

Version = Mapping[str, bytes]  # By path in the skill. A command's one file counts as SKILL.md.


def is_compared(path: str) -> bool:
    """What an installer or a run of the skill leaves behind is no part of a version."""
    is_left_behind = path == records.OPENSKILLS_FILE or path.endswith(".DS_Store")
    return not is_left_behind and BULK_FOLDERS.isdisjoint(path.split("/"))


def hashes_of(skill: Skill, files: Files) -> dict[str, str | None]:
    if skill.is_single_file:
        return {SKILL_FILE: skill.sha256}
    return {
        path: state.sha256 for path, state in files.items() if state.sha256 and is_compared(path)
    }


def on_disk(skill: Skill, files: Files) -> dict[str, bytes]:
    """A file that is too large to show, or may be private, is stood in for by its hash."""
    folder = os.path.dirname(skill.real)
    boundary = worktree_of(folder) or folder
    found = {}
    for name, digest in hashes_of(skill, files).items():
        path = skill.real if name == SKILL_FILE else diskpath.join(skill.directory, name)
        found[name] = f"(not shown; SHA-256 {digest})\n".encode()
        if within(diskpath.realpath(path), boundary):
            with suppress(OSError):
                found[name] = read_bytes(path, limits.SKILL_BYTES)
    return found


def edited_files(one: Version, other: Version) -> list[str]:
    """The files that differ in more than their format."""
    edited = []
    for path in sorted(one.keys() | other.keys()):
        if path not in one or path not in other or not _is_same(path, one[path], other[path]):
            edited.append(path)
    return edited


def _is_same(path: str, one: bytes, other: bytes) -> bool:
    if one == other:
        return True
    if path == SKILL_FILE:
        (header, body), (other_header, other_body) = _parts(one), _parts(other)
        return header == other_header and differ_only_in_format(body, other_body, True)
    if is_binary(one) or is_binary(other):
        return False
    return differ_only_in_format(decode(one)[0], decode(other)[0], path.lower().endswith(".md"))


def _parts(data: bytes) -> tuple[list[str], str]:
    """The header's meaning, less what `gh skill` adds to it, and the body."""
    parsed = parse(data)
    if parsed.head and parsed.name is None and parsed.description is None:
        return parsed.head.split(), parsed.body  # It may not have been understood.
    keys = dict(parsed.metadata)
    if added := records.keys_of_gh(keys):
        keys["metadata"] = {k: v for k, v in keys["metadata"].items() if k not in added}
    keys = {key: value for key, value in keys.items() if value != {}}
    description = " ".join((parsed.description or "").split())
    return [parsed.name or "", description, json.dumps(keys, sort_keys=True)], parsed.body


def private_files(skill: Skill, names: Collection[str], env: Mapping[str, str]) -> set[str]:
    """Those that may hold secrets: hidden files, and what git ignores in a skill that it has."""
    private = {name for name in names if "/." in f"/{name}"}
    folder = os.path.dirname(skill.real)
    if root := worktree_of(folder):
        paths = {diskpath.join(folder, name): name for name in (*names, SKILL_FILE)}
        try:
            ignored = {paths[path] for path in ignored_paths(root, paths, env)}
        except GitError:
            ignored = set(names) - {SKILL_FILE}
        if SKILL_FILE not in ignored:
            private |= ignored
    return private


def diff_of(
    old: Version, new: Version, paths: list[str], labels: tuple[str, str], private: set[str]
) -> str:
    """The unified diff of those files. Line ends are left out, or every line would differ."""
    diffs = []
    for path in paths:
        before, after = old.get(path, b""), new.get(path, b"")
        old_label, new_label = (f"{label}/{path}" for label in labels)
        if path in private:
            diffs.append(f"Files {old_label} and {new_label} differ, and may hold secrets\n")
        elif is_binary(before) or is_binary(after):
            diffs.append(f"Binary files {old_label} and {new_label} differ\n")
        else:
            old_text, new_text = (decode(each)[0].replace("\r\n", "\n") for each in (before, after))
            diffs.append(text_diff(old_text, new_text, old_label, new_label))
    return "".join(diffs)
