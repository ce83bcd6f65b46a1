"""Why a request failed, in our own words, because a library's message may quote the URL."""

import http.client
import ssl

from requests import exceptions as requests_errors
from urllib3 import exceptions as urllib3_errors

# The first row that matches counts. The order matters: in urllib3, an unknown host is a kind of
# failed connection, and a failed connection is a kind of timeout.
_CAUSES: list[tuple[tuple[type[BaseException], ...], str]] = [
    # The client lets only http and https URLs through, so the scheme must be the proxy's.
    ((requests_errors.InvalidSchema,), "a SOCKS proxy needs the package PySocks"),
    (
        (requests_errors.SSLError, urllib3_errors.SSLError, ssl.SSLError),
        "the TLS connection failed; check the certificate or the CA bundle",
    ),
    (
        (
            requests_errors.ProxyError,
            requests_errors.InvalidProxyURL,
            urllib3_errors.ProxyError,
            urllib3_errors.ProxySchemeUnknown,
        ),
        "the proxy cannot be reached",
    ),
    ((urllib3_errors.NameResolutionError,), "the host name is not known"),
    ((urllib3_errors.NewConnectionError,), "the server cannot be reached"),
    (
        (requests_errors.Timeout, urllib3_errors.TimeoutError, TimeoutError),
        "the server did not answer in time",
    ),
    ((http.client.IncompleteRead,), "the answer was cut off"),
    ((urllib3_errors.DecodeError,), "the answer's compression is broken"),
    ((requests_errors.InvalidURL, http.client.InvalidURL), "the URL is not valid"),
]


def cause_of(error: BaseException) -> str:
    """Describe an error by its type and the types of the errors that led to it."""
    chain = _chain(error)
    for types, cause in _CAUSES:
        if any(isinstance(each, types) for each in chain):
            return cause
    return "the connection failed"


def _chain(error: BaseException) -> list[BaseException]:
    """The error and all that it wraps. requests and urllib3 often pass those as arguments."""
    chain = []
    waiting: list[object] = [error]
    while waiting:
        each = waiting.pop()
        if isinstance(each, BaseException) and each not in chain:
            chain.append(each)
            waiting += [each.__cause__, each.__context__, *each.args]
    return chain
