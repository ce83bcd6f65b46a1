"""The keys of a header that agents act on, and how to find a key's line."""

import re
from typing import Any

from skilldb.model.faults import mask

FIELDS = ("name", "description")


def line_of(header: str, key: str) -> int:
    """The line that starts with `key`, in any case and quoted or not. 1 if there is none."""
    match = re.search(rf"""(?im)^["']?{key}["']?[ \t]*:""", header)
    if not match:
        return 1
    return header.count("\n", 0, match.start()) + 1


def switches_in(fields: dict[str, Any]) -> int:
    """The bits of `model.faults.SWITCHES` that a header's keys set."""
    codes = []
    no_model = fields.get("disable-model-invocation")
    if no_model is not None and _means_yes(no_model):
        codes.append("user-only" if no_model in (True, "true") else "user-only-word")
    if "user-invocable" in fields and not _means_yes(fields["user-invocable"]):
        codes.append("model-only")
    if "paths" in fields and _limits_paths(fields["paths"]):
        codes.append("needs-paths")
    if fields.get("when_to_use"):
        codes.append("when-to-use")
    return mask(*codes) if codes else 0


def _means_yes(value: object) -> bool:
    return str(value).strip().lower() in ("true", "yes", "on", "1")


def _limits_paths(paths: object) -> bool:
    """Whether the value names any pattern but the one that matches everything."""
    listed = paths if isinstance(paths, list) else [paths]
    for entry in listed:
        patterns = entry.split(",") if isinstance(entry, str) else []
        if any(pattern.strip().removesuffix("/**") not in ("", "**") for pattern in patterns):
            return True
    return False
