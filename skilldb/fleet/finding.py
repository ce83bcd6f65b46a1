"""`fleet where`: the machines that have, or had, what an advisory names."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from skilldb.audit.where import criteria
from skilldb.fleet.contents import CAPABILITY, FILE, NAME, ORIGIN, SHINGLE
from skilldb.parse import likeness
from skilldb.parse.capabilities import KINDS
from skilldb.store.fleet import reading
from skilldb.store.fleet.connection import Connection

Matches = dict[str, set[str]]  # For each content, what in it fits: a file, a name or a capability.
# An estimate is rough, and for an advisory one row too many is better than one too few.
_LEAST_ESTIMATE = 0.4


class FleetSighting(NamedTuple):
    """One place on one machine that has, or had, a skill which fits."""

    machine: str
    location: str
    name: str
    present: bool  # As far as the machine's reports tell.
    first_seen: str
    last_seen: str
    gone_at: str | None  # The time of the first report that no longer had it.
    status: str
    agents: list[str]
    last_used: str | None
    uses: int | None  # None if that is not known.
    sha256: str | None  # Of its SKILL.md.
    matches: list[str]


def with_hashes(connection: Connection, hashes: set[str]) -> Matches:
    """Each is a whole SHA-256, or its first digits."""
    whole = {each for each in hashes if len(each) == 64}
    rows = list(reading.terms_among(connection, FILE, whole))
    for start in hashes - whole:
        rows += reading.terms_starting(connection, FILE, start)
    return _matches(rows)


def with_names(connection: Connection, patterns: Iterable[str]) -> Matches:
    return _matches(_fitting(connection, NAME, patterns))


def with_capability(connection: Connection, pattern: str) -> Matches:
    """A host or a tool may also be given without its kind."""
    patterns = [pattern, *(f"{kind}:{pattern}" for kind in KINDS)]
    return _matches(_fitting(connection, CAPABILITY, patterns))


def with_origin(connection: Connection, pattern: str) -> Matches:
    rows = reading.terms_starting(connection, ORIGIN, "")
    pattern = criteria.repository_in(pattern)
    return _matches(row for row in rows if criteria.source_fits(row.detail, pattern))


def like(connection: Connection, sample: criteria.Sample) -> Matches:
    own = likeness.unpack(likeness.signature_of(sample.shingles))
    near = reading.terms_among(connection, SHINGLE, [f"{shingle:08x}" for shingle in own])
    found = with_hashes(connection, sample.hashes)
    for row in reading.contents(connection, {row.content_id for row in near}):
        estimate = likeness.estimate(own, likeness.unpack(row.signature))
        if estimate >= _LEAST_ESTIMATE:
            found.setdefault(row.id, set()).add(f"about {estimate:.0%} alike")
    return found


def in_list(connection: Connection, entries: list[str]) -> Matches:
    """A word such as `decaded` could be a name or the start of a hash, and is tried as both."""
    found = with_hashes(connection, {criteria.digits_of(e) for e in entries if criteria.is_hash(e)})
    for content_id, names in with_names(connection, entries).items():
        found.setdefault(content_id, set()).update(names)
    return found


def _fitting(connection: Connection, kind: str, patterns: Iterable[str]) -> Iterator[Any]:
    plain = set()
    for pattern in patterns:
        start, *rest = re.split(r"[*?]", pattern.lower(), maxsplit=1)
        if rest:
            rows = reading.terms_starting(connection, kind, start)
            yield from (row for row in rows if criteria.fits(row.detail, pattern))
        else:
            plain.add(start)
    yield from (
        row for row in reading.terms_among(connection, kind, plain) if row.detail.lower() in plain
    )


def _matches(rows: Iterable[Any]) -> Matches:
    found: Matches = {}
    for row in rows:
        found.setdefault(row.content_id, set()).add(row.detail)
    return found


def sightings(connection: Connection, by_criterion: list[Matches]) -> list[FleetSighting]:
    """Of the contents that fit every criterion. Several that were at one place are one row."""
    ids = set.intersection(*map(set, by_criterion))
    by_place: dict[tuple[str, str], list[Any]] = {}
    for row in reading.sightings(connection, ids):
        by_place.setdefault((row.machine, row.location), []).append(row)

    found = []
    for (machine, location), rows in by_place.items():
        last = max(rows, key=lambda row: (row.gone_at is None, row.seen_until))
        matches = {
            each for row in rows for criterion in by_criterion for each in criterion[row.content_id]
        }
        found.append(
            FleetSighting(
                machine=machine,
                location=location,
                name=last.name,
                present=last.gone_at is None,
                first_seen=min(row.first_seen for row in rows),
                last_seen=last.seen_until,
                gone_at=last.gone_at,
                status=last.status,
                agents=last.agents.split(),
                last_used=last.last_used,
                uses=last.uses,
                sha256=last.sha256,
                matches=sorted(matches),
            )
        )
    return sorted(found, key=lambda each: (not each.present, each.machine, each.location))
