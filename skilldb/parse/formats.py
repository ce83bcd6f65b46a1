"""Config files to mappings, with errors that name the file and the line."""

import json
import re
from typing import Any

from skilldb import limits
from skilldb.errors import ConfigError
from skilldb.text import decode, well_formed

PLACEHOLDER = r"\{(env|file):([^{}\n]+)\}"

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'


def _mapping(path: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise ConfigError(path, 1, "the file must hold keys with values")
    return value or {}


def read_yaml(path: str, data: bytes) -> dict[str, Any]:
    """Text values and keys carry their `line`. Placeholders may stand unquoted."""
    from skilldb.parse.yaml_reader import Located, YamlError, load

    placeholders: list[str] = []

    def hide(match: re.Match[str]) -> str:
        placeholders.append(match[0])
        return f"\U000f0000{len(placeholders) - 1}\U000f0001"

    def restore(value: Any) -> Any:
        if isinstance(value, dict):
            return {restore(key): restore(item) for key, item in value.items()}
        if isinstance(value, list):
            return [restore(item) for item in value]
        if not isinstance(value, Located):
            return value
        text = Located(
            re.sub("\U000f0000(\\d+)\U000f0001", lambda m: placeholders[int(m[1])], value)
        )
        text.line = value.line
        return text

    text = re.sub(PLACEHOLDER, hide, decode(data)[0].replace("\U000f0000", "\ufffd"))
    try:
        tree = load(text, limits.CONFIG_NODES, located=True, tabs=False)
    except YamlError as error:
        raise ConfigError(path, error.line, _yaml_cause(text, error.line, str(error))) from None
    return _mapping(path, restore(tree) if placeholders else tree)


def _yaml_cause(text: str, line: int, message: str) -> str:
    """The parser's message, or a plainer one for the slips that people make most."""
    nearby = text.split("\n")[max(0, line - 2) : line] or [""]
    if re.match(r" *\t", nearby[-1]):
        return "YAML is indented with spaces, not tabs"
    if nearby[-1].startswith("```"):
        return "not valid YAML: remove the Markdown ``` lines"
    if any("\xa0" in each for each in nearby):
        return "not valid YAML: a no-break space stands here or just above; use a plain space"
    hint = "; put a * or an & in quotes" if "alphabetic or numeric" in message else ""
    return f"not valid YAML: {message}{hint}"


def read_json(path: str, data: bytes) -> dict[str, Any]:
    """JSON that may have comments and trailing commas."""

    def blank(match: re.Match[str]) -> str:
        return match[0] if match[0][0] == '"' else "\n" * match[0].count("\n") or " "

    text = re.sub(rf"(?s){_STRING}|//[^\n]*|/\*.*?(?:\*/|$)", blank, decode(data)[0])
    text = re.sub(rf"{_STRING}|,(?=\s*+[]}}])", blank, text)
    try:
        tree = json.loads(text) if text.strip() else None
        if re.search(r"\\u[dD][89a-fA-F]", text):
            tree = json.loads(well_formed(json.dumps(tree, ensure_ascii=False)))
    except json.JSONDecodeError as error:
        raise ConfigError(path, error.lineno, f"not valid JSON: {error.msg}") from None
    except (ValueError, RecursionError):
        raise ConfigError(path, 0, "not valid JSON: nested too deeply, or a huge number") from None
    return _mapping(path, tree)


def read_toml(path: str, data: bytes) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(decode(data)[0])
    except (ValueError, RecursionError) as error:
        raise ConfigError(path, 0, f"not valid TOML: {error}") from None


def dig(tree: Any, *keys: str, of: type | tuple[type, ...] = dict) -> Any:
    """The value under nested keys if it has the type asked for, or None."""
    for key in keys:
        tree = tree.get(key) if isinstance(tree, dict) else None
    return tree if isinstance(tree, of) else None


def present(**keys: Any) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None}
