"""A report as Markdown, to be posted as a comment on a pull request.

Names, paths and messages are untrusted. They are always written as code, where nothing is markup,
a mention or a link.
"""

import re

from skilldb.cli.annotation import Annotation
from skilldb.cli.output import visible_diff
from skilldb.text import one_line

_COMMENT_CHARACTERS = 60_000  # GitHub refuses a comment of more than 65,536.


def markdown_report(title: str, annotations: list[Annotation]) -> str:
    """A list of the annotations and then their diffs, as far as they fit in one comment."""
    text = f"### {title}\n\n"
    if not annotations:
        return text + "Nothing to report.\n"

    parts = [_list_item(annotation) for annotation in annotations]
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
