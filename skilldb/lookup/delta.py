"""A source's new contents, from its old ones and a walk; and what the difference means."""

from collections.abc import Mapping

from skilldb.fs.reading import ABSENT, reason
from skilldb.fs.stamps import UNSETTLED
from skilldb.fs.walk import FoundSkill, Walk
from skilldb.lookup.read_skill import Outcome, Request
from skilldb.model import faults
from skilldb.model.event import Event
from skilldb.model.layout import folder_name, location, skill_path, without_version
from skilldb.model.moves import find_moves
from skilldb.model.problems import StoredProblem
from skilldb.model.skill import SkillFile
from skilldb.model.source import Source
from skilldb.paths import within
from skilldb.store.sources import SourceContents


def _by_folder(contents: SourceContents) -> dict[str, SkillFile]:
    return {file.folder: file for file in contents.files}


def _link_faults(found: FoundSkill) -> int:
    bits = faults.LINKED_FILE if found.is_link else 0
    if found.below_link:
        bits |= faults.BELOW_LINK
    return bits


def _unread(folder: str, found: FoundSkill) -> SkillFile:
    return SkillFile(folder, None, None, None, _link_faults(found), found.rank)


def to_read(source: Source, old: SourceContents, walk: Walk) -> dict[str, Request]:
    """The files that may have changed, by folder."""
    known = _by_folder(old) if old.parser == faults.PARSER_VERSION else {}
    requests = {}
    for folder, found in walk.found.items():
        if found.changed or folder not in known:
            path = location(source.path, folder)
            requests[folder] = Request(path, _unread(folder, found), known.get(folder))
    return requests


def apply(old: SourceContents, walk: Walk, outcomes: Mapping[str, Outcome]) -> SourceContents:
    """The source's contents now. `outcomes` has what came of each file of `to_read`."""
    known = _by_folder(old)
    files = []
    problems = dict(old.problems)
    walk_problems = list(walk.notes)
    for folder, found in walk.found.items():
        outcome = outcomes.get(folder)
        if outcome is None:
            files.append(_as_found(known[folder], found))
        elif isinstance(outcome, OSError):
            walk.stamps[found.slot] = UNSETTLED
            if outcome.errno in ABSENT:
                continue
            files.append(_unreadable(known.get(folder) or _unread(folder, found)))
            walk_problems.append(
                StoredProblem("unreadable", 0, reason(outcome), skill_path(folder))
            )
        else:
            file, faults_found = outcome
            files.append(file)
            problems[folder] = [each._replace(path=skill_path(folder)) for each in faults_found]

    for folder in known.keys() - {file.folder for file in files}:
        # What cannot be seen has not been removed: it leaves effect, and its record stays.
        if any(not blind or within(skill_path(folder), blind) for blind in walk.unseen):
            files.append(_unreadable(known[folder]))
        else:
            problems.pop(folder, None)
    problems[None] = walk_problems

    new = SourceContents()
    new.id, new.generation, new.parser = old.id, old.generation, faults.PARSER_VERSION
    new.snapshot = walk.snapshot()
    new.files = files
    new.problems = {folder: found for folder, found in problems.items() if found}
    return new


def _as_found(file: SkillFile, found: FoundSkill) -> SkillFile:
    """An unchanged file, which may now have another rank or be reached through a link."""
    bits = file.faults & ~faults.LINKED | _link_faults(found)
    if bits == file.faults and found.rank == file.rank:
        return file
    return file._replace(faults=bits, rank=found.rank)


def _unreadable(file: SkillFile) -> SkillFile:
    return file._replace(faults=file.faults | faults.UNREADABLE)


def has_news(old: SourceContents, new: SourceContents) -> bool:
    """Whether anything differs but stamps."""
    if (old.parser, old.starts, old.problems) != (new.parser, new.starts, new.problems):
        return True
    return _by_folder(old) != _by_folder(new)


def _was_read(file: SkillFile) -> bool:
    """A file that could never be opened has no history yet."""
    return file.sha256 is not None or bool(file.faults & faults.TOO_LARGE)


def events(source: Source, old: SourceContents, new: SourceContents) -> list[Event]:
    """What the difference means as history."""

    def name(file: SkillFile) -> str:
        return file.name or folder_name(source, file.folder)

    def identity(file: SkillFile) -> str:
        return without_version(file.folder) if source.remote else name(file)

    before, after = _by_folder(old), _by_folder(new)
    differing = [file for file in new.files if file is not before.get(file.folder)]
    gone = {f: before[f] for f in before.keys() - after.keys() if _was_read(before[f])}
    arrived = {}
    for file in filter(_was_read, differing):
        if file.folder not in before or not _was_read(before[file.folder]):
            arrived[file.folder] = identity(file)
    moves = find_moves({folder: identity(file) for folder, file in gone.items()}, arrived)

    history = []
    for now in filter(_was_read, differing):
        if now.folder in moves:
            then = gone.pop(moves[now.folder])
        elif now.folder in arrived:
            is_first = old.id is None or now.folder in before
            kind = "first-seen" if is_first else "added"
            history.append(Event(kind, now.folder, name(now), now.sha256))
            continue
        elif before[now.folder].sha256 != now.sha256:
            then = before[now.folder]
        else:
            continue
        # Each version of a remote skill has a folder of its own, so that is no move.
        kind = "moved" if then.folder != now.folder and not source.remote else "changed"
        event = Event(kind, now.folder, name(now), now.sha256, then.folder, name(then), then.sha256)
        if source.remote and then.sha256 == now.sha256:
            event = event._replace(detail="a new version; SKILL.md is the same")
        history.append(event)
    for folder, then in sorted(gone.items()):
        history.append(Event("removed", folder, name(then), previous_sha256=then.sha256))
    return history
