"""Config files in YAML, JSON or TOML to mappings.

Each reader takes a file's path and bytes, and raises a ConfigError that names the file and line.
A parser is imported only when a file needs it, since most lookups find their config cached.
"""

import json
import re
from typing import TYPE_CHECKING, Any

from skilldb import limits
from skilldb.errors import ConfigError
from skilldb.text import decode, well_formed

if TYPE_CHECKING:
    from skilldb.parse.yaml_reader import YamlError

# `{env:NAME}` or `{file:PATH}`, which an agent replaces before it parses its config.
PLACEHOLDER = r"\{(env|file):([^{}\n]+)\}"
# YAML would read an unquoted placeholder as a mapping. So while the text is parsed, each one is
# replaced by its number between these two private-use characters.
_MARK_START, _MARK_END = "\U000f0000", "\U000f0001"

_JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_JSON_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|$)"
_TRAILING_COMMA = r",(?=\s*+[]}])"
_ESCAPED_SURROGATE = r"\\u[dD][89a-fA-F]"


def read_yaml(path: str, data: bytes) -> dict[str, Any]:
    """YAML in which placeholders may stand unquoted. Keys and text values carry their `line`."""
    from skilldb.parse.yaml_reader import Located, YamlError, load

    placeholders: list[str] = []

    def hide(match: re.Match[str]) -> str:
        placeholders.append(match[0])
        return f"{_MARK_START}{len(placeholders) - 1}{_MARK_END}"

    def reveal(match: re.Match[str]) -> str:
        return placeholders[int(match[1])]

    def restore(value: Any) -> Any:
        if isinstance(value, dict):
            return {restore(key): restore(item) for key, item in value.items()}
        if isinstance(value, list):
            return [restore(item) for item in value]
        if not isinstance(value, Located):
            return value
        restored = Located(re.sub(rf"{_MARK_START}(\d+){_MARK_END}", reveal, value))
        restored.line = value.line
        return restored

    text, _ = decode(data)
    text = text.replace(_MARK_START, "\ufffd")  # The file's own text must not pass for a mark.
    text = re.sub(PLACEHOLDER, hide, text)
    try:
        tree = load(text, limits.CONFIG_NODES, located=True, tabs=False)
    except YamlError as error:
        raise ConfigError(path, error.line, _yaml_cause(text, error)) from None
    if placeholders:
        tree = restore(tree)
    return _require_mapping(path, tree)


def _yaml_cause(text: str, error: YamlError) -> str:
    """The parser's message, or a plainer one for the slips that people make most."""
    # The line of the error, and the one above it.
    nearby = text.split("\n")[max(0, error.line - 2) : error.line]
    line = nearby[-1] if nearby else ""
    if line.lstrip(" ").startswith("\t"):
        return "YAML is indented with spaces, not tabs"
    if line.startswith("```"):
        return "not valid YAML: remove the Markdown ``` lines"
    if any("\xa0" in each for each in nearby):
        return "not valid YAML: a no-break space stands here or just above; use a plain space"
    if error.bad_anchor:
        return f"not valid YAML: {error}; put a * or an & in quotes"
    return f"not valid YAML: {error}"


def read_json(path: str, data: bytes, strict: bool = False) -> dict[str, Any]:
    """JSON that may have comments and trailing commas, unless it is `strict`."""
    text, _ = decode(data)
    if not strict:
        # Strings are matched too, so that nothing inside one is taken for a comment or a comma.
        text = re.sub(f"(?s){_JSON_STRING}|{_JSON_COMMENT}", _blank_unless_string, text)
        text = re.sub(f"{_JSON_STRING}|{_TRAILING_COMMA}", _blank_unless_string, text)
    if not text.strip():
        return {}
    try:
        tree = json.loads(text)
        if re.search(_ESCAPED_SURROGATE, text):
            # Half of a surrogate pair can be neither stored nor printed, so replace any.
            tree = json.loads(well_formed(json.dumps(tree, ensure_ascii=False)))
    except json.JSONDecodeError as error:
        raise ConfigError(path, error.lineno, f"not valid JSON: {error.msg}") from None
    except ValueError, RecursionError:
        raise ConfigError(path, 0, "not valid JSON: nested too deeply, or a huge number") from None
    return _require_mapping(path, tree)


def _blank_unless_string(match: re.Match[str]) -> str:
    found = match[0]
    if found.startswith('"'):
        return found
    line_ends = "\n" * found.count("\n")  # Kept, so that errors name the right line.
    return line_ends or " "


def read_toml(path: str, data: bytes) -> dict[str, Any]:
    import tomllib

    text, _ = decode(data)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise ConfigError(path, 0, f"not valid TOML: {error}") from None


def _require_mapping(path: str, tree: Any) -> dict[str, Any]:
    if tree is None:
        return {}
    if not isinstance(tree, dict):
        raise ConfigError(path, 1, "the file must hold keys with values")
    return tree


def require_types(
    path: str, tree: dict[str, Any], keys_by_type: dict[type, tuple[str, ...]]
) -> None:
    """Raise if one of these keys is there with another type of value. `a.b` is a nested key."""
    for expected, keys in keys_by_type.items():
        for key in keys:
            *outer, name = key.split(".")
            holder = dig(tree, *outer) or {}
            if name in holder and type(holder[name]) is not expected:
                raise ConfigError(path, 0, f"{key} has the wrong type of value")


def dig(tree: Any, *keys: str, of: type | tuple[type, ...] = dict) -> Any:
    """The value under nested keys if it has the type asked for, or None."""
    for key in keys:
        if not isinstance(tree, dict):
            return None
        tree = tree.get(key)
    return tree if isinstance(tree, of) else None


def present(**keys: Any) -> dict[str, Any]:
    """The keyword arguments that are not None."""
    return {key: value for key, value in keys.items() if value is not None}
