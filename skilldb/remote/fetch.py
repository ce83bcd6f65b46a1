"""Brings a source up to date in the background, so that many can be asked at once."""

import io
import shutil
import threading
import time
from concurrent.futures import Future, wait
from functools import partial
from typing import Any, NamedTuple

from skilldb import limits
from skilldb.fs.reading import reason
from skilldb.model.source import Remote
from skilldb.remote import cache, headers, listing
from skilldb.remote.budget import Budget
from skilldb.remote.client import CONNECTIONS, Client
from skilldb.remote.download import Downloader, validators
from skilldb.remote.listing import Offer
from skilldb.remote.pool import Pool
from skilldb.remote.state import CachedEntry, Progress, RemoteError, Response, SourceState
from skilldb.remote.terms import (
    DEFAULT_MAX_AGE,
    INVALID,
    LONGEST_MAX_AGE,
    RETRY_AFTER_FAILURE,
    SHORTEST_MAX_AGE,
    is_due,
)

_PROGRESS_SECONDS = 0.1
_TOO_SLOW = "the server did not finish within a lookup's wait"


class _Index(NamedTuple):
    """A source's index, as just downloaded or confirmed."""

    format: str | None
    offers: list[Offer]
    response: Response
    url: str  # Where it came from, secrets and all.
    max_age: float  # Stored, for a later 304 that has no cache headers.
    fresh_for: float  # The same less the response's Age, which holds for this response only.


class Fetch:
    """One source's update, which runs in the background from its construction.

    With `force`, everything is asked about now, and a date alone is not trusted.
    """

    def __init__(self, remote: Remote, folder: str, before: SourceState, force: bool) -> None:
        self._remote = remote
        self._folder = folder
        self._before = before
        self._force = force
        self._held = {entry.name: entry for entry in before.entries}
        self._stop = threading.Event()
        # Two pools, because an entry's job waits for its requests and must not take their threads.
        self._entries = Pool(CONNECTIONS)
        self._requests = Pool(CONNECTIONS)
        self._client: Client | None = None
        self._jobs: dict[str, Future[CachedEntry]] = {}
        self._received = 0
        self._deadline: float | None = None
        if not force:
            self._deadline = time.monotonic() + _longest_wait(before)
        self._index = self._entries.submit(self._start)

    def finish(self, progress: Progress | None = None) -> SourceState:
        """Wait until it is done or its time is up, and return the source's new state."""
        try:
            self._wait(progress)
            return self._outcome(time.time())
        finally:
            self._stop.set()
            self._entries.close()
            self._requests.close()
            if self._client:
                self._client.close()

    def _wait(self, progress: Progress | None) -> None:
        while pending := self._pending():
            timeout = _PROGRESS_SECONDS
            if self._deadline is not None:
                timeout = self._deadline - time.monotonic()
            if timeout <= 0:
                return
            if progress:
                total = len(self._jobs)
                done = max(0, total - len(pending))
                progress(done, total, self._received)
            wait(pending, timeout=timeout)

    def _pending(self) -> list[Future[Any]]:
        if not self._index.done():
            return [self._index]
        return [job for job in self._jobs.values() if not job.done()]

    def _count(self, size: int) -> None:
        self._received += size

    def _start(self) -> _Index:
        """Get the index, and start a job for each entry that needs a request."""
        for folder in cache.abandoned(self._folder):
            shutil.rmtree(folder, ignore_errors=True)
        client = Client(self._remote, self._stop, self._count)
        self._client = client
        index = self._get_index(client)
        downloader = Downloader(
            client, self._requests, self._folder, index.url, trust_dates=not self._force
        )
        for offer in index.offers:
            if offer.type == INVALID:
                continue
            held = self._usable_copy(offer)
            if held is None or not self._is_current(offer, held):
                job = partial(downloader.entry, offer, held)
                self._jobs[offer.name] = self._entries.submit(job)
        return index

    def _get_index(self, client: Client) -> _Index:
        before = self._before
        known = None
        # A 304 has no body, so allow one only if the stored entries can stand in for the index.
        if all(entry.usable and not entry.response.error for entry in before.entries):
            known = validators(before.response, trust_dates=not self._force)
        body = io.BytesIO()
        budget = Budget(limits.REMOTE_INDEX_BYTES, "the index")
        answer = client.get(client.url("index.json"), body, budget, known)

        if answer.response.status == 304:
            index_format = before.format
            offers = [_offer_of(entry) for entry in before.entries]
            default_lifetime = before.max_age
        else:
            index_format, offers = listing.parse(body.getvalue())
            default_lifetime = DEFAULT_MAX_AGE
        lifetime = headers.lifetime(answer.headers)
        if lifetime is None:
            lifetime = default_lifetime
        max_age = _within_bounds(lifetime)
        fresh_for = _within_bounds(lifetime - headers.age(answer.headers))
        return _Index(index_format, offers, answer.response, answer.url, max_age, fresh_for)

    def _usable_copy(self, offer: Offer) -> CachedEntry | None:
        held = self._held.get(offer.name)
        if held and held.usable and held.type == offer.type:
            return held
        return None

    def _is_current(self, offer: Offer, held: CachedEntry) -> bool:
        """Whether the copy in the cache can be kept without a request."""
        if offer.digest:
            return offer.digest == held.digest
        # Without digests each file must be asked about, unless a recent run that ran out of time
        # already did so for this entry.
        if self._force or held.response.error or set(offer.files) != held.files.keys():
            return False
        return not is_due(held.response.checked_at, held.response.due_at, time.time())

    def _outcome(self, now: float) -> SourceState:
        """The source's state, with the jobs that have finished by now."""
        error: BaseException | None = RemoteError(_TOO_SLOW)
        if self._index.done():
            error = self._index.exception()
        if error:
            return self._before._replace(response=_failed(self._before.response, error, now))

        index = self._index.result()
        fresh_until = now + index.fresh_for
        # Jobs may still be running, so note once which have finished.
        finished = {name for name, job in self._jobs.items() if job.done()}
        late = self._jobs.keys() - finished
        made_progress = any(not self._jobs[name].exception() for name in finished)

        entries = []
        due_at = fresh_until
        for offer in index.offers:
            entry = self._held.get(offer.name) or _never_downloaded(offer)
            if offer.name in late:
                entry = _timed_out(entry, now, made_progress)
            else:
                entry = self._updated(entry, offer, now, fresh_until)
            entries.append(entry)
            due_at = min(due_at, entry.response.due_at or now)
        response = index.response._replace(checked_at=now, due_at=due_at)
        unfinished = bool(late) and made_progress
        return SourceState(index.format, index.max_age, unfinished, response, entries)

    def _updated(
        self, entry: CachedEntry, offer: Offer, now: float, fresh_until: float
    ) -> CachedEntry:
        """The new state of an entry whose job has finished, or that needed none."""
        if offer.type == INVALID:
            refused = entry.response._replace(error=offer.error, checked_at=now, due_at=fresh_until)
            return entry._replace(type=INVALID, response=refused)
        job = self._jobs.get(offer.name)
        if job:
            error = job.exception()
            if error:
                return entry._replace(response=_failed(entry.response, error, now))
            entry = job.result()
        elif not offer.digest:
            return entry  # Nothing confirmed it this time, so it is due when it was before.
        response = entry.response._replace(checked_at=now, due_at=fresh_until, error=None)
        files = {path: file._replace(due_at=fresh_until) for path, file in entry.files.items()}
        return entry._replace(response=response, files=files)


def _longest_wait(before: SourceState) -> float:
    """How long a lookup waits for the server: only briefly if there is a copy to fall back on."""
    has_copy = any(entry.usable for entry in before.entries)
    lacks_entry = any(entry.version is None for entry in before.entries)
    in_first_download = before.unfinished and lacks_entry
    if has_copy and not in_first_download:
        return limits.WAIT_WITH_COPY_SECONDS
    return limits.WAIT_WITHOUT_COPY_SECONDS


def _within_bounds(seconds: float) -> float:
    return min(max(seconds, SHORTEST_MAX_AGE), LONGEST_MAX_AGE)


def _offer_of(entry: CachedEntry) -> Offer:
    return Offer(entry.name, entry.type, tuple(entry.files), digest=entry.digest)


def _never_downloaded(offer: Offer) -> CachedEntry:
    return CachedEntry(offer.name, offer.type, None, None, False, Response(), {})


def _timed_out(entry: CachedEntry, now: float, made_progress: bool) -> CachedEntry:
    response = _failed(entry.response, RemoteError(_TOO_SLOW), now)
    if made_progress:
        # The server is slow but working, so the next lookup carries on without a pause.
        response = response._replace(due_at=now)
    return entry._replace(response=response)


def _failed(response: Response, error: BaseException, now: float) -> Response:
    """The last good response, with what has gone wrong since and when to try again."""
    if isinstance(error, FileExistsError | IsADirectoryError | NotADirectoryError):
        error = RemoteError(cache.FILE_AND_FOLDER)
    elif isinstance(error, OSError):
        error = RemoteError(f"the cache cannot be written ({reason(error)})")
    if not isinstance(error, RemoteError):
        raise error
    pause = min(max(RETRY_AFTER_FAILURE, error.retry_after), LONGEST_MAX_AGE)
    return response._replace(
        status=error.status, error=str(error), checked_at=now, due_at=now + pause
    )
