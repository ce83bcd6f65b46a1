"""The rows of the log, and making one of a change that both git and skilldb saw."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from skilldb import clock
from skilldb.changes.git_history import GitHistory, Lifeline
from skilldb.model.layout import name_by_path


class Change(NamedTuple):
    """One row of the log."""

    time: str | None  # When skilldb saw it happen, or else when it was committed.
    event: str
    name: str | None
    location: str  # The SKILL.md, or the config file.
    file: str | None  # The supporting file, if the event is about one.
    sha256: str | None
    previous_sha256: str | None
    previous_location: str | None
    detail: str | None
    url: str | None
    repository: str | None
    diff: str | None = None
    also_at: tuple[str, ...] = ()  # Other paths to the same file, where the same was seen.
    commit: str | None = None
    author: str | None = None
    date: str | None = None  # The author's.


@dataclass(slots=True)
class LogRow:
    """A change, with what is needed to sort it and to show its diff."""

    at: float
    change: Change
    blobs: tuple[str | None, str | None] | None = None  # Git's ids of the file, before and after.

    @property
    def location(self) -> str:
        return self.change.location

    @property
    def also_at(self) -> tuple[str, ...]:
        return self.change.also_at

    @property
    def content(self) -> Hashable:
        """What happened, whatever the path."""
        change = self.change
        return change.file, change.sha256, change.previous_sha256, change.detail

    def _replace(self, *, also_at: tuple[str, ...]) -> LogRow:
        return LogRow(self.at, self.change._replace(also_at=also_at), self.blobs)


def rows_of(history: GitHistory, lifelines: Iterable[Lifeline]) -> list[LogRow]:
    """What git has of these skills, the newest first."""
    wanted = {id(change): line for line in lifelines for _, change in line.steps}
    facts = history.facts([change for line in set(wanted.values()) for _, change in line.steps])
    names: dict[Lifeline, str] = {}
    by_commit = []
    for commit in history.commits:
        rows = []
        time = clock.iso(commit.at)
        # Where a shallow clone begins, it is not known who did what.
        author, date = (None, None) if commit.is_boundary else (commit.author, commit.date)
        for change in commit.changes:
            lifeline = wanted.get(id(change))
            if lifeline is None or (change.file and change.event in ("moved", "first-seen")):
                continue
            now, was = facts.get(change.blob), facts.get(change.previous_blob)
            detail = change.detail
            if change.file is None and change.event != "removed":
                name = (now and now.name) or name_by_path(change.skill)
                if was and was.name and was.name != name:
                    detail = f"renamed from {was.name}"
                names[lifeline] = name
            row = Change(
                time=time,
                event=change.event,
                name=names.get(lifeline),
                location=history.absolute(change.skill),
                file=change.file,
                sha256=now.sha256 if now else None,
                previous_sha256=was.sha256 if was else None,
                previous_location=change.previous_skill and history.absolute(change.previous_skill),
                detail=detail,
                url=None,
                repository=history.root,
                commit=commit.id,
                author=author,
                date=date,
            )
            rows.append(LogRow(commit.at, row, (change.previous_blob, change.blob)))
        by_commit.append(rows)
    return [row for rows in reversed(by_commit) for row in rows]


def absorb(
    seen: list[LogRow], committed: list[list[LogRow]], real: Callable[[str], str]
) -> list[LogRow]:
    """The rows that only skilldb has. Git's row for any other gets its time and its path.

    All lists have the newest first. For each file, both are followed from the oldest on, so that
    an edit which undoes another is not taken for the old commit that had the same content.
    """
    by_file: dict[tuple[str, str | None], list[LogRow]] = {}
    for rows in committed:
        for row in reversed(rows):
            by_file.setdefault((row.location, row.change.file), []).append(row)
    if not by_file:
        return seen

    # For each path under which skilldb saw a file, and git's path: how far the two were followed.
    reached: dict[tuple[str, str, str | None], int] = {}
    left = []
    for row in reversed(seen):
        change = row.change
        # A path that is a link today may have been the skill's own.
        for path in (real(change.location), change.location):
            key = (change.location, path, change.file)
            rows = by_file.get((path, change.file), [])
            position = _same_change(row, rows, reached.get(key, 0))
            if position is not None:
                break
        if position is None:
            left.append(row)
            continue
        reached[key] = position + 1
        twin = rows[position]
        if change.location not in (twin.location, *twin.also_at):
            twin.change = twin.change._replace(also_at=(*twin.also_at, change.location))
        if change.event != "first-seen":
            twin.at = row.at
            twin.change = twin.change._replace(time=change.time)
    return left[::-1]


def _same_change(seen: LogRow, committed: list[LogRow], start: int) -> int | None:
    """Of git's rows from `start` on that left the same content, the last before it was seen."""
    found = None
    for position in range(start, len(committed)):
        row = committed[position]
        is_removal = row.change.event == "removed"
        if row.change.sha256 == seen.change.sha256 and is_removal == (
            seen.change.event == "removed"
        ):
            if found is not None and row.at >= int(seen.at):
                break
            found = position
    return found
