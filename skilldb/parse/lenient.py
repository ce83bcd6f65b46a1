"""A second way to read a header, which is Claude Code's: it mends once, or else drops it whole.

For an ordinary header both ways agree. So this runs only for one with a fault, a tab or `---`.
"""

import json
import re
from typing import Any

from skilldb import limits
from skilldb.parse.fields import switches_in

_FENCE = "---"
_TOP_LEVEL_ENTRY = r"(?m)^([a-zA-Z_-]+):[ \t]+([^\r\n]+)$"
_YAML_SIGN = r"[{}\[\]*&#!|>%@`]|: "


def split(text: str) -> tuple[str | None, str]:
    """The header and the body. The header ends at the next `---`, even in the middle of a line."""
    first_line, _, rest = text.partition("\n")
    if first_line.rstrip() != _FENCE or _FENCE not in rest:
        return None, text
    header, _, body = rest.partition(_FENCE)
    return header, body


def read(text: str) -> tuple[str | None, str | None, int]:
    """The name, the description and the switches of a file's text."""
    fields = fields_of(text) or {}
    return _as_text(fields.get("name")), _as_text(fields.get("description")), switches_in(fields)


def fields_of(text: str) -> dict[str, Any] | None:
    """The header's keys, or None if it has none or is dropped."""
    from skilldb.parse.yaml_reader import YamlError, load

    header, _ = split(text)
    if header is None or len(header) > limits.HEADER_BYTES:
        return None
    for attempt in (str, _mended):
        try:
            fields = load(attempt(header), limits.HEADER_NODES, tabs=False, repeats=True)
        except YamlError:
            continue
        return fields if isinstance(fields, dict) else None
    return None


def _mended(header: str) -> str:
    """Tabs that indent become spaces, and a top-level value with a YAML sign becomes text."""
    header = re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), header)
    return re.sub(_TOP_LEVEL_ENTRY, _quoted_if_needed, header)


def _quoted_if_needed(entry: re.Match[str]) -> str:
    key, value = entry.groups()
    is_quoted = value[0] in "\"'" and value[-1] == value[0]
    if is_quoted or not re.search(_YAML_SIGN, value):
        return entry[0]
    return f"{key}: {json.dumps(value, ensure_ascii=False)}"


def _as_text(value: object) -> str | None:
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bool | int | float):
        return json.dumps(value)
    return None
