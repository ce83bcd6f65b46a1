"""HTTP requests for one source, with retries, redirects and size limits."""

import hashlib
import os
import re
import threading
import time
from collections.abc import Callable
from typing import Any, BinaryIO, NamedTuple
from urllib.parse import quote, urljoin, urlsplit, urlunsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.utils import get_environ_proxies, select_proxy

from skilldb import __version__
from skilldb.model.source import Remote
from skilldb.remote.budget import Budget
from skilldb.remote.credentials import Credentials, as_sent, origin_of
from skilldb.remote.failures import cause_of
from skilldb.remote.headers import Headers, last_modified, retry_after
from skilldb.remote.state import RemoteError, Response
from skilldb.urls import redact

CONNECTIONS = 24
STALL_SECONDS = 15.0
_LONGEST_RETRY_WAIT = 5
_REDIRECTS = 10
_CHUNK_BYTES = 65536


class Answer(NamedTuple):
    """The result of a request that succeeded. Only `response` is safe to store or show."""

    response: Response
    url: str  # Where the answer came from, secrets and all, to resolve links against.
    headers: Headers


class _Retry(urllib3.Retry):
    """Retries that give up if the server asks for a long wait."""

    def increment(self, *args: Any, **options: Any) -> _Retry:
        response = options.get("response")
        if response is not None and retry_after(response.headers) > _LONGEST_RETRY_WAIT:
            # With no retries left, urllib3 returns the response. Its Retry-After then decides
            # when the source is next due, and nobody has to sleep.
            return urllib3.Retry.increment(self.new(total=0), *args, **options)
        return super().increment(*args, **options)

    def get_retry_after(self, response: Any) -> float:
        return retry_after(response.headers)


class _Session(requests.Session):
    """A session that retries, but neither follows redirects nor reads the environment."""

    def __init__(self) -> None:
        super().__init__()
        # Otherwise requests sends the `default` login of .netrc to any host. This also turns off
        # its search for proxies and CA bundles, so Client passes those with each request.
        self.trust_env = False
        self.headers["User-Agent"] = f"skilldb/{__version__}"
        retry = _Retry(
            total=2,
            read=1,
            backoff_factor=0.1,
            status_forcelist=(429, 500, 502, 503, 504),
            raise_on_status=False,
        )
        adapter = HTTPAdapter(pool_maxsize=CONNECTIONS, max_retries=retry)
        self.mount("http://", adapter)
        self.mount("https://", adapter)

    def get_redirect_target(self, resp: requests.Response) -> None:
        """Client follows redirects, as requests reads their bodies whole, whatever their size."""


class Client:
    """Downloads the URLs of one source. Several threads may use it at once.

    Setting `stop` ends every download. `received` is told the size of each piece that arrives.
    """

    def __init__(
        self, remote: Remote, stop: threading.Event, received: Callable[[int], None]
    ) -> None:
        self._stop = stop
        self._received = received
        try:
            parts = urlsplit(remote.url)
            self._origin = origin_of(remote.url)
            self._credentials = Credentials(remote)
        except ValueError:
            raise RemoteError("the URL is not valid") from None
        self._query = parts.query
        host_and_port = parts.netloc.rpartition("@")[2]
        path = parts.path.removesuffix("/index.json").rstrip("/")
        self._base = urlunsplit((parts.scheme, host_and_port, path, "", ""))
        self._placeholders = _placeholders(remote)
        self._session = _Session()

    def close(self) -> None:
        self._session.close()

    def url(self, path: str) -> str:
        """The URL of a path below the source."""
        return f"{self._base}/{quote(path)}"

    def shown(self, url: str) -> str:
        """The URL without secrets, and with placeholders where they were written."""
        url = redact(url)
        for value, placeholder in self._placeholders:
            url = url.replace(value, placeholder)
        return url

    def get(
        self, url: str, into: BinaryIO, budget: Budget, known: Response | None, decode: bool = True
    ) -> Answer:
        """Download `url`. If it is unchanged since `known`, the status is 304 and nothing is
        written. Without `decode`, the body is written as sent, whatever its Content-Encoding."""
        conditions = _conditions(known)
        reply = None
        try:
            reply, final_url = self._follow(url, conditions)
            with reply:
                now = time.time()
                if reply.status_code == 304 and known and conditions:
                    reply.raw.drain_conn()  # Frees the connection for the next request.
                    unchanged = known._replace(status=304, checked_at=now, error=None)
                    return Answer(unchanged, final_url, reply.headers)
                if reply.status_code != 200:
                    raise _refusal(reply)
                sha256, size = self._save(reply, into, budget, decode)
        except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as error:
            raise RemoteError(cause_of(error)) from None
        except OSError as error:
            if reply is None:  # Nothing was written yet, so this is not an error of the disk.
                raise RemoteError(cause_of(error)) from None
            raise
        response = Response(
            url=self.shown(url),
            final_url=self.shown(final_url),
            status=200,
            etag=reply.headers.get("ETag"),
            last_modified=last_modified(reply.headers),
            sha256=sha256,
            size=size,
            fetched_at=now,
            checked_at=now,
        )
        return Answer(response, final_url, reply.headers)

    def _follow(self, url: str, conditions: dict[str, str]) -> tuple[requests.Response, str]:
        """Follow redirects. Returns the last reply, with its body unread, and its URL."""
        for hop in range(_REDIRECTS):
            self._raise_if_stopped()
            reply = self._send(url, conditions, is_redirect=hop > 0)
            if not reply.is_redirect:
                return reply, url
            reply.close()
            url = resolve(url, reply.headers["Location"])
        raise RemoteError(f"more than {_REDIRECTS} redirects")

    def _send(self, url: str, conditions: dict[str, str], is_redirect: bool) -> requests.Response:
        """Make one request, with only the secrets that its destination may have."""
        if not re.match("(?i)https?://", url):
            raise RemoteError("it leads to a URL that is not http or https")
        origin = origin_of(url)
        query = None
        if origin == self._origin and not is_redirect and not urlsplit(url).query:
            query = self._query
        sent_url = as_sent(url)
        proxies = get_environ_proxies(sent_url)
        proxied = bool(select_proxy(sent_url, proxies))
        choice = self._credentials.choose(origin, proxied)
        reply = self._session.get(
            url,
            params=query,
            auth=choice.login,
            headers=conditions,
            proxies=proxies,
            verify=_ca_bundle(origin.scheme) or True,
            stream=True,
            timeout=STALL_SECONDS,
        )
        if reply.status_code == 401 and choice.why_none:
            reply.close()
            raise _refusal(reply, choice.why_none)
        return reply

    def _save(
        self, reply: requests.Response, into: BinaryIO, budget: Budget, decode: bool
    ) -> tuple[str, int]:
        """Write the body, and return its hash and size."""
        digest = hashlib.sha256()
        size = 0
        # read1 does not wait for a full chunk, so even a very slow download notices `stop`.
        while chunk := reply.raw.read1(_CHUNK_BYTES, decode_content=decode):
            self._raise_if_stopped()
            budget.spend(len(chunk))
            digest.update(chunk)
            size += into.write(chunk)
            self._received(len(chunk))
        return digest.hexdigest(), size

    def _raise_if_stopped(self) -> None:
        if self._stop.is_set():
            raise RemoteError("the wait ran out")


def decode_body(body: BinaryIO, encoding: str, into: BinaryIO, budget: Budget) -> tuple[str, int]:
    """Undo the Content-Encoding of a body that was saved as sent. Returns its hash and size."""
    stream = urllib3.HTTPResponse(body, {"Content-Encoding": encoding}, preload_content=False)
    digest = hashlib.sha256()
    size = 0
    try:
        while chunk := stream.read(_CHUNK_BYTES, decode_content=True):
            budget.spend(len(chunk))
            digest.update(chunk)
            size += into.write(chunk)
    except urllib3.exceptions.HTTPError as error:
        raise RemoteError(cause_of(error)) from None
    return digest.hexdigest(), size


def resolve(base: str, link: str) -> str:
    """The URL that a link or a redirect at `base` leads to. HTTPS must stay HTTPS."""
    try:
        url = urljoin(base, link)
    except ValueError:
        raise RemoteError("it leads to a URL that is not valid") from None
    if base.lower().startswith("https:") and not url.lower().startswith("https:"):
        raise RemoteError("it leads from HTTPS to HTTP")
    return url


def _placeholders(remote: Remote) -> list[tuple[str, str]]:
    """Each way that a placeholder's value can appear in a URL, with the placeholder."""
    pairs = []
    for value, placeholder in remote.expansions:
        for form in {redact(value).rstrip("/"), quote(value), quote(value, safe="")}:
            if form:
                pairs.append((form, placeholder))
    # The longest first, as one value may contain another.
    return sorted(pairs, key=lambda pair: len(pair[0]), reverse=True)


def _conditions(known: Response | None) -> dict[str, str]:
    """The headers that let the server answer 304 if nothing has changed since `known`."""
    if known and known.etag:
        return {"If-None-Match": known.etag}
    if known and known.last_modified:
        return {"If-Modified-Since": known.last_modified}
    return {}


def _ca_bundle(scheme: str) -> str | None:
    """The CA bundle that the environment names, by the variables that requests reads."""
    bundle = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    if bundle and scheme == "https" and not os.path.exists(bundle):
        raise RemoteError("the file in REQUESTS_CA_BUNDLE or CURL_CA_BUNDLE is missing")
    return bundle


def _refusal(reply: requests.Response, hint: str | None = None) -> RemoteError:
    cause = f"HTTP {reply.status_code}"
    if hint:
        cause += f" ({hint})"
    return RemoteError(cause, reply.status_code, retry_after(reply.headers))
