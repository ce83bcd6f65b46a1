"""Differences and problems as text, JSON, Markdown or SARIF."""

import os
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import quote

import click

from skilldb import __version__
from skilldb.cli.app import json_option
from skilldb.cli.output import plain, print_diff, print_json, short, table
from skilldb.model.problems import Problem
from skilldb.paths import within, worktree_of
from skilldb.review import LOCK_FILE
from skilldb.text import inert, one_line

if TYPE_CHECKING:
    from skilldb.changes.differences import Difference

F = TypeVar("F", bound=Callable[..., Any])
_COMMENT_CHARACTERS = 60_000  # GitHub refuses a comment of more than 65,536.


class Finding(NamedTuple):
    rule: str
    level: str
    name: str
    path: str
    line: int
    message: str
    diff: str | None = None


def format_options(command: F) -> F:
    forms = click.Choice(["text", "json", "markdown", "sarif"])
    option = click.option("--format", "form", type=forms, default="text", help="How to print.")
    return option(json_option(command))


def difference_json(difference: "Difference", **more: Any) -> dict[str, Any]:
    fields: dict[str, Any] = plain(difference._replace(item=None))
    del fields["item"]
    skill = difference.item._asdict() if difference.item else {}
    return skill | fields | {"summary": difference.summary} | more


def _summary(difference: "Difference") -> str:
    parts = [difference.summary]
    if difference.diff and difference.packages:
        parts.append(f"wins in {', '.join(difference.packages)}")
    if difference.commit:
        parts.append(f"last commit {difference.commit[:12]} by {difference.author}")
    return "; ".join(filter(None, parts))


def print_differences(differences: Sequence["Difference"], cwd: str | None = None) -> None:
    table((), ((d.kind, d.name, short(d.path, cwd), _summary(d)) for d in differences))
    for difference in differences:
        if difference.diff:
            print()
            print_diff(difference.diff)


def report_differences(
    form: str, title: str, differences: Sequence["Difference"], unseen: list[Problem], level: str
) -> None:
    if form == "json":
        print_json([difference_json(difference) for difference in differences])
    elif form == "text":
        print_differences(differences)
    else:
        findings = [
            Finding(
                d.kind,
                level,
                d.name,
                d.path if d.kind == "config" else f"{d.path}/SKILL.md",
                1,
                _summary(d),
                d.diff,
            )
            for d in differences
        ]
        _report(form, title, findings + [_finding(problem, None) for problem in unseen])


def report_problems(form: str, problems: list[Problem], cwd: str | None) -> None:
    if form == "json":
        print_json(problems)
    elif form == "text":
        table(
            (), ((p.severity, p.code, short(p.where, cwd), f"{p.cause}; {p.fix}") for p in problems)
        )
    else:
        folder = os.path.realpath(cwd or ".")
        root = worktree_of(folder) or folder
        _report(form, "skilldb doctor", [_finding(problem, root) for problem in problems])


def _finding(problem: Problem, root: str | None) -> Finding:
    path, message = problem.path, f"{problem.cause}; {problem.fix}"
    if root:
        path = os.path.relpath(path, root) if within(path, root) else path
        message = message.replace(root + os.sep, "")
    return Finding(problem.code, problem.severity, "", path, problem.line, message)


def _report(form: str, title: str, findings: list[Finding]) -> None:
    if form == "sarif":
        print_json(_sarif(findings))
    else:
        print(_markdown(title, findings), end="")


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    """In a code span nothing is markup, a mention or a link."""
    text = one_line(text)
    return f"{_fence(text, 1)} {text} {_fence(text, 1)}" if "`" in text else f"`{text}`"


def _markdown(title: str, findings: list[Finding]) -> str:
    lines, diffs = [], []
    for rule, _, name, path, line, message, diff in findings:
        where = _code(f"{path}:{line}" if line > 1 else path)
        subject = f"{_code(name)} at {where}" if name else where
        lines.append(f"- **{rule}** {subject}{': ' + _code(message) if message else ''}\n")
        if diff:
            shown = inert(diff.replace("\r", "\\r"))
            diffs.append(f"\n{where}\n\n{_fence(shown, 3)}diff\n{shown}{_fence(shown, 3)}\n")
    text, left_out = f"### {title}\n\n" + ("" if findings else "Nothing to report.\n"), 0
    for part in lines + diffs:
        if len(text) + len(part) <= _COMMENT_CHARACTERS:
            text += part
        else:
            left_out += 1
    return text + (
        f"\n{left_out} more findings or diffs do not fit in a comment.\n" if left_out else ""
    )


def _sarif(findings: list[Finding]) -> dict[str, Any]:
    def result(finding: Finding) -> dict[str, Any]:
        # A remote skill has no file in the repository, so its finding is shown at the lock.
        path = LOCK_FILE if "://" in finding.path else finding.path
        uri = ("file://" if os.path.isabs(path) else "") + quote(os.fsencode(path))
        words = [finding.name, finding.rule if finding.name else "", finding.message]
        words += [finding.path] if path != finding.path else []
        text = one_line(": ".join(filter(None, words)))
        place = {"artifactLocation": {"uri": uri}, "region": {"startLine": finding.line or 1}}
        return {
            "ruleId": finding.rule,
            "level": finding.level,
            "message": {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", text)},  # Brackets make links.
            "locations": [{"physicalLocation": place}],
        }

    rules = [{"id": rule} for rule in sorted({finding.rule for finding in findings})]
    driver = {"name": "skilldb", "version": __version__, "rules": rules}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": [result(each) for each in findings]}],
    }
