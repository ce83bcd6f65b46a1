"""What is remembered of a remote source."""

from collections.abc import Sequence
from typing import NamedTuple

from skilldb.remote.terms import DEFAULT_MAX_AGE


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
