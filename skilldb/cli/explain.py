"""why, shadows and agents."""

import sys

import click

from skilldb import diskpath
from skilldb.agents import NAMES
from skilldb.cli.app import FINDINGS, App, all_option, complete_name, json_option
from skilldb.cli.output import note, print_json, short, table, working
from skilldb.cli.why_report import print_explanation
from skilldb.model.skill import ACTIVE, Skill


@click.command()
@click.argument("subject", metavar="NAME|PATH", shell_complete=complete_name)
@click.option("-v", "--verbose", is_flag=True, help="Add each agent's files and sources.")
@json_option
@click.pass_obj
def why(app: App, subject: str, verbose: bool, as_json: bool) -> int:
    """Explain which skill wins, or why one is not in effect.

    With no --agent, there is a line for each. Exits 1 if none has the name or the file in effect.

    \b
    Example:
      skilldb why deploy
    """
    answer = app.index.why(subject, app.cwd)
    if as_json:
        print_json(answer)
    else:
        print_explanation(answer, app.cwd, verbose)
    return 0 if any(each.in_effect for each in answer.agents.values()) else FINDINGS


@click.command()
@all_option
@json_option
@click.pass_obj
def shadows(app: App, everything: bool, as_json: bool) -> int:
    """List the names that are defined more than once.

    A repeated name is an alias (one file), identical (equal files) or a conflict.

    \b
    Example:
      skilldb shadows --all
    """
    with working("Reading the packages", app.quiet or not everything):
        repeats = app.index.shadows(app.cwd, all=everything)
    if as_json:
        print_json(repeats)
        return app.audit_status()
    rows = []
    for repeat in repeats:
        for skill, kind, wins_in in repeat.copies:
            verdict = "wins" if wins_in else "shadowed"
            if everything:
                places = ", ".join(short(package, app.cwd) for package in wins_in)
                verdict = f"wins in {places}" if wins_in else "wins nowhere"
            rows.append((repeat.name, kind or repeat.kind, short(skill.location, app.cwd), verdict))
    table(("name", "kind", "location", "outcome"), rows)
    if not rows and not app.unseen:
        note("No name is defined twice.")
    return app.audit_status()


@click.command()
@json_option
@click.pass_obj
def agents(app: App, as_json: bool) -> None:
    """Compare which agent sees which skill here.

    Within a row, equal letters are equal content, and - is a skill that the agent lacks. Brackets
    say that it is deferred, that only the user or the model may invoke it, or its permission.

    \b
    Example:
      skilldb agents
    """
    seen = app.index.agents(app.cwd)
    if as_json:
        return print_json(seen)
    rows = []
    for name, by_agent, differs in seen:
        contents = list(dict.fromkeys(s.sha256 for skills in by_agent.values() for s in skills))
        letters = []
        for skills in by_agent.values():
            letters.append(",".join(_cell(skill, contents) for skill in skills) or "-")
        rows.append((name, *letters, "conflict" if differs else ""))
    headings = ("name", *NAMES, "")
    # Letters mean nothing without their columns' names, so a pipe gets the headings too.
    table(headings, rows if sys.stdout.isatty() else [headings, *rows])
    return None if rows else note(f"No agent has a skill in {diskpath.abspath(app.cwd or '.')}.")


def _cell(skill: Skill, contents: list[str | None]) -> str:
    """A letter for the skill's content, and what limits it."""
    letter = chr(ord("A") + contents.index(skill.sha256))
    limits: list[str] = []
    if skill.status != ACTIVE:
        limits.append(skill.status)
    if skill.invoked_by != "both":
        limits.append(skill.invoked_by)
    if skill.permission != "allow":
        limits.append(skill.permission)
    return f"{letter}({' '.join(limits)})" if limits else letter
