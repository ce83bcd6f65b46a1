"""Where a skill came from."""

import os
from typing import Any, NamedTuple

from skilldb import clock, limits
from skilldb.audit.remotes import status_of
from skilldb.changes import inventory
from skilldb.changes.bulk import FilesBeforeAndAfter, fold
from skilldb.errors import ConfigError
from skilldb.fs.reading import read_bytes
from skilldb.fs.skill_files import Files
from skilldb.git.history import FolderStatus, folder_status, last_commit, remote_url
from skilldb.git.runner import Git, GitError
from skilldb.lookup.answer import Answer
from skilldb.lookup.query import Query, look_up
from skilldb.model.layout import ROOT, location
from skilldb.model.skill import SHADOWED, Skill
from skilldb.parse.formats import dig, read_json
from skilldb.paths import portable
from skilldb.store import history
from skilldb.store.database import Database
from skilldb.urls import redact


class GitOrigin(NamedTuple):
    repository: str
    remote: str | None
    commit: str | None  # The last that touched the skill's folder.
    author: str | None
    date: str | None
    status: FolderStatus


class Claim(NamedTuple):
    """What an installer's lock file says. Nothing proves it."""

    file: str
    source: str | None
    url: str | None
    ref: str | None


class Provenance(NamedTuple):
    skill: Skill
    found_in: str
    config_file: str | None
    config_line: int | None
    real_path: str
    files: Files
    first_seen: str | None
    last_changed: str | None
    shadows: list[Skill]
    git: GitOrigin | None
    remote: dict[str, Any] | None
    claims: list[Claim]


def provenance(query: Query, name: str) -> Provenance:
    env = query.context.env

    def work(database: Database) -> Provenance:
        answer = look_up(database, query, name)
        skill = answer.by_name.get(name)
        if skill is None:
            raise look_up(database, query).not_found(name)
        found, unreadable = inventory.take(database, answer, [skill])
        query.warn(problem for problem in (*answer.problems, *unreadable) if problem.unseen)
        files = {path: state for _, own in found.values() for path, state in own.items()}
        files.pop(ROOT, None)
        folder = None if skill.origin.remote else skill.directory
        (folded,) = fold([FilesBeforeAndAfter(folder, {}, files)], env)
        real, entry, source = (
            os.path.realpath(skill.location),
            skill.origin.entry,
            skill.origin.remote,
        )
        remote = None
        if source:
            status = status_of(database, skill.origin)
            own = next(
                e for e in status.entries if e["name"] == portable(skill.folder.split("/")[0])
            )
            remote = {"url": status.url, "state": status.state, "index": status.response, **own}
        return Provenance(
            skill,
            skill.origin.label,
            entry.file if entry else None,
            entry.line if entry else None,
            real,
            dict(sorted(folded.new.items())),
            *_times(database, skill),
            [other for other in answer.candidates if other.status == SHADOWED],
            None if source else _git(answer, real),  # A download could bring its own .git.
            remote,
            _claims(answer, skill),
        )

    return query.store.audit(work)


def _times(database: Database, skill: Skill) -> tuple[str | None, str | None]:
    """When it was first seen and last changed, following it back through moves and versions."""
    file, first, last = location(skill.origin.path, skill.folder), None, None
    for row in history.of_skill(database, skill.origin.path, skill.folder, skill.name):
        if location(row.source, row.folder) != file or row.event == "cache-damaged":
            continue
        if row.file is None and row.event in ("first-seen", "added"):
            first = row.at
        else:
            last = last or row.at
            file = (
                file if row.previous_folder is None else location(row.source, row.previous_folder)
            )
    return clock.iso(first), clock.iso(last)


def _git(answer: Answer, real: str) -> GitOrigin | None:
    folder = os.path.dirname(real)
    root = answer.config.worktree(folder)
    if root is None:
        return None
    git = Git(folder, answer.context.env)
    try:
        status = folder_status(git, os.path.relpath(real, root))
    except GitError:
        return None
    commit, author, date = last_commit(git) or (None, None, None)
    return GitOrigin(root, remote_url(git), commit, author, date, status)


def _claims(answer: Answer, skill: Skill) -> list[Claim]:
    context = answer.context
    files = [f"{folder}/skills-lock.json" for folder in answer.config.project_folders(context.cwd)]
    if skill.source != "project" and not context.no_home:
        files.append(f"{context.home}/.agents/.skill-lock.json")
        files.append(f"{context.xdg('XDG_STATE_HOME', '.local/state')}/skills/.skill-lock.json")
    claims = []
    for file in files:
        try:
            tree = read_json(file, read_bytes(file, limits.CONFIG_BYTES))
        except (OSError, ConfigError):
            continue
        if said := dig(tree, "skills", skill.name):
            source, url, ref = (dig(said, key, of=str) for key in ("source", "sourceUrl", "ref"))
            source, url = (redact(x) if x and "://" in x else x for x in (source, url))
            claims.append(Claim(file, source, url, ref))
    return claims
