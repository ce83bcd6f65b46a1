"""The commands of the review gate: `lock`, `verify` and `diff`."""

import signal
import sys
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

import click

from skilldb.cli.app import App, json_option
from skilldb.cli.output import note, print_json, short, working
from skilldb.cli.reports import format_options, report_differences
from skilldb.text import one_line

if TYPE_CHECKING:
    from skilldb.changes.differences import Difference


def _reviewing(what: str, app: App) -> AbstractContextManager[object]:
    """Prepare for a review command, and return its spinner."""
    # Do not point to another command for further warnings: none knows what the lock leaves out.
    app.rest_listed_by = None
    # Skills are copied to a temporary folder. A normal exit on these signals removes it.
    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _exit_on_signal)
    return working(what, app.quiet)


def _exit_on_signal(number: int, _frame: object) -> None:
    sys.exit(128 + number)


@click.command()
@json_option
@click.pass_obj
def lock(app: App, as_json: bool) -> int:
    """Write skilldb.lock for every skill in the repository.

    Exits 3 if something could not be seen.

    \b
    Example:
      skilldb lock
    """
    with _reviewing("Locking", app):
        locked = app.index.lock(app.cwd)
    if as_json:
        print_json(locked)
    else:
        verb = "written" if locked.changed else "unchanged"
        noun = "skill" if locked.skills == 1 else "skills"
        path = short(locked.path, app.cwd)
        print(one_line(f"{path}: {verb}, {locked.skills} {noun}"))
    return app.audit_status()


@click.command()
@click.option("--local", is_flag=True, help="Add your own skills that displace a locked one.")
@format_options
@click.pass_obj
def verify(app: App, local: bool, form: str, as_json: bool) -> int:
    """Check the repository against skilldb.lock.

    Exits 1 if they differ, and otherwise 3 if something could not be seen.

    \b
    Example:
      skilldb verify --format markdown
    """
    with _reviewing("Verifying", app):
        differences = app.index.verify(app.cwd, local=local)
    if as_json:
        form = "json"
    title = "Differences from skilldb.lock"
    report_differences(form, title, differences + _unguarded(app, form), app.unseen, "error")
    if form == "text":
        if differences:
            note("Review these, then run `skilldb lock` to accept them.")
        elif not app.unseen:
            note("The skills match the lock.")
    return app.audit_status(bool(differences))


def _unguarded(app: App, form: str) -> list[Difference]:
    """These are no differences, but a report is often read without its warnings."""
    from skilldb.changes.differences import Difference

    found = [] if form == "text" else app.problems("unguarded")
    return [Difference("unguarded", "", each.path, detail=each.cause) for each in found]


@click.command()
@click.argument("base", metavar="REV")
@click.argument("head", metavar="[REV]", required=False)
@click.option("--exit-code", is_flag=True, help="Exit as verify does: 1, 3 or 0.")
@click.option("--worktree", is_flag=True, help="Include the edits that are not committed.")
@format_options
@click.pass_obj
def diff(
    app: App, base: str, head: str | None, exit_code: bool, worktree: bool, form: str, as_json: bool
) -> int:
    """Show what a branch does to the skills.

    With one revision: what HEAD changed since it parted from REV. With two: how they differ.

    \b
    Example:
      skilldb diff HEAD --worktree
    """
    with _reviewing("Comparing", app):
        differences = app.index.diff(base, head, app.cwd, worktree=worktree)
    if as_json:
        form = "json"
    left_out = app.unseen + app.problems("uncommitted")
    report_differences(form, "Changes to skills", differences, left_out, "note")
    if form == "text" and not differences and not app.unseen:
        note(f"No {'' if worktree else 'committed '}change touches a skill.")
    if exit_code:
        return app.audit_status(bool(differences))
    return 0
