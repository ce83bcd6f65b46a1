"""Showing and naming URLs without giving away the passwords and tokens in them."""

import re


def redact(url: str) -> str:
    """Drop the user, password, query and fragment, also from a URL too broken to parse."""
    if not any(mark in url for mark in "@?#"):
        return url  # The usual case, in which a lookup compiles none of the patterns below.

    scheme, separator, rest = url.partition("://")
    if not separator or not scheme.isalnum():
        scheme, separator, rest = "", "", url
    authority = re.split("[/?#]", rest, maxsplit=1)[0]
    host = _after_last_at(authority)
    tail = rest[len(authority) :]

    without_user = host + tail
    if _password_runs_on(host, tail):
        without_user = _after_last_at(tail)
    without_query = re.split("[?#]", without_user, maxsplit=1)[0]
    return scheme + separator + without_query


def without_secrets(source: str) -> str:
    """The same for what may also be a path, OWNER/REPO@REF, or USER:PASSWORD@HOST/PATH."""
    if "://" in source or re.match(r"[^/@]*:[^/@]*@|(?!git@)[^/@]+@[\w.-]+[:/]", source):
        return redact(source)
    return source if source.startswith(("/", ".")) else source.partition("?")[0]


def _after_last_at(text: str) -> str:
    return text.rpartition("@")[2]


def _password_runs_on(host: str, tail: str) -> bool:
    """Whether `host` is really the start of credentials with an unescaped `/`, `?` or `#` in them.

    It is in `https://user:pass/word@example.com`, but not in `https://example.com/@team`.
    """
    if "@" not in tail:
        return False
    # A {placeholder} or an [IPv6 address] may hold colons. A digit can stand for either.
    host = re.sub(r"\{[^}]*\}|\[[^]]*\]", "0", host)
    if not re.fullmatch(r"[^:]*(:\d+)?", host):
        return True  # What follows the colon is not a port.
    if "." in host or host.startswith(("localhost", "0")):
        return False
    # A bare word may be a host or a user. Take it for a user if the path has an @ within a segment.
    return re.match("[^?#]*[^/]@", tail) is not None


def identity(url: str) -> str:
    """A name for the whole URL, secrets included, that gives none of them away.

    A fragment, a final slash or a final `/index.json` makes no difference to it.
    """
    import hashlib

    without_fragment, _, _ = url.partition("#")
    base, _, query = without_fragment.partition("?")
    base = base.removesuffix("/index.json").rstrip("/")
    digest = hashlib.sha256(f"{base}?{query}".encode(errors="replace"))
    return digest.hexdigest()[:24]
