"""The queries that answer questions about a fleet."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, distinct, func, select

from skilldb.store.fleet.schema import content, machine, sighting, term
from skilldb.store.fleet.writing import LONGEST_TERM, in_batches

_TERM = select(term.c.content_id, term.c.value, term.c.detail)
_IS_PRESENT = sighting.c.gone_at.is_(None)


def machines(connection: Connection, with_summaries: bool = False) -> Sequence[Any]:
    columns = [machine.c.name, machine.c.last_report, machine.c.skills, machine.c.unseen]
    query = select(*columns, *[machine.c.summary] * with_summaries)
    return connection.execute(query.order_by(machine.c.name)).all()


def terms_among(connection: Connection, kind: str, values: Collection[str]) -> Iterator[Any]:
    for batch in in_batches({value[:LONGEST_TERM] for value in values}):
        yield from connection.execute(_TERM.where(term.c.kind == kind, term.c.value.in_(batch)))


def terms_starting(connection: Connection, kind: str, start: str) -> Sequence[Any]:
    """Written as a range, so that the index is used."""
    start = start[:LONGEST_TERM]
    within = (term.c.value >= start, term.c.value < start + "\U0010ffff")
    return connection.execute(_TERM.where(term.c.kind == kind, *within)).all()


def contents(connection: Connection, ids: Collection[str]) -> Iterator[Any]:
    for batch in in_batches(ids):
        yield from connection.execute(select(content).where(content.c.id.in_(batch)))


def terms_of(connection: Connection, ids: Collection[str], kinds: Sequence[str]) -> Iterator[Any]:
    for batch in in_batches(ids):
        query = select(term).where(term.c.content_id.in_(batch))
        yield from (row for row in connection.execute(query) if row.kind in kinds)


def sightings(connection: Connection, ids: Collection[str]) -> Iterator[Any]:
    """Of these contents, each with its machine and its name."""
    last_seen = func.coalesce(sighting.c.last_seen, machine.c.last_report).label("seen_until")
    query = (
        select(
            sighting, machine.c.name.label("machine"), last_seen, content.c.name, content.c.sha256
        )
        .join_from(sighting, machine, machine.c.id == sighting.c.machine_id)
        .join(content, content.c.id == sighting.c.content_id)
    )
    for batch in in_batches(ids):
        yield from connection.execute(query.where(sighting.c.content_id.in_(batch)))


def present_in_groups(connection: Connection) -> Sequence[Any]:
    """Each way in which some machine has a content now, with the uses there."""
    ways = (sighting.c.content_id, sighting.c.status, sighting.c.agents, sighting.c.origin_state)
    uses = func.sum(sighting.c.uses).label("uses")
    unknown = (func.count() - func.count(sighting.c.uses)).label("unknown")
    last_used = func.max(sighting.c.last_used).label("last_used")
    query = select(*ways, uses, unknown, last_used).where(_IS_PRESENT).group_by(*ways)
    return connection.execute(query).all()


def machine_counts(connection: Connection) -> dict[str, int]:
    query = select(
        sighting.c.content_id, func.count(distinct(sighting.c.machine_id)).label("machines")
    )
    rows = connection.execute(query.where(_IS_PRESENT).group_by(sighting.c.content_id))
    return {row.content_id: row.machines for row in rows}


def some_places(connection: Connection, content_id: str, most: int) -> list[str]:
    query = (
        select(machine.c.name, sighting.c.location)
        .join_from(sighting, machine, machine.c.id == sighting.c.machine_id)
        .where(sighting.c.content_id == content_id, _IS_PRESENT)
    )
    return sorted(f"{name}: {location}" for name, location in connection.execute(query.limit(most)))
