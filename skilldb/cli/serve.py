"""The commands that feed skills to an agent or a script: `search`, `prompt`, `watch` and `mcp`."""

import json
import sys
import time

import click

from skilldb.cli.app import FINDINGS, App, json_option
from skilldb.cli.output import error_line, note, print_json, table, when_long, working

_WRITE_SIZE = 65536  # A prompt is written in pieces, so that it is never encoded all at once.
_lexical_option = click.option("--lexical", is_flag=True, help="Search by words alone.")


@click.command()
@click.argument("words", metavar="QUERY", nargs=-1)
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(1),
    default=10,
    metavar="N",
    help="Show at most N matches, and not 10.",
)
@_lexical_option
@click.option("--setup", is_flag=True, help="Fetch the model, or take it from the folder given.")
@json_option
@click.pass_obj
def search(
    app: App, words: tuple[str, ...], limit: int, lexical: bool, setup: bool, as_json: bool
) -> int:
    """Search the skills in effect, the best match first.

    After --setup, it also goes by meaning. Exits 1 if nothing matches.

    \b
    Example:
      skilldb search "ship a release"
    """
    if setup:
        return _set_up(app, words, as_json)
    if not words:
        raise click.UsageError("Missing argument 'QUERY'.")
    with when_long("Reading the skills", app.quiet) as progress:
        query = " ".join(words)
        hits = app.index.search(query, app.cwd, limit=limit, lexical=lexical, progress=progress)
    if as_json:
        print_json(hits)
    else:
        table(("name", "match"), ((hit.skill.name, hit.snippet) for hit in hits), clip=True)
        if not hits:
            note("No skill matches.")
    return 0 if hits else FINDINGS


def _set_up(app: App, folders: tuple[str, ...], as_json: bool) -> int:
    if len(folders) > 1:
        raise click.UsageError("--setup takes one folder at most")
    with working("Fetching the model", app.quiet):
        place = app.index.search_setup(app.path(folders[0]) if folders else None)
    if as_json:
        print_json({"path": place})
    else:
        note(f"The model is in {place}. Searches now also go by meaning.")
    return 0


@click.command()
@click.option("--budget", type=int, metavar="N", help="Print at most N characters.")
@click.option("--for", "task", metavar="TEXT", help="Put the skills relevant to TEXT first.")
@_lexical_option
@json_option
@click.pass_obj
def prompt(app: App, budget: int | None, task: str | None, lexical: bool, as_json: bool) -> None:
    """Print the <available_skills> block for a system prompt.

    Over the budget, descriptions are cut to one length, at least 80 characters, and then skills
    are left out from the end. Standard error names each.

    \b
    Example:
      skilldb prompt --budget 8000 --for "fix the build"
    """
    built = app.index.prompt(app.cwd, budget=budget, task=task, lexical=lexical)
    if as_json:
        print_json(built)
        return
    for start in range(0, len(built.text), _WRITE_SIZE):
        sys.stdout.write(built.text[start : start + _WRITE_SIZE])
    for what, names in (("shortened", built.shortened), ("left out", built.omitted)):
        if names and not app.quiet:
            error_line("warning", f"{what} to fit the budget ({len(names)}): {', '.join(names)}")


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
@click.pass_obj
def watch(app: App, as_json: bool) -> None:
    """Print changes to the skills here as they happen.

    \b
    Example:
      skilldb watch --json
    """
    from skilldb.cli.reports import difference_json
    from skilldb.clock import iso

    app.runs_long = True
    changes = app.index.watch(app.cwd)
    if not as_json:
        note("Watching for changes. Ctrl-C ends it.")
    for change in changes:
        now = iso(time.time())
        if as_json:
            print(json.dumps(difference_json(change, time=now)))
        else:
            table((), [(now, change.kind, change.name, change.path, change.summary)])
        sys.stdout.flush()


@click.command()
@_lexical_option
@click.pass_obj
def mcp(app: App, lexical: bool) -> None:
    """Serve the skills to an agent over MCP, on stdio.

    \b
    Example:
      skilldb mcp
    """
    app.runs_long = True
    app.index.serve_mcp(app.cwd, lexical=lexical)
