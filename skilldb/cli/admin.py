"""The `remote` and `db` groups of commands: looking after URL sources and the database."""

from typing import TYPE_CHECKING

import click

from skilldb.cli.app import FINDINGS, App, json_option
from skilldb.cli.output import note, print_json, table, working
from skilldb.cli.reports import difference_json, print_differences

if TYPE_CHECKING:
    from skilldb.admin.database import DatabaseStatus


@click.group()
def remote() -> None:
    """Inspect, refresh and publish URL sources.

    \b
    Example:
      skilldb remote status
    """


@remote.command("status")
@json_option
@click.pass_obj
def remote_status(app: App, as_json: bool) -> None:
    """Show the state of each URL source. Makes no request.

    \b
    Example:
      skilldb remote status --json
    """
    sources = app.index.remote_status(app.cwd)
    if as_json:
        print_json(sources)
        return
    rows = []
    for source in sources:
        errors = []
        if source.response["error"]:
            errors.append(source.response["error"])
        for entry in source.entries:
            error = entry["response"]["error"]
            if error:
                errors.append(f"{entry['name']}: {error}")
        checked = source.response["checked_at"]
        due = source.response["due_at"]
        rows.append((source.url, source.state, source.skills, checked, due, "; ".join(errors)))
    table(("url", "state", "skills", "checked", "due", "error"), rows)
    if not rows:
        note("No skills.urls are configured here.")


@remote.command()
@click.argument("url", required=False)
@json_option
@click.pass_obj
def refresh(app: App, url: str | None, as_json: bool) -> int:
    """Ask the URL sources now, and say what changed.

    It waits as long as the download keeps moving, and exits 3 if anything failed.

    \b
    Example:
      skilldb remote refresh
    """
    with working("Refreshing", app.quiet) as progress:
        differences = app.index.remote_refresh(url, app.cwd, progress=progress)
    if as_json:
        print_json([difference_json(difference) for difference in differences])
    else:
        print_differences(differences)
        if not differences:
            note("Nothing changed.")
    return app.audit_status()


@remote.command()
@click.argument("out", type=click.Path())
@click.option(
    "--format",
    "index_format",
    type=click.Choice(["0x0", "0.2.0"]),
    default="0x0",
    help="0x0's index (the default), or Agent Skills discovery 0.2.0.",
)
@json_option
@click.pass_obj
def publish(app: App, out: str, index_format: str, as_json: bool) -> None:
    """Write the skills of --dir to OUT, as a site for skills.urls.

    Hidden and git-ignored files are left out. OUT must be new, empty, or an earlier run's.

    \b
    Example:
      skilldb --dir .zeroxzero/skills remote publish site
    """
    if not app.dirs:
        raise click.UsageError("Name the folder to publish: skilldb --dir DIR remote publish OUT")
    if not out:
        raise click.UsageError("OUT is empty.")
    with working("Publishing", app.quiet):
        site = app.index.remote_publish(app.path(out), app.cwd, format=index_format)
    if as_json:
        print_json(site)
        return
    rows = [("published", name) for name in site.skills]
    rows += [("removed", path) for path in site.removed]
    rows += [("left out", path) for path in site.left_out]
    table((), rows)
    note(f"Serve {out}, and list its URL in skills.urls.")


@click.group()
def db() -> None:
    """Administer the database.

    \b
    Example:
      skilldb db status
    """


def _print_status(status: DatabaseStatus, as_json: bool) -> None:
    if as_json:
        print_json(status)
        return
    revision = status.revision or "no database yet"
    if status.revision not in (None, status.latest_revision):
        revision += f" (this skilldb uses {status.latest_revision})"
    rows = [("path", status.path), ("size", f"{status.size / 1e6:.1f} MB"), ("revision", revision)]
    table((), [*rows, *status.counts.items()])


@db.command("status")
@json_option
@click.pass_obj
def db_status(app: App, as_json: bool) -> None:
    """Show the database's path, size, revision and contents.

    \b
    Example:
      skilldb db status
    """
    _print_status(app.index.db_status(), as_json)


@db.command()
@json_option
@click.pass_obj
def upgrade(app: App, as_json: bool) -> None:
    """Apply the migrations now, as first use would.

    \b
    Example:
      skilldb db upgrade
    """
    _print_status(app.index.db_upgrade(), as_json)


@db.command()
@json_option
@click.pass_obj
def check(app: App, as_json: bool) -> int:
    """Check the database's integrity. Exits 1 if it is damaged.

    \b
    Example:
      skilldb db check
    """
    with working("Checking", app.quiet):
        faults = app.index.db_check()
    if as_json:
        print_json({"ok": not faults, "faults": faults})
    elif faults:
        table((), [[fault] for fault in faults])
        note("`skilldb db rebuild` mends the index, and keeps the history that can be read.")
    else:
        table((), [["ok"]])
        if app.index.db_status().revision is None:
            note("There is no database yet.")
    return FINDINGS if faults else 0


@db.command()
@click.argument("file", type=click.Path())
@json_option
@click.pass_obj
def backup(app: App, file: str, as_json: bool) -> None:
    """Write a consistent copy to FILE, which must not exist.

    \b
    Example:
      skilldb db backup skills-backup.db
    """
    app.index.db_backup(app.path(file))
    if as_json:
        print_json({"path": file})
    else:
        note(f"Written to {file}.")


@db.command()
@json_option
@click.pass_obj
def rebuild(app: App, as_json: bool) -> None:
    """Read and parse every known source again. History stays.

    \b
    Example:
      skilldb db rebuild
    """
    with working("Rebuilding", app.quiet):
        status = app.index.db_rebuild()
    _print_status(status, as_json)


@db.command()
@click.option("--older-than", metavar="WHEN", help="Also drop history before an age or a date.")
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@json_option
@click.pass_obj
def gc(app: App, older_than: str | None, dry_run: bool, as_json: bool) -> None:
    """Drop vanished sources and unused cache copies.

    \b
    Example:
      skilldb db gc --older-than 365d --dry-run
    """
    with working("Collecting", app.quiet):
        dropped = app.index.db_gc(app.cwd, older_than=older_than, dry_run=dry_run)
    if as_json:
        print_json(dropped)
        return
    rows = [("source", path) for path in dropped.sources]
    rows += [("cache", path) for path in dropped.cache_folders]
    rows += [("damaged", path) for path in dropped.damaged_files]
    rows += [("baseline", folder) for folder in dropped.baselines]
    if dropped.events or dropped.texts:
        rows.append(("history", f"{dropped.events} events, {dropped.texts} texts"))
    verb = "would drop" if dry_run else "dropped"
    table((), [(verb, kind, what) for kind, what in rows])
    if not rows:
        note("Nothing to drop.")
