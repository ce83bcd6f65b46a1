"""YAML to Python values, read as js-yaml 3 reads it, and within limits on size and depth.

PyYAML's own loaders speak YAML 1.1 (`no` is false), accept repeated keys, and recurse without
a limit. So only its parser, libyaml, is used, and the values are built here from its events.

The patterns are kept as text and compiled on first use, since an ordinary header needs none.
"""

import re
from typing import Any

import yaml

from skilldb import limits
from skilldb.text import well_formed

_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TOO_DEEP = f"the YAML is over the limit of {limits.YAML_LEVELS} levels"

_CONSTANTS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL"), None),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER_OR_DATE = r"""(?ax)
    (?: [-+]? (?: 0b[01_]+ | 0x[0-9a-fA-F_]+ | 0[0-7_]+           # binary, hexadecimal, octal
                | (?:0|[1-9][\d_]*)(?:\.[\d_]*)?(?:[eE][-+]?\d+)?  # decimal
                | [1-9][\d_]*(?::[0-5]?\d)+                       # base 60, as in 1:30
                | \d[\d_]*(?::[0-5]?\d)+\.[\d_]*                  # the same, with a fraction
                | \.(?:inf|Inf|INF) )
      | \.[\d_]+(?:[eE][-+]?\d+)?                                 # a fraction alone
      | \.(?:nan|NaN|NAN)
      | \d{4}-\d\d-\d\d                                           # a date
      | \d{4}-\d\d?-\d\d?(?:[Tt]|[ \t]+)\d\d?:\d\d:\d\d(?:\.\d*)?  # with a time
        (?:[ \t]*(?:Z|[-+]\d\d?(?::\d\d)?))?                      # and perhaps a zone
    )(?<!_)"""
_JSON_NUMBER = r"-?(0|[1-9]\d{,14})(\.\d{1,15})?"

_TAG_PREFIX = "tag:yaml.org,2002:"
_TEXT_TAGS = ("!", _TAG_PREFIX + "str")
_OTHER_TAGS = {
    _TAG_PREFIX + name
    for name in "null bool int float timestamp binary merge seq map omap pairs set".split()  # noqa: SIM905
}

# js-yaml takes some characters as text that libyaml refuses or breaks lines at, and it accepts
# escaped surrogates such as \ud83d. To get these through libyaml we "shield" them: each character,
# or the escape's backslash, is moved into a private plane of Unicode, and moved back afterwards.
_SHIELD_OFFSET = 0x100000
_NEEDS_SHIELD = r"\\(?=u[dD][89a-fA-F])|[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"
_SHIELDED = "[\U0010005c-\U0010009f\U00102028\U00102029\U0010feff\U0010fffe\U0010ffff]"
_SHIELDED_ESCAPE = "\U0010005cu([0-9a-fA-F]{4})"
_ALLOWED_ONLY_IN_QUOTES = r"[\x7f-\x84\x86-\x9f\ufffe\uffff]"


class YamlError(Exception):
    """The text is not valid YAML.

    `bad_anchor` says that a `*` or `&` was taken to start an alias or anchor, and no valid name
    followed. An unquoted `*.md` does that.
    """

    def __init__(self, line: int, cause: str, bad_anchor: bool = False) -> None:
        super().__init__(cause)
        self.line = line
        self.bad_anchor = bad_anchor


class YamlLimitError(YamlError):
    """The YAML is too large or too deep, so it must not be tried again in another way."""


class NotText(str):
    """A date, or a number in a form that JSON lacks, kept as it was typed."""


class Located(str):
    """Text that knows which line it came from."""

    line = 0


def load(
    text: str, max_nodes: int, located: bool = False, tabs: bool = True, repeats: bool = False
) -> Any:
    """The one document in `text`. Lines count from 1.

    With `located`, keys and text values are `Located`. With `tabs`, a line may start with a tab.
    With `repeats`, a key may come twice, and the last counts.
    """
    if not text.endswith(("\n", "\r")):
        text += "\n"
    try:
        return _Builder(text, max_nodes, located, repeats).document()
    except YamlLimitError:
        raise
    except YamlError:
        if not tabs:
            raise
        # To js-yaml a tab ends the indentation and is otherwise blank space.
        untabbed = re.sub(r"(?m)^( *)\t[ \t]*", r"\1", text)
        if untabbed == text:
            raise
        return _Builder(untabbed, max_nodes, located, repeats).document()


class _Builder:
    """Builds one document's value from the parser's events, counting its nodes and levels."""

    def __init__(self, text: str, max_nodes: int, located: bool, repeats: bool) -> None:
        self._text = _shield(text)
        self._has_shields = self._text != text
        self._max_nodes = max_nodes
        self._located = located
        self._repeats = repeats
        self._nodes = 0
        self._deepest = 0  # The deepest level so far within the node that is being built.
        # Each anchor's value, nodes and height. An alias counts against the limits as a copy would.
        self._anchors: dict[str, tuple[Any, int, int]] = {}

    def document(self) -> Any:
        try:
            self._next_event = _PARSER(self._text).get_event
            self._next_event()  # The start of the stream.
            event = self._next_event()  # The start of the document, if there is one.
            if isinstance(event, yaml.StreamEndEvent):
                return None
            value = self._node(self._next_event(), 0)
            self._next_event()  # The end of the document.
            event = self._next_event()
            if not isinstance(event, yaml.StreamEndEvent):
                raise YamlError(_line(event), "a second YAML document starts here")
            return value
        except yaml.MarkedYAMLError as error:
            raise _syntax_error(self._text, error) from None
        except yaml.reader.ReaderError as error:
            line = self._text.encode().count(b"\n", 0, error.position) + 1
            raise YamlError(line, "a control character") from None

    def _count(self, event: Any, nodes: int, depth: int) -> None:
        """Add `nodes` that reach down to `depth`, and enforce the limits."""
        self._nodes += nodes
        if self._nodes > self._max_nodes:
            cause = f"the YAML is over the limit of {self._max_nodes:,} nodes"
            raise YamlLimitError(_line(event), cause)
        if depth > limits.YAML_LEVELS:
            raise YamlLimitError(_line(event), _TOO_DEEP)
        if depth > self._deepest:
            self._deepest = depth

    def _node(self, event: Any, depth: int) -> Any:
        """The value that starts with `event`, inside `depth` lists and mappings."""
        if type(event) is yaml.AliasEvent:
            return self._alias(event, depth)
        if event.tag and event.tag not in _TEXT_TAGS and event.tag not in _OTHER_TAGS:
            raise YamlError(_line(event), "an unknown tag")
        if event.anchor:
            return self._anchored(event, depth)
        return self._content(event, depth)

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise YamlError(_line(event), "an alias names no anchor")
        value, nodes, height = self._anchors[event.anchor]
        self._count(event, nodes, depth + height)
        return value

    def _anchored(self, event: Any, depth: int) -> Any:
        """Build a value, and remember it and its size for the aliases that follow."""
        nodes_before = self._nodes
        deepest_before = self._deepest
        self._deepest = depth
        value = self._content(event, depth)
        self._anchors[event.anchor] = (value, self._nodes - nodes_before, self._deepest - depth)
        self._deepest = max(deepest_before, self._deepest)
        return value

    def _content(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is yaml.ScalarEvent:
            self._count(event, 1, depth)
            return self._scalar(event)
        self._count(event, 1, depth + 1)
        if kind is yaml.MappingStartEvent:
            return self._mapping(depth + 1)
        return self._sequence(depth + 1)

    def _sequence(self, depth: int) -> list[Any]:
        items = []
        while type(event := self._next_event()) is not yaml.SequenceEndEvent:
            items.append(self._node(event, depth))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}  # What `<<:` brings in. The mapping's own keys win over it.
        while type(event := self._next_event()) is not yaml.MappingEndEvent:
            key = self._node(event, depth)
            value = self._node(self._next_event(), depth)
            if key == "<<" and not getattr(event, "style", None):
                others = value if isinstance(value, list) else [value]
                for other in others:
                    if not isinstance(other, dict):
                        raise YamlError(_line(event), "only mappings can be merged")
                    merged = other | merged
                continue
            if type(key) is NotText or not isinstance(key, str):
                key = str(getattr(event, "value", key))  # As in JavaScript, every key is text.
                if len(key) > limits.HEADER_BYTES:  # Keys within keys double at each level.
                    raise YamlLimitError(_line(event), "a key is over the limit of 128 KiB")
            if key in own and not self._repeats:
                raise YamlError(_line(event), "a key is repeated")
            own[key] = value
        return merged | own

    def _scalar(self, event: Any) -> Any:
        text: str = _unshield(event) if self._has_shields else event.value
        is_bare = not event.tag and not event.style
        if is_bare or event.tag in _OTHER_TAGS:
            if text in _CONSTANTS:
                return _CONSTANTS[text]
            if text[0] in "0123456789+-." and re.fullmatch(_NUMBER_OR_DATE, text):
                return _number_or_date(text)
        if not self._located:
            return text
        located = Located(text)
        located.line = _line(event)
        return located


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _number_or_date(text: str) -> int | float | NotText:
    if not re.fullmatch(_JSON_NUMBER, text):
        return NotText(text)
    return float(text) if "." in text else int(text)


def _syntax_error(text: str, error: yaml.MarkedYAMLError) -> YamlError:
    """The parser's error as ours. Its kind is told from the text that it points at."""
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    accepted, refused = _failed_token(text, error)
    if not accepted and refused in ("[", "{"):
        # A bracket is always a valid token, unless it is over libyaml's own limit on depth.
        # libyaml reads ahead, so it can reach its limit before we reach our lower one.
        return YamlLimitError(line, _TOO_DEEP)
    last_line = text.count("\n") or 1
    bad_anchor = re.fullmatch(r"[*&][\w-]*", accepted) is not None
    return YamlError(min(line, last_line), str(error.problem), bad_anchor)


def _failed_token(text: str, error: yaml.MarkedYAMLError) -> tuple[str, str]:
    """For an error inside one token on one line: the token so far, and the character after it."""
    start, stop = error.context_mark, error.problem_mark
    if not isinstance(error, yaml.scanner.ScannerError) or not start or not stop:
        return "", ""
    lines = re.split(r"\r\n?|\n", text)
    if start.line != stop.line or start.line >= len(lines):
        return "", ""
    line = lines[start.line]
    return line[start.column : stop.column], line[stop.column : stop.column + 1]


def _shield(text: str) -> str:
    # All the characters that need a shield are unprintable, so most texts need no search.
    if "\\u" not in text and text.replace("\n", "").replace("\r", "").isprintable():
        return text

    def shield(match: re.Match[str]) -> str:
        if match[0] == "\\\\":  # Matched only so that its second half starts no escape.
            return match[0]
        return chr(ord(match[0]) + _SHIELD_OFFSET)

    return re.sub(rf"\\\\|{_NEEDS_SHIELD}", shield, text)


def _unshield(event: Any) -> str:
    """The text of a scalar, with its shielded characters and escapes put back."""
    text: str = event.value
    if event.style == '"':
        text = re.sub(_SHIELDED_ESCAPE, lambda match: chr(int(match[1], 16)), text)
        text = well_formed(text)
    text = re.sub(_SHIELDED, lambda match: chr(ord(match[0]) - _SHIELD_OFFSET), text)
    if event.style not in ('"', "'") and re.search(_ALLOWED_ONLY_IN_QUOTES, text):
        raise YamlError(_line(event), "a control character")
    return text
