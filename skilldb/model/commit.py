"""What a git commit did to skills. Paths start at the top of the repository."""

from typing import NamedTuple


class CommittedChange(NamedTuple):
    """What happened to one file of one skill."""

    event: str  # added, changed, moved or removed; first-seen where a shallow clone begins.
    skill: str  # The path of its SKILL.md, or of the command.
    file: str | None  # The supporting file, if the change is to one.
    blob: str | None  # Git's id of the content, as it is after the change.
    previous_blob: str | None
    previous_skill: str | None = None  # Where a skill that moved was before.
    detail: str | None = None


class SkillCommit(NamedTuple):
    """A commit that touched a skill."""

    id: str
    at: int  # When it was committed.
    date: str  # The author's, in ISO 8601.
    author: str
    is_boundary: bool  # A shallow clone begins here, so what the commit itself did is unknown.
    changes: list[CommittedChange]
