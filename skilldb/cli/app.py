"""What every command shares: the Index, the warnings, and the exit status that they imply."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import click

from skilldb import diskpath
from skilldb.cli.output import error_line
from skilldb.model.problems import ERROR, Problem
from skilldb.text import inert

if TYPE_CHECKING:
    from skilldb.index import Index

_SHOWN_WARNINGS = 5

FINDINGS, UNSEEN = 1, 3


class App:
    """One run of a command."""

    def __init__(self) -> None:
        # The global options.
        self.cwd: str | None = None
        self.db: str | None = None
        self.agent: str | None = None
        self.dirs: tuple[str, ...] = ()
        self.no_home = False
        self.offline = False
        self.quiet = False
        self.fleet_url: str | None = None

        self.uses_events = False
        self.runs_long = False  # Warnings then print at once, as there is no end to wait for.
        # The command that lists the warnings past the first few. With none, all are printed.
        self.rest_listed_by: str | None = "skilldb doctor"
        self._problems: dict[Problem, None] = {}

    @cached_property
    def index(self) -> Index:
        from skilldb.index import Index

        return Index(
            self.db and self.path(self.db),
            agent=self.agent,
            dirs=map(self.path, self.dirs),
            no_home=self.no_home,
            offline=self.offline,
            on_warning=self._warn,
            events=self.uses_events,
        )

    def path(self, given: str) -> str:
        """A path from the command line, which starts at the folder of -C."""
        return diskpath.join(self.cwd or "", diskpath.expanduser(given))

    def _warn(self, problem: Problem) -> None:
        if self.runs_long and not self.quiet and problem not in self._problems:
            error_line("warning", str(problem))
        self._problems[problem] = None

    def print_warnings(self) -> None:
        if self.quiet or self.runs_long:
            return
        # `doctor` cannot repeat the first of these, so they must not end up in the count.
        problems = sorted(
            self._problems,
            key=lambda p: (not p.code.startswith(("database", "other")), p.severity != ERROR),
        )
        shown = problems[:_SHOWN_WARNINGS] if self.rest_listed_by else problems
        for problem in shown:
            error_line("warning", str(problem))
        if rest := len(problems) - len(shown):
            error_line("warning", f"and {rest} more; `{self.rest_listed_by}` lists them all")

    @property
    def unseen(self) -> list[Problem]:
        return [problem for problem in self._problems if problem.unseen]

    def problems(self, code: str) -> list[Problem]:
        return [problem for problem in self._problems if problem.code == code]

    def audit_status(self, findings: bool = False) -> int:
        """A finding is certain, so it outranks not having seen everything."""
        return FINDINGS if findings else UNSEEN if self.unseen else 0


def json_option[F: Callable[..., Any]](command: F) -> F:
    return click.option("--json", "as_json", is_flag=True, help="Print JSON.")(command)


def all_option[F: Callable[..., Any]](command: F) -> F:
    def widen(context: click.Context, _: click.Parameter, everything: bool) -> bool:
        if everything and context.obj:
            context.obj.rest_listed_by = "skilldb doctor --all"
        return everything

    every = "Cover every package in the repository."
    return click.option("--all", "everything", is_flag=True, callback=widen, help=every)(command)


def complete_name(context: click.Context, _: click.Parameter, typed: str) -> list[Any]:
    from click.shell_completion import CompletionItem

    from skilldb.errors import SkilldbError

    if "/" in typed or typed.startswith("."):
        return [CompletionItem(typed, type="file")]
    app: App = context.obj
    app.offline = True
    try:
        names = {skill.name for skill in app.index.list(diskpath.expanduser(app.cwd or "."))}
    except SkilldbError:
        return []
    # A shell may insert a completion unquoted, so only plain names are offered.
    plain = (name for name in names if all(c.isalnum() or c in "-_.:" for c in name))
    return sorted(name for name in plain if name.startswith(typed) and inert(name) == name)
