"""Comparing an installed plugin with the same plugin in its marketplace's local clone."""

import os
import re
from collections.abc import Iterable, Iterator

from skilldb import diskpath, limits
from skilldb.agents.installs import InstalledPlugin
from skilldb.audit.provenance.folder_hashes import (
    Content,
    Contents,
    has_file_hashes,
    object_id,
    read_folder,
    with_lf,
)
from skilldb.fs.reading import read_bytes, sha256
from skilldb.git import log
from skilldb.git.runner import GitError
from skilldb.git.trees import list_tree
from skilldb.model.problems import Problem, problem


def _read(path: str) -> Contents:
    if os.path.isdir(path):
        return read_folder(path)
    return {"": Content(read_bytes(path, limits.SKILL_BYTES), False)}


def _hashes(contents: Contents) -> dict[str, str]:
    return {path: sha256(with_lf(content.data)) for path, content in contents.items()}


def is_as_installed(plugin: InstalledPlugin, inside: str) -> bool | None:
    """Whether a skill or a command is as its marketplace gave it. None if that cannot be told."""
    if plugin.original is None or not os.path.isdir(plugin.original):
        return None
    try:
        own = _read(diskpath.join(plugin.folder, inside))
        original = diskpath.join(plugin.original, inside)
        if os.path.exists(original) and _hashes(own) == _hashes(_read(original)):
            return True
    except OSError:
        return None
    if not re.fullmatch("[0-9a-f]{40}", plugin.revision or ""):
        # With no commit, a difference is an edit only while the clone has the same version.
        return None if _manifest(plugin.folder) != _manifest(plugin.original) else False
    return _is_as_at_revision(plugin, inside, own)


def _manifest(folder: str) -> list[bytes]:
    found = []
    for kind in (".claude-plugin", ".codex-plugin"):
        try:
            found.append(with_lf(read_bytes(f"{folder}/{kind}/plugin.json", limits.CONFIG_BYTES)))
        except OSError:
            continue
    return found


def _is_as_at_revision(plugin: InstalledPlugin, inside: str, own: Contents) -> bool | None:
    assert plugin.original and plugin.revision
    git = log.without_fetching(plugin.original, os.environ)
    try:
        blobs = list_tree(git, plugin.revision, [inside])
    except GitError:
        return None  # A shallow clone has moved on.
    prefix = "" if inside == "." else inside
    ids = {path.removeprefix(prefix).lstrip("/"): blob.id for path, blob in blobs.items()}
    return has_file_hashes(own, ids, object_id)


def behind(plugins: Iterable[InstalledPlugin]) -> Iterator[Problem]:
    """The cache goes by a version's text, so it stays as it is when only the files change."""
    for plugin in plugins:
        if plugin.original is None:
            continue
        try:
            cached, original = _hashes(_read(plugin.folder)), _hashes(_read(plugin.original))
        except OSError:
            continue
        # The agent adds files of its own to the cache, and copies what links lead to.
        differing = [path for path, digest in original.items() if cached.get(path) != digest]
        if any(not diskpath.islink(diskpath.join(plugin.original, path)) for path in differing):
            yield problem("plugin-behind", plugin.folder, 0, plugin.original)
