"""The statements that add reports and erase machines."""

from collections.abc import Collection, Sequence
from itertools import batched
from typing import Any

from sqlalchemy import Connection, bindparam, delete, exists, select, update

from skilldb.store.fleet.connection import FleetDatabase
from skilldb.store.fleet.schema import content, coverage, machine, report, sighting, term

Values = dict[str, Any]
LONGEST_TERM = 400  # PostgreSQL cannot index a value of any length.
_AT_ONCE = 1000


def in_batches(values: Collection[Any]) -> list[tuple[Any, ...]]:
    """Sorted, and few enough for one statement's parameters."""
    return list(batched(sorted(values), _AT_ONCE))


def missing_contents(connection: Connection, ids: Collection[str]) -> list[str]:
    missing = set(ids)
    for batch in in_batches(ids):
        missing.difference_update(
            connection.scalars(select(content.c.id).where(content.c.id.in_(batch)))
        )
    return sorted(missing)


def add_contents(
    database: FleetDatabase,
    connection: Connection,
    rows: list[Values],
    terms: dict[str, list[Values]],
) -> None:
    """The rows must be sorted, so that two writers never wait for each other in a circle."""
    if not rows:
        return
    statement = database.insert_unless_there(content).returning(content.c.id)
    ours = [row for added in connection.scalars(statement, rows) for row in terms[added]]
    if ours:
        database.insert_many(connection, term, ours)


def add_coverages(database: FleetDatabase, connection: Connection, texts: dict[str, str]) -> None:
    rows = [{"id": own_id, "text": texts[own_id]} for own_id in sorted(texts)]
    connection.execute(database.insert_unless_there(coverage), rows)


def locked_machine(database: FleetDatabase, connection: Connection, name: str) -> Any:
    """Its row, which no other writer gets until this transaction ends. A new one has no report."""
    query = (
        select(machine.c.id, machine.c.last_report, machine.c.summary)
        .where(machine.c.name == name)
        .with_for_update()
    )
    if row := connection.execute(query).first():
        return row
    new = {"name": name, "last_report": "", "skills": 0, "unseen": 0, "summary": "{}"}
    connection.execute(database.insert_unless_there(machine), new)
    return connection.execute(query).one()


def update_machine(connection: Connection, machine_id: int, values: Values) -> None:
    connection.execute(update(machine).where(machine.c.id == machine_id).values(values))


def add_report(database: FleetDatabase, connection: Connection, values: Values) -> bool:
    """False if it is there already."""
    statement = database.insert_unless_there(report).returning(report.c.time)
    return connection.scalar(statement, values) is not None


def reports_after(connection: Connection, machine_id: int, time: str) -> Sequence[Any]:
    query = select(report.c.time, coverage.c.text).order_by(report.c.time)
    query = query.join_from(report, coverage, coverage.c.id == report.c.coverage_id)
    return connection.execute(
        query.where(report.c.machine_id == machine_id, report.c.time > time)
    ).all()


def sightings_of(connection: Connection, machine_id: int) -> list[Values]:
    result = connection.execute(select(sighting).where(sighting.c.machine_id == machine_id))
    columns = list(result.keys())
    return [dict(zip(columns, row, strict=True)) for row in result.all()]


def save_sightings(
    database: FleetDatabase, connection: Connection, new: list[Values], changed: list[Values]
) -> None:
    if new:
        database.insert_many(connection, sighting, new)
    if changed:
        rows = [
            {"own_id" if key == "id" else key: value for key, value in row.items()}
            for row in changed
        ]
        connection.execute(update(sighting).where(sighting.c.id == bindparam("own_id")), rows)


def forget(connection: Connection, name: str) -> bool:
    """Erase a machine, and the contents that only it had. False if there is none of that name."""
    machine_id = connection.scalar(
        delete(machine).where(machine.c.name == name).returning(machine.c.id)
    )
    if machine_id is None:
        return False
    connection.execute(delete(report).where(report.c.machine_id == machine_id))
    connection.execute(
        delete(coverage).where(
            coverage.c.id.in_(select(coverage.c.id).except_(select(report.c.coverage_id)))
        )
    )
    own = (
        delete(sighting).where(sighting.c.machine_id == machine_id).returning(sighting.c.content_id)
    )
    is_orphan = ~exists().where(sighting.c.content_id == content.c.id)
    for batch in in_batches(set(connection.scalars(own))):
        statement = (
            delete(content).where(content.c.id.in_(batch), is_orphan).returning(content.c.id)
        )
        connection.execute(
            delete(term).where(term.c.content_id.in_(connection.scalars(statement).all()))
        )
    return True
