"""A pass over one source: what differs between the disk and what was last recorded."""

import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from skilldb import limits
from skilldb.discovery import faults
from skilldb.discovery.reading import ABSENT, TooLargeError, read_bytes, reason, sha256
from skilldb.discovery.stamps import UNSETTLED, Snapshot
from skilldb.discovery.walk import Note, Walk, skill_path
from skilldb.text import well_formed

if TYPE_CHECKING:
    from skilldb.discovery.header import Parsed


class Known(NamedTuple):
    """A SKILL.md as last recorded. `sha256` is None if it was never read."""

    name: str | None
    sha256: str | None
    faults: int
    rank: int


class Reading(NamedTuple):
    """A SKILL.md that was parsed in this pass."""

    known: Known
    description: str | None
    notes: list[Note]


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
    notes: list[Note]  # Of the walk. A file's own are in its reading.
    parsed: dict[str, Reading]
    flagged: dict[str, Known]  # The same content, with another rank, link or readability.
    removed: list[str]


def slot(folder: str) -> str:
    """A remote skill's folder, `ENTRY/VERSION/...`, less the part that changes with its content."""
    parts = folder.split("/")
    return "/".join(parts[:1] + parts[2:])


def folder_name(root: str, folder: str, remote: bool) -> str:
    name = (slot(folder) if remote else folder).rpartition("/")[2] or os.path.basename(root)
    return name if name.isascii() else well_formed(name)


def compare(
    root: str,
    walk: Walk,
    known: Mapping[str, Known],
    reparse: bool,
    keep: Callable[[str, "Parsed"], None],
) -> Delta:
    """Read what the walk found changed. `keep` gets each text that may be stored, by its hash."""
    parsed, flagged = {}, {}
    notes, present = list(walk.notes), set(walk.found)
    for folder, found in walk.found.items():
        before = known.get(folder)
        links = faults.LINKED_FILE * found.is_link | faults.BELOW_LINK * found.below_link
        if found.changed or reparse or before is None:
            path = skill_path(folder)
            try:
                reading = _read(root, path, None if reparse else before, links, keep)
            except OSError as error:
                walk.stamps[found.slot] = UNSETTLED
                if error.errno in ABSENT:
                    present.remove(folder)
                else:
                    notes.append(Note(path, "unreadable", 0, reason(error)))
                    if before is None:
                        parsed[folder] = Reading(Known(None, None, faults.UNREADABLE, 0), None, [])
                    elif not before.faults & faults.UNREADABLE:
                        flagged[folder] = before._replace(faults=before.faults | faults.UNREADABLE)
                continue
            if reading:
                name, digest, bits, _ = reading.known
                placed = Known(name, digest, bits | links, found.rank)
                parsed[folder] = Reading(placed, reading.description, reading.notes)
                continue
        assert before
        bits = before.faults & ~faults.LINKED | links
        if bits != before.faults or found.rank != before.rank:
            flagged[folder] = before._replace(faults=bits, rank=found.rank)

    removed = []
    for folder in sorted(known.keys() - present):
        before = known[folder]
        # What cannot be seen has not been removed: it leaves effect, and its record stays.
        if not any(not blind or f"{folder}/".startswith(f"{blind}/") for blind in walk.unseen):
            removed.append(folder)
        elif not before.faults & faults.UNREADABLE:
            flagged[folder] = before._replace(faults=before.faults | faults.UNREADABLE)
    return Delta(walk.snapshot(), notes, parsed, flagged, removed)


def _read(
    root: str, path: str, before: Known | None, links: int, keep: Callable[[str, "Parsed"], None]
) -> Reading | None:
    """None if the file is as it was."""
    try:
        data = read_bytes(f"{root}{os.sep}{path}", limits.SKILL_BYTES)
    except TooLargeError as error:
        refused = Known(None, None, faults.BITS["too-large"], 0)
        if before and before.sha256 is None and not before.faults & faults.UNREADABLE:
            return None
        return Reading(refused, None, [Note(path, "too-large", 0, reason(error))])
    digest = sha256(data)
    if (
        before
        and before.sha256 == digest
        and before.faults & (faults.UNREADABLE | faults.LINKED) == links
    ):
        return None

    from skilldb.discovery.header import parse  # PyYAML loads only for something new.

    text = parse(data)
    notes = [Note(path, *fault) for fault in text.faults]
    bits = faults.mask(*(note.code for note in notes)) if notes else 0
    bits |= faults.HAS_CR * (b"\r" in data)  # Git may store such a file otherwise.
    if text.head and not faults.may_be_private(bits | links):
        keep(digest, text)
    return Reading(Known(text.name, digest, bits, 0), text.description, notes)


def events(
    root: str, delta: Delta, known: Mapping[str, Known], first: bool, remote: bool
) -> list[Event]:
    """What the delta means as history. `first` is for a source that was never seen before."""

    def named(folder: str, record: Known) -> str:
        return record.name or folder_name(root, folder, remote)

    def sameness(folder: str, record: Known) -> str:
        return slot(folder) if remote else named(folder, record)

    def was_seen(record: Known) -> bool:
        return record.sha256 is not None or bool(record.faults & faults.BITS["too-large"])

    gone: dict[str, list[str]] = {}
    for folder in delta.removed:
        if was_seen(known[folder]):
            gone.setdefault(sameness(folder, known[folder]), []).append(folder)
    history = []
    for folder, (now, _, _) in delta.parsed.items():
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
