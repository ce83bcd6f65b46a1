"""Downloads one entry of an index, and publishes it in the cache as a verified version."""

import os
import shutil
import time
from concurrent.futures import FIRST_EXCEPTION, wait
from functools import partial
from typing import NamedTuple

from skilldb import diskpath, limits
from skilldb.model.layout import SKILL_FILE
from skilldb.remote import cache
from skilldb.remote.budget import Budget
from skilldb.remote.client import Client, decode_body, resolve
from skilldb.remote.listing import Offer, looks_like_html
from skilldb.remote.pool import Pool
from skilldb.remote.state import CachedEntry, RemoteError, Response


class Downloader(NamedTuple):
    """Downloads the entries of one index. Several threads may use it at once."""

    client: Client
    requests: Pool  # Runs the requests for an entry's files side by side.
    source: str  # The source's folder in the cache.
    index_url: str
    trust_dates: bool

    def entry(self, offer: Offer, held: CachedEntry | None) -> CachedEntry:
        """Bring one entry up to date. `held` is its intact version in the cache, if any."""
        with cache.staging(self.source) as scratch:
            staged = diskpath.join(scratch, "skill")
            if offer.type == "files":
                return self._from_files(offer, held, staged)
            if offer.type == "archive":
                response = self._get_archive(offer, scratch, staged)
            else:
                url = resolve(self.index_url, offer.url)
                response = self._get(url, diskpath.join(staged, SKILL_FILE), _skill_budget(), None)
                _check_digest(offer, response)
            return self._publish(offer, staged, response, {})

    def _from_files(self, offer: Offer, held: CachedEntry | None, staged: str) -> CachedEntry:
        """Update an entry in 0x0's format, which has a URL for each file."""
        now = time.time()
        files = self._get_files(offer, held, staged)
        if held:
            if _hashes(files) == _hashes(held.files):
                unchanged = held.response._replace(checked_at=now, status=304, error=None)
                return held._replace(response=unchanged, files=files)
            self._copy_unchanged(files, held, staged)
        response = Response(
            url=self.client.shown(self.client.url(offer.name)),
            status=200,
            size=sum(file.size or 0 for file in files.values()),
            fetched_at=now,
            checked_at=now,
        )
        return self._publish(offer, staged, response, files)

    def _publish(
        self, offer: Offer, staged: str, response: Response, files: dict[str, Response]
    ) -> CachedEntry:
        """Move `staged` into the cache. `files` holds the responses for files that had a URL."""
        contents = cache.contents(staged)
        if SKILL_FILE not in contents:
            raise RemoteError(f"the archive has no {SKILL_FILE} at its top")
        for path, (digest, size, _) in contents.items():
            file = files.get(path) or Response(fetched_at=response.fetched_at)
            files[path] = file._replace(sha256=digest, size=size)
        version = cache.version_of(contents)
        cache.publish(staged, cache.on_disk(self.source, f"{offer.name}/{version}"))
        return CachedEntry(offer.name, offer.type, offer.digest, version, False, response, files)

    def _get(self, url: str, path: str, budget: Budget, known: Response | None) -> Response:
        """Download one file to `path`. After a 304, the file there is empty."""
        known = validators(known, self.trust_dates)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w+b") as file:
            answer = self.client.get(url, file, budget, known)
            file.seek(0)
            if os.path.basename(path) == SKILL_FILE and looks_like_html(file.read(512)):
                raise RemoteError("the server sent an HTML page")
        return answer.response

    def _get_files(
        self, offer: Offer, held: CachedEntry | None, staged: str
    ) -> dict[str, Response]:
        """Download the entry's files side by side. The first failure cancels the rest."""
        budget = _skill_budget()
        known = held.files if held else {}

        def get(path: str) -> Response:
            url = self.client.url(f"{offer.name}/{path}")
            try:
                response = self._get(url, cache.on_disk(staged, path), budget, known.get(path))
            except RemoteError as error:
                raise RemoteError(f"{path}: {error}", error.status, error.retry_after) from None
            if response.status == 304:
                budget.spend(response.size or 0)  # Unchanged files are part of the skill's size.
            return response

        futures = {path: self.requests.submit(partial(get, path)) for path in offer.files}
        done, pending = wait(futures.values(), return_when=FIRST_EXCEPTION)
        for future in pending:
            future.cancel()
        wait(pending)  # Nothing may still write to the staging folder when it is removed.
        for future in done:
            future.result()  # Raises the failure itself, and not a cancellation that it caused.
        return {path: future.result() for path, future in futures.items()}

    def _copy_unchanged(self, files: dict[str, Response], held: CachedEntry, staged: str) -> None:
        """Take the files that the server answered with 304 from the version in the cache."""
        old = cache.on_disk(self.source, f"{held.name}/{held.version}")
        for path, response in files.items():
            if response.status == 304:
                shutil.copyfile(cache.on_disk(old, path), cache.on_disk(staged, path))

    def _get_archive(self, offer: Offer, scratch: str, staged: str) -> Response:
        """Download an archive, check its digest, and unpack it into `staged`."""
        from skilldb.remote.archive import unpack

        url = resolve(self.index_url, offer.url)
        path = diskpath.join(scratch, "archive")
        with open(path, "wb") as file:
            answer = self.client.get(url, file, _skill_budget(), None, decode=False)
        response = answer.response

        # Some servers label a .tar.gz as gzip-encoded and send it as it is, while others really
        # compress it again. Only the digest tells which, so try the bytes as sent first.
        encoding = answer.headers.get("Content-Encoding")
        if encoding and not _has_digest(offer, response):
            decoded_path = diskpath.join(scratch, "decoded")
            with open(path, "rb") as body, open(decoded_path, "wb") as decoded:
                sha256, size = decode_body(body, encoding, decoded, _skill_budget())
            path = decoded_path
            response = response._replace(sha256=sha256, size=size)
        _check_digest(offer, response, as_sent=answer.response)

        os.mkdir(staged)
        unpack(path, staged)
        return response


def validators(known: Response | None, trust_dates: bool) -> Response | None:
    """What to make a conditional request with.

    A rollback gives a file an older date, which the server reports as "not modified". So the date
    is left out unless it is trusted.
    """
    if known is None or trust_dates:
        return known
    return known._replace(last_modified=None)


def _skill_budget() -> Budget:
    return Budget(limits.REMOTE_SKILL_BYTES, "the skill")


def _hashes(files: dict[str, Response]) -> dict[str, str | None]:
    return {path: file.sha256 for path, file in files.items()}


def _has_digest(offer: Offer, response: Response) -> bool:
    return offer.digest == f"sha256:{response.sha256}"


def _check_digest(offer: Offer, response: Response, as_sent: Response | None = None) -> None:
    """Raise unless the download has its digest. `as_sent` describes it before it was decoded."""
    if _has_digest(offer, response):
        return
    found = response.sha256
    if as_sent and as_sent.sha256 != response.sha256:
        found = f"{as_sent.sha256} as sent, and {response.sha256} decoded"
    raise RemoteError(f"the download does not match its digest (it is {found})")
