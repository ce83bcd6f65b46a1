"""Which of the skills below the --dir folders are published."""

import os
from collections.abc import Collection, Sequence

from skilldb import diskpath
from skilldb.errors import SkilldbError
from skilldb.fs.skill_files import DEPENDENCY_FOLDERS
from skilldb.git.ignore import IgnoreRules
from skilldb.lookup.answer import Answer
from skilldb.paths import upward, within, worktree_of


class Selection:
    """Judges paths as a lookup found them, which may pass through links."""

    def __init__(self, dirs: Sequence[str], rules: IgnoreRules) -> None:
        self._dirs = dirs
        self._rules = rules

    def skill_folders(self, answer: Answer) -> tuple[list[str], list[str]]:
        """The real folders to publish, and the folders of the skills that are left out.

        A skill inside another is in neither list: it travels with the outer skill's files.
        """
        files = {skill.found_at for skill in answer.files}
        unwanted = self.left_out(files)
        wanted = {os.path.dirname(file) for file in files - unwanted}

        real_folders = set()
        for folder in _outermost(wanted):
            real = diskpath.realpath(folder)
            self._require_near(folder, real)
            real_folders.add(real)
        left_out = sorted(os.path.dirname(file) for file in unwanted)
        return _outermost(real_folders), left_out

    def left_out(self, paths: Collection[str]) -> set[str]:
        """Those of the paths that are hidden, git-ignored or in a dependency folder."""
        found = set()
        steps = {}
        for path in paths:
            roots = [root for root in self._dirs if within(path, root) and path != root]
            if not roots:
                continue
            root = max(roots, key=len)  # A hidden folder counts if --dir names it.
            parts = diskpath.relpath(path, root).split("/")
            if any(part.startswith(".") or part in DEPENDENCY_FOLDERS for part in parts):
                found.add(path)
            else:
                steps[path] = _links_and_end(path, root)

        # The rules exempt a skill that is ignored as a whole. Here that is the very question, so
        # the paths are asked about as files of the root folder, and not of their skills.
        asked = {("/", step) for each in steps.values() for step in each}
        ignored = {step for _, step in self._rules.ignored(asked)}
        require_git_answered(self._rules)
        found.update(path for path in steps if not ignored.isdisjoint(steps[path]))
        return found

    def _require_near(self, folder: str, real: str) -> None:
        """A link to a skill far away may well lead to someone's personal one."""
        for root in self._dirs:
            if within(real, worktree_of(root) or root):
                return
        raise SkilldbError(
            f"{folder}: a link leads out of the --dir folders and their repository, to {real}; "
            "to publish that skill, name it with --dir"
        )


def require_git_answered(rules: IgnoreRules) -> None:
    for cause in rules.failures.values():
        raise SkilldbError(f"cannot tell which files git ignores: {cause}")


def _links_and_end(path: str, root: str) -> list[str]:
    """Where the path and each link on the way to it really lie. Git cannot see through links."""
    links = [step for step in upward(path)[1:] if within(step, root) and diskpath.islink(step)]
    places = []
    for step in [*links, path]:
        parent, name = os.path.split(step)
        places.append(diskpath.join(diskpath.realpath(parent), name))
    return places


def _outermost(folders: set[str]) -> list[str]:
    return sorted(folder for folder in folders if folders.isdisjoint(upward(folder)[1:]))
