"""Verifying against a lock of format 1, which covered less and knew skills by their found paths."""

from skilldb.changes.differences import Difference, FileChange, compare
from skilldb.changes.manifest import Manifest, SkillRecord, Winners, is_lone_file
from skilldb.model.layout import ROOT
from skilldb.model.source import COMMANDS
from skilldb.review.collect import Collected, locked_key
from skilldb.review.records import is_skill, single_file
from skilldb.review.tree import Tree

_AGENTS = ("0x0", "opencode", "codex", "gemini", "claude")
_KEYS = {
    *("paths", "urls", "url_ids", "permission", "resets_permission", "placeholders"),
    *("overrides", "plugins", "plugins_only", "plugins_on", "rules", "markers", "trust"),
    *("products", "disabled", "enabled", "folder_trust"),
}
_UPGRADE = "the lock has format 1, which does not cover this; review it, and run `skilldb lock`"


def compare_with(old: Manifest, tree: Tree, now: Collected) -> list[Difference]:
    """What differs in all that the lock covered, and then what is not yet locked."""
    new = now.manifest
    real_keys = {key: _real_key(key, item) for key, item in old.items.items()}
    items = {
        real_keys[key]: _as_record(real_keys[key], item, new) for key, item in old.items.items()
    }

    covered = set(items) | _found_by_its_agents(tree, now)
    # The old lock has no record of a link to a skill, but it has where that led.
    implied = {link for key in old.items for link in tree.links_on_way(key)} - covered
    configs = {}
    for file, keys in new.configs.items():
        configs[file] = {key: value for key, value in keys.items() if key in _KEYS}
    before = Manifest(items, _with_real_keys(old.winners, real_keys), old.configs)
    after = Manifest({k: v for k, v in new.items.items() if k in covered}, new.winners, configs)

    differences = compare(before, after) + _relinked(old, tree, real_keys)
    for key in sorted(new.items.keys() - covered - implied):
        item = new.items[key]
        gains = item.capabilities or ()
        differences.append(
            Difference("not-locked", item.name, key, detail=_UPGRADE, item=item, gains=gains)
        )
    for file, keys in sorted(new.configs.items()):
        if further := sorted(keys.keys() - _KEYS):
            detail = f"{', '.join(further)}: {_UPGRADE}"
            differences.append(Difference("not-locked", "", file, detail=detail))
    return differences


def _real_key(key: str, item: SkillRecord) -> str:
    if len(item.files) > 1 and ROOT in item.files:
        return item.files[ROOT].link or key
    return key


def _as_record(key: str, item: SkillRecord, new: Manifest) -> SkillRecord:
    if is_lone_file(item):  # A link that led to nothing that git had.
        return single_file(key, item.files[ROOT])
    files = {name: state for name, state in item.files.items() if name != ROOT}
    # Its name was that of the first agent to find it, and the files tell of any new one anyway.
    name = new.items[key].name if key in new.items else item.name
    return item._replace(name=name, files=files)


def _with_real_keys(winners: Winners, real_keys: dict[str, str]) -> Winners:
    converted: Winners = {}
    for name, by_agent in winners.items():
        for agent, by_package in by_agent.items():
            real = {package: real_keys.get(key, key) for package, key in by_package.items()}
            converted.setdefault(name, {})[agent] = real
    return converted


def _found_by_its_agents(tree: Tree, now: Collected) -> set[str]:
    """The skills that a lock of format 1 would have, if it were written now."""
    found = set()
    for resolution in now.answer.resolutions:
        if resolution.plan.agent.name in _AGENTS:
            for skill in resolution.candidates:
                if not skill.origin.plugin and skill.origin.walk != COMMANDS:
                    found.add(locked_key(tree, skill))
    return {key for key in found if key in now.manifest.items and is_skill(now.manifest.items[key])}


def _relinked(old: Manifest, tree: Tree, real_keys: dict[str, str]) -> list[Difference]:
    """The paths that led to a skill, and now lead elsewhere."""
    differences = []
    for key, real in sorted(real_keys.items()):
        item = old.items[key]
        if "://" in key or is_lone_file(item):
            continue
        now = tree.resolve(key)
        if now == key and real != key and not tree.has(now):
            differences.append(Difference("removed", item.name, key))
        elif (now or ROOT) != real:
            change = "is no longer a link" if now == key else f"now links to {now}"
            differences.append(
                Difference("changed", item.name, key, files=[FileChange(ROOT, change)])
            )
    return differences
