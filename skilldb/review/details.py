"""Text diffs, commits and authors for the differences between two commits."""

from typing import NamedTuple

from skilldb import limits
from skilldb.changes.differences import Difference
from skilldb.changes.text_diff import text_diff
from skilldb.git.blobs import read_blobs
from skilldb.git.runner import Git
from skilldb.model.layout import ROOT, SKILL_FILE
from skilldb.paths import upward
from skilldb.review.commit import CommitTree
from skilldb.review.selection import is_config
from skilldb.text import decode


class _Side(NamedTuple):
    """A file before or after. `blob` is empty if there is none."""

    path: str = ""
    real: str = ""
    blob: str = ""


class _Touch(NamedTuple):
    age: int
    commit: str
    author: str


def with_details(
    git: Git, commits: tuple[str, str], old: CommitTree, new: CommitTree, found: list[Difference]
) -> list[Difference]:
    if not found:
        return []
    files = [_files_of(difference, old, new) for difference in found]
    shown = [
        [pair for pair in pairs if each.kind not in ("config", "removed") and _has_patch(*pair)]
        for each, pairs in zip(found, files, strict=True)
    ]
    wanted = {side.blob for pairs in shown for pair in pairs for side in pair if side.blob}
    contents = {"": b""} | dict(read_blobs(git, wanted, limits.SKILL_BYTES))
    touches = _last_touches(git, commits)

    detailed = []
    for each, pairs, patched in zip(found, files, shown, strict=True):
        own = [path for pair in pairs for side in pair for path in (side.path, side.real)]
        links = [*upward(each.path), f"{each.path}/{SKILL_FILE}"]  # Or what made it win.
        last = min((touches[path] for path in own if path in touches), default=None)
        last = last or min((touches[path] for path in links if path in touches), default=None)
        patch = "".join(_patch(before, after, contents) for before, after in patched)
        commit, author = last[1:] if last else (None, None)
        detailed.append(each._replace(diff=patch or None, commit=commit, author=author))
    return detailed


def _files_of(
    difference: Difference, old: CommitTree, new: CommitTree
) -> list[tuple[_Side, _Side]]:
    def side(tree: CommitTree, path: str) -> _Side:
        real = tree.resolve(path) or ""
        return _Side(path, real, tree.blobs[real].id if real in tree.blobs else "")

    kind, path = difference.kind, difference.path
    if kind == "config":
        return [(side(old, path), side(new, path))]
    if kind == "winner" or not difference.item:
        return []
    whole = kind in ("added", "removed")
    names = sorted(difference.item.files) if whole else [file.path for file in difference.files]
    return [
        (
            _Side() if kind == "added" else side(old, f"{difference.previous or path}/{name}"),
            _Side() if kind == "removed" else side(new, f"{path}/{name}"),
        )
        for name in names
        if name != ROOT
    ]


def _has_patch(before: _Side, after: _Side) -> bool:
    """A config file holds keys that are not ours to show, even if a skill links to it."""
    private = any(is_config(s.real) and not s.path.endswith(SKILL_FILE) for s in (before, after))
    return before.blob != after.blob and not private


def _patch(before: _Side, after: _Side, contents: dict[str, bytes]) -> str:
    old, new = contents[before.blob], contents[after.blob]
    old_text, new_text = decode(old)[0], decode(new)[0]
    # One NUL must not be able to hide a skill's instructions from its reviewer.
    binary = "\0" in old_text + new_text and not after.path.endswith(SKILL_FILE)
    if binary or max(len(old), len(new)) > limits.SKILL_BYTES:
        return f"{after.real or before.real}: binary or too large to show\n"
    old_label = f"a/{before.real}" if before.blob else "/dev/null"
    return text_diff(
        old_text, new_text, old_label, f"b/{after.real}" if after.blob else "/dev/null"
    )


def _last_touches(git: Git, commits: tuple[str, str]) -> dict[str, _Touch]:
    form = "--format=%x00/%H %an <%ae>"  # No path starts with a slash.
    log = git.text("log", "-z", "--name-only", "--no-renames", "-c", form, "..".join(commits), "--")
    touches: dict[str, _Touch] = {}
    commit = author = ""
    for age, word in enumerate(log.split("\0")):
        if word.startswith("/"):
            commit, _, author = word[1:].partition(" ")
        elif word.strip():
            touches.setdefault(word.removeprefix("\n"), _Touch(age, commit, author))
    return touches
