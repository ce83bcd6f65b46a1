"""What is remembered of a remote source."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from skilldb.remote.terms import DEFAULT_MAX_AGE

Progress = Callable[[int, int, int], None]  # Entries done, entries in all, bytes so far.


class RemoteError(Exception):
    """Why a request or a download failed, in words that hold no secret."""

    def __init__(self, cause: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.status = status
        self.retry_after = retry_after


class Response(NamedTuple):
    """What a server last said about one URL, and when to ask again. The URLs hold no secrets."""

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


class CachedEntry(NamedTuple):
    """An entry of an index, and the last good version of it."""

    name: str
    type: str
    digest: str | None  # Of the download, if the index gives one.
    version: str | None  # The hash that names its folder in the cache. None if never downloaded.
    damaged: bool  # The folder no longer matches that hash.
    response: Response
    files: dict[str, Response]

    @property
    def usable(self) -> bool:
        return self.version is not None and not self.damaged


class SourceState(NamedTuple):
    """One source: the response to the request for its index, and the entries of that index."""

    format: str | None = None
    max_age: float = DEFAULT_MAX_AGE  # How long the index stays fresh, before `Age` is subtracted.
    unfinished: bool = False  # A lookup's wait ran out, and the next carries on.
    response: Response = Response()
    entries: Sequence[CachedEntry] = ()
