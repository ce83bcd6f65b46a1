"""HTTP for one source: retries, redirects, size limits, and secrets kept to their origin."""

import hashlib
import re
import threading
import time
from collections.abc import Callable
from email.utils import parsedate_to_datetime
from typing import Any, BinaryIO, NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit, urlunsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.auth import HTTPBasicAuth

from skilldb import __version__
from skilldb.discovery.plan import Remote
from skilldb.remote.state import RemoteError, Response
from skilldb.urls import redact

CONNECTIONS = 24
STALL_SECONDS = 15.0
_LONGEST_RETRY_WAIT = 5
_REDIRECTS = 10


class Budget:
    """The bytes that one skill or index may still take, shared by its parallel downloads."""

    def __init__(self, limit: int, what: str) -> None:
        self._left, self._lock = limit, threading.Lock()
        self._cause = f"{what} is over the limit of {limit >> 20} MiB"

    def spend(self, size: int) -> None:
        with self._lock:
            self._left -= size
            if self._left < 0:
                raise RemoteError(self._cause)


class Answer(NamedTuple):
    response: Response
    url: str  # Where the answer came from, secrets and all, to resolve links against.
    max_age: float | None


class _Retry(urllib3.Retry):
    def increment(self, *args: Any, **options: Any) -> "_Retry":
        response = options.get("response")
        if response is not None and _retry_after(response.headers) > _LONGEST_RETRY_WAIT:
            # Out of retries, urllib3 hands back the response, and the wait is kept for later.
            return urllib3.Retry.increment(self.new(total=0), *args, **options)
        return super().increment(*args, **options)

    def get_retry_after(self, response: Any) -> float:
        return _retry_after(response.headers)


class _Session(requests.Session):
    def get_redirect_target(self, resp: requests.Response) -> None:
        """Client follows redirects, as requests reads their bodies whole, whatever their size."""


def _retry_after(headers: Any) -> float:
    try:
        return float(urllib3.Retry().parse_retry_after(headers.get("Retry-After", "0")))
    except (urllib3.exceptions.InvalidHeader, ValueError, OverflowError):
        return 0


class Client:
    def __init__(self, remote: Remote, stop: threading.Event, moved: Callable[[int], None]) -> None:
        self._stop, self._moved = stop, moved
        try:
            parts = urlsplit(remote.url)
            self._origin = _origin(remote.url)
        except ValueError:
            raise RemoteError("the URL is not valid") from None
        login = (unquote(parts.username or "").encode(), unquote(parts.password or "").encode())
        self._login = HTTPBasicAuth(*login) if any(login) else None
        self._query = parts.query
        path = parts.path.removesuffix("/index.json").rstrip("/")
        self._base = urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], path, "", ""))
        self._expansions = [
            (form, placeholder)
            for value, placeholder in remote.expansions
            for form in {redact(value).rstrip("/"), quote(value), quote(value, safe="")}
            if form
        ]
        retry = _Retry(
            total=2,
            read=1,
            backoff_factor=0.1,
            status_forcelist=(429, 500, 502, 503, 504),
            raise_on_status=False,
        )
        self._session = _Session()
        self._session.headers["User-Agent"] = f"skilldb/{__version__}"
        adapter = HTTPAdapter(pool_maxsize=CONNECTIONS, max_retries=retry)
        self._session.mount("http://", adapter)
        self._session.mount("https://", adapter)

    def close(self) -> None:
        self._session.close()

    def url(self, path: str) -> str:
        return f"{self._base}/{quote(path)}"

    def shown(self, url: str) -> str:
        """The URL without secrets, and with placeholders where they were written."""
        url = redact(url)
        for value, placeholder in sorted(self._expansions, key=lambda pair: -len(pair[0])):
            url = url.replace(value, placeholder)
        return url

    def get(self, url: str, into: BinaryIO, budget: Budget, known: Response | None) -> Answer:
        """Download `url`. If it is as `known`, the status is 304 and nothing is written."""
        headers = {}
        if known and known.etag:
            headers["If-None-Match"] = known.etag
        elif known and known.last_modified:
            headers["If-Modified-Since"] = known.last_modified
        reply = None
        try:
            reply, final = self._follow(url, headers)
            with reply:
                return self._take(reply, url, final, into, budget, known if headers else None)
        except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as error:
            raise RemoteError(_cause(error)) from None
        except OSError as error:
            if reply is None:  # Nothing was written yet, so the cache is not to blame.
                raise RemoteError(_cause(error)) from None
            raise

    def _follow(self, url: str, headers: dict[str, str]) -> tuple[requests.Response, str]:
        for hop in range(_REDIRECTS):
            self._go_on()
            if not re.match("(?i)https?://", url):
                raise RemoteError("it leads to a URL that is not http or https")
            own = _origin(url) == self._origin
            reply = self._session.get(
                url,
                params=self._query if own and not hop and not urlsplit(url).query else None,
                auth=self._login if own else None,
                headers=headers,
                stream=True,
                timeout=STALL_SECONDS,
            )
            if not reply.is_redirect:
                return reply, url
            reply.close()
            url = resolve(url, reply.headers["Location"])
        raise RemoteError(f"more than {_REDIRECTS} redirects")

    def _go_on(self) -> None:
        if self._stop.is_set():
            raise RemoteError("the wait ran out")

    def _take(
        self,
        reply: requests.Response,
        url: str,
        final: str,
        into: BinaryIO,
        budget: Budget,
        known: Response | None,
    ) -> Answer:
        now, status, headers = time.time(), reply.status_code, reply.headers
        age = re.search(
            r"(?<![\w-])max-age=\"?(\d{1,12})", headers.get("Cache-Control", "").lower()
        )
        max_age = float(age[1]) if age else None
        if status == 304 and known:
            reply.raw.drain_conn()
            return Answer(known._replace(status=304, checked_at=now, error=None), final, max_age)
        if status != 200:
            raise RemoteError(f"HTTP {status}", status, _retry_after(headers))
        digest, size = hashlib.sha256(), 0
        # read1 returns what has come, so a server that drips is noticed between its drops.
        while chunk := reply.raw.read1(65536, decode_content=True):
            self._go_on()
            budget.spend(len(chunk))
            digest.update(chunk)
            size += into.write(chunk)
            self._moved(len(chunk))
        validators = headers.get("ETag"), _settled_date(headers)
        where = self.shown(url), self.shown(final)
        response = Response(*where, status, *validators, digest.hexdigest(), size, now, now)
        return Answer(response, final, max_age)


def resolve(base: str, link: str) -> str:
    try:
        url = urljoin(base, link)
    except ValueError:
        raise RemoteError("it leads to a URL that is not valid") from None
    if base.lower().startswith("https:") and not url.lower().startswith("https:"):
        raise RemoteError("it leads from HTTPS to HTTP")
    return url


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(requests.Request("GET", url).prepare().url or "")
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def _settled_date(headers: Any) -> str | None:
    """Last-Modified, unless it is so recent that a second edit could have the same."""
    try:
        modified, sent = (parsedate_to_datetime(headers[key]) for key in ("Last-Modified", "Date"))
        return str(headers["Last-Modified"]) if sent > modified else None
    except (KeyError, TypeError, ValueError, OverflowError):
        date: str | None = headers.get("Last-Modified")
        return date


def _cause(error: BaseException) -> str:
    """Our own words, because a library's message may quote the URL."""
    text = f"{type(error).__name__} {error!r}"
    for sign, cause in (
        ("CA certificate bundle", "the file in REQUESTS_CA_BUNDLE or CURL_CA_BUNDLE is missing"),
        ("dependencies for SOCKS", "a SOCKS proxy needs the package PySocks"),
        ("SSL", "the TLS connection failed; check the certificate or the CA bundle"),
        ("Proxy", "the proxy cannot be reached"),
        ("NameResolution", "the host name is not known"),
        ("Timeout", "the server did not answer in time"),
        ("NewConnection", "the server cannot be reached"),
        ("IncompleteRead", "the answer was cut off"),
        ("DecodeError", "the answer's compression is broken"),
        ("InvalidURL", "the URL is not valid"),
    ):
        if sign in text:
            return cause
    return "the connection failed"
