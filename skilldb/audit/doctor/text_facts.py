"""What `doctor` needs of a skill's text. It is stored, so that a text is searched only once."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from skilldb.audit.doctor.links import possible_targets
from skilldb.parse.fields import line_of
from skilldb.text import first_invisible

KIND = "doctor-1"  # Its number goes up with any change to what this file finds.

# In a value without quotes, YAML takes ` #` for the start of a comment. After a name that is
# probably meant, unless the text goes straight on, as in `#12`.
_UNQUOTED_UP_TO_HASH = r"""[ \t]*:[ \t]++(?!["'|>#])[^\n]*?[ \t]#"""
_CUT_NAME = re.compile(rf"(?m)^name{_UNQUOTED_UP_TO_HASH}(?=\S)")
_CUT_DESCRIPTION = re.compile(rf"(?m)^description{_UNQUOTED_UP_TO_HASH}")


class TextFacts(NamedTuple):
    """The first line is 1."""

    name_line: int
    description_line: int
    body_line: int
    cut_name_lines: Sequence[int]
    cut_description_lines: Sequence[int]
    invisible: tuple[int, str] | None  # As from `invisible_in`.
    possible_targets: Sequence[str]


def facts_of(head: str, body: str) -> TextFacts:
    """`head` is all of the file up to the start of the body."""
    return TextFacts(
        name_line=line_of(head, "name"),
        description_line=line_of(head, "description"),
        body_line=_line_at(head, len(head)),
        cut_name_lines=_lines_matching(_CUT_NAME, head),
        cut_description_lines=_lines_matching(_CUT_DESCRIPTION, head),
        invisible=invisible_in(head + body),
        possible_targets=sorted(possible_targets(body)),
    )


def invisible_in(text: str) -> tuple[int, str] | None:
    """The line and the name of a file's first invisible character, if it has any."""
    if "\n" not in text:  # Carriage returns as line ends have a finding of their own.
        text = text.replace("\r", "\n")
    position = first_invisible(text)
    if position is None:
        return None
    letter = text[position]
    name = f"character U+{ord(letter):04X} {unicodedata.name(letter, '')}".strip()
    return _line_at(text, position), name


def _lines_matching(pattern: re.Pattern[str], text: str) -> list[int]:
    return [_line_at(text, match.start()) for match in pattern.finditer(text)]


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1
