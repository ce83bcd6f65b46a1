"""Which login, if any, goes with a request. docs/remote.md has the rules as a table."""

import ipaddress
import netrc
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import requests
from requests.auth import HTTPBasicAuth

from skilldb.model.source import Remote


class Origin(NamedTuple):
    """The server that a URL leads to."""

    scheme: str
    host: str
    port: int


def as_sent(url: str) -> str:
    """The URL as requests will send it. Parsers disagree about the host of an odd URL."""
    return requests.Request("GET", url).prepare().url or ""


def origin_of(url: str) -> Origin:
    parts = urlsplit(as_sent(url))
    default_port = 443 if parts.scheme == "https" else 80
    return Origin(parts.scheme, parts.hostname or "", parts.port or default_port)


class Choice(NamedTuple):
    """The login for one request. If one was held back, `why_none` explains a 401 to the user."""

    login: HTTPBasicAuth | None = None
    why_none: str | None = None


class Credentials:
    """The logins of one source: the one in its URL, and those in the user's .netrc."""

    def __init__(self, remote: Remote) -> None:
        parts = urlsplit(remote.url)
        self._origin = origin_of(remote.url)
        self._in_url = _login(unquote(parts.username or ""), unquote(parts.password or ""))
        self._personal = remote.personal
        self._by_host = _read_netrc(remote.netrc)

    def choose(self, origin: Origin, proxied: bool) -> Choice:
        """The login for a request to `origin`. Ask again for each redirect."""
        if self._in_url and origin == self._origin:
            return Choice(self._in_url)
        if self._by_host is None:
            return Choice(why_none=".netrc cannot be read or parsed")
        login = self._by_host.get(origin.host)
        if login is None or origin.scheme == "https":
            return Choice(login)
        if _is_loopback(origin.host):
            if proxied:
                # The proxy would read the password, and its loopback may be another machine's.
                return Choice(why_none="a .netrc login for loopback is not sent through a proxy")
            return Choice(login)
        if self._personal:
            return Choice(login)
        # Otherwise any cloned repository could have the password sent unencrypted.
        return Choice(why_none="a project's URL gets a .netrc login only over HTTPS")


def _read_netrc(path: str | None) -> dict[str, HTTPBasicAuth] | None:
    """The login of each host that a `machine` entry names. None if the file is broken."""
    if path is None:
        return {}
    try:
        entries = netrc.netrc(path).hosts
    except FileNotFoundError:
        return {}
    except OSError, ValueError, netrc.NetrcParseError:
        return None  # The error is dropped, because its text may quote a password.
    logins = {}
    for machine, (user, account, password) in entries.items():
        login = _login(user or account or "", password or "")
        # The parser lists the `default` entry as if it were a host of that name.
        if login and machine != "default":
            logins[machine.lower()] = login
    return logins


def _login(user: str, password: str) -> HTTPBasicAuth | None:
    if not user and not password:
        return None
    # Given text, requests would encode it as Latin-1 and fail on any other character.
    return HTTPBasicAuth(user.encode(), password.encode())


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
