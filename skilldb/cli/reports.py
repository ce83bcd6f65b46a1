"""Printing differences and problems in the format that `--format` asks for.

Text and JSON are written here. For Markdown and SARIF, each difference or problem becomes an
`Annotation`, which `markdown.py` or `sarif.py` lays out.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from skilldb import diskpath
from skilldb.cli.annotation import Annotation
from skilldb.cli.app import json_option
from skilldb.cli.markdown import markdown_report
from skilldb.cli.output import plain, print_diff, print_json, short, short_within, table
from skilldb.cli.sarif import sarif_report
from skilldb.model.problems import Problem
from skilldb.paths import within, worktree_of

if TYPE_CHECKING:
    from skilldb.changes.differences import Difference


def format_options[F: Callable[..., Any]](command: F) -> F:
    """Give a command `--json`, and `--format` as its parameter `form`."""
    forms = click.Choice(["text", "json", "markdown", "sarif"])
    option = click.option("--format", "form", type=forms, default="text", help="How to print.")
    return option(json_option(command))


def report_differences(
    form: str, title: str, differences: Sequence[Difference], unseen: list[Problem], level: str
) -> None:
    """Print differences in any format.

    Only Markdown and SARIF use the `title`, the severity `level` of a difference, and `unseen`,
    the problems that may have hidden further differences.
    """
    if form == "json":
        print_json([difference_json(difference) for difference in differences])
    elif form == "text":
        print_differences(differences)
    else:
        annotations = [_annotate_difference(difference, level) for difference in differences]
        annotations += [_annotate_problem(problem, None) for problem in unseen]
        _print_annotations(form, title, annotations)


def report_problems(form: str, problems: list[Problem], cwd: str | None) -> None:
    """Print what `doctor` found, in any format."""
    if form == "json":
        print_json(problems)
    elif form == "text":
        rows = [
            (
                problem.severity,
                problem.code,
                short(problem.where, cwd),
                short_within(_cause_and_fix(problem), cwd),
            )
            for problem in problems
        ]
        table((), rows)
    else:
        folder = diskpath.realpath(cwd or ".")
        root = worktree_of(folder) or folder
        annotations = [_annotate_problem(problem, root) for problem in problems]
        _print_annotations(form, "skilldb doctor", annotations)


def difference_json(difference: Difference, **more: Any) -> dict[str, Any]:
    """One flat object: the fields of the skill, then the difference's own, then `more`."""
    skill_fields = difference.item._asdict() if difference.item else {}
    own_fields: dict[str, Any] = plain(difference._replace(item=None))
    del own_fields["item"]
    return {**skill_fields, **own_fields, "summary": difference.summary, **more}


def print_differences(differences: Sequence[Difference], cwd: str | None = None) -> None:
    """A table of the differences, and then their diffs."""
    rows = [
        (difference.kind, difference.name, short(difference.path, cwd), _summary(difference))
        for difference in differences
    ]
    table((), rows)
    for difference in differences:
        if difference.diff:
            print()
            print_diff(difference.diff)


def _summary(difference: Difference) -> str:
    parts = []
    if difference.summary:
        parts.append(difference.summary)
    if difference.diff and difference.packages:
        parts.append(f"wins in {', '.join(difference.packages)}")
    if difference.commit:
        parts.append(f"last commit {difference.commit[:12]} by {difference.author}")
    return "; ".join(parts)


def _cause_and_fix(problem: Problem) -> str:
    return f"{problem.cause}; {problem.fix}"


def _annotate_difference(difference: Difference, level: str) -> Annotation:
    # Only a file can be annotated, and a skill's path is its folder.
    path = difference.item.location if difference.item else difference.path
    if difference.kind == "winner" and not difference.item and not path.endswith(".md"):
        path += "/SKILL.md"
    return Annotation(
        rule=difference.kind,
        level="warning" if difference.kind == "unguarded" else level,
        path=path,
        line=1,
        message=_summary(difference),
        name=difference.name,
        diff=difference.diff,
        gains=difference.gains,
    )


def _annotate_problem(problem: Problem, root: str | None) -> Annotation:
    """Paths below `root` are made relative to it, in the message too."""
    path = problem.path
    message = _cause_and_fix(problem)
    if root:
        message = message.replace(root + "/", "")
        if within(path, root):
            path = diskpath.relpath(path, root)
    return Annotation(problem.code, problem.severity, path, problem.line, message)


def _print_annotations(form: str, title: str, annotations: list[Annotation]) -> None:
    if form == "sarif":
        print_json(sarif_report(annotations))
    else:
        print(markdown_report(title, annotations), end="")
