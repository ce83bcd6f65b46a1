"""Telling from a path alone what some agent may take it for."""

import re
from collections.abc import Collection

from skilldb import agents
from skilldb.model.layout import is_skill_file

MARKERS = frozenset(agents.markers())
_MARKERS = "|".join(re.escape(marker) for marker in sorted(MARKERS))
_ANY_MARKER = re.compile(_MARKERS)
_CONFIG_PATH = re.compile(rf"(?:^|/)(?:{_MARKERS}|\.github/copilot)(?:/[^/]+)?$")
_CONFIG_ENDINGS = (".json", ".jsonc", ".yaml", ".toml")

# These are for paths that start with a slash. The group is what has that shape.
_LOADED_FOLDER = re.compile(r"(?i)/(.*?(?<=/)\.[^/]+/(?:skills?|commands?))(?:/|$)")
_PLUGIN_FOLDER = re.compile(
    r"(?i)/(.*(?<=/)(?:\.[a-z]+-plugin|\.plugin|\.github/plugin|\.agents/plugins))(?:/|$)"
)
_AGENT_FILE = re.compile(r"(?i)/\.(?:opencode|zeroxzero)/(?:agents?|modes?)/.*\.md$")
_COMMAND = re.compile(r"(?i)(?:^|/)commands?/.*\.md$")


def is_config(path: str) -> bool:
    """Whether this is an agent's config file or config folder, or lies directly in that folder."""
    # The first search is much quicker than the second, and rules out most paths.
    return bool(_ANY_MARKER.search(path) and _CONFIG_PATH.search(path))


def is_command(path: str) -> bool:
    return bool(_COMMAND.search(path))


def _is_miscased_config(path: str) -> bool:
    lower = path.lower()
    if lower == path or not lower.endswith(_CONFIG_ENDINGS):
        return False
    match = _CONFIG_PATH.search(lower)
    return match is not None and match[0] != path[match.start() :]


class Shapes:
    """The paths of a repository, sorted by what they may be."""

    def __init__(self, paths: Collection[str]) -> None:
        self.skill_files = [path for path in paths if path[-1] in "dD" and is_skill_file(path)]
        self.loaded_folders: set[str] = set()  # Such as .windsurf/skills.
        self.plugin_folders: set[str] = set()  # Such as .claude-plugin.
        self.agent_files: list[str] = []
        self.dot_names: list[str] = []  # Files or links whose own name starts with a dot.
        self.miscased_configs: list[str] = []  # Only a disk that ignores case reads these.
        last_folder = "/"
        for path in paths:
            if path.startswith(last_folder):  # Most paths lie in the same source as the last.
                if "/." not in path[len(last_folder) - 1 :]:
                    continue
            elif not (path[0] == "." or "/." in path or path[-1] in "nNcC"):
                continue
            last_folder = self._sort(path) or last_folder

    def _sort(self, path: str) -> str | None:
        """Returns the loaded folder that the path lies in, with a slash at its end."""
        if path.rpartition("/")[2].startswith("."):
            self.dot_names.append(path)
        if match := _PLUGIN_FOLDER.match(f"/{path}"):
            self.plugin_folders.add(match[1])
        if _AGENT_FILE.search(f"/{path}"):
            self.agent_files.append(path)
        if _is_miscased_config(path):
            self.miscased_configs.append(path)
        if match := _LOADED_FOLDER.match(f"/{path}"):
            self.loaded_folders.add(match[1])
            return match[1] + "/"
        return None
