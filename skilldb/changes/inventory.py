"""Hashing the files of skills, again only where a stamp has changed, and logging what did."""

import os
from collections.abc import Iterable, Iterator, Mapping

from skilldb.changes.bulk import FilesBeforeAndAfter, fold
from skilldb.changes.differences import describe
from skilldb.changes.editors import is_editor_file
from skilldb.changes.manifest import key_of
from skilldb.fs.skill_files import Files, list_files, reusable_hashes
from skilldb.fs.stamps import UNSETTLED, Snapshot
from skilldb.lookup.answer import Answer
from skilldb.model import faults
from skilldb.model.event import Event
from skilldb.model.layout import ROOT, SKILL_FILE
from skilldb.model.problems import Problem, problem
from skilldb.model.skill import Skill
from skilldb.model.source import Source
from skilldb.paths import within
from skilldb.store import inventories
from skilldb.store.database import Database
from skilldb.store.events import add_source_pass
from skilldb.store.inventories import Inventory


def take(
    database: Database, answer: Answer, skills: Iterable[Skill], editor_files: bool = True
) -> tuple[dict[str, tuple[Skill, Files]], list[Problem]]:
    """Each readable skill with all its files, by key. What cannot be read keeps its last hash.

    Without `editor_files`, swap and backup files are neither returned nor logged.
    """
    rehash = answer.context.rehash
    by_key: dict[str, Skill] = {}
    for skill in skills:
        if not skill.faults & faults.UNREADABLE:
            by_key.setdefault(key_of(skill), skill)
    known = inventories.load(database, by_key)
    found, taken, problems = {}, {}, []
    for key, skill in by_key.items():
        now = before = known.get(key)
        if rehash or not (now and now.snapshot.paths) or now.snapshot.stale(skill.directory):
            now, unreadable = _list_again(skill, before, rehash, editor_files)
            problems += unreadable
            if now != before:
                taken[key] = now
        found[key] = (skill, now.files if editor_files else _without_editor_files(now.files))
    if taken:
        _record(database, by_key, known, taken, answer.repository, answer.context.env, editor_files)
    return found, problems


def _without_editor_files(files: Files) -> Files:
    return {path: state for path, state in files.items() if not is_editor_file(path)}


def _list_again(
    skill: Skill, before: Inventory | None, rehash: bool, editor_files: bool
) -> tuple[Inventory, list[Problem]]:
    folder = skill.directory
    last = before.files if before else {}
    hashes = None
    if before and not rehash:
        hashes = reusable_hashes(before.files, before.snapshot)
    skip = None if editor_files else is_editor_file
    files, snapshot, unreadable = list_files(folder, hashes, skip)
    if skill.origin.remote:
        files.pop(ROOT, None)  # Where the cache really lies is no part of the skill.

    problems = []
    for path, cause in unreadable.items():
        problems.append(problem("unreadable", os.path.join(folder, path), 0, cause))
        files |= {name: state for name, state in last.items() if path == ROOT or within(name, path)}
    if skip:
        # They keep their recorded state, so that a scan can still log how they have changed.
        recorded = {path: state for path, state in last.items() if skip(path)}
        files = recorded | files
        if recorded:
            snapshot = _made_stale(snapshot)
    return Inventory(folder, snapshot, files), problems


def _made_stale(snapshot: Snapshot) -> Snapshot:
    """The snapshot with its first stamp, which is that of the skill's folder, unsettled."""
    unsettled = Snapshot.pack([ROOT], "", [UNSETTLED]).stamps
    return snapshot._replace(stamps=unsettled + snapshot.stamps[len(unsettled) :])


def _record(
    database: Database,
    skills: dict[str, Skill],
    known: dict[str, Inventory],
    taken: dict[str, Inventory],
    repository: str | None,
    env: Mapping[str, str],
    editor_files: bool,
) -> None:
    new_skills = [skills[key] for key in taken.keys() - known.keys()]
    moved, left_behind = _from_before_moves(database, new_skills)
    earlier = moved | known
    changed = {}
    for key, now in taken.items():
        old, new = earlier[key].files if key in earlier else {}, now.files
        if not editor_files:
            old, new = _without_editor_files(old), _without_editor_files(new)
        if old != new:
            folder = None if skills[key].origin.remote else now.folder
            changed[key] = FilesBeforeAndAfter(folder, *_if_subfolders_differ(old, new))
    # Git runs before the write lock is taken, so that nobody waits for it.
    folded = dict(zip(changed, fold(list(changed.values()), env), strict=True))

    with database.writing():
        inventories.forget(database, left_behind)
        current = inventories.load(database, taken)
        # Where another process has recorded something since, its look may be the later one.
        ours = {key: now for key, now in taken.items() if current.get(key) == known.get(key)}
        inventories.save(database, ours, current)
        logs: dict[Source, list[Event]] = {}
        for key, versions in folded.items():
            if key in ours and (events := list(_events(skills[key], versions, key in earlier))):
                logs.setdefault(skills[key].origin, []).extend(events)
        for source, log in logs.items():
            add_source_pass(database, source, repository, log)


def _if_subfolders_differ(old: Files, new: Files) -> tuple[Files, Files]:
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
    from skilldb.store.history import moves

    moved = moves(database, {skill.origin.path for skill in new}) if new else {}
    origins = {}
    for skill in new:
        earlier_folder = moved.get((skill.origin.path, skill.folder))
        if earlier_folder is not None:
            earlier = skill.replace(file=skill.file._replace(folder=earlier_folder))
            origins[key_of(skill)] = key_of(earlier)
    old = inventories.load(database, set(origins.values()))
    # If kept, they would be taken for the last known files of a skill that moves back.
    left_behind = [key for key, was in old.items() if not os.path.exists(was.folder)]
    return {key: old[origin] for key, origin in origins.items() if origin in old}, left_behind


def _events(skill: Skill, versions: FilesBeforeAndAfter, seen_before: bool) -> Iterator[Event]:
    _, old, files = versions
    for path in sorted((old.keys() | files.keys()) - {ROOT}):
        was, now = old.get(path), files.get(path)
        if was == now:
            continue
        if was and now:
            # The pass over the source has logged the content of SKILL.md.
            if path == SKILL_FILE and was._replace(sha256=now.sha256) == now:
                continue
            event = "changed"
        elif path == SKILL_FILE:
            continue
        else:
            event = describe(was, now) if seen_before else "first-seen"
        yield Event(
            event,
            skill.folder,
            skill.name,
            now.sha256 if now else None,
            previous_sha256=was.sha256 if was else None,
            file=path,
            detail=describe(was, now) if was and now else None,
        )
