"""export."""

import os
import sys

import click

from skilldb import diskpath
from skilldb.cli.app import App
from skilldb.cli.output import working
from skilldb.errors import SkilldbError
from skilldb.fs.reading import reason
from skilldb.fs.writing import replace_file
from skilldb.text import counted, one_line

output_option = click.option(
    "-o", "--output", metavar="FILE", type=click.Path(readable=False), help="Write to FILE."
)


@click.command()
@click.argument("folders", metavar="[FOLDER]...", nargs=-1, type=click.Path(readable=False))
@click.option("--machine", metavar="NAME", help="By default, user@host with a stored random id.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "csv", "cyclonedx", "html"]),
    help="By default jsonl, unless FILE ends in .csv or .html.",
)
@output_option
@click.pass_obj
def export(
    app: App, folders: tuple[str, ...], machine: str | None, form: str | None, output: str | None
) -> int:
    """Write an inventory or a report of this machine's skills.

    Covers the home and every repository at or below the folders, by default this repository.
    It holds no skill's body or files, and makes no request.

    \b
    Example:
      skilldb export -o report.html
    """
    form = form or {".csv": "csv", ".html": "html"}.get(os.path.splitext(output or "")[1], "jsonl")
    with working("Taking the inventory", app.quiet):
        made = app.index.export(folders, app.cwd, machine=machine, format=form)
    skills, projects = counted(made.skills, "skill"), counted(made.projects, "project")
    save(app, made.text, output, f"{skills} of {made.machine}, from {projects},")
    return app.audit_status()


def save(app: App, text: str, output: str | None, about: str) -> None:
    """A collector must never find half of a file, so it is replaced whole."""
    data = text.encode(errors="backslashreplace")
    if output in (None, "-"):
        sys.stdout.buffer.write(data)
        return
    path = app.path(output or "")
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # A device or a pipe.
            with open(path, "wb") as stream:
                stream.write(data)
        else:
            replace_file(diskpath.realpath(path), data)
    except OSError as error:
        raise SkilldbError(f"{output}: cannot be written ({reason(error)})") from None
    if sys.stderr.isatty() and not app.quiet:
        print(one_line(f"Wrote {about} to {output}."), file=sys.stderr)
