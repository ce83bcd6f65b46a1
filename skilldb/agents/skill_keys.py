"""The keys that bear on skills in a 0x0 or opencode config file. Nothing else is kept."""

import json
import re
from collections.abc import Iterator
from typing import Any

from skilldb.errors import ConfigError
from skilldb.model.source import PATHS, URLS, Keys
from skilldb.parse.formats import PLACEHOLDER, dig

_ACTIONS = ("allow", "ask", "deny")
_SECTIONS = {"skills": (PATHS, URLS), "permission": ("skill",)}

Tree = dict[str, Any]


def extract(path: str, tree: Tree, data: bytes) -> Keys:
    """The keys of a parsed file. `data` is its bytes, in which line numbers are looked up."""
    near_misses = [[_line(key, data), meant] for key, meant in _near_misses(tree)]
    keys: Keys = {"_lines": {}, "_near": near_misses}

    skills = tree.get("skills")
    if not isinstance(skills, dict | None):
        line = _line(_key(tree, "skills"), data)
        raise ConfigError(path, line, "skills must hold `paths:` or `urls:`")
    for name in _SECTIONS["skills"]:
        if skills and skills.get(name) is not None:
            entries = _list_of_text(path, skills, name, data)
            keys[name] = [str(entry) for entry in entries]
            keys["_lines"][name] = [_line(entry, data) for entry in entries]

    rules = dig(tree, "permission", "skill", of=object)
    if rules is not None:
        pairs = list(rules.items()) if isinstance(rules, dict) else [("*", rules)]
        for _, action in pairs:
            if action not in _ACTIONS and not re.fullmatch(PLACEHOLDER, str(action)):
                line = getattr(action, "line", 0) or _line(_key(tree["permission"], "skill"), data)
                raise ConfigError(path, line, "permission.skill takes allow, ask or deny")
        # A list of pairs, since the order decides.
        keys["permission"] = [[str(pattern), str(action)] for pattern, action in pairs]
        if not isinstance(rules, dict):  # A bare action replaces all earlier rules.
            keys["resets_permission"] = True
    if others := _other_permissions(tree):
        keys["other_permissions"] = others
    return keys


def _other_permissions(tree: Tree) -> dict[str, str]:
    """The further rules that reach skills. No answer follows them, but a lock must see them."""
    holders = {"": tree}
    for section in ("agent", "mode"):
        holders |= {f"{section}.{name}.": each for name, each in (dig(tree, section) or {}).items()}
    found: dict[str, str] = {}
    if default := dig(tree, "default_agent", of=str):  # It chooses among those rules.
        found["default_agent"] = json.dumps(default)
    for prefix, holder in holders.items():
        settings = {"permission": dig(holder, "permission", of=str)}
        reaching = [key for key in dig(holder, "permission") or {} if _may_reach_skills(key)]
        if len(reaching) > 1:  # The last that fits decides.
            settings["permission order"] = reaching
        for section in ("permission", "tools"):
            for pattern, value in (dig(holder, section) or {}).items():
                is_followed = not prefix and (section, pattern) == ("permission", "skill")
                if not is_followed and _may_reach_skills(pattern):
                    settings[f"{section}.{pattern}"] = value
        found |= {
            prefix + key: json.dumps(value) for key, value in settings.items() if value is not None
        }
    return found


def _may_reach_skills(tool: str) -> bool:
    return tool == "skill" or "*" in tool or "?" in tool


def _key(parent: Tree, name: str) -> str:
    """The key as the parser made it, which may know its line."""
    return next(key for key in parent if key == name)


def _line(value: Any, data: bytes) -> int:
    if line := getattr(value, "line", 0):
        return int(line)
    # JSON values do not know their line, so look for them in the file.
    position = data.find(f'"{value}"'.encode())
    return data.count(b"\n", 0, max(0, position)) + 1


def _list_of_text(path: str, skills: Tree, name: str, data: bytes) -> list[str]:
    listed = skills[name] if isinstance(skills[name], list) else [skills[name]]
    entries = [entry for entry in listed if entry is not None]
    if not all(isinstance(entry, str) and "\0" not in entry for entry in entries):
        cause = f"skills.{name} must be a list of text; put each entry in quotes"
        raise ConfigError(path, _line(_key(skills, name), data), cause)
    return entries


def _resembles(key: str, name: str) -> bool:
    return key.strip().lower().removesuffix("s") == name.removesuffix("s")


def _near_misses(tree: Tree) -> Iterator[tuple[str, str]]:
    """Keys that were probably meant as ours, each with what to write."""
    denies_all = "deny" in (tree.get("permission"), dig(tree, "permission", "*", of=str))
    if denies_all and dig(tree, "permission", "skill", of=object) is None:
        yield _key(tree, "permission"), "`skill: deny` under `permission:` to deny skills here"
    for section, names in _SECTIONS.items():
        yield from _misses_at_top(tree, section, names)
        for key in dig(tree, section) or {}:
            if key in names:
                continue
            meant = [f"`{name}:`" for name in names if _resembles(key, name)]
            if meant:
                yield key, meant[0]
            elif section == "skills":
                yield key, "`paths:` or `urls:`"


def _misses_at_top(tree: Tree, section: str, names: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    section_is_empty = section in tree and tree[section] is None
    for key in tree:
        if key != section and _resembles(key, section):
            yield key, f"`{section}:`"
        head, _, tail = re.sub("[_:-]", ".", key).partition(".")
        for name in names:
            is_flattened = _resembles(head, section) and _resembles(tail, name)
            is_unindented = section_is_empty and _resembles(key, name)
            if is_flattened or is_unindented:
                yield key, f"`{name}:`, indented under `{section}:`"
