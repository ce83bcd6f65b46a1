"""A report as Markdown, to be posted as a comment on a pull request.

Names, paths and messages are untrusted. They are always written as code, where nothing is markup,
a mention or a link.
"""

import re
from collections import Counter

from skilldb.cli.annotation import Annotation
from skilldb.cli.output import visible_diff
from skilldb.text import one_line

_COMMENT_CHARACTERS = 60_000  # GitHub refuses a comment of more than 65,536.
_WHAT_A_SKILL_IS = "A skill is a set of instructions and scripts that coding agents follow."
_COUNTED_AS = {
    **{kind: kind for kind in ("added", "changed", "moved", "removed")},
    "winner": "taken over by another skill",
    "config": "with other settings",
    "not-locked": "not locked",
    "unguarded": "in effect but not in git",
}
_GAINS = {
    "tool": "may use tools without asking",
    "hook": "runs commands when the agent reaches an event",
    "shell": "runs a command as it loads",
    "script": "brings scripts",
    "mcp": "uses MCP servers",
    "host": "names hosts",
}


def markdown_report(title: str, annotations: list[Annotation]) -> str:
    """Counts, gains, the annotations and then their diffs, as far as they fit in one comment."""
    text = f"### {title}\n\n"
    if not annotations:
        return text + "Nothing to report.\n"

    text += _counts(annotations)
    parts = _gains(annotations)
    parts += [_list_item(annotation) for annotation in annotations]
    for annotation in annotations:
        if annotation.diff:
            parts.append(f"\n{_place(annotation)}\n\n{_diff_block(annotation.diff)}")

    left_out = 0
    for part in parts:
        if len(text) + len(part) <= _COMMENT_CHARACTERS:
            text += part
        else:
            left_out += 1
    if left_out:
        text += f"\n{left_out} more findings or diffs do not fit in a comment.\n"
    return text


def _counts(annotations: list[Annotation]) -> str:
    counts = Counter(_COUNTED_AS.get(each.rule, each.level) for each in annotations)
    parts = []
    for what, count in counts.items():
        is_plural = count > 1 and what in ("error", "warning")
        parts.append(f"{count:,} {what}{'s' if is_plural else ''}")
    return f"**{', '.join(parts)}.** {_WHAT_A_SKILL_IS}\n\n"


def _gains(annotations: list[Annotation]) -> list[str]:
    """The section on what skills can newly do, in parts, up to the heading of the rest."""
    parts = []
    for each in annotations:
        by_kind: dict[str, list[str]] = {}
        for fact in each.gains:
            by_kind.setdefault(fact.partition(":")[0], []).append(_code_span(fact))
        for kind, facts in by_kind.items():
            parts.append(
                f"- {_code_span(each.name)} {_GAINS.get(kind, 'has')}: {', '.join(facts)}\n"
            )
    if not parts:
        return []
    return ["#### What they can newly do\n\n", *parts, "\n#### All changes\n\n"]


def _list_item(annotation: Annotation) -> str:
    item = f"- **{annotation.rule}** "
    if annotation.name:
        item += f"{_code_span(annotation.name)} at "
    item += _place(annotation)
    if annotation.message:
        item += f": {_code_span(annotation.message)}"
    return item + "\n"


def _place(annotation: Annotation) -> str:
    if annotation.line > 1:
        return _code_span(f"{annotation.path}:{annotation.line}")
    return _code_span(annotation.path)


def _code_span(text: str) -> str:
    text = one_line(text)
    if "`" not in text:
        return f"`{text}`"
    fence = _fence(text, shortest=1)
    return f"{fence} {text} {fence}"


def _diff_block(diff: str) -> str:
    text = visible_diff(diff)
    fence = _fence(text, shortest=3)
    return f"{fence}diff\n{text}{fence}\n"


def _fence(text: str, shortest: int) -> str:
    """More backticks than any run of them in the text, so that the text cannot close the fence."""
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(shortest, longest_run + 1)
