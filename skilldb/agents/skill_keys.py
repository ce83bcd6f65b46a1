"""The keys that bear on skills in a 0x0 or opencode config file. Nothing else is kept."""

import re
from typing import Any

from skilldb.agents.config_reader import Keys
from skilldb.errors import ConfigError
from skilldb.parse.formats import PLACEHOLDER, dig
from skilldb.urls import identity

_ACTIONS = ("allow", "ask", "deny")
_SECTIONS = {"skills": ("paths", "urls"), "permission": ("skill",)}


def extract(path: str, tree: dict[str, Any], data: bytes) -> Keys:
    def line(value: Any) -> int:
        # JSON values do not know their line, so look for them in the file.
        return getattr(value, "line", 0) or (
            data.count(b"\n", 0, max(0, data.find(f'"{value}"'.encode()))) + 1
        )

    def key_line(parent: dict[str, Any], name: str) -> int:
        return line(next(key for key in parent if key == name))

    keys: Keys = {"_lines": {}, "_near": [[line(key), meant] for key, meant in _near_misses(tree)]}
    skills = tree.get("skills")
    if not isinstance(skills, dict | None):
        raise ConfigError(path, key_line(tree, "skills"), "skills must hold `paths:` or `urls:`")
    for name in _SECTIONS["skills"]:
        if skills and skills.get(name) is not None:
            listed = skills[name] if isinstance(skills[name], list) else [skills[name]]
            entries = [entry for entry in listed if entry is not None]
            if not all(isinstance(entry, str) and "\0" not in entry for entry in entries):
                cause = f"skills.{name} must be a list of text; put each entry in quotes"
                raise ConfigError(path, key_line(skills, name), cause)
            keys[name] = [str(entry) for entry in entries]
            keys["_lines"][name] = [line(entry) for entry in entries]
    if "urls" in keys:  # Kept, so that an unchanged lookup need hash nothing.
        keys["_identities"] = [identity(url) for url in keys["urls"]]

    rules = dig(tree, "permission", "skill", of=object)
    if rules is not None:
        pairs = list(rules.items()) if isinstance(rules, dict) else [("*", rules)]
        for _, action in pairs:
            if action not in _ACTIONS and not re.fullmatch(PLACEHOLDER, str(action)):
                at = getattr(action, "line", 0) or key_line(tree["permission"], "skill")
                raise ConfigError(path, at, "permission.skill takes allow, ask or deny")
        # A list of pairs, since the order decides. A bare action replaces all earlier rules.
        keys["permission"] = [[str(pattern), str(action)] for pattern, action in pairs]
        if not isinstance(rules, dict):
            keys["resets_permission"] = True
    return keys


def _near_misses(tree: dict[str, Any]) -> list[tuple[str, str]]:
    """Keys that were probably meant as ours, each with what to write."""

    def resembles(key: str, name: str) -> bool:
        return key.strip().lower().removesuffix("s") == name.removesuffix("s")

    misses = []
    if "deny" in (tree.get("permission"), dig(tree, "permission", "*", of=str)):
        key = next(key for key in tree if key == "permission")
        if dig(tree, "permission", "skill", of=object) is None:
            misses.append((key, "`skill: deny` under `permission:` to deny skills here"))
    for section, names in _SECTIONS.items():
        for key in tree:
            head, _, tail = re.sub("[_:-]", ".", key).partition(".")
            if key != section and resembles(key, section):
                misses.append((key, f"`{section}:`"))
            for name in names:
                flattened = resembles(head, section) and resembles(tail, name)
                unindented = section in tree and tree[section] is None and resembles(key, name)
                if flattened or unindented:
                    misses.append((key, f"`{name}:`, indented under `{section}:`"))
        for key in dig(tree, section) or {}:
            known = key in names
            misses += [(key, f"`{name}:`") for name in names if not known and resembles(key, name)]
            if section == "skills" and not known and not any(miss is key for miss, _ in misses):
                misses.append((key, "`paths:` or `urls:`"))
    return misses
