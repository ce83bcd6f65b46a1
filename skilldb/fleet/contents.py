"""A skill's content as the fleet stores it: once, with the terms by which it can be found."""

import hashlib
import posixpath
from collections.abc import Iterator

from skilldb.export.inventory import Record
from skilldb.model.layout import is_skill_file
from skilldb.parse import likeness
from skilldb.store.fleet.writing import LONGEST_TERM, Values

FILE, NAME, CAPABILITY, ORIGIN, SHINGLE = "file", "name", "capability", "origin", "shingle"
_COLUMNS = ("name", "description", "sha256", "signature", "licence")


def _folder_name(location: str) -> str:
    """The name that its path gives a skill, on whichever system it was exported."""
    folder, _, name = location.replace("\\", "/").rpartition("/")
    return posixpath.basename(folder) if is_skill_file(name) else name.removesuffix(".md")


def _source(skill: Record) -> str | None:
    return str(skill["origin"]["source"]) if skill["origin"] else None


def content_id(skill: Record) -> str:
    """No text of an export holds a NUL by now, so that can stand between the parts."""
    files = skill["files"]
    parts = [skill[column] or "" for column in (*_COLUMNS, "header_name")]
    parts += (_source(skill) or "", _folder_name(skill["location"]), str(len(files)), *files)
    parts += (digest or "" for digest in files.values())
    parts += skill["capabilities"]
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def content_row(own_id: str, skill: Record) -> Values:
    return {
        "id": own_id,
        "origin": _source(skill),
        **{column: skill[column] for column in _COLUMNS},
    }


def term_rows(own_id: str, skill: Record) -> list[Values]:
    return [
        {
            "kind": kind,
            "value": value.lower()[:LONGEST_TERM],
            "content_id": own_id,
            "detail": detail,
        }
        for kind, value, detail in _terms(skill)
    ]


def _terms(skill: Record) -> Iterator[tuple[str, str, str | None]]:
    for path, digest in skill["files"].items():
        yield FILE, digest or "", path
    name = skill["name"]
    for each in {
        name.rpartition(":")[2],
        name,
        skill["header_name"] or name,
        _folder_name(skill["location"]),
    }:
        yield NAME, each, each
    for fact in set(skill["capabilities"]):
        yield CAPABILITY, fact, fact
    if source := _source(skill):
        yield ORIGIN, source, source
    for shingle in likeness.unpack(skill["signature"] or "")[: likeness.KEYS]:
        yield SHINGLE, f"{shingle:08x}", None
