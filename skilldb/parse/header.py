"""The bytes of a SKILL.md to its name, description, metadata and body.

The header is the YAML between two `---` lines, the fences. A file is parsed once for all agents,
so `parse` refuses nothing: it gets what it can, and records each thing that was wrong as a fault.
Each agent then decides which faults it puts up with.

The first lookup after an edit loads this module. So an ordinary header is read without compiling
a pattern, and `repair` is imported only for a header that needs it.
"""

import json
from typing import Any, NamedTuple

from skilldb import limits
from skilldb.model.faults import BITS
from skilldb.model.problems import StoredProblem
from skilldb.parse.fields import FIELDS, line_of, switches_in
from skilldb.parse.yaml_reader import YamlError, YamlLimitError, load
from skilldb.text import decode

_FENCE = "---"
# The opening fence may name a language, as in `---json`.
_DATA_LANGUAGES = ("", "yaml", "yml", "json")
_SCRIPT_LANGUAGES = ("js", "javascript", "coffee", "coffeescript", "cson")
_LONGEST_NAME = 64
_LONGEST_DESCRIPTION = 1024


class Parsed(NamedTuple):
    """What a SKILL.md holds, and what is wrong with it.

    `metadata` has every key of the header but the name and description. `head` is the header with
    its fences, or empty if there is none, so that `head + body` is the whole text.
    """

    name: str | None
    description: str | None
    metadata: dict[str, Any]
    head: str
    body: str
    faults: list[StoredProblem]
    traits: int = 0  # Bits of `model.faults.TRAITS`.
    lenient: str | None = None  # As in `SkillFile`.


def parse(data: bytes) -> Parsed:
    """Read a SKILL.md. No content makes this raise."""
    original, encoding = decode(data)
    original = original.removeprefix("\ufeff")
    faults = _encoding_faults(data, original, encoding)

    # `text` has line ends that we can search for, at the same positions as in the original.
    text = original
    if "\n" not in text and "\r" in text:
        text = text.replace("\r", "\n")
        faults.append(StoredProblem("cr-line-ends", 1))

    opening = len(text) - len(text.lstrip())
    language = _language(text, opening)
    if language not in _DATA_LANGUAGES:
        code = "script-header" if language in _SCRIPT_LANGUAGES else "no-header"
        return Parsed(None, None, {}, "", original, [StoredProblem(code, 1), *_size_faults(data)])
    if opening > 0:
        faults.append(StoredProblem("space-before-header", 1))
    lines_above = text.count("\n", 0, opening)

    header_start = _end_of_line(text, opening)
    header_end = text.find("\n" + _FENCE, header_start)
    is_closed = header_end >= 0
    if is_closed:
        fence_end = header_end + len("\n" + _FENCE)
        body_start = _skip_line_end(text, fence_end)
        if language or not _rest_of_line_is_blank(text, fence_end):
            faults.append(StoredProblem("odd-fence", lines_above + 1))
    else:
        header_end = body_start = len(text)
        faults.append(StoredProblem("unclosed-header", lines_above + 1))

    header = text[header_start:header_end]
    try:
        fields, header_faults = _read_header(header, language, is_closed)
    except YamlLimitError as error:
        fields = {}
        header_faults = [StoredProblem("too-large", error.line, str(error))]
    for fault in header_faults:
        faults.append(fault._replace(line=fault.line + lines_above))

    switches = switches_in(fields)
    name = fields.pop("name", None)
    description = fields.pop("description", None)
    lenient = None
    if faults or _FENCE in header or "\t" in header:
        lenient = _lenient_reading(original, [name, description, switches])
    head, body = original[:body_start], original[body_start:]
    traits = switches
    if description and _block_ends_header(header, description):
        traits |= BITS["block-ends-header"]
    if header_faults and _is_without_keys(header):
        traits |= BITS["header-without-keys"]
    return Parsed(
        name, description, fields, head, body, faults + _size_faults(data), traits, lenient
    )


def _block_ends_header(header: str, description: str) -> bool:
    """Whether the description's last line end is the one before the closing fence."""
    last_line = header.rpartition("\n")[2]
    is_indented_text = last_line.startswith(" ") and not last_line.isspace()
    return is_indented_text and description.endswith(last_line.lstrip().removesuffix("\r") + "\n")


def _is_without_keys(header: str) -> bool:
    if len(header) > limits.HEADER_BYTES:
        return False
    try:
        return not isinstance(load(header, limits.HEADER_NODES, tabs=False), dict | None)
    except YamlError:
        return False


def _lenient_reading(text: str, usual: list[Any]) -> str | None:
    from skilldb.parse import lenient

    reading = list(lenient.read(text))
    return None if reading == usual else json.dumps(reading)


def _size_faults(data: bytes) -> list[StoredProblem]:
    sizes = (("over-megabyte", 1_000_000), ("over-mebibyte", limits.MIB))
    return [StoredProblem(code) for code, size in sizes if len(data) > size]


def _encoding_faults(data: bytes, text: str, encoding: str) -> list[StoredProblem]:
    faults = []
    if encoding != "utf-8" or data.startswith(b"\xef\xbb\xbf"):
        faults.append(StoredProblem("byte-order-mark", 1))
    # A replacement character stands for bad bytes, unless the author typed it.
    if "\ufffd" in text:
        try:
            data.decode(encoding)
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            faults.append(StoredProblem("not-utf-8", line))
    return faults


def _language(text: str, opening: int) -> str | None:
    """What follows the fence at `opening`, usually nothing. None if no fence is there."""
    line = text[opening : _end_of_line(text, opening)]
    if not line.startswith(_FENCE) or line.startswith(_FENCE + "-"):
        return None
    return line.removeprefix(_FENCE).strip().lower()


def _end_of_line(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end


def _skip_line_end(text: str, position: int) -> int:
    if text.startswith("\r", position):
        position += 1
    if text.startswith("\n", position):
        position += 1
    return position


def _rest_of_line_is_blank(text: str, position: int) -> bool:
    rest = text[position : _end_of_line(text, position) + 1]
    return rest.lstrip(" \t") in ("", "\n", "\r\n")


def _read_header(
    header: str, language: str, is_closed: bool
) -> tuple[dict[str, Any], list[StoredProblem]]:
    """The header's keys, with `name` and `description` as text or None, and its faults.

    `header` starts with the line end of the opening fence, so the fence is line 1.
    """
    if len(header.encode()) > limits.HEADER_BYTES:
        raise YamlLimitError(1, f"the header is over the limit of {limits.HEADER_BYTES >> 10} KiB")

    fields = _load_mapping(header)
    faults = []
    if fields is not None and "\t" in header:
        faults += _tab_faults(header)
    if fields is not None and language == "json" and not _is_json(header):
        faults.append(StoredProblem("invalid-value", 1, "the JSON header"))

    if fields is None or not _has_text_fields(fields):
        from skilldb.parse import repair

        if fields is None and is_closed and not language:
            # 0x0 tries once more, with the values that hold a colon rewritten.
            rewritten, faults = repair.colon_values_as_blocks(header)
            if faults:
                fields = _load_mapping(rewritten)
        if fields is None:
            fields, faults = repair.read_invalid(header)
        elif not _has_text_fields(fields):
            fields, mended = repair.mend_fields(header, fields)
            faults += mended

    return fields, faults + _field_faults(header, fields, faults)


def _load_mapping(header: str) -> dict[str, Any] | None:
    """The header's keys, or None unless it is a valid YAML mapping or empty."""
    try:
        value = load(header, limits.HEADER_NODES)
    except YamlLimitError:
        raise
    except YamlError:
        return None
    if value is None:
        return {}
    return value if isinstance(value, dict) else None


def _tab_faults(header: str) -> list[StoredProblem]:
    """For a header that loads: whether it does so only because a tab may start a line."""
    try:
        load(header, limits.HEADER_NODES, tabs=False)
    except YamlError as error:
        return [StoredProblem("tab-indent", error.line)]
    return []


def _is_json(header: str) -> bool:
    try:
        json.loads(header)
    except ValueError, RecursionError:
        return False
    return True


def _has_text_fields(fields: dict[str, Any]) -> bool:
    # Not `isinstance`: a date is loaded as NotText, which is a subclass of str.
    return all(type(fields.get(key)) is str for key in FIELDS)


def _is_text_or_texts(value: object) -> bool:
    items = value if isinstance(value, list) else [value]
    return all(isinstance(item, str) for item in items)


def _field_faults(
    header: str, fields: dict[str, Any], earlier: list[StoredProblem]
) -> list[StoredProblem]:
    """What is wrong with the values. A missing one that `earlier` explains is not told again."""
    faults = []

    def add(code: str, key: str, detail: str = "") -> None:
        faults.append(StoredProblem(code, line_of(header, key), detail))

    explained = {fault.detail for fault in earlier}
    for key in FIELDS:
        if key in explained:
            continue
        if key not in fields:
            add(f"no-{key}", key)
        elif fields[key] is None:
            add(f"null-{key}", key)

    name = fields.get("name") or ""
    if len(" ".join(name.split())) > _LONGEST_NAME:
        add("long-name", "name")
    description = fields.get("description")
    if description is not None and not description.strip():
        add("blank-description", "description")
    if not isinstance(fields.get("metadata"), dict | None):
        add("metadata-not-map", "metadata")
    if fields.get("disable-model-invocation") in (True, "true"):
        add("user-only", "disable-model-invocation")
    if not isinstance(fields.get("disable-model-invocation", False), bool):
        add("switch-not-boolean", "disable-model-invocation", "disable-model-invocation")
    if not isinstance(fields.get("user-invocable", True), bool):
        add("invocable-not-boolean", "user-invocable")
    if not isinstance(fields.get("argument-hint"), str | None):
        add("option-not-text", "argument-hint", "argument-hint")
    if not _is_text_or_texts(fields.get("allowed-tools", "")):
        add("option-not-text", "allowed-tools", "allowed-tools")
    if fields.get("alwaysApply") is True:
        add("always-apply", "alwaysApply")
    if description and len(description) > _LONGEST_DESCRIPTION:
        add("long-description", "description")
    return faults
