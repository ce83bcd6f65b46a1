"""Hashing the files of skills, again only where a stamp has changed, and logging what did."""

import os
from collections.abc import Iterable, Iterator

from skilldb.audit.differences import describe
from skilldb.audit.manifest import key_of
from skilldb.discovery import faults
from skilldb.discovery.context import within
from skilldb.discovery.delta import Event
from skilldb.discovery.files import Files, list_files
from skilldb.discovery.plan import Place
from skilldb.discovery.walk import ROOT, SKILL_FILE
from skilldb.lookup.passes import repository_of
from skilldb.lookup.skill import Skill
from skilldb.problems import Problem, problem
from skilldb.store import inventories
from skilldb.store.database import Database
from skilldb.store.inventories import Inventory


def take(
    database: Database, skills: Iterable[Skill], repository: str | None, rehash: bool = False
) -> tuple[dict[str, tuple[Skill, Files]], list[Problem]]:
    """Each readable skill with its files, by key. What cannot be read keeps its last hash."""
    by_key = {key_of(skill): skill for skill in skills if not skill.faults & faults.UNREADABLE}
    known = inventories.load(database, by_key)
    found, taken, problems = {}, {}, []
    for key, skill in by_key.items():
        folder, now = skill.directory, known.get(key)
        if rehash or not (now and now.snapshot.paths) or now.snapshot.stale(folder):
            before = now
            files, snapshot, unreadable = list_files(folder)
            if skill.place.remote:
                files.pop(ROOT, None)  # Where the cache really lies is no part of the skill.
            for path, cause in unreadable.items():
                problems.append(problem("unreadable", os.path.join(folder, path), 0, cause))
                last = before.files.items() if before else ()
                files |= {name: state for name, state in last if path == ROOT or within(name, path)}
            now = Inventory(folder, snapshot, files)
            if now != before:
                taken[key] = now
        found[key] = (skill, now.files)
    if taken:
        _record(database, by_key, known, taken, repository)
    return found, problems


def _record(
    database: Database,
    skills: dict[str, Skill],
    known: dict[str, Inventory],
    taken: dict[str, Inventory],
    repository: str | None,
) -> None:
    from skilldb.store.writes import add_pass

    with database.writing():
        before = _from_before_moves(database, [skills[key] for key in taken.keys() - known.keys()])
        current = inventories.load(database, taken)
        # Where another process has recorded something since, its look may be the later one.
        ours = {key: now for key, now in taken.items() if current.get(key) == known.get(key)}
        inventories.save(database, ours)
        logs: dict[Place, list[Event]] = {}
        for key, now in ours.items():
            if events := list(_events(skills[key], known.get(key) or before.get(key), now.files)):
                logs.setdefault(skills[key].place, []).extend(events)
        for place, log in logs.items():
            url = place.remote.shown if place.remote else None
            add_pass(database, place.path, url, repository_of(place, repository), log)


def _from_before_moves(database: Database, new: list[Skill]) -> dict[str, Inventory]:
    """The files that moved skills had, so that an edit made along with a move is logged too."""
    from skilldb.store.history import moves

    moved = moves(database, {skill.place.path for skill in new}) if new else {}
    origins = {
        key_of(skill): key_of(skill._replace(folder=moved[skill.place.path, skill.folder]))
        for skill in new
        if (skill.place.path, skill.folder) in moved
    }
    old = inventories.load(database, set(origins.values()))
    # Left behind, they would be taken for the last known files of a skill that moves back.
    inventories.forget(
        database, [key for key, was in old.items() if not os.path.exists(was.folder)]
    )
    return {key: old[origin] for key, origin in origins.items() if origin in old}


def _events(skill: Skill, before: Inventory | None, files: Files) -> Iterator[Event]:
    old = before.files if before else {}
    for path in sorted((old.keys() | files.keys()) - {ROOT}):
        was, now = old.get(path), files.get(path)
        # The pass over the source has logged the content of SKILL.md.
        if was == now or (path == SKILL_FILE and not (was and now and was[1:] != now[1:])):
            continue
        event = "changed" if was and now else describe(was, now) if before else "first-seen"
        yield Event(
            event,
            skill.folder,
            skill.name,
            now.sha256 if now else None,
            previous_sha256=was.sha256 if was else None,
            file=path,
            detail=describe(was, now) if was and now else None,
        )
