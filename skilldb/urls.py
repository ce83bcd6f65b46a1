"""URLs without their secrets."""

import re


def redact(url: str) -> str:
    """Drop the user, password, query and fragment, also from a URL too broken to parse."""
    if not set(url) & set("@?#"):
        return url  # Spares a lookup the compiling of the patterns below.
    scheme, separator, rest = url.partition("://")
    if not separator or not scheme.isalnum():
        scheme, separator, rest = "", "", url
    authority = re.split("[/?#]", rest, maxsplit=1)[0]
    host = re.sub(r"\{[^}]*\}|\[[^]]*\]", "0", authority.rpartition("@")[2])
    later, is_host = rest[len(authority) :], re.fullmatch(r"[^:]*(:\d+)?", host)
    dotless = not re.search(r"\.|^localhost|^0", host) and re.match("[^?#]*[^/]@", later)
    if "@" in later and (dotless or not is_host):
        rest = rest.rpartition("@")[2]  # A password with an unescaped slash in it.
    else:
        rest = authority.rpartition("@")[2] + rest[len(authority) :]
    return scheme + separator + re.split("[?#]", rest, maxsplit=1)[0]


def identity(url: str) -> str:
    """A name for the whole URL, secrets included, that gives none of them away."""
    import hashlib

    base, _, query = url.partition("#")[0].partition("?")
    whole = f"{base.removesuffix('/index.json').rstrip('/')}?{query}"
    return hashlib.sha256(whole.encode(errors="replace")).hexdigest()[:24]
