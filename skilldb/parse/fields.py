"""The two keys that every header needs, and how to find a key's line."""

import re

FIELDS = ("name", "description")


def line_of(header: str, key: str) -> int:
    """The line that starts with `key`, in any case and quoted or not. 1 if there is none."""
    match = re.search(rf"""(?im)^["']?{key}["']?[ \t]*:""", header)
    if not match:
        return 1
    return header.count("\n", 0, match.start()) + 1
