"""What differs between two manifests. `scan`, `watch`, `verify` and `diff` all report this."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skilldb.agents.config_reader import Keys
from skilldb.changes.manifest import Item, Manifest, winner_in
from skilldb.changes.text_diff import text_diff as text_diff
from skilldb.fs.skill_files import Files, FileState
from skilldb.model.layout import ROOT, SKILL_FILE


class FileChange(NamedTuple):
    path: str
    change: str


class Difference(NamedTuple):
    """`path` is a skill's folder or URL, or a config file. `previous` is where a moved skill was,
    or the skill that won before."""

    kind: str  # added, changed, moved, removed, winner or config
    name: str
    path: str
    previous: str | None = None
    files: Sequence[FileChange] = ()
    packages: Sequence[str] = ()  # Where it wins, each standing for the folders below it too.
    agents: Sequence[str] = ()
    detail: str = ""
    item: Item | None = None
    diff: str | None = None
    commit: str | None = None
    author: str | None = None

    @property
    def summary(self) -> str:
        """What changed, in words."""
        if self.kind == "winner":
            where = ", ".join(self.packages)
            return f"now wins instead of {self.previous} in {where} ({', '.join(self.agents)})"
        parts = [f"from {self.previous}"] if self.previous else []
        parts += [self.detail] if self.detail else []
        return "; ".join(parts + [f"{file.path} {file.change}" for file in self.files])


def describe(old: FileState | None, new: FileState | None) -> str:
    if old is None or new is None:
        return "added" if old is None else "removed"
    words = []
    if old.link != new.link:
        words.append(f"now links to {new.link}" if new.link else "is no longer a link")
    if old.sha256 != new.sha256:
        words.append("edited")
    if old.executable != new.executable:
        words.append("made executable" if new.executable else "no longer executable")
    return ", ".join(words)


def file_changes(old: Files, new: Files) -> list[FileChange]:
    changes = []
    for path in sorted(old.keys() | new.keys()):
        absent = FileState(None) if path == ROOT else None
        if (before := old.get(path, absent)) != (after := new.get(path, absent)):
            changes.append(FileChange(path, describe(before, after)))
    return changes


def compare(old: Manifest, new: Manifest) -> list[Difference]:
    def about(kind: str, key: str, side: Manifest, origin: str | None = None) -> Difference:
        item = side.items[key]
        wins = side.winners.get(item.name, {}).values()
        packages = sorted({at for by_package in wins for at, k in by_package.items() if k == key})
        found = Difference(kind, item.name, key, packages=packages, item=item)
        if origin is None:
            return found
        before = old.items[origin]
        return found._replace(
            previous=origin if origin != key else None,
            files=file_changes(before.files, item.files),
            detail=f"renamed from {before.name}" if before.name != item.name else "",
        )

    def content(item: Item) -> tuple[str, FileState | None]:
        state = item.files.get(SKILL_FILE)
        return item.name, state and state._replace(link=None, executable=False)

    gone: dict[tuple[str, FileState | None], list[str]] = {}
    for key in sorted(old.items.keys() - new.items.keys(), reverse=True):
        gone.setdefault(content(old.items[key]), []).append(key)
    found, moves = [], {}
    for key, item in new.items.items():
        if before := old.items.get(key):
            if before.files != item.files or before.name != item.name:
                found.append(about("changed", key, new, key))
        elif origins := gone.get(content(item)):
            moves[origin := origins.pop()] = key
            found.append(about("moved", key, new, origin))
        else:
            found.append(about("added", key, new))
    found += [about("removed", key, old) for keys in gone.values() for key in keys]
    found.sort(key=lambda difference: (difference.name, difference.path))
    return [*found, *_winner_changes(old, new, moves), *_config_changes(old, new)]


def _winner_changes(old: Manifest, new: Manifest, moves: dict[str, str]) -> Iterator[Difference]:
    changed = [name for name, now in new.winners.items() if old.winners.get(name, now) != now]
    for name in sorted(changed):
        takeovers: dict[tuple[str, str], tuple[set[str], set[str]]] = {}
        for agent, after in new.winners[name].items():
            before = old.winners[name].get(agent, {})
            for package in before.keys() | after.keys():
                was, now = winner_in(before, package), winner_in(after, package)
                if was and now and moves.get(was, was) != now:
                    packages, agents = takeovers.setdefault((now, was), (set(), set()))
                    packages.add(package)
                    agents.add(agent)
        for (now, was), (packages, agents) in sorted(takeovers.items()):
            item = new.items.get(now)
            yield Difference(
                "winner", name, now, was, (), sorted(packages), sorted(agents), "", item
            )


def _config_changes(old: Manifest, new: Manifest) -> Iterator[Difference]:
    for file in sorted(old.configs.keys() | new.configs.keys()):
        if words := describe_config(old.configs.get(file, {}), new.configs.get(file, {})):
            yield Difference("config", "", file, detail=words)


def describe_config(old: Keys, new: Keys) -> str:
    def words_for(entry: object) -> str:
        if isinstance(entry, list | tuple):
            return ": ".join(map(words_for, entry))
        return entry if isinstance(entry, str) else json.dumps(entry)

    def entries(value: object) -> list[str]:
        listed = list(value.items()) if isinstance(value, dict) else value
        return [words_for(entry) for entry in (listed if isinstance(listed, list) else [value])]

    parts = []
    for key in sorted(old.keys() | new.keys()):
        if old.get(key) != new.get(key):
            before, after = entries(old.get(key, [])), entries(new.get(key, []))
            words = [f"added '{entry}'" for entry in after if entry not in before]
            words += [f"removed '{entry}'" for entry in before if entry not in after]
            otherwise = "reordered" if before else "set to []" if key in new else "unset"
            parts.append(f"{key}: {', '.join(words) or otherwise}")
    return "; ".join(parts)
