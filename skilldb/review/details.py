"""Adding a patch, a commit and an author to each difference between two commits."""

from typing import NamedTuple

from skilldb import limits
from skilldb.changes.differences import Difference
from skilldb.changes.text_diff import text_diff
from skilldb.git.blobs import read_blobs
from skilldb.git.history import LastChange, last_changes
from skilldb.git.revisions import CommitRange
from skilldb.git.runner import Git
from skilldb.model.layout import ROOT, SKILL_FILE
from skilldb.paths import upward
from skilldb.review.commit import CommitTree
from skilldb.review.config_paths import is_config
from skilldb.text import decode


class _FileVersion(NamedTuple):
    """A file as one commit has it."""

    path: str = ""
    real: str = ""  # The path once links are followed.
    blob: str = ""  # The object id, or empty if the commit has no such file.


class _FileEdit(NamedTuple):
    """One file in the old commit and in the new."""

    before: _FileVersion
    after: _FileVersion


def with_details(
    git: Git, commits: CommitRange, old: CommitTree, new: CommitTree, found: list[Difference]
) -> list[Difference]:
    """The same differences, with `diff`, `commit` and `author` filled in where they are known."""
    if not found:
        return []
    edits_of_each = [_edits(difference, old, new) for difference in found]
    wanted: set[str] = set()
    for difference, edits in zip(found, edits_of_each, strict=True):
        for edit in _shown(difference, edits):
            wanted.update(version.blob for version in edit if version.blob)
    contents = dict(read_blobs(git, wanted, limits.SKILL_BYTES))
    changes = last_changes(git, commits)

    detailed = []
    for difference, edits in zip(found, edits_of_each, strict=True):
        patch = "".join(_patch(edit, contents) for edit in _shown(difference, edits))
        difference = difference._replace(diff=patch or None)
        if cause := _cause(difference, edits, changes):
            difference = difference._replace(commit=cause.commit, author=cause.author)
        detailed.append(difference)
    return detailed


def _edits(difference: Difference, old: CommitTree, new: CommitTree) -> list[_FileEdit]:
    """The files that a difference is about."""
    kind, path = difference.kind, difference.path
    if kind == "config":
        return [_FileEdit(_version(old, path), _version(new, path))]
    if kind == "winner" or not difference.item:
        return []
    if kind in ("added", "removed"):
        names = sorted(difference.item.files)
    else:
        names = [file.path for file in difference.files]

    edits = []
    for name in names:
        if name == ROOT:
            continue
        before = after = _FileVersion()
        if kind != "added":
            before = _version(old, f"{difference.previous or path}/{name}")
        if kind != "removed":
            after = _version(new, f"{path}/{name}")
        edits.append(_FileEdit(before, after))
    return edits


def _version(tree: CommitTree, path: str) -> _FileVersion:
    real = tree.resolve(path) or ""
    if real not in tree.blobs:
        return _FileVersion(path, real)
    return _FileVersion(path, real, tree.blobs[real].id)


def _shown(difference: Difference, edits: list[_FileEdit]) -> list[_FileEdit]:
    """The edits that get a patch."""
    if difference.kind in ("config", "removed"):
        return []
    return [edit for edit in edits if edit.before.blob != edit.after.blob and not _is_private(edit)]


def _is_private(edit: _FileEdit) -> bool:
    """A config file may hold secrets, so it is not shown even if a skill links to it."""
    return any(is_config(file.real) and not file.path.endswith(SKILL_FILE) for file in edit)


def _patch(edit: _FileEdit, contents: dict[str, bytes]) -> str:
    before, after = edit
    old = contents.get(before.blob, b"")
    new = contents.get(after.blob, b"")
    old_text, _ = decode(old)
    new_text, _ = decode(new)
    # A SKILL.md never counts as binary, or one NUL would hide its instructions from the reviewer.
    is_binary = "\0" in old_text + new_text and not after.path.endswith(SKILL_FILE)
    if is_binary or max(len(old), len(new)) > limits.SKILL_BYTES:
        return f"{after.real or before.real}: binary or too large to show\n"
    return text_diff(old_text, new_text, _label("a", before), _label("b", after))


def _label(side: str, version: _FileVersion) -> str:
    return f"{side}/{version.real}" if version.blob else "/dev/null"


def _cause(
    difference: Difference, edits: list[_FileEdit], changes: dict[str, LastChange]
) -> LastChange | None:
    """The newest commit that had a part in a difference."""
    paths = []
    for before, after in edits:
        paths += [before.path, before.real, after.path, after.real]
    if not any(path in changes for path in paths):
        # Then a link on the way to the skill changed, or an edit to its SKILL.md made it win.
        paths = [*upward(difference.path), f"{difference.path}/{SKILL_FILE}"]
    return min((changes[path] for path in paths if path in changes), default=None)
