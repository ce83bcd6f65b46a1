"""Agents' records of conversations, as far as they tell of skills. No other word is kept."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, Literal, NamedTuple

UseKind = Literal["model", "user", "unknown"]  # Who invoked the skill.
# Runs a query with its parameters on an agent's own database, read-only.
RunQuery = Callable[[str, tuple[object, ...]], Iterable[tuple[Any, ...]]]


class Use(NamedTuple):
    """One loading of a skill."""

    ids: tuple[object, ...]  # They stay the same if the agent writes this use down again.
    at: float
    folder: str | None  # The agent's working directory.
    name: str
    location: str | None  # The file that was loaded, if the record says.
    kind: UseKind


class UnknownShapeError(ValueError):
    """A record is about a skill, but is not as this version of skilldb knows it."""


class LineReader:
    """Takes a transcript's records in order. Each agent that writes JSON Lines has a subclass."""

    needles: tuple[bytes, ...] = ()  # A line with none of these is not worth parsing.

    def __init__(self, path: str, memory: dict[str, Any]) -> None:
        self.path = path
        self.memory = memory  # What later lines depend on. It is stored between runs.

    def is_known(self, record: dict[str, Any]) -> bool:
        """Whether the record shows the file to be in this agent's format."""
        raise NotImplementedError

    def uses_in(self, record: dict[str, Any]) -> Iterable[Use]:
        raise NotImplementedError

    def is_waiting(self) -> bool:
        """Whether a use has begun that later lines must confirm. Every line is parsed meanwhile."""
        return False


def time_of(record: dict[str, Any]) -> float | None:
    for key in ("timestamp", "startTime"):
        try:
            return datetime.fromisoformat(record[key]).timestamp()
        except KeyError, TypeError, ValueError, OverflowError:
            continue
    return None


def required(value: Any) -> Any:
    if not value:
        raise UnknownShapeError
    return value
