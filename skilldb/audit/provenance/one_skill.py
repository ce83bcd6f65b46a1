"""`provenance NAME`: where one skill came from, by its config, git and installers' records."""

import os
from typing import Any, NamedTuple

from skilldb import clock, diskpath
from skilldb.agents.installs import RecordReader
from skilldb.audit.provenance import licence, records
from skilldb.audit.provenance.facts import Added, SkillFacts, added_by, names_of
from skilldb.audit.provenance.origins import Origin
from skilldb.audit.provenance.removed import removed_skill
from skilldb.audit.provenance.upstream import Upstream, upstreams_of
from skilldb.audit.remotes import status_of
from skilldb.audit.search import skill_file_at
from skilldb.changes.bulk import FilesBeforeAndAfter, fold
from skilldb.changes.git_history import Lifeline
from skilldb.fs.skill_files import Files
from skilldb.git.history import FolderStatus, folder_status, remote_url
from skilldb.git.runner import GitError
from skilldb.lookup.answer import Answer
from skilldb.lookup.collection import collect, collect_files
from skilldb.lookup.merge import rows_of
from skilldb.lookup.query import Query, look_up
from skilldb.model.layout import location
from skilldb.model.skill import ACTIVE, REMOVED, SHADOWED, Skill
from skilldb.parse.formats import dig
from skilldb.paths import portable
from skilldb.store import history
from skilldb.store.database import Database
from skilldb.store.uses import last_uses, progress
from skilldb.urls import without_secrets


class GitOrigin(NamedTuple):
    """What git knows of a skill's folder."""

    repository: str
    remote: str | None
    commit: str | None  # The last that touched the skill's folder.
    author: str | None
    date: str | None
    status: FolderStatus
    is_shallow: bool  # Then the beginning of its history is unknown.


class Claim(NamedTuple):
    """What the lock file of the installer `skills` says of the skill. Nothing proves it."""

    file: str
    source: str | None
    url: str | None
    ref: str | None


class Provenance(NamedTuple):
    """All that is known of where one skill came from, and of when it changed."""

    skill: Skill
    found_in: str  # The label of its source.
    config_file: str | None  # The file that adds that source, if one does.
    config_line: int | None
    real_path: str
    files: Files
    first_seen: str | None
    last_changed: str | None
    shadows: list[Skill]
    git: GitOrigin | None
    remote: dict[str, Any] | None
    claims: list[Claim]
    capabilities: tuple[str, ...]
    added: Added | None
    licence: str | None
    origin: Origin | None
    upstream: Upstream | None
    uses: int | None = None  # Those that `usage` has found. None if it has read nothing.
    last_used: str | None = None


def provenance(query: Query, asked: str, repository: str | None, patch: bool) -> Provenance:
    """The provenance of the skill that has this name or path, or that last had it."""

    def work(database: Database) -> Provenance:
        answer, skill = _find(database, query, asked)
        if skill:
            facts = SkillFacts(database, answer, [skill])
            found = _of_present(facts, skill)
            if repository:
                nearest = upstreams_of(query, facts, repository, patch).get(skill.real)
                found = found._replace(upstream=nearest)
        else:
            facts = SkillFacts(database, answer, [])
            removed = removed_skill(facts, asked)
            if removed is None:
                query.warn(facts.problems)
                raise look_up(database, query).not_found(asked)  # The hint needs every name.
            found = _of_removed(facts, *removed)
        query.warn([*(each for each in answer.problems if each.unseen), *facts.problems])
        uses, last = last_uses(database).get(
            found.skill.real, (0 if progress(database) else None, None)
        )
        return found._replace(uses=uses, last_used=clock.iso(last))

    return query.store.audit(work)


def _find(database: Database, query: Query, asked: str) -> tuple[Answer, Skill | None]:
    """A name in effect comes first, then a path, and then a name anywhere in the repository."""
    answer = look_up(database, query, asked)
    if skill := answer.by_name.get(asked):
        if choice := answer.choice_made(skill):
            query.warn([choice])
        return answer, skill

    file = skill_file_at(query.context.typed_path(asked))
    if file:
        answer = look_up(database, query)
        real = diskpath.realpath(file)
        rows = rows_of(answer.resolutions)
    else:
        rows = [skill for skill in answer.candidates if skill.name == asked]
        if rows:
            return answer, rows[0]
    if not (file and any(skill.real == real for skill in rows)):
        rows = collect(database, query.offline()).skills
    for skill in rows:
        if skill.real == real if file else asked in names_of(skill):
            return answer, skill
    others = collect_files(database, query, answer, {file} if file else set())
    query.warn(others.unseen)
    return answer, next(iter(others.skills), None)


def _of_present(facts: SkillFacts, skill: Skill) -> Provenance:
    source = skill.origin
    lifeline = facts.lifelines.get(skill.real)
    files = facts.files[skill.real]  # Taking them logs any edit, so this comes before the times.
    first_seen, last_changed = _times(facts.database, skill, lifeline)
    origin = facts.origin(skill)
    return Provenance(
        skill=skill,
        found_in=source.label,
        config_file=source.entry.file if source.entry else None,
        config_line=source.entry.line if source.entry else None,
        real_path=diskpath.realpath(skill.location),
        files=_folded(facts.answer, skill, files),
        first_seen=first_seen,
        last_changed=last_changed,
        shadows=_shadowed(facts.answer, skill),
        git=_git(facts, skill, facts.repositories[skill.real], lifeline),
        remote=_download(facts.database, skill) if source.remote else None,
        claims=_claims(skill, origin),
        capabilities=facts.capabilities[skill.real],
        added=added_by(lifeline),
        licence=facts.licence(skill),
        origin=origin,
        upstream=None,
    )


def _of_removed(facts: SkillFacts, skill: Skill, lifeline: Lifeline | None) -> Provenance:
    first_seen, last_changed = _times(facts.database, skill, lifeline)
    git = _git(facts, skill, facts.answer.repository, lifeline) if lifeline else None
    return Provenance(
        skill=skill,
        found_in=skill.origin.label,
        config_file=None,
        config_line=None,
        real_path=skill.location,
        files={},
        first_seen=first_seen,
        last_changed=last_changed,
        shadows=[],
        git=git,
        remote=None,
        claims=[],
        capabilities=(),
        added=added_by(lifeline),
        licence=licence.in_header(skill.metadata),
        origin=None,
        upstream=None,
    )


def _shadowed(answer: Answer, winner: Skill) -> list[Skill]:
    """What the skill shadows for the agent that `show` takes it from."""
    for resolution in answer.resolutions:
        if winner.status == ACTIVE and resolution.plan.agent.name == winner.agents[0]:
            rivals = [skill for skill in resolution.candidates if skill.name == winner.name]
            if any(skill.real == winner.real for skill in rivals):
                return [skill for skill in rivals if skill.status == SHADOWED]
    return []


def _folded(answer: Answer, skill: Skill, files: Files) -> Files:
    """The skill's files in order, with each bulk folder as one entry."""
    folder = None if skill.origin.remote else skill.directory
    (folded,) = fold([FilesBeforeAndAfter(folder, old={}, new=files)], answer.context.env)
    return dict(sorted(folded.new.items()))


def _download(database: Database, skill: Skill) -> dict[str, Any]:
    """The state of a downloaded skill's URL, and of the skill's own entry there."""
    status = status_of(database, skill.origin)
    name, _, _ = skill.folder.partition("/")
    entry = next(each for each in status.entries if each["name"] == portable(name))
    return {"url": status.url, "state": status.state, "index": status.response, **entry}


def _times(
    database: Database, skill: Skill, lifeline: Lifeline | None
) -> tuple[str | None, str | None]:
    """When it was first seen and last changed, following it back through moves and versions."""
    file = location(skill.origin.path, skill.folder)
    first_seen = None
    last_changed = None
    newest_first = history.of_skill(database, skill.origin.path, skill.folder, skill.name)
    for row in newest_first:
        if location(row.source, row.folder) != file or row.event == "cache-damaged":
            continue
        if row.file is None and row.event in ("first-seen", "added"):
            first_seen = row.at
            continue
        if not last_changed:
            last_changed = row.at
        if row.previous_folder is not None:
            file = location(row.source, row.previous_folder)
    if lifeline and lifeline.last_commit is not lifeline.steps[0][0]:
        last_changed = max(last_changed or 0, lifeline.last_commit.at)
    return clock.iso(first_seen), clock.iso(last_changed)


def _git(
    facts: SkillFacts, skill: Skill, root: str | None, lifeline: Lifeline | None
) -> GitOrigin | None:
    if root is None or not (history := facts.history(root)).is_readable:
        return None
    main_file = diskpath.relpath(skill.real, root)
    status: FolderStatus = "removed"
    if skill.status != REMOVED:
        path = main_file if skill.is_single_file else os.path.dirname(main_file) or "."
        try:
            status = folder_status(history.git, main_file, path)
        except GitError:
            return None
    found = GitOrigin(root, remote_url(history.git), None, None, None, status, history.is_shallow)
    if lifeline and not (last := lifeline.last_commit).is_boundary:
        found = found._replace(commit=last.id, author=last.author, date=last.date)
    return found


def _claims(skill: Skill, origin: Origin | None) -> list[Claim]:
    if origin is None or not origin.record.endswith((records.SKILLS_LOCK, ".skill-lock.json")):
        return []
    entry = dig(RecordReader().read(origin.record), "skills", skill.file.name or skill.name)
    source, url = (dig(entry, key, of=str) for key in ("source", "sourceUrl"))
    source = without_secrets(source) if source else origin.source
    return [Claim(origin.record, source, url and without_secrets(url), origin.revision)]
