"""Telling from a path alone whether some agent may read it as config."""

import re

from skilldb import agents
from skilldb.review import LOCKED_AGENTS

MARKERS = frozenset(marker for name in LOCKED_AGENTS for marker in agents.named(name).markers)
_MARKERS = "|".join(re.escape(marker) for marker in sorted(MARKERS))
_ANY_MARKER = re.compile(_MARKERS)
_CONFIG_PATH = re.compile(rf"(?:^|/)(?:{_MARKERS})(?:/[^/]+)?$")


def is_config(path: str) -> bool:
    """Whether this is an agent's config file or config folder, or lies directly in that folder."""
    # The first search is much quicker than the second, and rules out most paths.
    return bool(_ANY_MARKER.search(path) and _CONFIG_PATH.search(path))
