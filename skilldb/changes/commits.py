"""From the paths that a commit edited to what it did to skills."""

import re
from collections.abc import Collection, Iterable, Iterator

from skilldb.git import log
from skilldb.git.log import RawCommit, RawEdit
from skilldb.git.runner import Git
from skilldb.git.trees import EXECUTABLE, LINK, SUBMODULE, Blob
from skilldb.model.commit import CommittedChange, SkillCommit
from skilldb.model.layout import folder_of, is_skill_file
from skilldb.model.moves import find_moves

_COMMAND = re.compile(r"(?:^|/)\.[^/]+/commands?/.*\.md$")
_MOST_PATHS_TO_PAIR = 500


def has_history(path: str) -> bool:
    """Whether the path alone shows a file to be a skill or a command."""
    return path[-1] in "dD" and (is_skill_file(path) or bool(_COMMAND.search(path)))


class CommitReader:
    """Reads commits from the oldest on, and so knows which folders hold a skill by then."""

    def __init__(self, git: Git, boundary: Collection[str], earlier: Iterable[SkillCommit]) -> None:
        self._git = git
        self._boundary = boundary
        self._skills: dict[str, str] = {}  # Each SKILL.md, by its folder.
        for commit in earlier:
            self._follow(commit.changes)

    def read(self, revisions: list[str], files: Collection[str] = ()) -> Iterator[SkillCommit]:
        """The commits that touch any skill, or else these files, each taken for a skill."""
        for raw in log.commits(self._git, revisions, files):
            mains = {edit.path: edit for edit in raw.edits if files or has_history(edit.path)}
            changes = self._changes(raw, mains) if mains or self._skills else []
            self._follow(changes)
            is_boundary = raw.id in self._boundary
            if is_boundary:
                changes = [change._replace(event="first-seen") for change in changes]
            if changes:
                yield SkillCommit(raw.id, raw.at, raw.date, raw.author, is_boundary, changes)

    def _follow(self, changes: list[CommittedChange]) -> None:
        # A folder is remembered once its skill has left, as another branch may still edit it.
        for change in changes:
            if change.file is None and is_skill_file(change.skill):
                self._skills[folder_of(change.skill)] = change.skill
                # But one at the root would go on claiming every file of the repository.
                left = change.skill if change.event == "removed" else change.previous_skill
                if left and left == self._skills.get(""):
                    del self._skills[""]

    def _changes(self, raw: RawCommit, mains: dict[str, RawEdit]) -> list[CommittedChange]:
        moved_from = self._moves(raw.id, mains.values())
        moved_to = {old: new for new, old in moved_from.items()}
        changes = []
        for path, edit in mains.items():
            if is_skill_file(path):
                self._skills[folder_of(path)] = path
            if path in moved_from:
                old = mains[moved_from[path]].old
                change = _change(path, None, old, edit.new)
                changes.append(change._replace(event="moved", previous_skill=moved_from[path]))
            elif path not in moved_to:
                changes.append(_change(path, None, edit.old, edit.new))

        # Both sides of each supporting file, under the place that its skill has now.
        files: dict[tuple[str, str], tuple[Blob | None, Blob | None]] = {}
        for edit in raw.edits:
            skill = None if edit.path in mains else self._owner(edit.path)
            if skill:
                name = edit.path.removeprefix(folder_of(skill)).lstrip("/")
                key = (moved_to.get(skill, skill), name)
                old, new = files.get(key, (None, None))
                files[key] = (edit.old or old, edit.new or new)
        for (skill, name), (old, new) in files.items():
            changes.append(_change(skill, name, old, new))
        return changes

    def _owner(self, path: str) -> str | None:
        """The nearest skill above a file."""
        while path:
            path = folder_of(path)
            if path in self._skills:
                return self._skills[path]
        return None

    def _moves(self, commit: str, mains: Collection[RawEdit]) -> dict[str, str]:
        """For each skill that came from another path, that path. Git judges the edited ones."""
        gone = {edit.path: edit.old.id for edit in mains if edit.old and not edit.new}
        arrived = {edit.path: edit.new.id for edit in mains if edit.new and not edit.old}
        moves = find_moves(gone, arrived)
        gone_left = gone.keys() - moves.values()
        arrived_left = arrived.keys() - moves.keys()
        if gone_left and arrived_left:
            paths = sorted(gone_left | arrived_left)
            if len(paths) > _MOST_PATHS_TO_PAIR:
                paths = []  # They would not fit on a command line, so git looks at every path.
            for new, old in log.renames(self._git, commit, paths).items():
                if new in arrived_left and old in gone_left:
                    moves[new] = old
        return moves


def _change(skill: str, file: str | None, old: Blob | None, new: Blob | None) -> CommittedChange:
    detail = None
    if old is None or new is None:
        event = "removed" if old else "added"
    elif old == new:
        event = "moved"
    else:
        event = "changed"
        words = ["edited"] if file and old.id != new.id else []
        if LINK in (old.mode, new.mode):
            words = ["is another link" if new.mode == LINK else "is no longer a link"]
        elif old.mode != new.mode:
            words.append("made executable" if new.mode == EXECUTABLE else "no longer executable")
        detail = ", ".join(words) or None
    return CommittedChange(event, skill, file, _content(new), _content(old), detail=detail)


def _content(blob: Blob | None) -> str | None:
    """A link and a submodule have no content of their own."""
    return blob.id if blob and blob.mode not in (LINK, SUBMODULE) else None
