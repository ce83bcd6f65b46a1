"""The supporting files of skills that git does not ignore, for MCP's lists and for `doctor`.

This is `fs.skill_files.walk`, kept out of ignored folders and dependency folders, and with a cap
on how much of one skill it looks at.
"""

import os
from collections.abc import Callable, Iterable

from skilldb import limits
from skilldb.fs.skill_files import DEPENDENCY_FOLDERS, Disk, Entry, walk
from skilldb.git.ignore import IgnoreRules
from skilldb.model.layout import SKILL_FILE


class SupportingFiles:
    """What the walk found in one skill, apart from its SKILL.md."""

    def __init__(self) -> None:
        self.files: list[Entry] = []  # Nearest to the top first. Links of any kind are here too.
        self.dependency_folders: list[str] = []  # By path in the skill. These were not entered.
        self.names_seen = 0
        self.cut_short = False


def unignored_files(
    skills: Iterable[str],
    rules: IgnoreRules,
    *,
    follow_links: bool,
    skip: Callable[[Entry], bool],
    enough: int = limits.WALKED_NAMES,
) -> dict[str, SupportingFiles]:
    """For each real skill folder, its files less those that git ignores or `skip` accepts.

    Git is asked once for each level, however many skills there are. A skill's walk goes no deeper
    once it has found `enough` files.
    """
    found = {skill: SupportingFiles() for skill in skills}

    def prune(level: list[Entry]) -> list[Entry]:
        level = [entry for entry in level if entry.name != SKILL_FILE and not skip(entry)]
        ignored = rules.ignored((entry.skill, entry.path) for entry in level)
        kept = []
        for entry in level:
            if (entry.skill, entry.path) in ignored:
                continue
            if entry.is_folder and os.path.basename(entry.path) in DEPENDENCY_FOLDERS:
                found[entry.skill].dependency_folders.append(entry.name)
            else:
                kept.append(entry)
        return kept

    for entry in walk(_CappedDisk(found, enough), found, follow_links=follow_links, prune=prune):
        if not entry.is_folder:
            found[entry.skill].files.append(entry)
    return found


class _CappedDisk(Disk):
    """The disk, except that it stops reading a skill's folders once the skill is at a limit."""

    def __init__(self, found: dict[str, SupportingFiles], enough: int) -> None:
        super().__init__()
        self._found = found
        self._enough = enough

    def entries(self, folder: Entry) -> list[Entry]:
        so_far = self._found[folder.skill]
        room = limits.WALKED_NAMES - so_far.names_seen
        if room == 0 or len(so_far.files) >= self._enough:
            so_far.cut_short = True
            return []
        entries = super().entries(folder)
        if len(entries) > room:
            so_far.cut_short = True
            del entries[room:]
        so_far.names_seen += len(entries)
        return entries
