"""One entry of an index to one verified version in the cache."""

import os
import shutil
import time
from concurrent.futures import wait
from functools import partial
from typing import NamedTuple

from skilldb import limits
from skilldb.discovery.walk import SKILL_FILE
from skilldb.remote import cache
from skilldb.remote.client import Budget, Client, resolve
from skilldb.remote.listing import Offer, looks_like_html
from skilldb.remote.pool import Pool
from skilldb.remote.state import Held, RemoteError, Response


class Downloader(NamedTuple):
    client: Client
    requests: Pool
    source: str  # The source's folder in the cache.
    index_url: str
    trust_dates: bool

    def entry(self, offer: Offer, held: Held | None) -> Held:
        """`held` is the intact version in the cache, if there is one."""
        with cache.staging(self.source) as scratch:
            staged = os.path.join(scratch, "skill")
            budget = Budget(limits.REMOTE_SKILL_BYTES, "the skill")
            if offer.type == "files":
                now = time.time()
                response = Response(self.client.shown(self.client.url(offer.name)), checked_at=now)
                files = self._files(offer, held, staged, budget)
                if held and files.keys() == held.files.keys() and not _any_new(files, held):
                    kept = held.response._replace(checked_at=now, status=304, error=None)
                    return held._replace(response=kept, files=files)
                self._copy_unchanged(files, held, staged)
                size = sum(file.size or 0 for file in files.values())
                response = response._replace(status=200, fetched_at=now, size=size)
            else:
                response, files = self._artifact(offer, scratch, staged, budget), {}

            contents = cache.contents(staged)
            if SKILL_FILE not in contents:
                raise RemoteError(f"the archive has no {SKILL_FILE} at its top")
            for path, (digest, size, _) in contents.items():
                origin = files.get(path) or Response(fetched_at=response.fetched_at)
                files[path] = origin._replace(sha256=digest, size=size)
            version = cache.version_of(contents)
            cache.publish(staged, os.path.join(self.source, offer.name, version))
        return Held(offer.name, offer.type, offer.digest, version, False, response, files)

    def _get(self, url: str, path: str, budget: Budget, known: Response | None) -> Response:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w+b") as file:
            response = self.client.get(url, file, budget, usable(known, self.trust_dates)).response
            file.seek(0)
            if os.path.basename(path) == SKILL_FILE and looks_like_html(file.read(512)):
                raise RemoteError("the server sent an HTML page")
        return response

    def _files(
        self, offer: Offer, held: Held | None, staged: str, budget: Budget
    ) -> dict[str, Response]:
        def get(path: str) -> Response:
            url, known = self.client.url(f"{offer.name}/{path}"), held and held.files.get(path)
            try:
                response = self._get(url, os.path.join(staged, path), budget, known or None)
            except RemoteError as error:
                raise RemoteError(f"{path}: {error}", error.status, error.retry_after) from None
            if response.status == 304:
                budget.spend(response.size or 0)
            return response

        futures = {path: self.requests.submit(partial(get, path)) for path in offer.files}
        done, pending = wait(futures.values(), return_when="FIRST_EXCEPTION")
        for future in pending:
            future.cancel()
        wait(pending)  # Nothing may still write to the staging folder when it is removed.
        for future in done:
            future.result()
        return {path: future.result() for path, future in futures.items()}

    def _copy_unchanged(self, files: dict[str, Response], held: Held | None, staged: str) -> None:
        for path, response in files.items():
            if held and response.status == 304:
                old = os.path.join(self.source, held.name, held.version or "", path)
                shutil.copyfile(old, os.path.join(staged, path))

    def _artifact(self, offer: Offer, scratch: str, staged: str, budget: Budget) -> Response:
        is_archive = offer.type == "archive"
        path = os.path.join(scratch, "archive") if is_archive else os.path.join(staged, SKILL_FILE)
        response = self._get(resolve(self.index_url, offer.url), path, budget, None)
        if f"sha256:{response.sha256}" != offer.digest:
            raise RemoteError(f"the download does not match its digest (it is {response.sha256})")
        if is_archive:
            from skilldb.remote.archive import unpack

            os.mkdir(staged)
            unpack(path, staged)
        return response


def usable(known: Response | None, trust_dates: bool) -> Response | None:
    """What to revalidate with. A rollback makes a file's date older, so a date may not do."""
    return known if known is None or trust_dates else known._replace(last_modified=None)


def _any_new(files: dict[str, Response], held: Held) -> bool:
    return any(file.sha256 != held.files[path].sha256 for path, file in files.items())
