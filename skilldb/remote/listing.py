"""Parses an index.json, in either format, into the entries that it offers."""

import json
import re
from typing import Any, NamedTuple

from skilldb import limits
from skilldb.model.layout import SKILL_FILE
from skilldb.remote.cache import STAGING, checked_path
from skilldb.remote.state import RemoteError
from skilldb.remote.terms import DISCOVERY_FORMAT, FILES_FORMAT, INVALID
from skilldb.text import decode

SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"
_HTML_START = rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|!--|\?xml)"
_LONGEST_NAME = 200


class Offer(NamedTuple):
    """An entry of an index: a list of files, or one download with its digest, or an error."""

    name: str
    type: str  # files, skill-md, archive or invalid
    files: tuple[str, ...] = ()
    url: str = ""
    digest: str | None = None
    error: str | None = None


def looks_like_html(start: bytes) -> bool:
    """Whether these first bytes are those of a web page, such as a login form."""
    return re.match(_HTML_START, start) is not None


def parse(data: bytes) -> tuple[str, list[Offer]]:
    """The format and the entries. A bad entry becomes an invalid Offer, and the rest still load."""
    index = _checked_index(data)
    if "$schema" in index:
        index_format, read_entry = DISCOVERY_FORMAT, _download
    else:
        index_format, read_entry = FILES_FORMAT, _files
    offers: dict[str, Offer] = {}
    for number, entry in enumerate(index["skills"], 1):
        name = f"#{number}/"  # For an entry without a valid name. No valid name has a slash.
        try:
            name = _name(entry)
            offer = read_entry(name, entry)
        except RemoteError as error:
            offer = Offer(name, INVALID, error=str(error))
        if offer.type == INVALID and name in offers:
            continue
        # Of two entries with one name the later counts, and it takes the later position too.
        offers.pop(name, None)
        offers[name] = offer
    return index_format, list(offers.values())


def _checked_index(data: bytes) -> dict[str, Any]:
    try:
        index = json.loads(decode(data)[0])
    except ValueError, RecursionError:
        if looks_like_html(data):
            raise RemoteError("the index is an HTML page, not JSON") from None
        raise RemoteError("the index is not valid JSON") from None
    if isinstance(index, dict) and index.get("$schema", SCHEMA) != SCHEMA:
        raise RemoteError("the index has an unknown $schema")
    if not isinstance(index, dict) or not isinstance(index.get("skills"), list):
        raise RemoteError("the index has no list of skills")
    if len(index["skills"]) > limits.REMOTE_ENTRIES:
        raise RemoteError(f"the index is over the limit of {limits.REMOTE_ENTRIES:,} entries")
    return index


def _name(entry: Any) -> str:
    name = entry.get("name") if isinstance(entry, dict) else None
    if not isinstance(name, str):
        raise RemoteError("it has no name")
    is_one_part = checked_path(name) == name and "/" not in name
    if not is_one_part or name.startswith(STAGING) or len(name) > _LONGEST_NAME:
        raise RemoteError(f"the name {name[:200]!a} is not a plain folder name")
    return name


def _files(name: str, entry: dict[str, Any]) -> Offer:
    listed = entry.get("files")
    if not isinstance(listed, list) or not all(isinstance(path, str) for path in listed):
        raise RemoteError("it has no list of files")
    if len(listed) > limits.REMOTE_SKILL_FILES:
        raise RemoteError(f"it is over the limit of {limits.REMOTE_SKILL_FILES:,} files")
    paths = [checked_path(path) for path in listed]
    files = tuple(dict.fromkeys(paths))  # Without repeats, in the order listed.
    if SKILL_FILE not in files:
        raise RemoteError(f"it lists no {SKILL_FILE}")
    return Offer(name, "files", files)


def _download(name: str, entry: dict[str, Any]) -> Offer:
    kind = entry.get("type")
    url = entry.get("url")
    digest = entry.get("digest")
    if kind not in ("skill-md", "archive"):
        raise RemoteError("its type is unknown")
    if not isinstance(url, str):
        raise RemoteError("it has no url")
    if not isinstance(digest, str) or not re.fullmatch("sha256:[0-9a-fA-F]{64}", digest):
        raise RemoteError("it has no sha256 digest")
    return Offer(name, kind, url=url, digest=digest.lower())
