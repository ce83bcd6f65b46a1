"""The global options. They may stand before the command or after it."""

from typing import Any

import click
from click.core import ParameterSource

from skilldb import agents


def _keep(context: click.Context, option: click.Parameter, value: Any) -> None:
    assert option.name
    if context.obj and context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE:
        earlier = getattr(context.obj, option.name)
        setattr(context.obj, option.name, earlier + value if option.multiple else value)


def global_options(hidden: bool) -> list[click.Parameter]:
    """Each sets the attribute of its name on the App."""

    def option(*names: str, **more: Any) -> click.Option:
        return click.Option(names, expose_value=False, callback=_keep, hidden=hidden, **more)

    path = click.Path(readable=False)
    return [
        option("-C", "cwd", metavar="DIR", type=path, help="Answer as if started in DIR."),
        option("--db", metavar="FILE", type=path, help="The database. [env: SKILLDB_DB]"),
        option(
            "--agent",
            type=click.Choice((*agents.NAMES, agents.ALL)),
            help="Whose rules apply. [env: SKILLDB_AGENT]",
        ),
        option(
            "--dir",
            "dirs",
            metavar="FOLDER",
            type=path,
            multiple=True,
            help="Search only FOLDER, to any depth. May repeat.",
        ),
        option("--no-home", is_flag=True, help="Leave out the user's and the machine's sources."),
        option("--offline", is_flag=True, help="Make no request."),
        option("-q", "--quiet", is_flag=True, help="Print no warnings."),
    ]


def accept_global_options(command: click.Command) -> None:
    """Let a command, and those below it, take them too. Its help does not repeat them."""
    if not any(option.callback is _keep for option in command.params):
        command.params += global_options(hidden=True)
    if isinstance(command, click.Group):
        for below in command.commands.values():
            accept_global_options(below)
