"""Adding a patch, a commit and an author to each difference between two commits."""

from typing import NamedTuple

from skilldb import limits
from skilldb.changes.differences import Difference
from skilldb.changes.text_diff import text_diff
from skilldb.fs.skill_files import FileState
from skilldb.git.history import LastChange, last_changes
from skilldb.git.revisions import CommitRange
from skilldb.git.runner import Git
from skilldb.model.layout import ROOT, SKILL_FILE, is_skill_file
from skilldb.parse.capabilities import is_binary, is_script
from skilldb.paths import upward
from skilldb.review.commit import CommitTree
from skilldb.review.path_shapes import is_config
from skilldb.review.records import path_of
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
    shown = [_shown(each, edits) for each, edits in zip(found, edits_of_each, strict=True)]
    contents = {}
    for tree, side in ((old, 0), (new, 1)):
        reals = {edit[side].real for edits in shown for edit in edits if edit[side].blob}
        for real, data in tree.read_exact(reals, limits.SKILL_BYTES):
            contents[tree.blobs[real].id] = data
    changes = last_changes(git, commits)

    detailed = []
    patched: set[tuple[str, str]] = set()  # A file can be part of several skills.
    for difference, edits, own in zip(found, edits_of_each, shown, strict=True):
        patch = ""
        for edit in own:
            if _is_about_line_ends(edit, contents):
                difference = _with_line_ends_named(difference, edit)
            elif (edit.before.real, edit.after.real) not in patched:
                patched.add((edit.before.real, edit.after.real))
                patch += _patch(edit, contents)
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
    if kind == "winner" or not difference.item or "://" in path:
        return []
    if kind in ("added", "removed"):
        names = sorted(difference.item.files)
    else:
        names = [file.path for file in difference.files]

    edits = []
    for name in names:
        if difference.item.files.get(name, FileState(None)).link and name == ROOT:
            continue  # What it leads to has a difference of its own, if that changed.
        before = after = _FileVersion()
        if kind != "added":
            before = _version(old, path_of(difference.previous or path, name))
        if kind != "removed":
            after = _version(new, path_of(path, name))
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
    return any(is_config(file.real) and not is_skill_file(file.path) for file in edit)


def _is_about_line_ends(edit: _FileEdit, contents: dict[str, bytes]) -> bool:
    old, new = contents.get(edit.before.blob), contents.get(edit.after.blob)
    if old is None or new is None or max(len(old), len(new)) > limits.SKILL_BYTES:
        return False
    return old.replace(b"\r\n", b"\n") == new.replace(b"\r\n", b"\n")


def _with_line_ends_named(difference: Difference, edit: _FileEdit) -> Difference:
    files = []
    for file in difference.files:
        if path_of(difference.path, file.path) == edit.after.path:
            file = file._replace(change=file.change.replace("edited", "has other line ends only"))
        files.append(file)
    return difference._replace(files=files)


def _patch(edit: _FileEdit, contents: dict[str, bytes]) -> str:
    before, after = edit
    path = after.real or before.real
    if any(version.blob and version.blob not in contents for version in edit):
        return f"{path}: not in this clone, so it cannot be shown\n"
    old = contents.get(before.blob, b"")
    new = contents.get(after.blob, b"")
    # Instructions and scripts never count as binary, or one byte would hide them from the reviewer.
    is_text = path.lower().endswith(".md") or is_script(path, new, executable=False)
    is_hidden = not is_text and (is_binary(old) or is_binary(new))
    if is_hidden or max(len(old), len(new)) > limits.SKILL_BYTES:
        return f"{path}: binary or too large to show\n"
    return text_diff(decode(old)[0], decode(new)[0], _label("a", before), _label("b", after))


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
