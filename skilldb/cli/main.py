"""The `skilldb` command: global options, loading a command when it is called, and errors."""

import os
import sys
from contextlib import suppress
from importlib import import_module

import click

from skilldb import __version__
from skilldb.cli.app import App
from skilldb.cli.options import accept_global_options, global_options
from skilldb.cli.output import error_line
from skilldb.errors import NotFoundError, SkilldbError
from skilldb.fs import parallel
from skilldb.fs.reading import reason

# For each module: the heading in the help, and its commands.
SECTIONS = {
    "lookup": ("Look up", ("list", "show", "debug", "permissions")),
    "explain": ("Explain", ("why", "shadows", "agents")),
    "provenance": ("Trace", ("provenance", "copies", "where")),
    "doctor": ("Check", ("doctor",)),
    "cost": ("Measure", ("cost", "usage")),
    "audit": ("Audit", ("scan", "log", "sql")),
    "review": ("Review", ("lock", "verify", "diff")),
    "serve": ("Serve agents", ("search", "prompt", "watch", "mcp")),
    "export": ("Share", ("export",)),
    "fleet": ("Many machines", ("fleet",)),
    "admin": ("Administer", ("remote", "db")),
}
# `--help` starts with these.
_EVERYDAY = ("list", "show", "why", "doctor", "cost", "usage")

_CLOSED_PIPE = 141  # As for a program that SIGPIPE ends. 0 would hide a failed `verify | head`.


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for _, names in SECTIONS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module, (_, names) in SECTIONS.items():
            if cmd_name in names:
                attribute = "list_" if cmd_name == "list" else cmd_name
                command: click.Command = getattr(import_module(f"skilldb.cli.{module}"), attribute)
                accept_global_options(command)
                return command
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rest = [
            (title, [n for n in names if n not in _EVERYDAY]) for title, names in SECTIONS.values()
        ]
        for heading, names in [("Everyday", list(_EVERYDAY)), *rest]:
            if not names:
                continue
            commands = [(name, self.get_command(ctx, name)) for name in names]
            with formatter.section(heading):
                formatter.write_dl([(n, c.get_short_help_str(64)) for n, c in commands if c])


@click.group(
    cls=LazyGroup,
    params=global_options(hidden=False),
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="skilldb", message="%(prog)s %(version)s")
@click.pass_context
def cli(context: click.Context) -> None:
    """Find, explain and audit the skills that coding agents load.

    These options may also follow the command.

    \b
    Example:
      skilldb -C packages/web why deploy
    """
    if context.invoked_subcommand in ("watch", "mcp"):
        context.obj.uses_events = True
        import gc

        gc.enable()
    parallel.may_fork = sys.platform == "linux" and (os.cpu_count() or 1) > 1


def _unexpected(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"{error.filename}: {reason(error)}" if error.filename else reason(error)
    return f"{type(error).__name__}: {error}; set SKILLDB_DEBUG=1 to see where"


def _discard_output() -> None:
    """Otherwise Python would try again, as it exits, to write what is still buffered."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for descriptor in (1, 2):
        os.dup2(nowhere, descriptor)


def run() -> int:
    """Run the command line, and return the exit status. No traceback reaches the user."""
    if sys.stdout is None:  # Closed by the shell.
        return 2
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
    # Always buffered: under PYTHONUNBUFFERED, Python drops the rest of a write that ends early.
    stdout = sys.stdout = open(  # noqa: SIM115
        sys.stdout.fileno(), "w", encoding="utf-8", errors="backslashreplace", closefd=False
    )
    app, status, message = App(), 0, None
    try:
        status = cli.main(prog_name="skilldb", obj=app, standalone_mode=False) or 0
        sys.stdout.flush()
    except SystemExit as request:
        # Shell completion ends so. So does click on a closed pipe, once it has swapped stdout.
        status = _CLOSED_PIPE if sys.stdout is not stdout else int(request.code or 0)
    except BrokenPipeError:
        status = _CLOSED_PIPE
    except click.Abort, KeyboardInterrupt:
        _discard_output()
        return 130
    except click.ClickException as error:
        error.show()
        status = 2
    except SkilldbError as error:
        status, message = 1 if isinstance(error, NotFoundError) else 2, str(error)
    except Exception as error:
        if os.environ.get("SKILLDB_DEBUG"):
            raise
        status, message = 2, _unexpected(error)
    with suppress(OSError):
        app.print_warnings()
        if message:
            error_line("error", message)
    try:
        sys.stdout.flush()
        stdout.flush()
        sys.stderr.flush()
    except OSError:
        _discard_output()
    return status
