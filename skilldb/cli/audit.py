"""scan, log and sql."""

import math
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import click

from skilldb.cli.app import UNSEEN, App, all_option, complete_name, json_option
from skilldb.cli.output import note, print_diff, print_json, short, table, working
from skilldb.cli.reports import difference_json, print_differences

if TYPE_CHECKING:
    from skilldb.changes.differences import Difference
    from skilldb.changes.log_rows import Change
    from skilldb.store.user_sql import Table


@click.command()
@all_option
@click.option("--rehash", is_flag=True, help="Hash every file, whatever its timestamps say.")
@click.option("--exit-code", is_flag=True, help="Exit 1 if anything changed.")
@json_option
@click.pass_obj
def scan(app: App, everything: bool, rehash: bool, exit_code: bool, as_json: bool) -> int:
    """Report what changed since the last scan from here.

    Every file of each skill is hashed, with its executable bit and link target.

    \b
    Example:
      skilldb scan --all
    """
    with working("Scanning", app.quiet):
        differences = app.index.scan(app.cwd, all=everything, rehash=rehash)
    if as_json:
        print_json(_grouped(differences))
    else:
        print_differences(differences, app.cwd)
        if not differences and not app.unseen:
            note("Nothing changed since the last scan.")
    return app.audit_status(exit_code and bool(differences))


def _grouped(differences: list[Difference]) -> dict[str, list[dict[str, Any]]]:
    """Each skill once. A move, or a win without an edit, counts as a change."""
    groups: dict[str, list[dict[str, Any]]] = {"added": [], "changed": [], "removed": []}
    listed: dict[str, dict[str, Any]] = {}
    for difference in differences:
        if difference.path not in listed:
            entry = listed[difference.path] = difference_json(difference, replaces=[])
            group = "changed" if difference.kind in ("moved", "winner") else difference.kind
            groups.setdefault(group, []).append(entry)
        if difference.kind == "winner":
            listed[difference.path]["replaces"].append(difference.previous)
    return groups


@click.command()
@click.argument("name", required=False, shell_complete=complete_name)
@click.option("--since", metavar="WHEN", help="From an age (2h, 7d) or a date (2027-01-31).")
@click.option("--until", metavar="WHEN", help="Up to an age, or the start of a date.")
@click.option("-n", "--limit", type=click.IntRange(0, 2**31), metavar="N", help="Only the last N.")
@click.option("-p", "--patch", is_flag=True, help="Add the diff of each file.")
@click.option("--everywhere", is_flag=True, help="Cover every repository, not only this one.")
@json_option
@click.pass_obj
def log(app: App, /, name: str | None, as_json: bool, **filters: Any) -> int:
    """Show the history of skills, from git and the index, the newest first.

    \b
    Example:
      skilldb log deploy --since 7d -p
    """
    with working("Reading the history", app.quiet):
        changes = app.index.log(name, app.cwd, **filters)

    def row(change: Change) -> tuple[str | None, ...]:
        moved = f"from {short(change.previous_location, app.cwd)}" * (change.event == "moved")
        detail = " ".join(filter(None, (change.file, change.detail)))
        detail = "; ".join(filter(None, (detail, moved)))
        where = change.url or short(change.location, app.cwd)
        commit = change.commit and f"{change.commit[:10]} {change.author or ''}".strip()
        return change.time, change.event, change.name, where, detail, commit

    if as_json:
        print_json(changes)
    elif filters["patch"]:
        for change in changes:
            table((), [row(change)])
            if change.diff:
                print_diff(change.diff)
    else:
        table(("time", "event", "name", "location", "detail", "commit"), map(row, changes))
    if not changes and not as_json:
        note("Nothing is recorded.")
    return UNSEEN if app.problems("no-history") or app.problems("history-not-in-clone") else 0


def _cell(value: object) -> object:
    """JSON has no bytes or infinity, nor the further types of PostgreSQL."""
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, Decimal) and value.is_finite():
        return int(value) if value == int(value) else float(value)
    if isinstance(value, float) and math.isfinite(value):
        return value
    return value if value is None or isinstance(value, str | int) else str(value)


@click.command()
@click.argument("query")
@json_option
@click.pass_obj
def sql(app: App, query: str, as_json: bool) -> None:
    """Run a read-only SQL query over the documented views.

    The views are effective_skills, candidates, capabilities, sources, skills, texts, files,
    diagnostics, changes, uses, remote_sources, remote_entries and remote_files.

    \b
    Example:
      skilldb sql "SELECT name, source FROM effective_skills"
    """
    print_query_result(app.index.sql(query, app.cwd), as_json)


def print_query_result(result: Table, as_json: bool) -> None:
    columns, found = result
    rows = [[_cell(cell) for cell in row] for row in found]
    if as_json:
        # A join can repeat a column's name, and an object cannot.
        keys = [
            f"{c}:{columns[:n].count(c)}" if c in columns[:n] else c for n, c in enumerate(columns)
        ]
        print_json([dict(zip(keys, row, strict=True)) for row in rows])
    else:
        table(columns, rows)
