"""doctor."""

import sys
from contextlib import nullcontext, redirect_stdout
from typing import TYPE_CHECKING

import click

from skilldb.cli.app import FINDINGS, App, all_option
from skilldb.cli.output import print_diff, short_within, working
from skilldb.cli.reports import format_options, report_problems
from skilldb.model.problems import ERROR
from skilldb.text import counted, one_line

if TYPE_CHECKING:
    from skilldb.audit.doctor.checkup import Findings
    from skilldb.audit.doctor.fixing import Mending


@click.command()
@all_option
@click.option("--strict", is_flag=True, help="Exit 1 for warnings too.")
@click.option("--fix", is_flag=True, help="First mend the headers that have one plain meaning.")
@click.option("--dry-run", is_flag=True, help="With --fix, only show the edits.")
@click.option(
    "--policy",
    metavar="FILE",
    type=click.Path(readable=False),
    help="Use this file in place of skilldb.toml.",
)
@format_options
@click.pass_obj
def doctor(
    app: App,
    everything: bool,
    strict: bool,
    fix: bool,
    dry_run: bool,
    policy: str | None,
    form: str,
    as_json: bool,
) -> int:
    """List every problem, with its place and its fix.

    Checks each skill that an agent would find here, and each that git has at or below here.

    In CI, add --no-home, so that folders count as trusted. Exits 1 if there is an error.

    \b
    Example:
      skilldb doctor --all
    """
    if dry_run and not fix:
        raise click.UsageError("--dry-run goes with --fix")
    form = "json" if as_json else form
    if fix:
        mendings = app.index.doctor_fix(app.cwd, all=everything, dry_run=dry_run)
        # A report for a program must be all that stdout has.
        with nullcontext() if form == "text" else redirect_stdout(sys.stderr):
            _print_mendings(mendings, app.cwd)
    with working("Checking", app.quiet):
        file = None if policy is None else app.path(policy)
        findings = app.index.doctor(app.cwd, all=everything, policy=file)
    report_problems(form, findings, app.cwd)

    errors = sum(problem.severity == ERROR for problem in findings)
    if form == "text" and sys.stdout.isatty():
        print(_summary(findings, errors))
    elif not app.quiet:
        sys.stdout.flush()
        print(_summary(findings, errors), file=sys.stderr)
    return FINDINGS if errors or (strict and findings) else 0


def _print_mendings(mendings: list[Mending], cwd: str | None) -> None:
    for mending in mendings:
        heading = f"{'fixed' if mending.applied else 'would fix'} {mending.path}"
        if mending.held_back:
            heading = f"not fixed {mending.path}: {mending.held_back}"
        print(one_line(short_within(heading, cwd)))
        print_diff(short_within(mending.diff, cwd))
        print()


def _summary(findings: Findings, errors: int) -> str:
    counts = [counted(errors, "error"), counted(len(findings) - errors, "warning")]
    if findings.ignored:
        counts.append(f"{findings.ignored:,} ignored by skilldb.toml")
    return f"Checked {counted(findings.checked, 'file')}: {', '.join(counts)}."
