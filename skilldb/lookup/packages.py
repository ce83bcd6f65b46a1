"""A repository's packages: the folders from which the skills in effect may differ."""

import os
import re
from collections.abc import Collection, Iterable
from itertools import chain
from typing import NamedTuple

from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import Agent, SearchPlan
from skilldb.errors import ConfigError
from skilldb.fs.crawl import crawl
from skilldb.model.context import Context
from skilldb.model.layout import SKILL_FILE
from skilldb.model.problems import Problem, problem
from skilldb.parse.formats import PLACEHOLDER
from skilldb.paths import native


class RepoLayout(NamedTuple):
    root: str
    folders: Collection[str]
    holding: dict[str, list[str]]  # For each name looked for, the folders that hold it.
    problems: list[Problem]
    # Whether a relative `paths` entry is also tried from within the agent's config folders.
    # Nobody works there, but lock format 1 records what would win.
    from_config_folders: bool = False


def walk_layout(root: str, markers: Collection[str]) -> RepoLayout:
    """Enters no link or other repository."""
    holding: dict[str, list[str]] = {name: [] for name in (*markers, SKILL_FILE)}
    folders, unreadable = {root}, []
    for listing in crawl(root, holding.__contains__, nested=False):
        folders.update(listing.below)
        folders.difference_update(listing.repositories)
        unreadable += listing.unreadable
        for folder, name in listing.hits:
            holding[name].append(folder)
    problems = [problem("unreadable", folder, 0, cause) for folder, cause in sorted(unreadable)]
    return RepoLayout(root, folders, holding, problems)


def listed_layout(root: str, paths: Collection[str], markers: Collection[str]) -> RepoLayout:
    """The same, from the files that git lists."""
    holding: dict[str, list[str]] = {name: [] for name in (*markers, SKILL_FILE)}
    names = tuple(holding)
    relative, waiting = {""}, {path.rpartition("/")[0] for path in paths}
    while waiting := waiting - relative:
        relative |= waiting
        waiting = {folder.rpartition("/")[0] for folder in waiting}
    for path in (path for path in chain(paths, relative) if path.endswith(names)):
        folder, _, name = path.rpartition("/")
        holding.get(name, []).append(f"{root}{os.sep}{folder}" if folder else root)
    folders = {f"{root}{os.sep}{path}" if path else root for path in relative}
    return RepoLayout(root, folders, holding, [], from_config_folders=True)


def plans(
    disk: ConfigReader, agent: Agent, context: Context, layout: RepoLayout
) -> tuple[dict[str, SearchPlan], dict[str, ConfigError]]:
    """The plan of each package, parents before their children. The root always counts.

    Also returns the packages that have no plan, each with the error in its config.
    """
    found: dict[str, SearchPlan] = {}
    broken: dict[str, ConfigError] = {}

    def plan(folder: str) -> SearchPlan | None:
        if folder not in broken:
            try:
                return agent.plan(disk, context._replace(cwd=folder))
            except ConfigError as error:
                broken[folder] = error
        return None

    marked = {folder for marker in agent.markers for folder in layout.holding.get(marker, ())}
    for folder in sorted(marked | {layout.root}):
        if planned := plan(folder):
            found[folder] = planned
    written = {entry for keys in disk.configs.values() for entry in keys.get("paths", ())}
    written |= {p.label for each in found.values() for p in each.sources if p.kind == "path"}
    written = {
        re.sub(PLACEHOLDER, lambda m: context.env.get(m[2], "") if m[1] == "env" else "/", entry)
        for entry in written
    }
    relative = [
        native(entry) for entry in written if not os.path.isabs(entry) and entry[:2] != "~/"
    ]
    with_skills = _with_parents(layout.holding[SKILL_FILE]) if relative else set()
    for entry in relative:
        for folder in layout.folders:
            target = os.path.normpath(os.path.join(folder, entry))
            if folder not in found and (target in with_skills or _may_hide_skills(target, layout)):
                parts = folder[len(layout.root) :].split(os.sep)
                if not layout.from_config_folders and any(m in parts for m in agent.markers):
                    continue
                candidate = plan(folder)
                if candidate and any(place.path == target for place in candidate.sources):
                    found[folder] = candidate
    return dict(sorted(found.items())), broken


def _with_parents(folders: Iterable[str]) -> set[str]:
    everything: set[str] = set()
    for folder in folders:
        while folder not in everything:
            everything.add(folder)
            folder = os.path.dirname(folder)
    return everything


def _may_hide_skills(target: str, layout: RepoLayout) -> bool:
    """Whether the folder may lead to skills by a way that the layout does not show."""
    if target not in layout.folders:
        return os.path.isdir(target)
    for folder, folders, _ in os.walk(target):
        if any(os.path.islink(os.path.join(folder, name)) or name == ".git" for name in folders):
            return True
    return False
