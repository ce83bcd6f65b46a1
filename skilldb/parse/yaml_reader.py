"""YAML as js-yaml 3 reads it, built from libyaml's events within limits.

PyYAML's own loaders speak YAML 1.1 (`no` is false), accept repeated keys, and recurse without
a limit, so only its parser is used.
"""

import re
from typing import Any

import yaml

from skilldb import limits
from skilldb.text import well_formed

_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NOT_TEXT = re.compile(
    r"""(?: [-+]? (?: 0b[01_]+ | 0x[0-9a-fA-F_]+ | 0[0-7_]+ | [1-9][\d_]*(?::[0-5]?\d)+
                    | (?:0|[1-9][\d_]*)(?:\.[\d_]*)?(?:[eE][-+]?\d+)?
                    | \d[\d_]*(?::[0-5]?\d)+\.[\d_]* | \.(?:inf|Inf|INF) )
          | \.[\d_]+(?:[eE][-+]?\d+)? | \.(?:nan|NaN|NAN) | \d{4}-\d\d-\d\d
          | \d{4}-\d\d?-\d\d?(?:[Tt]|[ \t]+)\d\d?:\d\d:\d\d(?:\.\d*)?
            (?:[ \t]*(?:Z|[-+]\d\d?(?::\d\d)?))?
        )(?<!_)""",
    re.VERBOSE | re.ASCII,
)
_TOO_DEEP = f"the YAML is over the limit of {limits.YAML_LEVELS} levels"
_TAG = "tag:yaml.org,2002:"
_OTHER_TAGS = {
    _TAG + name
    for name in "null bool int float timestamp binary merge seq map omap pairs set".split()  # noqa: SIM905
}

# libyaml breaks lines at these or refuses them, as it does escaped surrogates; js-yaml takes them
# as text. They travel through the parser as code points of a private plane.
_SHIELD = 0x100000
_SUSPECT = re.compile(r"[\\\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_SHIELDED = re.compile(r"\\\\|\\(?=u[dD][89a-fA-F])|[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_SHIELDS = re.compile("[\U0010005c-\U0010009f\U00102028\U00102029\U0010feff\U0010fffe\U0010ffff]")
_UNPRINTABLE = re.compile(r"[\x7f-\x84\x86-\x9f\ufffe\uffff]")


class YamlError(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


class YamlLimitError(YamlError):
    pass


class NotText(str):
    """A date or a number in a form that JSON lacks, as it was typed."""


class Located(str):
    """Text that knows its line."""

    line = 0


def load(text: str, max_nodes: int, located: bool = False, tabs: bool = True) -> Any:
    """The one document in `text`, where `tabs` may indent. Lines count from 1."""
    if not text.endswith(("\n", "\r")):
        text += "\n"
    try:
        return _Builder(text, max_nodes, located).document()
    except YamlError as error:
        # To js-yaml a tab ends the indentation and is otherwise blank space.
        untabbed = re.sub(r"(?m)^( *)\t[ \t]*", r"\1", text)
        if not tabs or untabbed == text or isinstance(error, YamlLimitError):
            raise
        return _Builder(untabbed, max_nodes, located).document()


def _shield(match: re.Match[str]) -> str:
    return match[0] if len(match[0]) == 2 else chr(_SHIELD + ord(match[0]))


class _Builder:
    def __init__(self, text: str, max_nodes: int, located: bool) -> None:
        self._text, self._max_nodes, self._located = text, max_nodes, located
        needs_shields = (
            "\\u" in text or "\x7f" in text or (not text.isascii() and _SUSPECT.search(text))
        )
        shielded = _SHIELDED.sub(_shield, text) if needs_shields else text
        self._shielded = shielded != text
        self._source = shielded
        self._nodes = self._deepest = 0
        self._anchors: dict[str, tuple[Any, int, int]] = {}

    def document(self) -> Any:
        try:
            self._next = _PARSER(self._source).get_event
            self._next()
            if isinstance(self._next(), yaml.StreamEndEvent):
                return None
            value = self._node(self._next(), 0)
            self._next()
            if not isinstance(event := self._next(), yaml.StreamEndEvent):
                raise self._error(event, "a second YAML document starts here")
            return value
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            if "nesting depth" in str(error.problem):  # libyaml looks ahead, and got there first.
                raise YamlLimitError(line, _TOO_DEEP) from None
            last = self._text.count("\n") or 1
            raise YamlError(min(line, last), str(error.problem)) from None
        except yaml.reader.ReaderError as error:
            line = self._source.encode()[: error.position].count(b"\n") + 1
            raise YamlError(line, "a control character") from None

    def _error(self, event: Any, cause: str) -> YamlError:
        return YamlError(event.start_mark.line + 1, cause)

    def _grow(self, event: Any, nodes: int, depth: int) -> None:
        self._nodes += nodes
        self._deepest = max(self._deepest, depth)
        if self._nodes > self._max_nodes:
            cause = f"the YAML is over the limit of {self._max_nodes:,} nodes"
        elif depth > limits.YAML_LEVELS:
            cause = _TOO_DEEP
        else:
            return
        raise YamlLimitError(event.start_mark.line + 1, cause)

    def _node(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is yaml.ScalarEvent and not (event.anchor or event.tag):
            self._nodes += 1  # By far the commonest node, so it skips what cannot apply to it.
            if self._nodes > self._max_nodes:
                self._grow(event, 0, depth)
            return self._scalar(event)
        if kind is yaml.AliasEvent:
            if event.anchor not in self._anchors:
                raise self._error(event, "an alias names no anchor")
            value, nodes, height = self._anchors[event.anchor]
            self._grow(event, nodes, depth + height)
            return value
        if event.tag and event.tag not in ("!", _TAG + "str") and event.tag not in _OTHER_TAGS:
            raise self._error(event, "an unknown tag")
        before, deepest, self._deepest = self._nodes, self._deepest, depth
        if kind is yaml.ScalarEvent:
            self._grow(event, 1, depth)
            value = self._scalar(event)
        else:
            self._grow(event, 1, depth + 1)
            build = self._mapping if kind is yaml.MappingStartEvent else self._sequence
            value = build(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._nodes - before, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return value

    def _sequence(self, depth: int) -> list[Any]:
        items = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            items.append(self._node(event, depth))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key, value = self._node(event, depth), self._node(self._next(), depth)
            if key == "<<" and not getattr(event, "style", None):
                for other in value if isinstance(value, list) else [value]:
                    if not isinstance(other, dict):
                        raise self._error(event, "only mappings can be merged")
                    merged = other | merged
                continue
            if type(key) is NotText or not isinstance(key, str):
                key = str(getattr(event, "value", key))
            if key in own:
                raise self._error(event, "a key is repeated")
            own[key] = value
        return merged | own if merged else own

    def _scalar(self, event: Any) -> Any:
        text: str = self._unshield(event) if self._shielded else event.value
        if event.tag in _OTHER_TAGS or not (event.tag or event.style):
            if text in _WORDS:
                return _WORDS[text]
            if text[0] in "0123456789+-." and _NOT_TEXT.fullmatch(text):
                if re.fullmatch(r"-?(0|[1-9]\d{,14})(\.\d{1,15})?", text):
                    return float(text) if "." in text else int(text)
                return NotText(text)
        if self._located:
            text = located = Located(text)
            located.line = event.start_mark.line + 1
        return text

    def _unshield(self, event: Any) -> str:
        text: str = event.value
        if event.style == '"':
            escape = chr(_SHIELD + ord("\\")) + "u([0-9a-fA-F]{4})"
            text = well_formed(re.sub(escape, lambda match: chr(int(match[1], 16)), text))
        text = _SHIELDS.sub(lambda match: chr(ord(match[0]) - _SHIELD), text)
        if event.style not in ('"', "'") and _UNPRINTABLE.search(text):
            raise self._error(event, "a control character")
        return text
