"""A manifest: the skills, winners and config of some scope at one moment."""

import json
import os
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from skilldb.fs.skill_files import Files, FileState
from skilldb.lookup.resolve import Resolution
from skilldb.model.context import Context
from skilldb.model.layout import without_version
from skilldb.model.problems import Problem
from skilldb.model.skill import ACTIVE, DISABLED, Skill
from skilldb.model.source import PATHS, URLS, Keys
from skilldb.paths import LOCALE_IS_UTF8, native, portable, within


class SkillRecord(NamedTuple):
    """A skill as a manifest records it, with the hash of each of its files."""

    name: str
    description: str
    location: str
    source: str
    sha256: str | None
    files: Files


# For each name, and each agent: the key of the skill that wins from each package downward.
Winners = dict[str, dict[str, dict[str, str]]]


class Manifest(NamedTuple):
    """All that a later look is compared with."""

    items: dict[str, SkillRecord]  # By key.
    winners: Winners
    configs: dict[str, Keys]

    def with_paths(self, convert: Callable[[str], str]) -> "Manifest":
        """The manifest with each path made `portable` for storing, or `native` again."""
        if LOCALE_IS_UTF8:
            return self
        items = {}
        for key, item in self.items.items():
            files = {
                convert(path): state._replace(link=state.link and convert(state.link))
                for path, state in item.files.items()
            }
            items[convert(key)] = item._replace(location=convert(item.location), files=files)
        winners: Winners = {}
        for name, by_agent in self.winners.items():
            for agent, by_package in by_agent.items():
                converted = {convert(package): convert(key) for package, key in by_package.items()}
                winners.setdefault(name, {})[agent] = converted
        configs = {convert(file): keys for file, keys in self.configs.items()}
        return Manifest(items, winners, configs)

    def dumps(self) -> str:
        return json.dumps(self.with_paths(portable))

    @classmethod
    def loads(cls, text: str) -> "Manifest":
        rows, winners, configs = json.loads(text)
        for row in rows.values():
            row[-1] = {path: FileState._make(state) for path, state in row[-1].items()}
        items = {key: SkillRecord._make(row) for key, row in rows.items()}
        return cls(items, winners, configs).with_paths(native)


def item_of(skill: Skill, files: Files) -> SkillRecord:
    return SkillRecord(
        skill.name, skill.description, skill.location, skill.source, skill.sha256, files
    )


def key_of(skill: Skill) -> str:
    """What a skill is known by over time: its folder, or its source's URL and its entry."""
    remote = skill.origin.remote
    if remote is None:
        folder = skill.directory
        if folder.isascii():
            return folder
        return native(os.fsencode(folder).decode(errors="backslashreplace"))
    # Two sources may differ only in a query, which is never shown.
    suffix = f"#{remote.identity[:8]}" if "?" in remote.url else ""
    return f"{native(remote.shown.rstrip('/'))}/{without_version(skill.folder)}{suffix}"


def add_winners(
    winners: Winners, resolutions: Iterable[Resolution], shorten: Callable[[str], str] = str
) -> None:
    """Record each name's winner, where it differs from that of the package above."""
    for plan, candidates, _ in resolutions:
        if plan.agent.duplicates == "kept":
            continue
        package = shorten(plan.context.cwd)
        for skill in candidates:
            if skill.status in (ACTIVE, DISABLED):
                by_package = winners.setdefault(skill.name, {}).setdefault(plan.agent.name, {})
                key = shorten(key_of(skill))
                if not by_package or winner_in(by_package, package) != key:
                    by_package[package] = key


def winner_in(by_package: dict[str, str], package: str) -> str | None:
    """The winner recorded for this package, or else for the nearest above it."""
    while package not in by_package:
        parent = os.path.dirname(package) or "."
        if parent == package:
            return None
        package = parent
    return by_package[package]


def carry_unseen(old: Manifest, new: Manifest, problems: Iterable[Problem]) -> None:
    """Keep in `new` what `old` had where nothing could be seen: that is not a removal."""
    blind = {p.path.removesuffix("/SKILL.md").rstrip("/") for p in problems if p.unseen}
    if not blind:
        return

    def hidden(path: str) -> bool:
        return any(within(path, place) for place in blind)

    lost = {file: keys for file, keys in old.configs.items() if hidden(file)}
    new.configs.update(lost | new.configs)
    # Without a config file there is no knowing which sources it would have added.
    adds_sources = any(keys.get(PATHS) or keys.get(URLS) for keys in lost.values())
    for key in old.items.keys() - new.items.keys():
        if adds_sources or hidden(key):
            item = new.items[key] = old.items[key]
            if item.name in old.winners:
                new.winners[item.name] = old.winners[item.name]


def carry_skipped(
    old: Manifest, new: Manifest, packages: Collection[str], root: str | None, context: Context
) -> None:
    """Keep in `new` what `old` had through packages that were skipped: that is not a removal.

    What has gone from the other packages of the repository at `root` still counts as removed.
    """
    if not packages:
        return

    def is_skipped(path: str) -> bool:
        # With the root, the user's own sources are skipped too.
        return root in packages or any(within(path, package) for package in packages)

    places = []  # Where the skipped packages had skills from, beyond their own folders.
    for file, keys in old.configs.items():
        entries = keys.get(PATHS, [])
        if is_skipped(file):
            new.configs.setdefault(file, keys)
            places += keys.get(URLS, [])
            if any("{" in entry for entry in entries):
                places.append(os.sep)  # A placeholder could have led anywhere.
        else:
            # Only a relative entry leads to another place from each package.
            entries = [entry for entry in entries if not entry.startswith((os.sep, "~"))]
        places += [context.path(entry, package) for entry in entries for package in packages]

    for name, by_agent in old.winners.items():
        for agent, by_package in by_agent.items():
            for package in filter(is_skipped, by_package):
                winners = new.winners.setdefault(name, {}).setdefault(agent, {})
                places.append(winners.setdefault(package, by_package[package]))

    for key in old.items.keys() - new.items.keys():
        if is_skipped(key) or any(within(key, place) for place in places):
            new.items[key] = old.items[key]
