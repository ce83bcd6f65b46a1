"""A manifest: the skills, winners and config of a folder or a repository at one moment.

`scan`, `watch`, `verify` and `diff` each compare two of them. Before that, the `carry_` functions
fill in what could not be read this time, so that it is not reported as removed."""

import json
import os
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from skilldb.fs.skill_files import Files, FileState
from skilldb.lookup.resolve import Resolution
from skilldb.model.context import Context
from skilldb.model.layout import ROOT, without_version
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
    agents: tuple[str, ...] = ()  # Those that have it in effect.
    capabilities: tuple[str, ...] | None = None  # None where they are not known.


# For each name, and each agent: the key of the skill that wins from each package downward.
Winners = dict[str, dict[str, dict[str, str]]]


def is_lone_file(item: SkillRecord) -> bool:
    """Whether the record is of one file or link on its own, and of nothing in a folder."""
    return list(item.files) == [ROOT]


class Manifest(NamedTuple):
    """The skills with their files, who wins each name, and what the config files say."""

    items: dict[str, SkillRecord]  # By `key_of`.
    winners: Winners
    configs: dict[str, Keys]  # By the path of the file.

    def with_paths(self, convert: Callable[[str], str]) -> Manifest:
        """The manifest with each path made `portable` for storing, or `native` again."""
        if LOCALE_IS_UTF8:
            return self
        items = {}
        for key, item in self.items.items():
            files = {}
            for path, state in item.files.items():
                if state.link:
                    state = state._replace(link=convert(state.link))
                files[convert(path)] = state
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
    def loads(cls, text: str) -> Manifest:
        rows, winners, configs = json.loads(text)
        items = {}
        for key, (name, description, location, source, sha256, states, *more) in rows.items():
            files = {path: FileState._make(state) for path, state in states.items()}
            agents, facts = more or ((), None)  # A baseline of revision 0001 has neither.
            record = SkillRecord(name, description, location, source, sha256, files, tuple(agents))
            items[key] = record if facts is None else record._replace(capabilities=tuple(facts))
        return cls(items, winners, configs).with_paths(native)


def item_of(skill: Skill, files: Files) -> SkillRecord:
    """The record of a skill that has these files."""
    return SkillRecord(
        skill.name, skill.description, skill.location, skill.source, skill.sha256, files
    )


def key_of(skill: Skill) -> str:
    """What a skill is known by over time: its folder, or its source's URL and its entry."""
    remote = skill.origin.remote
    if remote is None:
        folder = skill.whole
        if folder.isascii():
            return folder
        return native(os.fsencode(folder).decode(errors="backslashreplace"))
    url = native(remote.shown.rstrip("/"))
    key = f"{url}/{without_version(skill.folder)}"
    if "?" in remote.url:
        # Two URLs may differ only in their query strings, which are never shown.
        key += f"#{remote.identity[:8]}"
    return key


def add_winners(
    winners: Winners,
    resolutions: Iterable[Resolution],
    shorten: Callable[[str], str] = str,
    key_for: Callable[[Skill], str] = key_of,
) -> None:
    """Record each name's winner, where it differs from that of the package above."""
    for resolution in resolutions:
        agent = resolution.plan.agent
        if not agent.has_winners:
            continue
        package = shorten(resolution.plan.context.cwd)
        settled = None
        for skill in resolution.candidates:
            if skill.status not in (ACTIVE, DISABLED) or skill.name == settled:
                continue
            settled = skill.name
            by_agent = winners.setdefault(skill.name, {})
            by_package = by_agent.setdefault(agent.name, {})
            key = key_for(skill)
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
    unseen_paths = set()
    lacks_an_agent = False
    for problem in problems:
        lacks_an_agent = lacks_an_agent or problem.code == "bad-config"
        if problem.unseen:
            unseen_paths.add(problem.path.removesuffix("/SKILL.md").rstrip("/"))
    if not unseen_paths:
        return

    def is_unseen(path: str) -> bool:
        return any(within(path, unseen) for unseen in unseen_paths)

    sources_are_unknown = False
    for file, keys in old.configs.items():
        if is_unseen(file):
            new.configs.setdefault(file, keys)
            # Any missing skill may have come from a source that this file adds.
            if keys.get(PATHS) or keys.get(URLS):
                sources_are_unknown = True

    for key in old.items.keys() - new.items.keys():
        item = old.items[key]
        is_still_there = lacks_an_agent and os.path.lexists(item.location)
        if sources_are_unknown or is_still_there or is_unseen(key):
            new.items[key] = item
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

    origins = []  # The folders and URLs from which the skipped packages had further skills.
    for file, keys in old.configs.items():
        entries = keys.get(PATHS, [])
        if is_skipped(file):
            new.configs.setdefault(file, keys)
            origins += keys.get(URLS, [])
            if any("{" in entry for entry in entries):
                origins.append("/")  # A placeholder could have led anywhere.
        else:
            # Only a relative entry leads to a different folder from each package.
            entries = [entry for entry in entries if not entry.startswith(("/", "~"))]
        for entry in entries:
            origins += [context.path(entry, package) for package in packages]

    for name, by_agent in old.winners.items():
        for agent, by_package in by_agent.items():
            for package in filter(is_skipped, by_package):
                winners = new.winners.setdefault(name, {}).setdefault(agent, {})
                winners.setdefault(package, by_package[package])
                origins.append(winners[package])

    for key in old.items.keys() - new.items.keys():
        if is_skipped(key) or any(within(key, origin) for origin in origins):
            new.items[key] = old.items[key]
