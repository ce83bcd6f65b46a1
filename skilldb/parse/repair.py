"""Reading a header that is not valid YAML, or whose name or description is not text.

There are two methods. `colon_values_as_blocks` is the one retry that 0x0 itself makes. Our own,
in `read_invalid` and `mend_fields`, cuts the header into `key: value` entries and loads each one
alone, so that one bad entry does not lose the others. What YAML refuses is kept as it was typed.

Every repair is recorded as a fault, whose detail is the key that it concerns.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from skilldb import limits
from skilldb.model.problems import StoredProblem
from skilldb.parse.fields import FIELDS, line_of
from skilldb.parse.yaml_reader import YamlError, YamlLimitError, load

_QUOTES = ('"', "'")
# The lines that 0x0's retry looks at. It passes over one that ends in a carriage return.
_RETRIED_LINE = r"(?a)(?P<key>[A-Za-z_]\w*)\s*:\s*(?P<value>[^\r\u2028\u2029]*)(?P<cr>\r?)"
# The start of an entry: a quoted or one-word key that is not a URL's scheme, or a key of
# several words if blank space follows its colon.
_KEY = (
    r"""(?P<word>"[^"]*"|'[^']*'|[\w$][\w$./-]*)\s*:(?!//)"""
    r"|(?P<words>\w[\w -]*):(?=\s*$|\s)"
)


class Entry(NamedTuple):
    """One top-level `key: value` of a header, as it was typed."""

    line: int
    key: str
    after_colon: str
    further_lines: list[str]


def colon_values_as_blocks(header: str) -> tuple[str, list[StoredProblem]]:
    """0x0's retry: each unindented, unquoted value with a colon in it becomes a `|-` block."""
    lines = []
    faults = []
    for number, line in enumerate(header.removesuffix("\r").split("\n"), 1):
        match = re.fullmatch(_RETRIED_LINE, line)
        if match and not match["cr"]:
            key, value = match["key"], match["value"]
            if ":" in value and not value.startswith(_QUOTES):
                line = f"{key}: |-\n  {value.strip()}"
                faults.append(StoredProblem("bare-colon", number, key))
        lines.append(line)
    return "\n".join(lines), faults


def read_invalid(header: str) -> tuple[dict[str, Any], list[StoredProblem]]:
    """The keys and faults of a header that 0x0 cannot read, even with its retry."""
    fields, faults = _read_by_entries(header)
    codes = {fault.code for fault in faults}
    if codes <= {"name-case", "description-case"}:
        # Each entry is valid YAML alone, so the fault is in how they fit together.
        faults.append(StoredProblem("invalid-value", 1, "the header"))
    elif codes == {"bare-colon"}:
        # That code says that 0x0's retry reads the file, which it did not.
        code = "bare-colon-crlf" if "\r" in header else "unquoted-value"
        faults = [fault._replace(code=code) for fault in faults]
    return fields, faults


def mend_fields(header: str, fields: dict[str, Any]) -> tuple[dict[str, Any], list[StoredProblem]]:
    """For valid YAML: `fields` with a name and description that are text or None, and the faults.

    This finds `Name:` where `name:` is missing, and reads `name: 2048` as text.
    """
    entries, entry_faults = _read_by_entries(header)
    faults = []
    for key in FIELDS:
        loaded = fields.get(key)
        if type(loaded) is str:
            continue
        if loaded is None and key not in entries:
            continue
        value = entries.get(key)
        own_faults = [fault for fault in entry_faults if fault.detail == key]
        if loaded is not None and not own_faults:
            value = None
            own_faults = [StoredProblem("structured-value", line_of(header, key), key)]
        fields = {name: other for name, other in fields.items() if name.lower() != key}
        fields[key] = value
        faults += own_faults
    return fields, faults


def _read_by_entries(header: str) -> tuple[dict[str, Any], list[StoredProblem]]:
    fields: dict[str, Any] = {}
    faults: list[StoredProblem] = []
    for count, entry in enumerate(entries_of(header, faults)):
        if count * 2 > limits.HEADER_NODES:  # A key and its value are two nodes.
            cause = f"the header is over the limit of {limits.HEADER_NODES:,} nodes"
            raise YamlLimitError(entry.line, cause)

        typed_key = entry.key.strip("\"'")
        key = typed_key
        if typed_key.lower() in FIELDS:
            key = typed_key.lower()

        value, code = value_of(entry, key)
        codes = [code] if code else []
        if key != typed_key:
            codes.append(f"{key}-case")
        if entry.after_colon and not entry.after_colon.startswith((" ", "\t")):
            codes.append("key-spelling")
        if key in fields:
            conflicts = key in FIELDS and fields[key] != value
            codes.append("two-values" if conflicts else "repeated-key")

        fields[key] = value
        faults += [StoredProblem(code, entry.line, key) for code in codes]
    return fields, faults


def entries_of(header: str, faults: list[StoredProblem]) -> Iterator[Entry]:
    """The header's entries. The first line that belongs to none is added to `faults`."""
    entry = None
    found_stray = False
    for number, line in enumerate(_dedented_lines(header), 1):
        if match := re.match(_KEY, line):
            if entry:
                yield entry
            key = match["word"] or match["words"]
            entry = Entry(number, key.strip(), line[match.end() :], [])
        elif entry and _continues(entry, line):
            entry.further_lines.append(line)
        elif _has_content(line) and not found_stray:
            found_stray = True
            faults.append(StoredProblem("stray-line", number))
    if entry:
        yield entry


def _dedented_lines(header: str) -> list[str]:
    """The lines, less the indentation of the first one with content."""
    lines = [line.removesuffix("\r") for line in header.split("\n")]
    first = next(filter(_has_content, lines), "")
    margin = len(first) - len(first.lstrip())
    return [line[:margin].lstrip() + line[margin:] for line in lines]


def _has_content(line: str) -> bool:
    """Whether the line is neither blank nor a comment."""
    return line.lstrip()[:1] not in ("", "#")


def _continues(entry: Entry, line: str) -> bool:
    """Whether a line that starts no entry belongs to the entry above it."""
    is_list_item = re.match(r"-(\s|$)", line)
    if is_list_item:
        # After a value and a gap, a list is Markdown: the header was probably left open.
        follows_gap = entry.further_lines and not _has_content(entry.further_lines[-1])
        return not (_has_content(entry.after_colon) and follows_gap)
    if not _has_content(line):
        return True
    # It must be indented, or be a closing bracket alone.
    return re.match(r"\s|[]}],?\s*$", line) is not None


def value_of(entry: Entry, key: str) -> tuple[Any, str | None]:
    """The entry's value, and the code of its fault if it has one."""
    first = entry.after_colon.strip()
    # A `#` straight after the colon starts no comment, so only further lines can be comments.
    lines = [first] if first else []
    for line in entry.further_lines:
        if line.strip() and not line.startswith("#"):
            lines.append(line.strip())

    try:
        loaded = load("\n".join([f"key: {first}", *entry.further_lines]), limits.HEADER_NODES)
    except YamlLimitError:
        raise
    except YamlError:
        return _as_typed(lines), _why_invalid(entry)
    if len(loaded) > 1 and key in FIELDS:
        # A further line that is indented with a tab was read as another key.
        return _as_typed(lines), _why_invalid(entry)

    value = loaded["key"]
    if key not in FIELDS or value is None or type(value) is str:
        return value, None
    if not isinstance(value, list | dict):
        without_comment = re.split(r"\s#", lines[0])[0]
        return without_comment.strip(), "scalar-not-text"
    if first and len(lines) == 1:
        return first, "brackets-not-text"
    return None, "structured-value"


def _as_typed(lines: list[str]) -> str:
    """The text that the author most likely meant by a value that YAML refuses."""
    starts_block = lines and re.fullmatch(r"[|>][-+]?", lines[0])
    if starts_block:
        indicator, *block = lines
        separator = " " if indicator.startswith(">") else "\n"
        return separator.join(block)
    text = "\n".join(lines)
    if _is_enclosed_in_quotes(text):
        return text[1:-1]
    return text


def _is_enclosed_in_quotes(text: str) -> bool:
    """True of `"say "hi" to me"`, but not of `"a" or "b"`, whose outer quotes are no pair."""
    if len(text) < 2 or text[0] not in _QUOTES or text[-1] != text[0]:
        return False
    quote, inner = text[0], text[1:-1]
    if inner.count(quote) % 2:
        return True
    # Find the first inner quote that is not an apostrophe within a word.
    first_inner = re.search(rf"(?<!\\){quote}(?!\w)|(?<!\w){quote}", inner)
    if not first_inner:
        return True
    # After a space or a bracket it opens a quotation. Otherwise it closes the outer quote.
    before = inner[: first_inner.start()][-1:]
    return before.strip() in ("", "(", "[")


def _why_invalid(entry: Entry) -> str:
    """The fault code of an entry that YAML refuses."""
    first = entry.after_colon.strip()
    if first.startswith(_QUOTES):
        return "invalid-value"
    if ":" in first and re.fullmatch(_RETRIED_LINE, f"{entry.key}: {first}"):
        return "bare-colon"
    nested_values = [line.partition(": ")[2].strip() for line in entry.further_lines]
    for value in [first, *nested_values]:
        if re.search(r":\s|:$", value) or value.startswith(("[", "{", "@", "`")):
            return "unquoted-value"
    return "invalid-value"
