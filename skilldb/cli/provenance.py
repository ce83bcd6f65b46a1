"""provenance, copies and where."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from skilldb import diskpath
from skilldb.cli.app import FINDINGS, UNSEEN, App, complete_name, json_option
from skilldb.cli.output import note, print_diff, print_json, short, table, working
from skilldb.model.skill import ACTIVE
from skilldb.text import counted, one_line

if TYPE_CHECKING:
    from skilldb import Provenance, ProvenanceRow, Sighting, Upstream

Row = tuple[str, object]


@click.command()
@click.argument("name", metavar="[NAME|PATH]", required=False, shell_complete=complete_name)
@click.option("--upstream", metavar="REPO", help="Find the nearest version in this path or URL.")
@click.option("-p", "--patch", is_flag=True, help="With --upstream, show the local edits.")
@json_option
@click.pass_obj
def provenance(app: App, name: str | None, upstream: str | None, patch: bool, as_json: bool) -> int:
    """Show where a skill came from, or a table for all.

    \b
    Example:
      skilldb provenance deploy
    """
    if patch and not upstream:
        raise click.UsageError("-p goes with --upstream; `skilldb log -p` shows past edits")
    with working("Reading the history", app.quiet):
        found = app.index.provenance(name, app.cwd, upstream=upstream, patch=patch)
    rows = found if isinstance(found, list) else [found]
    if as_json:
        print_json(found)
    elif isinstance(found, list):
        _print_table(app, found, with_upstream=bool(upstream))
    else:
        lines = [*_history(app, found), *_origin(found, bool(upstream)), *_contents(found)]
        table((), (line for line in lines if line[1] is not None))
    for row in rows:
        if row.upstream and row.upstream.diff and not as_json:
            print_diff(row.upstream.diff)
    if name is None or upstream:
        return app.audit_status()
    return 0


def _history(app: App, found: Provenance) -> Iterator[Row]:
    skill, git, added = found.skill, found.git, found.added
    yield "name", skill.name
    yield "status", None if skill.status == ACTIVE else skill.status
    yield "source", f"{skill.source} {found.found_in}"
    yield "config", found.config_file and f"{found.config_file}:{found.config_line}"
    yield "found at", skill.location
    yield from (("also at", path) for path in skill.also_at)
    yield "real path", found.real_path
    yield "agents", ", ".join(skill.agents) or None
    if added:
        yield "added", f"{added.commit[:12]} {added.date} {added.author}"
    elif git and git.is_shallow and git.status not in ("untracked", "ignored"):
        yield "added", "unknown, as this clone is shallow"
    yield from (("git", each.cause) for each in app.problems("no-history"))
    yield "first seen", found.first_seen
    yield "last changed", found.last_changed or (found.first_seen and "not since")
    yield (
        "last used",
        found.last_used
        and f"{found.last_used} ({counted(found.uses or 0, 'use')}, as of the last `usage`)",
    )
    yield from (("shadows", other.location) for other in found.shadows)
    if git:
        yield "git remote", git.remote
        yield "git commit", git.commit and f"{git.commit[:12]} {git.date} {git.author}"
        yield "git status", git.status


def _origin(found: Provenance, with_upstream: bool) -> Iterator[Row]:
    if origin := found.origin:
        yield "origin", " ".join(filter(None, (origin.source, origin.path, origin.revision)))
        yield "record", f"{origin.record} (a claim, unverified)"
        yield "state", origin.state
    if remote := found.remote:
        yield from (("cache", remote["state"]), ("digest", remote["digest"]))
        yield from ((key.replace("_", " "), value) for key, value in remote["response"].items())
    if with_upstream:
        yield "upstream", _upstream_words(found.upstream) or "no skill there is like it"
        yield from (
            ("local edit", path) for path in (found.upstream.edited if found.upstream else ())
        )
    yield "licence", found.licence


def _contents(found: Provenance) -> Iterator[Row]:
    yield from (("can", fact) for fact in found.capabilities)
    for path, (sha256, executable, link) in found.files.items():
        more = " (executable)" * executable + (f" -> {link}" if link else "")
        yield "file", f"{sha256 or '-'} {path}{more}"


def _upstream_words(upstream: Upstream | None) -> str:
    if upstream is None:
        return ""
    edits = f"{counted(len(upstream.edited), 'file')} edited" if upstream.edited else "not edited"
    behind = f"{counted(upstream.behind, 'commit')} behind" if upstream.behind else "up to date"
    return f"{upstream.path} at {upstream.commit[:12]} ({upstream.date[:10]}), {edits}, {behind}"


def _print_table(app: App, found: list[ProvenanceRow], with_upstream: bool) -> None:
    is_terminal = sys.stdout.isatty()
    repeated = {name for name, n in Counter(row.skill.name for row in found).items() if n > 1}
    rows = []
    for skill, origin, licence, added, changed, capabilities, upstream in found:
        source, state = (origin.source, origin.state) if origin else ("local", "")
        author = added.author if added else ""
        if is_terminal:
            name = short(skill.whole, app.cwd) if skill.name in repeated else skill.name
            kinds = ", ".join(dict.fromkeys(fact.partition(":")[0] for fact in capabilities))
            author, licence = author.partition(" <")[0], _clipped(licence or "")
            row = [name, source, state, licence, author, (changed or "")[:10], kinds]
        else:
            row = [skill.name, source, state, licence or "", author, changed or ""]
            row += [" ".join(capabilities), skill.location]
        rows.append(row + [_upstream_words(upstream)] * with_upstream)
    headings = ["name", "origin", "state", "licence", "added by", "changed", "can"]
    table(headings + ["upstream"] * with_upstream, rows)
    if not rows:
        note("The repository and the home have no skills.")


def _clipped(text: str, most: int = 16) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


@click.command()
@click.argument("name", metavar="[NAME|PATH]", required=False, shell_complete=complete_name)
@click.option("-p", "--patch", is_flag=True, help="Show how each differs from the last changed.")
@json_option
@click.pass_obj
def copies(app: App, name: str | None, patch: bool, as_json: bool) -> int:
    """Group the skills that are copies of each other.

    Covers the whole repository and the home, whatever the skills' names and agents.

    \b
    Example:
      skilldb copies
    """
    with working("Comparing the skills", app.quiet):
        families = app.index.copies(name, app.cwd, patch=patch)
    if as_json:
        print_json(families)
        return app.audit_status()
    rows = []
    for number, family in enumerate(families, 1):
        for copy in family.copies:
            kind = "last changed" if copy.last_changed else copy.kind
            place = short(copy.skill.whole, app.cwd)
            rows.append((number, kind, f"{int(copy.similarity * 100)}%", copy.skill.name, place))
    table(("family", "copy", "alike", "name", "location"), rows)
    for diff in (copy.diff for family in families for copy in family.copies if copy.diff):
        print()
        print_diff(diff)
    if not rows and not app.unseen:
        note("No skill is a copy of another." if name is None else "It has no copies.")
    return app.audit_status()


def criteria_options(command: Any) -> Any:
    """What `where` and `fleet where` both take."""
    path = click.Path(readable=False)
    for option in (
        click.option("--like", metavar="PATH", type=path, help="Near copies, or a shared script."),
        click.option("--origin", metavar="PATTERN", help="Skills recorded as from this source."),
        click.option("--name", metavar="PATTERN", help="Skills with this name; * and ? work."),
        click.argument("content", metavar="[SHA256|FILE]", type=path, required=False),
    ):
        command = option(command)
    return command


@click.command()
@criteria_options
@click.option("--text", metavar="STRING", help="Text files that hold STRING, in any letter case.")
@json_option
@click.pass_obj
def where(app: App, /, content: str | None, as_json: bool, **criteria: str | None) -> int:
    """Find every place where a skill or a file is, or was.

    Searches the home, and each known repository with its git history. A skill must fit all that
    is given. Exits 1 if none does, or 3 if something could not be searched either.

    \b
    Example:
      skilldb where .zeroxzero/skills/deploy/SKILL.md
    """
    with working("Searching", app.quiet):
        found = app.index.where(content, app.cwd, **criteria)
    if as_json:
        print_json(found)
    else:
        rows = []
        for each in found:
            now = "present" if each.present else "gone"
            place = (short(each.repository, app.cwd), _file_of(each, app.cwd))
            rows.append(
                (each.time, now, each.name, *place, (each.commit or "")[:10], each.last_used)
            )
        used = "last used" if any(each.last_used for each in found) else ""
        table(("since", "now", "skill", "repository", "file", "commit", used), rows)
    if not app.quiet:
        sys.stdout.flush()
        print(one_line(found.searched + " Nothing fits." * (not found)), file=sys.stderr)
    if found:
        return 0
    return UNSEEN if app.unseen or app.problems("shallow-history") else FINDINGS


def _file_of(sighting: Sighting, cwd: str | None) -> str:
    if sighting.url:
        return f"{sighting.url} {sighting.file}"
    return short(diskpath.join(os.path.dirname(sighting.location), sighting.file), cwd)
