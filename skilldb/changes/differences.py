"""What differs between two manifests. `scan`, `watch`, `verify` and `diff` all report this."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Literal, NamedTuple

from skilldb.changes.manifest import Manifest, SkillRecord, is_lone_file, winner_in
from skilldb.fs.skill_files import Files, FileState
from skilldb.model.layout import ROOT, SKILL_FILE
from skilldb.model.moves import find_moves
from skilldb.model.source import Keys
from skilldb.paths import upward

DifferenceKind = Literal[
    "added", "changed", "moved", "removed", "winner", "config", "not-locked", "unguarded"
]


class FileChange(NamedTuple):
    """One file of a skill, and what happened to it in words, such as "edited"."""

    path: str
    change: str


class Difference(NamedTuple):
    """One change: to a skill, to which skill wins a name, or to a config file."""

    kind: DifferenceKind
    name: str  # The skill's name. Empty for a config file.
    path: str  # The skill's folder or URL, or the config file.
    previous: str | None = None  # Where a moved skill was, or the skill that won before.
    files: Sequence[FileChange] = ()
    packages: Sequence[str] = ()  # Where it wins, each standing for the folders below it too.
    agents: Sequence[str] = ()  # Who has the skill in effect, or for whom the winner changed.
    detail: str = ""
    item: SkillRecord | None = None  # The skill as it is now, or as it was before it was removed.
    diff: str | None = None  # This and the next two are known only between commits.
    commit: str | None = None
    author: str | None = None
    also_at: Sequence[str] = ()  # Other paths to the same skill, where the same happened.
    gains: Sequence[str] = ()  # The capabilities that the skill did not have before.
    loses: Sequence[str] = ()

    @property
    def summary(self) -> str:
        """What changed, in words."""
        if self.kind == "winner":
            packages = ", ".join(self.packages)
            agents = ", ".join(self.agents)
            return f"now wins instead of {self.previous} in {packages} ({agents})"
        parts = []
        if self.gains:
            parts.append(f"gains {', '.join(self.gains)}")
        if self.previous:
            parts.append(f"from {self.previous}")
        if self.detail:
            parts.append(self.detail)
        for file in self.files:
            parts.append(file.change if file.path == ROOT else f"{file.path} {file.change}")
        if self.loses and self.kind != "removed":
            parts.append(f"loses {', '.join(self.loses)}")
        return "; ".join(parts)


def compare(old: Manifest, new: Manifest) -> list[Difference]:
    """The changes to skills, sorted by name, then those to winners, then those to config files."""
    gone = {key: _identity(item) for key, item in old.items.items() if key not in new.items}
    arrived = {key: _identity(item) for key, item in new.items.items() if key not in old.items}
    moved_from = find_moves(gone, arrived)
    moved_to = {origin: key for key, origin in moved_from.items()}

    found = []
    for key, item in new.items.items():
        if key in moved_from:
            origin = moved_from[key]
            moved = _skill_difference("moved", key, new)._replace(previous=origin)
            found.append(_with_edits(moved, old.items[origin], item))
        elif key in arrived:
            found.append(_skill_difference("added", key, new))
        elif _differ(old.items[key], item):
            changed = _skill_difference("changed", key, new)
            found.append(_with_edits(changed, old.items[key], item))
    for key in gone:
        if key not in moved_to and not _joined_new_skill(key, old, new):
            found.append(_skill_difference("removed", key, old))
    found.sort(key=lambda difference: (difference.name, difference.path))
    return [*found, *_winner_changes(old, new, moved_to), *_config_changes(old, new)]


def gains_first(differences: list[Difference]) -> list[Difference]:
    """What lets a skill do more is what a reviewer must not miss."""
    return sorted(differences, key=lambda difference: not difference.gains)


def _differ(before: SkillRecord, after: SkillRecord) -> bool:
    if before.files != after.files:
        return True
    if before.capabilities is None or after.capabilities is None:
        return before.name != after.name
    # With equal files, only an edit to the lock itself can make these differ.
    return (before.name, before.capabilities) != (after.name, after.capabilities)


def _joined_new_skill(key: str, old: Manifest, new: Manifest) -> bool:
    """Whether a file that had a record of its own is unchanged, in a skill added around it."""
    item = old.items[key]
    if not is_lone_file(item):
        return False
    for folder in upward(key)[1:]:
        around = folder or ROOT
        if around in new.items and around not in old.items:
            return new.items[around].files.get(key.removeprefix(f"{folder}/")) == item.files[ROOT]
    return False


def _identity(item: SkillRecord) -> Hashable:
    """What stays the same when a skill moves: its name, and the content of its SKILL.md."""
    state = item.files.get(SKILL_FILE)
    if state is None:
        return (item.name, item.sha256)
    return (item.name, state.sha256)


def _skill_difference(kind: DifferenceKind, key: str, manifest: Manifest) -> Difference:
    item = manifest.items[key]
    wins_in: set[str] = set()
    for by_package in manifest.winners.get(item.name, {}).values():
        wins_in.update(package for package, winner in by_package.items() if winner == key)
    found = Difference(
        kind, item.name, key, packages=sorted(wins_in), agents=item.agents, item=item
    )
    if kind == "added":
        link = lone_link(item)
        return found._replace(
            gains=item.capabilities or (), detail=f"links to {link}" if link else ""
        )
    if kind == "removed":
        return found._replace(loses=item.capabilities or ())
    return found


def lone_link(item: SkillRecord) -> str | None:
    """The target as written, if the record is of a link and nothing else."""
    return item.files[ROOT].link if is_lone_file(item) else None


def _with_edits(difference: Difference, before: SkillRecord, after: SkillRecord) -> Difference:
    detail = ""
    if before.name != after.name:
        detail = f"renamed from {before.name}"
    if before.capabilities is not None and after.capabilities is not None:
        had, has = set(before.capabilities), set(after.capabilities)
        difference = difference._replace(gains=sorted(has - had), loses=sorted(had - has))
    return difference._replace(files=file_changes(before.files, after.files), detail=detail)


def file_changes(old: Files, new: Files) -> list[FileChange]:
    """The files that differ, sorted by path."""
    changes = []
    for path in sorted(old.keys() | new.keys()):
        # The skill's own folder is always there, though it is listed only when it is a link.
        unlisted = FileState(None) if path == ROOT else None
        before = old.get(path, unlisted)
        after = new.get(path, unlisted)
        if before != after:
            changes.append(FileChange(path, describe(before, after)))
    return changes


def describe(old: FileState | None, new: FileState | None) -> str:
    """What happened to a file, in words. None stands for no file."""
    if old is None:
        return "added"
    if new is None:
        return "removed"
    words = []
    if old.link != new.link:
        words.append(f"now links to {new.link}" if new.link else "is no longer a link")
    if old.sha256 != new.sha256:
        words.append("edited")
    if old.executable != new.executable:
        words.append("made executable" if new.executable else "no longer executable")
    return ", ".join(words)


def _winner_changes(old: Manifest, new: Manifest, moved_to: dict[str, str]) -> Iterator[Difference]:
    """One difference for each skill that took a name over from another. A move is no takeover."""
    for name in sorted(old.winners.keys() & new.winners.keys()):
        if old.winners[name] == new.winners[name]:
            continue
        # Both by the new winner and the old.
        packages: dict[tuple[str, str], set[str]] = defaultdict(set)
        agents: dict[tuple[str, str], set[str]] = defaultdict(set)
        for agent, after in new.winners[name].items():
            before = old.winners[name].get(agent, {})
            for package in before.keys() | after.keys():
                was = winner_in(before, package)
                now = winner_in(after, package)
                if was and now and moved_to.get(was, was) != now:
                    packages[now, was].add(package)
                    agents[now, was].add(agent)
        for now, was in sorted(packages):
            yield Difference(
                kind="winner",
                name=name,
                path=now,
                previous=was,
                packages=sorted(packages[now, was]),
                agents=sorted(agents[now, was]),
                item=new.items.get(now),
            )


def _config_changes(old: Manifest, new: Manifest) -> Iterator[Difference]:
    for file in sorted(old.configs.keys() | new.configs.keys()):
        before = old.configs.get(file, {})
        after = new.configs.get(file, {})
        if _changed_keys(before, after):
            yield Difference("config", "", file, detail=describe_config(before, after))


def _changed_keys(old: Keys, new: Keys) -> list[str]:
    return [key for key in sorted(old.keys() | new.keys()) if old.get(key) != new.get(key)]


def describe_config(old: Keys, new: Keys) -> str:
    """How the skill keys of a config file changed, in words. Empty if they did not."""
    parts = []
    for key in _changed_keys(old, new):
        before = _config_entries(old.get(key, []))
        after = _config_entries(new.get(key, []))
        words = [f"added '{entry}'" for entry in after if entry not in before]
        words += [f"removed '{entry}'" for entry in before if entry not in after]
        if words:
            change = ", ".join(words)
        elif before:
            change = "reordered"
        elif key in new:
            change = "set to []"
        else:
            change = "unset"
        parts.append(f"{key}: {change}")
    return "; ".join(parts)


def _config_entries(value: object) -> list[str]:
    """The entries of a list or a mapping as text. Any other value is a single entry."""
    if isinstance(value, dict):
        return [_entry_text(pair) for pair in value.items()]
    if isinstance(value, list):
        return [_entry_text(entry) for entry in value]
    return [_entry_text(value)]


def _entry_text(entry: object) -> str:
    if isinstance(entry, str):
        return entry
    if isinstance(entry, list | tuple):
        return ": ".join(_entry_text(part) for part in entry)
    return json.dumps(entry)
