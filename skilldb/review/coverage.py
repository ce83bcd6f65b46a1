"""Which paths of a Tree the lock covers.

A list of known agents will always trail, so most of this goes by the shape of a path, in any letter
case. What discovery finds is added to that.
"""

import os
import re
from collections.abc import Container, Iterable, Iterator
from typing import Any

from skilldb import diskpath
from skilldb.errors import ConfigError
from skilldb.model.layout import PROJECT_FILE, folder_of, is_skill_file
from skilldb.parse.formats import read_json
from skilldb.parse.marketplace import local_plugins
from skilldb.paths import native
from skilldb.review import LOCK_FILE
from skilldb.review.path_shapes import MARKERS, Shapes
from skilldb.review.tree import OUTSIDE, Tree

_LOADED_FOLDERS = ("skills", "skill", "commands", "command")
# What a plugin consists of, where its folder cannot stand for it.
_COMPONENTS = (
    *("skills", "commands", "agents", "hooks", "output-styles", "monitors", "bin"),
    *(".mcp.json", ".lsp.json", "settings.json", "hooks.json", "mcp.json"),
)
# An agent's header can give it a permission of its own, by name or by a wildcard.
_MAY_RULE_SKILLS = re.compile(rb"""skill|permission|[*?]\w*["']?\s*:""")
_NAMED_FILE = re.compile(rb"""PLUGIN_ROOT\}?\\?["']?/([^\s"'`\\;|&<>(),]+)""")


class Coverage:
    """The real folders of all skills, and every other covered file and link."""

    def __init__(self, tree: Tree, discovered: Iterable[str]) -> None:
        """`discovered` has the sources and plugins that agents were seen to read."""
        self._tree = tree
        self._visited: set[str] = set()
        self._files: set[str] = set()
        shapes = Shapes(tree.own)
        self.skills: dict[str, str] = {}  # For each real folder, the name of its SKILL.md.
        for path in shapes.skill_files:
            self._add_skill(path)

        for path in (*shapes.loaded_folders, *shapes.miscased_configs, *discovered, PROJECT_FILE):
            self._cover(path)
        for path in shapes.dot_names:
            self._cover_agent_link(path)
        for path, data in tree.read(shapes.agent_files):
            if _MAY_RULE_SKILLS.search(data):
                self._cover(path)
        for path in shapes.plugin_folders:
            self._cover_plugins(path)

    def other_files(self, only: Container[str] | None) -> list[str]:
        """The covered files and links that lie in no skill."""
        paths = [path for path in self._files if only is None or path in only]
        return sorted(path for path in paths if path != LOCK_FILE and not self._is_in_skill(path))

    def _is_in_skill(self, path: str) -> bool:
        while path:
            path = folder_of(path)
            if path in self.skills:
                return True
        return False

    def _add_skill(self, file: str) -> None:
        folder, _, name = file.rpartition("/")
        if self._tree.exists(file) and self.skills.get(folder) != "SKILL.md":
            self.skills[folder] = name

    def _cover(self, path: str) -> None:
        """Cover the links on the way to a path, and all that lies at or below its end."""
        tree = self._tree
        if path in self._visited:
            return
        self._visited.add(path)
        self._files.update(tree.links_on_way(path))
        real = tree.resolve(path)
        # A source at the root holds the whole repository, of which only the skills are loaded.
        if not real or real == OUTSIDE or tree.is_unseen(path):
            return
        files = tree.below(real) or ([real] if tree.has(real) else [])
        self._files.update(files)
        for file in files:
            if file[-1] in "dD" and is_skill_file(file):  # It may lie in a submodule.
                self._add_skill(file)
        for link in filter(tree.link, files):
            self._cover_link(link)

    def _cover_link(self, link: str) -> None:
        """A link within a skill is followed when that skill's files are listed."""
        if not self._is_in_skill(link):
            self._tree.note_if_unguarded(link)
            self._cover(link)

    def _cover_agent_link(self, path: str) -> None:
        """A link with a name such as .agents may stand for any agent's folder."""
        tree = self._tree
        if not tree.link(path):
            return
        real = tree.resolve(path)
        loaded = [f"{path}/{name}" for name in _LOADED_FOLDERS]
        loaded = [each for each in loaded if tree.has(tree.resolve(each))]
        if loaded or not tree.has(real) or os.path.basename(path).lower() in MARKERS:
            self._files.update(tree.links_on_way(path))
        for folder in loaded:
            self._cover(folder)

    def _cover_plugins(self, manifests: str) -> None:
        """Cover a folder of manifests, and the plugins that they describe."""
        self._cover(manifests)
        home = folder_of(manifests)
        if not os.path.basename(manifests).startswith("."):  # As in .github/plugin.
            home = folder_of(home)
        names = (f"{manifests}/plugin.json", f"{manifests}/marketplace.json")
        for path, data in self._tree.read(names):
            try:
                manifest = read_json(path, data)
            except ConfigError:
                manifest = {}
            if path.endswith("/plugin.json"):
                self._cover_plugin(home, manifest)
                continue
            for source, entry in local_plugins(manifest):
                self._cover_plugin(_joined(home, source), entry)

    def _cover_plugin(self, folder: str, manifest: dict[str, Any]) -> None:
        self._cover(folder)
        if self._tree.resolve(folder) != "":
            return
        # At the root, the plugin's folder is the whole repository.
        waiting = {*_COMPONENTS, *map(_joined, _paths_in(manifest))}
        waiting.update(file for file in self._files if file.endswith("plugin.json"))
        followed: set[str] = set()
        while waiting:
            files = set()
            for path in waiting:
                self._cover(path)
                real = self._tree.resolve(path)
                if real and real != OUTSIDE:
                    files.update(self._tree.below(real) or [real])
            followed |= waiting
            waiting = set()
            for _, data in self._tree.read(files):
                waiting.update(_joined(os.fsdecode(name)) for name in _NAMED_FILE.findall(data))
            waiting -= followed


def _paths_in(value: Any) -> Iterator[str]:
    """Each text in a manifest that is a path in the plugin, at any depth."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict | list):
            waiting += value.values() if isinstance(value, dict) else value
        elif isinstance(value, str):
            yield from (native(word) for word in value.split() if word.startswith("./"))


def _joined(*parts: str) -> str:
    path = diskpath.normpath(diskpath.join("", *parts)).lstrip("/")
    return "" if path == "." else path
