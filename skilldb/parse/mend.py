"""Rewriting a header so that every agent reads it as skilldb does. The rest stays byte for byte."""

import json
import re

from skilldb import limits
from skilldb.model import faults
from skilldb.parse.fields import FIELDS
from skilldb.parse.header import Parsed, parse
from skilldb.parse.repair import Entry, entries_of, value_of
from skilldb.parse.yaml_reader import YamlError, load

_BEYOND_MENDING = (
    faults.AMBIGUOUS | faults.NO_HEADER | faults.mask("not-utf-8", "too-large", "unclosed-header")
)
_NESTED_ENTRY = r"(\s+(?:- )?[\w.-]+:[ \t]+)(\S.*?)\s*"


def mend(data: bytes) -> bytes | None:
    """The mended file. None if it needs no mending, or has no one plain meaning."""
    before = parse(data)
    if _bits(before) & _BEYOND_MENDING:
        return None
    head, body = before.head.lstrip(), before.body
    if _bits(before) & faults.mask("cr-line-ends"):
        head, body = head.replace("\r", "\n"), body.replace("\r", "\n")
    header, fence, rest = head.rpartition("\n---")
    lines = header.split("\n")

    description = before.description
    is_faulty = bool(_bits(before) & faults.MENDABLE)
    entries = list(entries_of(header.removeprefix(lines[0]), []))
    later_keys: set[str] = set()
    for entry in reversed(entries):  # From the end, so that line numbers stay true.
        key = _key_of(entry)
        first = entry.line - 1
        last = first + _own_lines(entry)
        if key in later_keys:
            del lines[first:last]
        elif key == "description" and (whole := _uncut(entry)):
            lines[first:last] = [_line_like(lines[first], f"{key}: {quoted(whole)}")]
            description = whole
        elif is_faulty:
            lines[first:last] = _mended_entry(entry, key, lines[first:last])
        later_keys.add(key)

    mended = ("\n".join(lines) + fence + rest + body).encode()
    after = parse(mended)
    is_clean = not _bits(after) & (faults.MENDABLE | _BEYOND_MENDING)
    is_same = (after.name, after.description, after.body) == (before.name, description, body)
    return mended if is_clean and is_same and mended != data else None


def _bits(parsed: Parsed) -> int:
    return faults.mask(*(fault.code for fault in parsed.faults))


def _key_of(entry: Entry) -> str:
    key = entry.key.strip("\"'")
    return key.lower() if key.lower() in FIELDS else key


def _own_lines(entry: Entry) -> int:
    """How many lines the entry has, less the blank lines and comments that follow it."""
    further = list(entry.further_lines)
    while further and (not further[-1].strip() or further[-1].startswith("#")):
        further.pop()
    return 1 + len(further)


def _uncut(entry: Entry) -> str | None:
    """The whole of a plain value that YAML cuts at a `#` which no space follows, as in `#12`."""
    lines = [entry.after_colon, *entry.further_lines[: _own_lines(entry) - 1]]
    text = " ".join(line.strip() for line in lines).strip()
    if text.startswith(("'", '"', "|", ">", "[", "{")) or not re.search(r"\s#\S", text):
        return None
    has_comment = re.search(r"\s#(\s|$)", text)
    return None if has_comment or value_of(entry, "description")[1] else text


def _line_like(original: str, text: str) -> str:
    """The text with the indentation and the line end of the line that it replaces."""
    margin = original[: len(original) - len(original.lstrip())]
    return margin + text + "\r" * original.endswith("\r")


def _mended_entry(entry: Entry, key: str, lines: list[str]) -> list[str]:
    value, code = value_of(entry, key)
    is_nested = not entry.after_colon.strip() and key not in FIELDS
    if code and not is_nested:
        comment = ""
        if code == "scalar-not-text":
            comment = entry.after_colon.strip().removeprefix(value)
        written = key if key in FIELDS else entry.key
        return [_line_like(lines[0], f"{written}: {quoted(value)}{comment}")]

    first, *further = lines
    if code:
        further = [_mended_nested_line(line) for line in further]
    needs_space = entry.after_colon[:1] not in ("", " ", "\t")
    if needs_space or key != entry.key.strip("\"'"):
        written = key if key in FIELDS else entry.key
        first = _line_like(first, f"{written}:{' ' * needs_space}{entry.after_colon}")
    return [first, *further]


def _mended_nested_line(line: str) -> str:
    """A line of a mapping below a key, with its value in quotes if YAML refuses it."""
    match = re.fullmatch(_NESTED_ENTRY, line)
    if match is None:
        return line
    try:
        load(f"key: {match[2]}", limits.HEADER_NODES)
    except YamlError:
        return match[1] + quoted(match[2]) + line[match.end(2) :]
    return line


def quoted(text: str) -> str:
    """Text as a YAML value on one line."""
    if text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    return json.dumps(text, ensure_ascii=False)
