"""A report as SARIF 2.1.0, the JSON format that GitHub's code scanning takes."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from skilldb import __version__
from skilldb.cli.annotation import Annotation
from skilldb.review import LOCK_FILE
from skilldb.text import one_line

# GitHub keeps this many results of a run, and rejects the whole file if it has over 25,000.
MOST_RESULTS = 5_000
_LEVELS = ("error", "warning", "note")  # The most severe first.


def sarif_report(annotations: list[Annotation]) -> dict[str, Any]:
    # Imported here, so that only a SARIF report pays for the texts.
    from skilldb.cli.sarif_rules import rule

    by_severity = sorted(annotations, key=lambda annotation: _LEVELS.index(annotation.level))
    kept = by_severity[:MOST_RESULTS]
    rule_ids = sorted({annotation.rule for annotation in kept})
    rules = [rule(rule_id) for rule_id in rule_ids]
    driver = {"name": "skilldb", "version": __version__, "rules": rules}
    run: dict[str, Any] = {
        "tool": {"driver": driver},
        "results": [_result(annotation) for annotation in kept],
    }
    if left_out := len(annotations) - len(kept):
        run["invocations"] = [_invocation(left_out)]
        run["properties"] = {"resultsLeftOut": left_out}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    }


def _invocation(left_out: int) -> dict[str, Any]:
    """SARIF's place for a remark about the run itself."""
    text = (
        f"Left out the least severe {left_out:,} of {MOST_RESULTS + left_out:,} results, "
        f"as GitHub keeps only {MOST_RESULTS:,}. Use --json to see them all."
    )
    notification = {"level": "warning", "message": {"text": text}}
    return {"executionSuccessful": True, "toolExecutionNotifications": [notification]}


def _result(annotation: Annotation) -> dict[str, Any]:
    message_parts = []
    if annotation.name:
        message_parts += [annotation.name, annotation.rule]
    if annotation.message:
        message_parts.append(annotation.message)
    path = annotation.path
    if "://" in path:
        # A remote skill has no file in the repository. Point at the lock, and name the URL.
        message_parts.append(path)
        path = LOCK_FILE

    place = {"artifactLocation": {"uri": _uri(path)}, "region": {"startLine": annotation.line or 1}}
    return {
        "ruleId": annotation.rule,
        "level": annotation.level,
        "message": {"text": _escape(": ".join(message_parts))},
        "locations": [{"physicalLocation": place}],
    }


def _uri(path: str) -> str:
    return Path(path).as_uri() if Path(path).is_absolute() else quote(os.fsencode(path))


def _escape(message: str) -> str:
    """One line, with a backslash before each bracket or backslash. In SARIF brackets make links."""
    return re.sub(r"[\\\[\]]", r"\\\g<0>", one_line(message))
