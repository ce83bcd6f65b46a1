"""The history of a branch's skills, as git has it. Only new commits are read from git."""

import os
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from skilldb import diskpath, limits
from skilldb.changes.commits import CommitReader, has_history
from skilldb.fs.reading import sha256
from skilldb.git import log
from skilldb.git.blobs import read_blobs
from skilldb.git.runner import Git, GitError
from skilldb.model.commit import CommittedChange, SkillCommit
from skilldb.model.problems import Problem, problem
from skilldb.store import commits as stored
from skilldb.store import derived
from skilldb.store.database import Database

Step = tuple[SkillCommit, CommittedChange]


class Lifeline:
    """One skill through all its moves: every change to it, the oldest first."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.path = ""  # Of its SKILL.md: where it is now, or last was.
        self.is_removed = False
        self.blob: str | None = None  # Its last SKILL.md.

    @property
    def added(self) -> SkillCommit | None:
        """The commit that brought it in. None if that is older than a shallow clone."""
        first, _ = self.steps[0]
        return None if first.is_boundary else first

    @property
    def last_commit(self) -> SkillCommit:
        return self.steps[-1][0]

    @property
    def versions(self) -> list[CommittedChange]:
        """The changes to the SKILL.md itself."""
        return [change for _, change in self.steps if change.file is None]


class BlobFacts(NamedTuple):
    sha256: str
    name: str | None  # The header's.


class GitHistory:
    """What the commits of HEAD did to skills. What cannot be seen is added to `problems`."""

    def __init__(self, database: Database, git: Git, keep: bool = True) -> None:
        self.root = git.folder
        self.git = git
        self.problems: list[Problem] = []
        self.commits: list[SkillCommit] = []
        self.is_shallow = False
        self.is_readable = True
        self._database = database
        self._head: str | None = None
        self._boundary: list[str] = []
        if _was_never_a_repository(self.root):
            return
        try:
            self._head, self._boundary = log.head_of(git)
            self.is_shallow = bool(self._boundary)
            if self._head:
                self.commits = self._read(self._head, keep)
        except GitError as error:
            self.is_readable = False
            cause = str(error).removeprefix(f"{self.root}: ")
            self.problems.append(problem("no-history", self.root, 0, cause))
            if tip := stored.tip(database, self.root):
                self.commits = stored.load(database, tip.keys)  # As it was last seen.
        if self.is_shallow:
            self.problems.append(problem("shallow-history", self.root))

    def _read(self, head: str, keep: bool) -> list[SkillCommit]:
        database = self._database
        tip = stored.tip(database, self.root)
        if tip and (tip.head, tip.boundary) == (head, self._boundary):
            return stored.load(database, tip.keys)

        known: list[SkillCommit] = []
        revisions = [head]
        tip = tip or self._tip_of_another_checkout(head)
        if tip and tip.boundary == self._boundary:
            dropped = log.parted(self.git, tip.head, head)  # As by a rebase.
            if dropped is not None:
                known = [each for each in stored.load(database, tip.keys) if each.id not in dropped]
                revisions.append(f"^{tip.head}")
        commits = known + list(CommitReader(self.git, self._boundary, known).read(revisions))
        if keep:
            stored.save(database, self.root, head, self._boundary, commits, len(known))
        return commits

    def _tip_of_another_checkout(self, head: str) -> stored.Tip | None:
        """The nearest ancestor that was read elsewhere, as before a move or in another worktree."""
        repositories = {tip: path for path, tip in stored.tips(self._database).items()}
        for commit in self.git.text("rev-list", head, "--").split() if repositories else ():
            if commit in repositories:
                return stored.tip(self._database, repositories[commit])
        return None

    def include(self, files: Collection[str]) -> None:
        """Add the skills whose real files have other names, such as a link's target."""
        odd = [file for file in files if not has_history(file)]
        if odd and self._head and self.is_readable:
            reader = CommitReader(self.git, self._boundary, ())
            self.commits = sorted([*self.commits, *reader.read([self._head], odd)], key=_time_of)
            self.__dict__.pop("lifelines", None)
            self.__dict__.pop("by_path", None)

    @cached_property
    def lifelines(self) -> list[Lifeline]:
        lifelines = []
        at: dict[str, Lifeline] = {}  # A path that was left stays, for branches that still use it.
        for commit in self.commits:
            for change in commit.changes:
                lifeline = at.get(change.previous_skill or change.skill)
                if lifeline is None or _is_another_skill(lifeline, change):
                    lifeline = Lifeline()
                    lifeline.path = change.skill
                    lifelines.append(lifeline)
                at[change.skill] = lifeline
                lifeline.steps.append((commit, change))
                if change.file is None:
                    if change.event == "moved":
                        lifeline.path = change.skill
                    lifeline.is_removed = change.event == "removed"
                    lifeline.blob = change.blob or change.previous_blob
        return lifelines

    @cached_property
    def by_path(self) -> dict[str, Lifeline]:
        """The latest skill at each absolute path."""
        return {self.absolute(lifeline.path): lifeline for lifeline in self.lifelines}

    def absolute(self, path: str) -> str:
        return f"{self.root}/{path}"

    def contents(self, blobs: Collection[str], limit: int | None) -> Iterator[tuple[str, bytes]]:
        """Those of the blobs that the clone has. One over the limit is cut a byte past it."""
        if not self.is_readable:
            return
        try:
            missing = log.missing_objects(self.git, blobs)
            if missing:
                self.problems.append(
                    problem("history-not-in-clone", self.root, 0, f"{len(missing):,}")
                )
            yield from read_blobs(self.git, [each for each in blobs if each not in missing], limit)
        except GitError as error:
            self.problems.append(problem("no-history", self.root, 0, str(error)))

    def facts(self, changes: Collection[CommittedChange]) -> Mapping[str | None, BlobFacts]:
        """For each blob of these changes that can be seen, its hash and any skill's name."""
        blobs = {blob for each in changes for blob in (each.blob, each.previous_blob) if blob}

        def compute(missing: list[str]) -> dict[str, BlobFacts]:
            return {blob: _facts_of(data) for blob, data in self.contents(missing, None)}

        found = derived.values(self._database, "blob-1", blobs, compute)
        return {blob: BlobFacts._make(facts) for blob, facts in found.items()}


def history_of(database: Database, root: str, env: Mapping[str, str]) -> GitHistory:
    return GitHistory(database, log.without_fetching(root, env))


def _was_never_a_repository(root: str) -> bool:
    """An empty .git folder marks a project's root for agents, and hides no history."""
    try:
        return not os.listdir(diskpath.join(root, ".git"))
    except OSError:
        return False


def _time_of(commit: SkillCommit) -> int:
    return commit.at


def _is_another_skill(lifeline: Lifeline, change: CommittedChange) -> bool:
    """Whether a SKILL.md that arrives is new, and not the one that was there or is put back."""
    if change.file or change.event != "added":
        return False
    if lifeline.path != change.skill:
        return True
    return lifeline.is_removed and lifeline.blob != change.blob


def _facts_of(data: bytes) -> BlobFacts:
    from skilldb.parse.header import parse

    may_have_header = len(data) <= limits.SKILL_BYTES and b"-" in data[:64]
    return BlobFacts(sha256(data), parse(data).name if may_have_header else None)
