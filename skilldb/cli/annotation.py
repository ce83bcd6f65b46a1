"""The one shape that differences and problems take in a Markdown or SARIF report."""

from collections.abc import Sequence
from typing import NamedTuple


class Annotation(NamedTuple):
    """A message attached to a line of a file, as a code review shows it."""

    rule: str  # A problem's code, or a difference's kind.
    level: str  # The severity, in SARIF's words.
    path: str
    line: int  # 0 where no line applies.
    message: str
    name: str = ""  # The skill's name, for a difference.
    diff: str | None = None
    gains: Sequence[str] = ()  # What a difference newly lets the skill do.
