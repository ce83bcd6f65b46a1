"""Inventories: the stored list of each skill's files, with their hashes.

A file is hashed again only if its stamp has changed. What differs from the last list is logged."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from skilldb import diskpath, limits
from skilldb.agents.config_reader import ConfigReader
from skilldb.changes.bulk import FilesBeforeAndAfter, fold
from skilldb.changes.differences import describe
from skilldb.changes.editors import is_editor_file
from skilldb.changes.manifest import key_of
from skilldb.fs.parallel import share
from skilldb.fs.reading import read_bytes, sha256
from skilldb.fs.skill_files import DEPENDENCY_FOLDERS, Files, FileState, list_files, reusable_hashes
from skilldb.fs.stamps import UNSETTLED, Snapshot
from skilldb.lookup.answer import Answer
from skilldb.model import faults
from skilldb.model.event import Event
from skilldb.model.layout import ROOT, SKILL_FILE
from skilldb.model.problems import Problem, problem
from skilldb.model.skill import Skill
from skilldb.model.source import Source
from skilldb.parse.capabilities import is_binary, is_script
from skilldb.paths import within
from skilldb.store import file_texts, inventories
from skilldb.store.database import Database
from skilldb.store.events import add_source_pass
from skilldb.store.inventories import Inventory

_CHECK_BATCH = 100


def take(
    database: Database, answer: Answer, skills: Iterable[Skill], editor_files: bool = True
) -> tuple[dict[str, tuple[Skill, Files]], list[Problem]]:
    """Each readable skill with all its files, by key. What cannot be read keeps its last hash.

    Without `editor_files`, swap and backup files are neither returned nor logged.
    """
    rehash = answer.context.rehash
    real = ConfigReader(answer.context).real  # Not the answer's own, which a watch keeps for long.
    by_key: dict[str, Skill] = {}
    for skill in skills:
        if not skill.faults & faults.UNREADABLE:
            by_key.setdefault(key_of(skill), skill)
    stored = inventories.load(database, by_key)
    fresh = set() if rehash else _fresh_among(stored, by_key)

    found = {}
    updated = {}
    problems = []
    for key, skill in by_key.items():
        if skill.is_single_file:
            found[key] = (skill, _as_files(skill))
            continue
        before = stored.get(key)
        if before and key in fresh:
            now = before
        else:
            now, unreadable = _list_again(skill, before, rehash, editor_files, real)
            problems += unreadable
            if now != before:
                updated[key] = now
        files = now.files
        if not editor_files:
            files = _without_editor_files(files)
        found[key] = (skill, files)
    if updated:
        _record(database, answer, by_key, stored, updated, editor_files)
    _keep_texts(database, [each for each in found.values() if is_foreign(each[0])])
    return found, problems


def still_fresh(database: Database, skills: Iterable[Skill]) -> set[str]:
    """The keys of the skills whose files are, by their stamps, as last listed."""
    by_key = {key_of(skill): skill for skill in skills}
    return _fresh_among(inventories.load(database, by_key), by_key)


def is_foreign(skill: Skill) -> bool:
    """Whether it is a plugin's or a download, and so holds none of the user's secrets."""
    return skill.origin.kind in ("plugin", "url")


def _keep_texts(database: Database, skills: list[tuple[Skill, Files]]) -> None:
    """Store their scripts and Markdown files, so that the log can show what those said."""
    paths = {}
    for skill, files in skills:
        for name, state in files.items():
            is_text = name.lower().endswith(".md") or is_script(name, b"", state.executable)
            if is_text and state.sha256 and name != SKILL_FILE and not state.link:
                paths[state.sha256] = (skill, name)
    contents = {}
    for digest in file_texts.lacking(database, paths) if paths else ():
        skill, name = paths[digest]
        top = skill.origin.plugin or skill.origin.path
        path = diskpath.join(skill.directory, name)
        is_own = DEPENDENCY_FOLDERS.isdisjoint(name.split("/"))
        if is_own and diskpath.realpath(path) == diskpath.realpath(top) + path.removeprefix(top):
            with suppress(OSError):
                data = read_bytes(path, limits.KEPT_FILE_BYTES)
                if sha256(data) == digest and not is_binary(data):
                    contents[digest] = data
    if contents:
        file_texts.add(database, contents)


def _as_files(command: Skill) -> Files:
    """A single file needs no inventory: the lookup has just hashed it."""
    files = {os.path.basename(command.location): FileState(command.sha256)}
    if command.real != command.found_at:
        files[ROOT] = FileState(None, link=command.real)
    return files


def _fresh_among(stored: dict[str, Inventory], skills: dict[str, Skill]) -> set[str]:
    def check(keys: Sequence[str]) -> list[str]:
        return [key for key in keys if stored[key].snapshot.matches(skills[key].directory)]

    return {key for _, keys in share(check, list(stored), _CHECK_BATCH) for key in keys}


def _without_editor_files(files: Files) -> Files:
    return {path: state for path, state in files.items() if not is_editor_file(path)}


def _list_again(
    skill: Skill,
    before: Inventory | None,
    rehash: bool,
    editor_files: bool,
    real: Callable[[str], str],
) -> tuple[Inventory, list[Problem]]:
    """The skill's inventory as the disk has it now, and a problem for each unreadable path."""
    folder = skill.directory
    last = before.files if before else {}
    hashes = None
    if before and not rehash:
        hashes = reusable_hashes(before.files, before.snapshot)
    skip = None if editor_files else is_editor_file
    files, snapshot, unreadable = list_files(folder, hashes, skip, real)
    if skill.origin.remote:
        files.pop(ROOT, None)  # Where the cache really lies is no part of the skill.

    problems = []
    for path, cause in unreadable.items():
        problems.append(problem("unreadable", diskpath.join(folder, path), 0, cause))
        for name, state in last.items():
            if path == ROOT or within(name, path):
                files[name] = state
    if skip:
        # Editor files keep their recorded state, so that a later scan can log how they changed.
        recorded = {path: state for path, state in last.items() if skip(path)}
        files = recorded | files
        if recorded:
            snapshot = _made_stale(snapshot)
    return Inventory(folder, snapshot, files), problems


def _made_stale(snapshot: Snapshot) -> Snapshot:
    """The snapshot with the stamp of the skill's folder spoilt, which forces a new listing."""
    unsettled = Snapshot.pack([ROOT], "", [UNSETTLED]).stamps
    return snapshot._replace(stamps=unsettled + snapshot.stamps[len(unsettled) :])


def _record(
    database: Database,
    answer: Answer,
    skills: dict[str, Skill],
    stored: dict[str, Inventory],
    updated: dict[str, Inventory],
    editor_files: bool,
) -> None:
    """Save the updated inventories, and log how they differ from the stored ones."""
    repository = answer.repository
    new_skills = [skills[key] for key in updated.keys() - stored.keys()]
    moved, left_behind = _from_before_moves(database, new_skills)
    earlier = moved | stored
    changed = {}
    for key, now in updated.items():
        old = earlier[key].files if key in earlier else {}
        new = now.files
        if not editor_files:
            old = _without_editor_files(old)
            new = _without_editor_files(new)
        if old != new:
            folder = None if skills[key].origin.remote else now.folder
            old, new = _without_equal_subfolders(old, new)
            changed[key] = FilesBeforeAndAfter(folder, old, new)
    # Git runs before the write lock is taken, so that nobody waits for it.
    folded = fold(list(changed.values()), answer.context.env)

    with database.writing():
        inventories.forget(database, left_behind)
        current = inventories.load(database, updated)
        # What another process has saved in the meantime may be newer than ours, so it stays.
        ours = {key: now for key, now in updated.items() if current.get(key) == stored.get(key)}
        inventories.save(database, ours, current)
        logs: dict[Source, list[Event]] = {}
        for key, versions in zip(changed, folded, strict=True):
            if key not in ours:
                continue
            skill = skills[key]
            for event in _events(skill, versions, seen_before=key in earlier):
                logs.setdefault(skill.origin, []).append(event)
        for source, log in logs.items():
            add_source_pass(database, source, repository, log)


def _without_equal_subfolders(old: Files, new: Files) -> tuple[Files, Files]:
    """Both listings, less their subfolders if those are equal. Git then need not be asked."""
    if any("/" in path for path, _ in old.items() ^ new.items()):
        return old, new
    old = {path: state for path, state in old.items() if "/" not in path}
    new = {path: state for path, state in new.items() if "/" not in path}
    return old, new


def _from_before_moves(
    database: Database, new: list[Skill]
) -> tuple[dict[str, Inventory], list[str]]:
    """The files that moved skills had, so that an edit made along with a move is logged too.

    Also returns the keys of the inventories that those skills have left behind.
    """
    if not new:
        return {}, []
    from skilldb.store.history import moves  # This loads SQLAlchemy.

    moved = moves(database, {skill.origin.path for skill in new})
    earlier_keys = {}
    for skill in new:
        earlier_folder = moved.get((skill.origin.path, skill.folder))
        if earlier_folder is not None:
            earlier = skill.replace(file=skill.file._replace(folder=earlier_folder))
            earlier_keys[key_of(skill)] = key_of(earlier)
        elif earlier_key := _in_earlier_version(database, skill):
            earlier_keys[key_of(skill)] = earlier_key
    old = inventories.load(database, set(earlier_keys.values()))
    inherited = {key: old[earlier] for key, earlier in earlier_keys.items() if earlier in old}
    # If kept, they would be taken for the last known files of a skill that moves back.
    left_behind = [key for key, was in old.items() if not os.path.exists(was.folder)]
    return inherited, left_behind


def _in_earlier_version(database: Database, skill: Skill) -> str | None:
    """The key that a cached plugin's skill had before an update gave it another folder."""
    plugin = skill.origin.plugin
    if not plugin or "/plugins/cache/" not in plugin:
        return None
    versions, inside = os.path.dirname(plugin) + "/", key_of(skill).removeprefix(plugin)
    for key in inventories.keys_below(database, versions):
        if "/" + key.removeprefix(versions).partition("/")[2] == (inside or "/"):
            return key
    return None


def _events(skill: Skill, versions: FilesBeforeAndAfter, seen_before: bool) -> Iterator[Event]:
    """An event for each of the skill's files that differs."""
    paths = (versions.old.keys() | versions.new.keys()) - {ROOT}
    for path in sorted(paths):
        was = versions.old.get(path)
        now = versions.new.get(path)
        if was == now or (path == SKILL_FILE and _is_logged_by_sync(was, now)):
            continue
        detail = None
        if was and now:
            kind = "changed"
            detail = describe(was, now)
        elif seen_before:
            kind = describe(was, now)
        else:
            kind = "first-seen"
        yield Event(
            kind,
            skill.folder,
            skill.name,
            now.sha256 if now else None,
            previous_sha256=was.sha256 if was else None,
            file=path,
            detail=detail,
        )


def _is_logged_by_sync(was: FileState | None, now: FileState | None) -> bool:
    """Sync logs that a SKILL.md came, went or has new content, but not its mode or its link."""
    if was is None or now is None:
        return True
    return was._replace(sha256=now.sha256) == now
