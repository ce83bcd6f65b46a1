"""The `fleet` group of commands."""

import gc
import os
import sys
from typing import TYPE_CHECKING, Any

import click

from skilldb.cli.app import FINDINGS, UNSEEN, App, json_option
from skilldb.cli.audit import print_query_result
from skilldb.cli.export import output_option, save
from skilldb.cli.output import error_line, note, print_json, table, working
from skilldb.cli.provenance import criteria_options
from skilldb.text import counted

if TYPE_CHECKING:
    from skilldb import Fleet


def _keep_url(context: click.Context, _: click.Parameter, url: str | None) -> None:
    if url and context.obj:
        context.obj.fleet_url = url


url_option = click.option(
    "--url",
    metavar="URL",
    expose_value=False,
    callback=_keep_url,
    help="A postgresql:// URL, or a SQLite file. [env: SKILLDB_FLEET]",
)


def _opened(app: App) -> Fleet:
    from skilldb import Fleet
    from skilldb.store.fleet.connection import is_url

    # These commands can run for long, so garbage is collected, but seldom.
    gc.set_threshold(200_000)
    gc.enable()
    url = app.fleet_url
    env = dict(os.environ) | ({"SKILLDB_DB": app.path(app.db)} if app.db else {})
    return Fleet(url if url is None or is_url(url) else app.path(url), env=env)


@click.group()
@url_option
def fleet() -> None:
    """Collect many machines' exports, and ask about them.

    \b
    Example:
      skilldb export | skilldb fleet add -
    """


@fleet.command()
@click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(readable=False)
)
@url_option
@json_option
@click.pass_obj
def add(app: App, files: tuple[str, ...], as_json: bool) -> int:
    """Add exports: files, folders of *.jsonl, or - for standard input.

    Each file goes in whole or not at all, in any order, and may be added again. Exits 1 if one
    was refused.

    \b
    Example:
      skilldb export | skilldb fleet add -
    """
    with _opened(app) as opened, working("Adding", app.quiet, "files") as progress:
        intake = opened.add(
            [each if each == "-" else app.path(each) for each in files], progress=progress
        )
    for refusal in intake.refused:
        error_line("error", refusal)
    if as_json:
        print_json(intake)
    elif not app.quiet:
        refused = len(intake.refused)
        print(f"{intake.added:,} added, {intake.known:,} already there, {refused:,} refused")
    return FINDINGS if intake.refused else 0


@fleet.command()
@criteria_options
@click.option("--capability", metavar="PATTERN", help="Skills that can do this, such as 'hook:*'.")
@click.option("--list", "listed", metavar="FILE", help="Any of the hashes or names in FILE.")
@url_option
@json_option
@click.pass_obj
def where(app: App, /, content: str | None, as_json: bool, **criteria: Any) -> int:
    """Find the machines that have, or had, a skill or a file.

    Exits 1 if nothing fits, or 3 if some machine could not see everything either.

    \b
    Example:
      skilldb fleet where --name deploy
    """
    for key in ("like", "listed"):
        if criteria[key] not in (None, "-"):
            criteria[key] = app.path(criteria[key])
    if content and os.path.lexists(app.path(content)):
        content = app.path(content)
    with _opened(app) as opened:
        found = opened.where(content, **criteria)
        machines = opened.list()
    if as_json:
        print_json(found)
    else:
        length = 10 if sys.stdout.isatty() else None  # A terminal gets only the dates.
        rows = []
        for each in found:
            used = each.last_used or ("unknown" if each.uses is None else "none")
            times = (time[:length] for time in (each.first_seen, each.last_seen, used))
            now = "present" if each.present else "gone"
            rows.append(
                (each.machine, each.name, now, *times, ",".join(each.agents), each.location)
            )
        table(
            (
                "machine",
                "skill",
                "now",
                "first seen",
                "last seen",
                "last used",
                "agents",
                "location",
            ),
            rows,
        )

    partly_seen = sum(machine.unseen > 0 for machine in machines)
    words = f"Searched {counted(len(machines), 'machine')}"
    if machines:
        words += f", each as of {min(machine.last_report for machine in machines)[:10]} or later"
    if partly_seen:
        words += f"; {partly_seen:,} could not see everything"
    if not found and content and len(content) in (32, 40):
        words += "; only SHA-256 is recorded, and not MD5 or SHA-1"
    if not app.quiet:
        sys.stdout.flush()
        print(f"{words}.{' Nothing fits.' * (not found)}", file=sys.stderr)
    if found:
        return 0
    return UNSEEN if partly_seen else FINDINGS


@fleet.command("list")
@url_option
@json_option
@click.pass_obj
def list_machines(app: App, as_json: bool) -> None:
    """List the machines, and when each last reported.

    \b
    Example:
      skilldb fleet list
    """
    with _opened(app) as opened:
        machines = opened.list()
    if as_json:
        print_json(machines)
    else:
        table(("machine", "last report", "skills", "unseen"), machines)
        if not machines:
            note("The fleet is empty. `skilldb export | skilldb fleet add -` adds this machine.")


@fleet.command()
@click.argument("query")
@url_option
@json_option
@click.pass_obj
def sql(app: App, query: str, as_json: bool) -> None:
    """Run a read-only SQL query over the fleet's views.

    The views are machines, reports, skills, files and capabilities.

    \b
    Example:
      skilldb fleet sql "SELECT name, count(*) FROM skills WHERE present GROUP BY name"
    """
    with _opened(app) as opened:
        print_query_result(opened.sql(query), as_json)


@fleet.command()
@output_option
@url_option
@click.pass_obj
def report(app: App, output: str | None) -> None:
    """Write the HTML report for all the machines.

    \b
    Example:
      skilldb fleet report -o fleet.html
    """
    with _opened(app) as opened, working("Writing the report", app.quiet):
        text = opened.report()
    save(app, text, output, "the report")


@fleet.command()
@click.argument("machine")
@url_option
@click.pass_obj
def forget(app: App, machine: str) -> None:
    """Erase a machine, with all its history.

    \b
    Example:
      skilldb export --machine old | skilldb fleet add - && skilldb fleet forget old
    """
    with _opened(app) as opened:
        opened.forget(machine)
    note(f"Erased {machine}.")
