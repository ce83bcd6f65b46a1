"""What is remembered of a remote source."""

from collections.abc import Sequence
from typing import NamedTuple

DEFAULT_MAX_AGE = 3600.0
SHORTEST_MAX_AGE = 60.0
LONGEST_MAX_AGE = 86400.0
RETRY_AFTER_FAILURE = 300.0

FILES_FORMAT, DISCOVERY_FORMAT = "0x0", "0.2.0"
INVALID = "invalid"  # The type of an entry that the index describes wrongly.


class RemoteError(Exception):
    """Why a request or a download failed, in words that hold no secret."""

    def __init__(self, cause: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.status, self.retry_after = status, retry_after


class Response(NamedTuple):
    url: str | None = None
    final_url: str | None = None
    status: int | None = None
    etag: str | None = None
    last_modified: str | None = None
    sha256: str | None = None
    size: int | None = None
    fetched_at: float | None = None
    checked_at: float | None = None
    due_at: float | None = None
    error: str | None = None


class Held(NamedTuple):
    """An entry of an index, and the last good version of it."""

    name: str
    type: str
    digest: str | None
    version: str | None
    damaged: bool
    response: Response
    files: dict[str, Response]

    @property
    def usable(self) -> bool:
        return self.version is not None and not self.damaged


class SourceState(NamedTuple):
    format: str | None = None
    max_age: float = DEFAULT_MAX_AGE
    unfinished: bool = False  # A lookup's wait ran out, and the next carries on.
    response: Response = Response()
    entries: Sequence[Held] = ()


def is_due(checked_at: float | None, due_at: float | None, now: float) -> bool:
    """A check that lies in the future means the clock was set back, and proves nothing."""
    return checked_at is None or due_at is None or not checked_at - 1 <= now < due_at
