"""A SKILL.md's bytes to its name, description, metadata, body and faults."""

import json
import re
from typing import Any, NamedTuple

from skilldb import limits
from skilldb.parse import repair
from skilldb.parse.repair import FIELDS, Fault
from skilldb.parse.yaml_reader import YamlError, YamlLimitError, load
from skilldb.text import decode

_FENCE = "---"
_OPENING = re.compile(r"---(?!-)([^\n]*)")
_LINE_END = re.compile(r"\r?\n?")
_PLAIN_CLOSE = re.compile(r"[ \t]*(\r?\n|$)")
_SCRIPTS = ("js", "javascript", "coffee", "coffeescript", "cson")


class Parsed(NamedTuple):
    """`head + body` is the whole text. `head` is empty where there is no header."""

    name: str | None
    description: str | None
    metadata: dict[str, Any]
    head: str
    body: str
    faults: list[Fault]


def parse(data: bytes) -> Parsed:
    text, encoding = decode(data)
    text = text.removeprefix("\ufeff")
    faults = _encoding_faults(data, text, encoding)
    scanned = text
    if "\n" not in text and "\r" in text:
        scanned = text.replace("\r", "\n")
        faults.append(Fault("cr-line-ends", 1))
    start = 0 if text.startswith(_FENCE) else len(text) - len(text.lstrip())
    opening = _OPENING.match(scanned, start)
    language = opening[1].strip().lower() if opening else None
    if not opening or language not in ("", "yaml", "yml", "json"):
        code = "script-header" if language in _SCRIPTS else "no-header"
        return Parsed(None, None, {}, "", text, [Fault(code, 1)])
    if start:
        faults.append(Fault("space-before-header", 1))
    first_line = scanned.count("\n", 0, start) + 1

    end = scanned.find("\n" + _FENCE, opening.end())
    if end < 0:
        end = body_start = len(text)
        faults.append(Fault("unclosed-header", first_line))
    else:
        after = end + 1 + len(_FENCE)
        body_start = _LINE_END.match(scanned, after).end()  # type: ignore[union-attr]
        if language or not _PLAIN_CLOSE.match(scanned, after):
            faults.append(Fault("odd-fence", first_line))
    header = scanned[opening.end() : end]

    try:
        fields, found = _fields(header, language, can_retry=not language and end < len(text))
    except YamlLimitError as error:
        fields, found = {}, [Fault("too-large", error.line, str(error))]
    faults += [fault._replace(line=fault.line + first_line - 1) for fault in found]
    name, description = fields.pop("name", None), fields.pop("description", None)
    return Parsed(name, description, fields, text[:body_start], text[body_start:], faults)


def _encoding_faults(data: bytes, text: str, encoding: str) -> list[Fault]:
    faults = []
    if encoding != "utf-8" or data.startswith(b"\xef\xbb\xbf"):
        faults.append(Fault("byte-order-mark", 1))
    if "\ufffd" in text:
        try:
            data.decode(encoding)
        except UnicodeDecodeError as error:
            faults.append(Fault("not-utf-8", data.count(b"\n", 0, error.start) + 1))
    return faults


def _fields(header: str, language: str, can_retry: bool) -> tuple[dict[str, Any], list[Fault]]:
    """The header's keys, with `name` and `description` as text or None. Line 1 is the fence."""
    if len(header.encode()) > limits.HEADER_BYTES:
        raise YamlLimitError(1, f"the header is over the limit of {limits.HEADER_BYTES >> 10} KiB")
    fields, faults = _as_0x0_reads(header, language, can_retry)
    if fields is None or not all(type(fields.get(key)) is str for key in FIELDS):
        fields, faults = repair.mend(header, fields, faults)

    def note(code: str, key: str) -> None:
        faults.append(Fault(code, repair.line_of(header, key)))

    for key in FIELDS:
        if fields.get(key) is None and not any(fault.detail == key for fault in faults):
            note(f"null-{key}" if key in fields else f"no-{key}", key)
    if len(" ".join((fields.get("name") or "").split())) > 64:
        note("long-name", "name")
    if fields.get("description") is not None and not fields["description"].strip():
        note("blank-description", "description")
    if not isinstance(fields.get("metadata", {}), dict | None):
        note("metadata-not-map", "metadata")
    if fields.get("disable-model-invocation") in (True, "true"):
        note("user-only", "disable-model-invocation")
    return fields, faults


def _is_json(header: str) -> bool:
    try:
        json.loads(header)
    except (ValueError, RecursionError):
        return False
    return True


def _as_0x0_reads(
    header: str, language: str, can_retry: bool
) -> tuple[dict[str, Any] | None, list[Fault]]:
    """The keys, or None if 0x0 gets none."""
    fields = _mapping(header)
    if language == "json" and fields is not None and not _is_json(header):
        return fields, [Fault("invalid-value", 1, "the JSON header")]
    if fields is not None or not can_retry:
        return fields, []
    blocks, faults = repair.colon_values_as_blocks(header)
    fields = _mapping(blocks) if faults else None
    return (None, []) if fields is None else (fields, faults)


def _mapping(header: str) -> dict[str, Any] | None:
    try:
        value = load(header, limits.HEADER_NODES)
    except YamlLimitError:
        raise
    except YamlError:
        return None
    return {} if value is None else value if isinstance(value, dict) else None
