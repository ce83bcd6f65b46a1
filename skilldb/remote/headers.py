"""What a response's headers say about time: how long it is fresh, and when to try again."""

import re
import time
from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime

import urllib3

Headers = Mapping[str, str]  # As requests and urllib3 give them: the case of a name is ignored.

# One directive of Cache-Control: a name, and perhaps a value, which may be quoted.
_DIRECTIVE = re.compile(r'([^\s,;=]+)(?:\s*=\s*("[^"]*"|[^\s,;]*))?')
_MOST_SECONDS = 2.0**31  # RFC 9111 has every larger number count as this one.


def lifetime(headers: Headers) -> float | None:
    """For how many seconds the server calls the response fresh. None if it does not say."""
    lifetimes = []
    for name, value in _DIRECTIVE.findall(headers.get("Cache-Control", "").lower()):
        # With a value, no-cache is only about the headers that it lists, and not the body.
        if name == "no-store" or (name == "no-cache" and not value):
            return 0
        if name == "max-age":
            lifetimes.append(_seconds(value.strip('"')))
    if lifetimes:
        return min(lifetimes)
    if "Expires" not in headers:
        return None
    expires = _timestamp(headers["Expires"])
    if expires is None:
        return 0
    # Measured on the server's own clock if possible, as ours may differ.
    sent = _timestamp(headers.get("Date", ""))
    if sent is None:
        sent = time.time()
    return max(0, expires - sent)


def age(headers: Headers) -> float:
    """How many seconds the response has already spent in caches on its way here."""
    first = headers.get("Age", "").partition(",")[0]
    return _seconds(first.strip())


def retry_after(headers: Headers) -> float:
    """How many seconds the server asks us to wait before the next request."""
    try:
        return float(urllib3.Retry().parse_retry_after(headers.get("Retry-After", "0")))
    except urllib3.exceptions.InvalidHeader, ValueError, OverflowError:
        return 0


def last_modified(headers: Headers) -> str | None:
    """Last-Modified, unless it is so recent that a second edit could get the same date."""
    written = headers.get("Last-Modified")
    modified = _timestamp(written or "")
    sent = _timestamp(headers.get("Date", ""))
    if modified is not None and sent is not None and modified >= sent:
        return None
    return written


def _seconds(text: str) -> float:
    """A header's count of seconds. Anything but digits counts as 0."""
    if not re.fullmatch("[0-9]+", text):
        return 0
    return min(float(text), _MOST_SECONDS)


def _timestamp(text: str) -> float | None:
    try:
        moment = parsedate_to_datetime(text)
    except ValueError, OverflowError:
        return None
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)  # HTTP dates are in UTC even if they name no zone.
    return moment.timestamp()
