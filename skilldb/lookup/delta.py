"""A pass over one source: what differs between the disk and what was last recorded."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from skilldb.fs.reading import ABSENT, reason
from skilldb.fs.stamps import UNSETTLED, Snapshot
from skilldb.fs.walk import FoundSkill, Walk
from skilldb.lookup.skill_file import Known, Outcome, Reading, Request
from skilldb.model import faults
from skilldb.model.layout import location, skill_path, without_version
from skilldb.model.problems import StoredProblem
from skilldb.paths import portable
from skilldb.text import well_formed


class Event(NamedTuple):
    """One line of history. docs/schema.md lists the events."""

    event: str
    folder: str
    name: str | None = None
    sha256: str | None = None
    previous_folder: str | None = None
    previous_name: str | None = None
    previous_sha256: str | None = None
    file: str | None = None
    detail: str | None = None


class Delta(NamedTuple):
    snapshot: Snapshot
    notes: list[StoredProblem]  # Of the walk. A file's own are in its reading.
    parsed: dict[str, tuple[Reading, int]]  # Each with its rank.
    flagged: dict[str, Known]  # The same content, with another rank, link or readability.
    removed: list[str]


def folder_name(root: str, folder: str, remote: bool) -> str:
    name = (without_version(folder) if remote else folder).rpartition("/")[2] or os.path.basename(
        root
    )
    return name if name.isascii() else well_formed(portable(name))


def _links(found: FoundSkill) -> int:
    return faults.LINKED_FILE * found.is_link | faults.BELOW_LINK * found.below_link


def to_read(root: str, walk: Walk, known: Mapping[str, Known], reparse: bool) -> dict[str, Request]:
    """The files that may have changed, by folder."""
    return {
        folder: (location(root, folder), None if reparse else known.get(folder), _links(found))
        for folder, found in walk.found.items()
        if found.changed or reparse or folder not in known
    }


def compare(walk: Walk, known: Mapping[str, Known], outcomes: Mapping[str, Outcome]) -> Delta:
    """`outcomes` has what came of each of `to_read`."""
    parsed, flagged = {}, {}
    notes, present = list(walk.notes), set(walk.found)
    for folder, found in walk.found.items():
        before, outcome = known.get(folder), outcomes.get(folder)
        if isinstance(outcome, Reading):
            parsed[folder] = (outcome, found.rank)
        elif outcome is None:
            assert before
            bits = before.faults & ~faults.LINKED | _links(found)
            if bits != before.faults or found.rank != before.rank:
                flagged[folder] = before._replace(faults=bits, rank=found.rank)
        else:
            walk.stamps[found.slot] = UNSETTLED
            if outcome.errno in ABSENT:
                present.remove(folder)
                continue
            notes.append(StoredProblem("unreadable", 0, reason(outcome), path=skill_path(folder)))
            if before is None:
                parsed[folder] = (Reading(None, None, faults.UNREADABLE), 0)
            elif not before.faults & faults.UNREADABLE:
                flagged[folder] = before._replace(faults=before.faults | faults.UNREADABLE)

    removed = []
    for folder in sorted(known.keys() - present):
        before = known[folder]
        # What cannot be seen has not been removed: it leaves effect, and its record stays.
        if not any(not blind or f"{folder}/".startswith(f"{blind}/") for blind in walk.unseen):
            removed.append(folder)
        elif not before.faults & faults.UNREADABLE:
            flagged[folder] = before._replace(faults=before.faults | faults.UNREADABLE)
    return Delta(walk.snapshot(), notes, parsed, flagged, removed)


def events(
    root: str, delta: Delta, known: Mapping[str, Known], first: bool, remote: bool
) -> list[Event]:
    """What the delta means as history. `first` is for a source that was never seen before."""

    def named(folder: str, record: Known | Reading) -> str:
        return record.name or folder_name(root, folder, remote)

    def sameness(folder: str, record: Known | Reading) -> str:
        return without_version(folder) if remote else named(folder, record)

    def was_seen(record: Known | Reading) -> bool:
        return record.sha256 is not None or bool(record.faults & faults.BITS["too-large"])

    gone: dict[str, list[str]] = {}
    for folder in delta.removed:
        if was_seen(known[folder]):
            gone.setdefault(sameness(folder, known[folder]), []).append(folder)
    history = []
    for folder, (now, _) in delta.parsed.items():
        if not was_seen(now):
            continue
        if folder in known and was_seen(known[folder]):
            if known[folder].sha256 == now.sha256:
                continue
            kind, origin = "changed", folder
        elif gone and (origins := gone.get(sameness(folder, now))):
            kind, origin = "changed" if remote else "moved", origins.pop()
        else:
            kind = "first-seen" if first or folder in known else "added"
            history.append(Event(kind, folder, named(folder, now), now.sha256))
            continue
        then = known[origin]
        previous = (origin, named(origin, then), then.sha256)
        detail = (
            "a new version; SKILL.md is the same" if remote and then.sha256 == now.sha256 else None
        )
        history.append(Event(kind, folder, named(folder, now), now.sha256, *previous, None, detail))
    for folder in sorted(folder for folders in gone.values() for folder in folders):
        then = known[folder]
        history.append(Event("removed", folder, named(folder, then), previous_sha256=then.sha256))
    return history
