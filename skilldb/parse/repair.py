"""Second readings of a header that is not valid YAML: 0x0's own, and our general repair."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from skilldb import limits
from skilldb.parse.yaml_reader import YamlError, YamlLimitError, load

FIELDS = ("name", "description")

_RETRIED = re.compile(r"([A-Za-z_]\w*)\s*:\s*([^\r\u2028\u2029]*)(\r?)", re.ASCII)
_KEY = re.compile(r"""("[^"]*"|'[^']*'|[\w$][\w$./-]*)\s*:(?!//)|(\w[\w -]*):(?=\s*$|\s)""")
_QUOTES = {'"': '"', "'": "'"}


class Fault(NamedTuple):
    code: str
    line: int
    detail: str = ""


class _Entry(NamedTuple):
    line: int
    key: str  # As typed.
    rest: list[str]  # What follows the colon, then the further lines.


def line_of(header: str, key: str) -> int:
    match = re.search(rf"""(?im)^["']?{key}["']?[ \t]*:""", header)
    return header.count("\n", 0, match.start()) + 1 if match else 1


def colon_values_as_blocks(header: str) -> tuple[str, list[Fault]]:
    """0x0's retry: each unindented, unquoted value with a colon in it becomes a `|-` block."""
    lines, faults = header.removesuffix("\r").split("\n"), []
    for number, line in enumerate(lines):
        match = _RETRIED.fullmatch(line)
        if match and not match[3] and ":" in match[2] and match[2][0] not in _QUOTES:
            lines[number] = f"{match[1]}: |-\n  {match[2].strip()}"
            faults.append(Fault("bare-colon", number + 1, match[1]))
    return "\n".join(lines), faults


def mend(
    header: str, read: dict[str, Any] | None, faults: list[Fault]
) -> tuple[dict[str, Any], list[Fault]]:
    """Read the header entry by entry. `read` is what 0x0 made of it, if anything."""
    fields, found = _by_entries(header)
    if read is None:
        if all(fault.code.endswith("-case") for fault in found):
            # Each entry is valid alone, yet the whole is not.
            found.append(Fault("invalid-value", 1, "the header"))
        elif all(fault.code == "bare-colon" for fault in found):
            code = "bare-colon-crlf" if "\r" in header else "unquoted-value"
            found = [fault._replace(code=code) for fault in found]
        return fields, found
    # The YAML is valid, so only a name or description that is absent or not text needs mending.
    for key in FIELDS:
        if type(read.get(key)) is str or (key not in fields and read.get(key) is None):
            continue
        mended = [fault for fault in found if fault.detail == key]
        if not mended and read.get(key) is not None:
            mended, fields[key] = [Fault("structured-value", line_of(header, key), key)], None
        read = {name: value for name, value in read.items() if name.lower() != key}
        read[key] = fields[key]
        faults = faults + mended
    return read, faults


def _by_entries(header: str) -> tuple[dict[str, Any], list[Fault]]:
    fields: dict[str, Any] = {}
    faults: list[Fault] = []
    for count, entry in enumerate(_entries(header, faults)):
        if count * 2 > limits.HEADER_NODES:
            cause = f"the header is over the limit of {limits.HEADER_NODES:,} nodes"
            raise YamlLimitError(entry.line, cause)
        key = entry.key.strip("\"'")
        key = key.lower() if key.lower() in FIELDS else key
        value, code = _value(entry, key)
        if code:
            faults.append(Fault(code, entry.line, key))
        if key != entry.key.strip("\"'"):
            faults.append(Fault(f"{key}-case", entry.line, key))
        if entry.rest[0][:1] not in ("", " ", "\t"):
            faults.append(Fault("key-spelling", entry.line, key))
        if key in fields:
            differs = key in FIELDS and fields[key] != value
            faults.append(Fault("two-values" if differs else "repeated-key", entry.line, key))
        fields[key] = value
    return fields, faults


def _entries(header: str, faults: list[Fault]) -> Iterator[_Entry]:
    lines = [line.removesuffix("\r") for line in header.split("\n")]
    margin = next((len(line) - len(line.lstrip()) for line in lines if _says_something(line)), 0)
    entry, strays = None, 0
    for number, line in enumerate(lines, 1):
        line = line[:margin].lstrip() + line[margin:]
        if match := _KEY.match(line):
            if entry:
                yield entry
            entry = _Entry(number, (match[1] or match[2]).strip(), [line[match.end() :]])
        elif entry and _continues(entry, line):
            entry.rest.append(line)
        elif _says_something(line) and not strays:
            strays += 1
            faults.append(Fault("stray-line", number))
    if entry:
        yield entry


def _continues(entry: _Entry, line: str) -> bool:
    if re.match(r"-(\s|$)", line):
        # After a finished value and a gap, a list is the body of a header that was left open.
        finished = _says_something(entry.rest[0]) and len(entry.rest) > 1
        return not finished or _says_something(entry.rest[-1])
    return not _says_something(line) or bool(re.match(r"\s|[]}],?\s*$", line))


def _says_something(line: str) -> bool:
    return line.lstrip()[:1] not in ("", "#")


def _value(entry: _Entry, key: str) -> tuple[Any, str | None]:
    """The entry's value, and the fault that it took to get it."""
    first = entry.rest[0].strip()
    lines = [line.strip() for line in entry.rest if line.strip() and not line.startswith("#")]
    if entry.rest[0].startswith("#"):
        lines.insert(0, first)
    try:
        loaded = load("\n".join([f"key: {first}", *entry.rest[1:]]), limits.HEADER_NODES)
        if len(loaded) > 1 and key in FIELDS:
            raise YamlError(entry.line, "text indented with a tab was read as a key")
        value = loaded["key"]
    except YamlLimitError:
        raise
    except YamlError:
        return _as_typed(lines), _why_invalid(entry, first)
    if key not in FIELDS or value is None or type(value) is str:
        return value, None
    if not isinstance(value, list | dict):
        return re.split(r"\s#", lines[0])[0].strip(), "scalar-not-text"
    if len(lines) == 1 and first:
        return first, "brackets-not-text"
    return None, "structured-value"


def _as_typed(lines: list[str]) -> str:
    if lines and re.fullmatch(r"[|>][-+]?", lines[0]):
        return (" " if lines[0][0] == ">" else "\n").join(lines[1:])
    text = "\n".join(lines)
    quote, inner = text[:1], text[1:-1]
    if quote in _QUOTES and len(text) > 1 and text.endswith(quote):
        # In `"a" or "b"` the first inner quote closes the opening one, so they enclose nothing.
        first_inner = re.search(rf"(?<!\\){quote}(?!\w)|(?<!\w){quote}", inner)
        closes = first_inner and inner[: first_inner.start()][-1:].strip() not in ("", "(", "[")
        if not closes or inner.count(quote) % 2:
            return inner
    return text


def _why_invalid(entry: _Entry, first: str) -> str:
    if first[:1] in _QUOTES:
        return "invalid-value"
    if ":" in first and _RETRIED.fullmatch(f"{entry.key}: {first}"):
        return "bare-colon"
    needs_quotes = any(
        re.search(r":\s|:$", value) or value[:1] in ("[", "{", "@", "`")
        for value in [first, *(line.partition(": ")[2].strip() for line in entry.rest[1:])]
    )
    return "unquoted-value" if needs_quotes else "invalid-value"
