"""Bringing sources up to date, all at once and within a deadline."""

import io
import shutil
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import Any

from skilldb import limits
from skilldb.discovery.plan import Remote
from skilldb.discovery.reading import reason
from skilldb.remote import cache, listing
from skilldb.remote.client import CONNECTIONS, Budget, Client
from skilldb.remote.download import Downloader, usable
from skilldb.remote.listing import Offer
from skilldb.remote.pool import Pool
from skilldb.remote.state import Held, RemoteError, Response, SourceState
from skilldb.remote.terms import (
    INVALID,
    LONGEST_MAX_AGE,
    RETRY_AFTER_FAILURE,
    SHORTEST_MAX_AGE,
    is_due,
)

Progress = Callable[[int, int, int], None]  # Entries done, entries in all, bytes so far.


def _failed(response: Response, error: BaseException, now: float) -> Response:
    """A response that keeps what was last good and says what went wrong since."""
    if isinstance(error, FileExistsError | IsADirectoryError | NotADirectoryError):
        error = RemoteError("one of its paths would be both a file and a folder in the cache")
    elif isinstance(error, OSError):
        error = RemoteError(f"the cache cannot be written ({reason(error)})")
    if not isinstance(error, RemoteError):
        raise error
    pause = min(max(RETRY_AFTER_FAILURE, error.retry_after), LONGEST_MAX_AGE)
    return response._replace(
        status=error.status, error=str(error), checked_at=now, due_at=now + pause
    )


class Fetch:
    """One source's update, which runs in the background from its construction.

    With `force`, everything is asked about now, and a date alone is not trusted.
    """

    def __init__(self, remote: Remote, folder: str, before: SourceState, force: bool) -> None:
        self._remote, self._folder, self._before, self._force = remote, folder, before, force
        self._held = {entry.name: entry for entry in before.entries}
        self._stop = threading.Event()
        self._entries, self._requests = Pool(CONNECTIONS), Pool(CONNECTIONS)
        self._client: Client | None = None
        self._jobs: dict[str, Future[Held]] = {}
        self._received = 0
        self._index = self._entries.submit(self._start)
        first_time = before.unfinished and any(entry.version is None for entry in before.entries)
        has_copy = any(entry.usable for entry in before.entries) and not first_time
        patience = limits.WAIT_WITH_COPY_SECONDS if has_copy else limits.WAIT_WITHOUT_COPY_SECONDS
        self._deadline = None if force else time.monotonic() + patience

    def finish(self, progress: Progress | None = None) -> SourceState:
        """Wait until it is done or its time is up, and return what was achieved."""
        try:
            while pending := self._pending():
                left = 0.1 if self._deadline is None else self._deadline - time.monotonic()
                if left <= 0:
                    break
                if progress:
                    total = len(self._jobs)
                    progress(max(0, total - len(pending)), total, self._received)
                wait(pending, timeout=left)
            return self._outcome(time.time())
        finally:
            self._stop.set()
            self._entries.close()
            self._requests.close()
            if self._client:
                self._client.close()

    def _pending(self) -> list[Future[Any]]:
        if not self._index.done():
            return [self._index]
        return [job for job in self._jobs.values() if not job.done()]

    def _count(self, size: int) -> None:
        self._received += size

    def _start(self) -> tuple[SourceState, list[Offer]]:
        for folder in cache.abandoned(self._folder):
            shutil.rmtree(folder, ignore_errors=True)
        before = self._before
        client = self._client = Client(self._remote, self._stop, self._count)
        # A 304 has no body, so ask for one only if all that the index said is still at hand.
        complete = all(entry.usable and not entry.response.error for entry in before.entries)
        known = usable(before.response, not self._force) if complete else None
        body, budget = io.BytesIO(), Budget(limits.REMOTE_INDEX_BYTES, "the index")
        answer = client.get(client.url("index.json"), body, budget, known)
        if answer.response.status == 304:
            form, max_age = before.format, before.max_age
            offers = [
                Offer(e.name, e.type, tuple(e.files), digest=e.digest) for e in before.entries
            ]
        else:
            (form, offers), max_age = listing.parse(body.getvalue()), SourceState().max_age
        if answer.max_age is not None:
            max_age = min(max(answer.max_age, SHORTEST_MAX_AGE), LONGEST_MAX_AGE)

        downloader = Downloader(client, self._requests, self._folder, answer.url, not self._force)
        for offer in offers:
            held = self._held.get(offer.name)
            held = held if held and held.usable and held.type == offer.type else None
            if offer.type != INVALID and not (held and self._is_current(offer, held)):
                job = partial(downloader.entry, offer, held)
                self._jobs[offer.name] = self._entries.submit(job)
        return SourceState(form, max_age, False, answer.response), offers

    def _is_current(self, offer: Offer, held: Held) -> bool:
        if offer.digest:
            return offer.digest == held.digest
        # An index without digests proves nothing, but an interrupted run's answers still stand.
        due = is_due(held.response.checked_at, held.response.due_at, time.time())
        same_files = set(offer.files) == held.files.keys()
        return same_files and not (due or self._force or held.response.error)

    def _outcome(self, now: float) -> SourceState:
        late = RemoteError("the server did not finish within a lookup's wait")
        error = self._index.exception() if self._index.done() else late
        if error:
            return self._before._replace(response=_failed(self._before.response, error, now))
        state, offers = self._index.result()
        finished = {name for name, job in self._jobs.items() if job.done()}
        advanced = any(not self._jobs[name].exception() for name in finished)
        unfinished = len(finished) < len(self._jobs) and advanced
        fresh_until = now + state.max_age

        entries = []
        for offer in offers:
            entry = self._held.get(offer.name)
            entry = entry or Held(offer.name, offer.type, None, None, False, Response(), {})
            job = self._jobs.get(offer.name)
            if offer.type == INVALID:
                refused = entry.response._replace(error=offer.error, checked_at=now)
                entry = entry._replace(type=INVALID, response=refused._replace(due_at=fresh_until))
            elif job and offer.name not in finished:
                response = _failed(entry.response, late, now)
                entry = entry._replace(
                    response=response._replace(due_at=now) if advanced else response
                )
            elif job and (error := job.exception()):
                entry = entry._replace(response=_failed(entry.response, error, now))
            elif job or offer.digest:
                entry = job.result() if job else entry
                fresh = entry.response._replace(checked_at=now, due_at=fresh_until, error=None)
                files = {path: f._replace(due_at=fresh_until) for path, f in entry.files.items()}
                entry = entry._replace(response=fresh, files=files)
            entries.append(entry)
        due_at = min([fresh_until, *(entry.response.due_at or now for entry in entries)])
        response = state.response._replace(checked_at=now, due_at=due_at)
        return state._replace(unfinished=unfinished, response=response, entries=entries)
