"""Merging an export into what is known of its machine. The order of exports makes no difference.

A sighting was first seen in the earliest export that has it, and last seen in the latest. It is
gone from the first export after that which looked at its place.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

from skilldb.export.inventory import EVERYTHING, HOME, Inventory, Record
from skilldb.fleet import contents
from skilldb.fs.reading import sha256
from skilldb.fs.skill_files import DEPENDENCY_FOLDERS
from skilldb.store.fleet import writing
from skilldb.store.fleet.connection import Connection, FleetDatabase
from skilldb.store.fleet.writing import Values


class Coverage(NamedTuple):
    """Where an export looked."""

    scopes: list[str]
    hidden: list[str]  # The paths in those that it could not see.

    def has_searched(self, scope: str) -> bool:
        for folder in self.scopes:
            if _is_within(scope, folder) or (scope == HOME and folder.startswith(HOME)):
                below = scope[len(folder) :].replace("\\", "/").split("/")
                if DEPENDENCY_FOLDERS.isdisjoint(below):
                    return True
        return False

    def includes(self, sighting: Values) -> bool:
        scope, location = sighting["scope"], sighting["location"]
        if not self.has_searched(scope):
            return False
        return not any(
            each in (EVERYTHING, scope) or _is_within(location, each) or _is_within(scope, each)
            for each in self.hidden
        )


def _is_within(path: str, folder: str) -> bool:
    """The paths are another machine's, whose separator may not be ours."""
    folder = folder.rstrip("/\\")
    return path == folder or path.startswith((f"{folder}/", f"{folder}\\"))


def _coverage_of(export: Inventory) -> Coverage:
    return Coverage(export.scopes, sorted({each["hides"] for each in export.unseen}))


def _id_of(coverage: Coverage) -> str:
    return sha256(json.dumps(coverage).encode())[:32]


def add(database: FleetDatabase, exports: Sequence[Inventory]) -> int:
    """Add all the exports or none, and return how many were new."""
    ids = [list(map(contents.content_id, export.skills)) for export in exports]
    by_id: dict[str, Record] = {}
    for export, own_ids in zip(exports, ids, strict=True):
        by_id.update(zip(own_ids, export.skills, strict=True))
    with database.transaction("adding") as connection:
        missing = writing.missing_contents(connection, by_id)
        rows = [contents.content_row(each, by_id[each]) for each in missing]
        terms = {each: contents.term_rows(each, by_id[each]) for each in missing}
        writing.add_contents(database, connection, rows, terms)
        coverages = {_id_of(each): json.dumps(each) for each in map(_coverage_of, exports)}
        writing.add_coverages(database, connection, coverages)
        # Machines are locked in the order of their names, so that no two writers block each other.
        in_order = sorted(zip(exports, ids, strict=True), key=lambda each: each[0].machine)
        return sum(_add_one(database, connection, *each) for each in in_order)


def _add_one(
    database: FleetDatabase, connection: Connection, export: Inventory, ids: list[str]
) -> bool:
    machine_id, last_report, summary_text = writing.locked_machine(
        database, connection, export.machine
    )
    coverage = _coverage_of(export)
    report = {"machine_id": machine_id, "time": export.time, "coverage_id": _id_of(coverage)}
    report["digest"] = sha256(f"{report['coverage_id']}{''.join(ids)}".encode())[:16]
    if not writing.add_report(database, connection, report):
        return False

    stored = writing.sightings_of(connection, machine_id) if last_report else []
    later = []
    if export.time < last_report:
        rows = writing.reports_after(connection, machine_id, export.time)
        later = [(time, Coverage(*json.loads(text))) for time, text in rows]
    seen = {
        (s["location"], own_id): _state(s) for s, own_id in zip(export.skills, ids, strict=True)
    }
    timeline = _Timeline(export.time, coverage, last_report, later)

    changed, present = [], 0
    for old in stored:
        row = timeline.merged(old, seen.pop((old["location"], old["content_id"]), None))
        present += row["gone_at"] is None
        if row != old:
            changed.append(row)
    new = []
    for (location, own_id), state in seen.items():
        place = {"machine_id": machine_id, "content_id": own_id, "location": location}
        new.append(timeline.last_seen_here(place | state | {"first_seen": export.time}))
        present += new[-1]["gone_at"] is None
    writing.save_sightings(database, connection, new, changed)

    summary = json.loads(summary_text)
    summary["unseen"] = timeline.still_unseen(summary.get("unseen", []), export.unseen)
    if export.time >= last_report:
        summary["costs"] = export.costs
    values = {"skills": present, "last_report": max(export.time, last_report)}
    values |= {"unseen": len(summary["unseen"]), "summary": json.dumps(summary)}
    writing.update_machine(connection, machine_id, values)
    return True


def _state(skill: Record) -> Values:
    origin = skill["origin"] or {}
    return {
        "scope": skill["scope"],
        "status": skill["status"],
        "agents": " ".join(skill["agents"]),
        "origin_revision": origin.get("revision"),
        "origin_state": origin.get("state"),
        "uses": skill["uses"],
        "last_used": skill["last_used"],
    }


class _Timeline(NamedTuple):
    """One export, among the others of its machine."""

    time: str
    coverage: Coverage
    last_report: str  # Before this one was added.
    later: list[tuple[str, Coverage]]

    def merged(self, old: Values, state: Values | None) -> Values:
        """A stored sighting once this export is known. `state` is None if the export lacks it."""
        last_seen = old["last_seen"] or self.last_report
        if state is not None:
            row = old | {"first_seen": min(old["first_seen"], self.time)}
            return self.last_seen_here(row | state) if self.time >= last_seen else row
        if self.time <= last_seen:
            return old
        row = old | {"last_seen": last_seen}
        if (old["gone_at"] is None or self.time < old["gone_at"]) and self.coverage.includes(old):
            row["gone_at"] = self.time
        return row

    def last_seen_here(self, row: Values) -> Values:
        row["last_seen"] = self.time if self.later else None
        row["gone_at"] = None
        for time, coverage in self.later:
            if coverage.includes(row):
                row["gone_at"] = time
                break
        return row

    def still_unseen(self, known: list[Record], own: list[Record]) -> list[Record]:
        """A place that could not be seen stays so until a later export has searched there."""
        kept = [
            e for e in known if e["time"] > self.time or not self.coverage.has_searched(e["scope"])
        ]
        for each in own:
            if not any(coverage.has_searched(each["scope"]) for _, coverage in self.later):
                kept.append(each | {"time": self.time})
        return kept
