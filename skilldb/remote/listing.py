"""An index.json, in either format, to the entries that it offers."""

import json
import re
from typing import Any, NamedTuple

from skilldb import limits
from skilldb.discovery.walk import SKILL_FILE
from skilldb.remote.cache import STAGING, checked_path
from skilldb.remote.state import RemoteError
from skilldb.remote.terms import DISCOVERY_FORMAT, FILES_FORMAT, INVALID
from skilldb.text import decode

SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"


class Offer(NamedTuple):
    name: str
    type: str  # files, skill-md, archive or invalid
    files: tuple[str, ...] = ()
    url: str = ""
    digest: str | None = None
    error: str | None = None


def looks_like_html(start: bytes) -> bool:
    return bool(re.match(rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|!--|\?xml)", start))


def parse(data: bytes) -> tuple[str, list[Offer]]:
    """The format and the entries. One bad entry costs only itself."""
    try:
        index = json.loads(decode(data)[0])
    except (ValueError, RecursionError):
        found = "an HTML page, not JSON" if looks_like_html(data) else "not valid JSON"
        raise RemoteError(f"the index is {found}") from None
    if isinstance(index, dict) and index.get("$schema", SCHEMA) != SCHEMA:
        raise RemoteError("the index has an unknown $schema")
    if not isinstance(index, dict) or not isinstance(index.get("skills"), list):
        raise RemoteError("the index has no list of skills")
    if len(index["skills"]) > limits.REMOTE_ENTRIES:
        raise RemoteError(f"the index is over the limit of {limits.REMOTE_ENTRIES:,} entries")
    discovery = "$schema" in index
    offers: dict[str, Offer] = {}
    for number, entry in enumerate(index["skills"], 1):
        name = f"#{number}/"  # No valid name has a slash.
        try:
            name = _name(entry)
            offer = _download(name, entry) if discovery else _files(name, entry)
        except RemoteError as error:
            offer = Offer(name, INVALID, error=str(error))
        if offer.type != INVALID or name not in offers:
            offers.pop(name, None)  # Entries of one name share their URLs, and the later counts.
            offers[name] = offer
    return DISCOVERY_FORMAT if discovery else FILES_FORMAT, list(offers.values())


def _name(entry: Any) -> str:
    name = entry.get("name") if isinstance(entry, dict) else None
    if not isinstance(name, str):
        raise RemoteError("it has no name")
    if checked_path(name) != name or "/" in name or name.startswith(STAGING) or len(name) > 200:
        raise RemoteError(f"the name {name[:200]!a} is not a plain folder name")
    return name


def _files(name: str, entry: dict[str, Any]) -> Offer:
    listed = entry.get("files")
    if not isinstance(listed, list) or not all(isinstance(path, str) for path in listed):
        raise RemoteError("it has no list of files")
    if len(listed) > limits.REMOTE_SKILL_FILES:
        raise RemoteError(f"it is over the limit of {limits.REMOTE_SKILL_FILES:,} files")
    files = tuple(dict.fromkeys(map(checked_path, listed)))
    if SKILL_FILE not in files:
        raise RemoteError(f"it lists no {SKILL_FILE}")
    return Offer(name, "files", files)


def _download(name: str, entry: dict[str, Any]) -> Offer:
    kind, url, digest = entry.get("type"), entry.get("url"), entry.get("digest")
    if kind not in ("skill-md", "archive"):
        raise RemoteError("its type is unknown")
    if not isinstance(url, str):
        raise RemoteError("it has no url")
    if not isinstance(digest, str) or not re.fullmatch("sha256:[0-9a-fA-F]{64}", digest):
        raise RemoteError("it has no sha256 digest")
    return Offer(name, kind, url=url, digest=digest.lower())
