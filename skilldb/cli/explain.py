"""why, provenance, shadows and agents."""

import os
import sys
from typing import TYPE_CHECKING

import click

from skilldb.agents import NAMES
from skilldb.cli.app import FINDINGS, App, all_option, complete_name, json_option
from skilldb.cli.output import note, print_json, short, status_word, styled, table, working
from skilldb.text import one_line

if TYPE_CHECKING:
    from skilldb.audit.why import Explanation


@click.command()
@click.argument("subject", metavar="NAME|PATH", shell_complete=complete_name)
@json_option
@click.pass_obj
def why(app: App, subject: str, as_json: bool) -> int:
    """Explain which skill wins, or why one is not in effect.

    Exits 1 if the name or the file is not in effect here.

    \b
    Example:
      skilldb why deploy
    """
    answer = app.index.why(subject, app.cwd)
    if as_json:
        print_json(answer)
    else:
        _print_explanation(answer, app.cwd)
    return 0 if answer.in_effect else FINDINGS


def _print_explanation(answer: "Explanation", cwd: str | None) -> None:
    def detail(word: str, path: str, reason: str, fix: str | None) -> None:
        print(f"  {status_word(word.ljust(8))}  {one_line(short(path, cwd))}")
        print(f"            {styled(one_line(reason), dim=True)}")
        if fix:
            print(f"            {styled(one_line('fix: ' + fix), dim=True)}")

    name = styled(one_line(answer.name), bold=True)
    if answer.in_effect:
        print(f"{name} is in effect: {one_line(answer.rule or '')}")
    else:
        print(f"{'this ' if answer.winner else ''}{name} is not in effect here")
    if answer.suggestions:
        print(one_line(f"Did you mean {', '.join(answer.suggestions)}?"))
    if answer.candidates or answer.absent:
        print()
    for skill, order, reason, fix in answer.candidates:
        word = "wins" if skill.status == "active" else skill.status
        detail(word, skill.location, f"source {order}: {reason}", fix)
    for absent in answer.absent:
        detail("not read", absent.location, absent.cause, absent.fix)

    print(f"\n{styled('Sources, in search order', bold=True)}")
    strongest = {each.order: each.skill.status for each in reversed(answer.candidates)}
    rows = []
    for number, line in enumerate(answer.sources, 1):
        source = line.source if line.config else short(line.source, cwd)
        source += f" (from {short(line.config, cwd)})" if line.config else ""
        count = f"{line.files} skill{'s' * (line.files != 1)}" if line.files else "-"
        status = strongest.get(number, "").replace("active", "wins")
        rows.append((f"  {number}", line.kind, source, count, status))
    table((), rows)


@click.command()
@click.argument("name", shell_complete=complete_name)
@json_option
@click.pass_obj
def provenance(app: App, name: str, as_json: bool) -> None:
    """Show where a skill came from.

    \b
    Example:
      skilldb provenance deploy
    """
    found = app.index.provenance(name, app.cwd)
    if as_json:
        return print_json(found)
    skill, git, remote = found.skill, found.git, found.remote
    rows = [
        ("name", skill.name),
        ("source", f"{skill.source} {found.found_in}"),
        ("config", found.config_file and f"{found.config_file}:{found.config_line}"),
        ("found at", skill.location),
        ("real path", found.real_path),
        ("first seen", found.first_seen),
        ("last changed", found.last_changed or (found.first_seen and "not since")),
        *(("shadows", other.location) for other in found.shadows),
    ]
    if git:
        commit = git.commit and f"{git.commit[:12]} {git.date} {git.author}"
        rows += [("git remote", git.remote), ("git commit", commit), ("git status", git.status)]
    if remote:
        rows += [("cache", remote["state"]), ("digest", remote["digest"])]
        rows += [(key.replace("_", " "), value) for key, value in remote["response"].items()]
    for claim in found.claims:
        origin = " ".join(filter(None, (claim.source, claim.url, claim.ref)))
        rows.append(("claim", f"{origin} (unverified, from {claim.file})"))
    for path, (sha256, executable, link) in found.files.items():
        more = " (executable)" * executable + (f" -> {link}" if link else "")
        rows.append(("file", f"{sha256 or '-'} {path}{more}"))
    return table((), (row for row in rows if row[1] is not None))


@click.command()
@all_option
@json_option
@click.pass_obj
def shadows(app: App, everything: bool, as_json: bool) -> None:
    """List the names that are defined more than once.

    A repeated name is an alias (one file), identical (equal files) or a conflict.

    \b
    Example:
      skilldb shadows --all
    """
    with working("Reading the packages", app.quiet or not everything):
        repeats = app.index.shadows(app.cwd, all=everything)
    if as_json:
        return print_json(repeats)
    rows = []
    for repeat in repeats:
        for skill, kind, wins_in in repeat.copies:
            verdict = "wins" if wins_in else "shadowed"
            if everything:
                places = ", ".join(short(package, app.cwd) for package in wins_in)
                verdict = f"wins in {places}" if wins_in else "wins nowhere"
            rows.append((repeat.name, kind or repeat.kind, short(skill.location, app.cwd), verdict))
    table(("name", "kind", "location", "outcome"), rows)
    return None if rows else note("No name is defined twice.")


@click.command()
@json_option
@click.pass_obj
def agents(app: App, as_json: bool) -> None:
    """Compare which agent sees which skill here.

    Within a row, equal letters are equal content, and - is a skill that the agent lacks.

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
        letters = [
            ",".join(chr(ord("A") + contents.index(skill.sha256)) for skill in skills) or "-"
            for skills in by_agent.values()
        ]
        rows.append((name, *letters, "conflict" if differs else ""))
    headings = ("name", *NAMES, "")
    # Letters mean nothing without their columns' names, so a pipe gets the headings too.
    table(headings, rows if sys.stdout.isatty() else [headings, *rows])
    return None if rows else note(f"No agent has a skill in {os.path.abspath(app.cwd or '.')}.")
