"""`provenance`: where a skill came from, by its config, its history, git and installers' files."""

import os
from typing import Any, NamedTuple

from skilldb import clock, limits
from skilldb.audit.remotes import status_of
from skilldb.changes import capabilities, inventory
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
    """What git knows of a skill's folder."""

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


def provenance(query: Query, name: str) -> Provenance:
    """The provenance of the skill that is in effect under this name."""

    def work(database: Database) -> Provenance:
        answer = look_up(database, query, name)
        skill = answer.by_name.get(name)
        if skill is None:
            raise look_up(database, query).not_found(name)  # The hint needs every name.
        if choice := answer.choice_made(skill):
            query.warn([choice])
        source = skill.origin
        files = _files(database, query, answer, skill)
        real_path = os.path.realpath(skill.location)
        first_seen, last_changed = _times(database, skill)
        git = None
        remote = None
        if source.remote:
            # Git is not asked, because a download could bring a .git folder of its own.
            remote = _download(database, skill)
        else:
            git = _git(answer, skill)
        return Provenance(
            skill=skill,
            found_in=source.label,
            config_file=source.entry.file if source.entry else None,
            config_line=source.entry.line if source.entry else None,
            real_path=real_path,
            files=files,
            first_seen=first_seen,
            last_changed=last_changed,
            shadows=_shadowed(answer, skill),
            git=git,
            remote=remote,
            claims=_claims(answer, skill),
            capabilities=capabilities.of_skill(skill),
        )

    return query.store.audit(work)


def _shadowed(answer: Answer, winner: Skill) -> list[Skill]:
    """What the skill shadows for the agent that `show` takes it from."""
    (own,) = (each for each in answer.resolutions if each.plan.agent.name == winner.agents[0])
    return [s for s in own.candidates if s.status == SHADOWED and s.name == winner.name]


def _files(database: Database, query: Query, answer: Answer, skill: Skill) -> Files:
    """The skill's files in order, with each bulk folder as one entry. Warns of what is unseen."""
    found, unreadable = inventory.take(database, answer, [skill])
    query.warn(problem for problem in answer.problems + unreadable if problem.unseen)
    files: Files = {}
    for _, own_files in found.values():
        files.update(own_files)
    files.pop(ROOT, None)
    folder = None if skill.origin.remote else skill.directory
    (folded,) = fold([FilesBeforeAndAfter(folder, old={}, new=files)], query.context.env)
    return dict(sorted(folded.new.items()))


def _download(database: Database, skill: Skill) -> dict[str, Any]:
    """The state of a downloaded skill's URL, and of the skill's own entry there."""
    status = status_of(database, skill.origin)
    name, _, _ = skill.folder.partition("/")
    entry = next(each for each in status.entries if each["name"] == portable(name))
    return {"url": status.url, "state": status.state, "index": status.response, **entry}


def _times(database: Database, skill: Skill) -> tuple[str | None, str | None]:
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
    return clock.iso(first_seen), clock.iso(last_changed)


def _git(answer: Answer, skill: Skill) -> GitOrigin | None:
    folder, name = os.path.split(skill.real)
    path = name if skill.is_single_file else "."
    root = answer.config.worktree(folder)
    if root is None:
        return None
    git = Git(folder, answer.context.env)
    try:
        status = folder_status(git, os.path.relpath(skill.real, root), path)
    except GitError:
        return None
    commit, author, date = last_commit(git, path) or (None, None, None)
    return GitOrigin(root, remote_url(git), commit, author, date, status)


def _claims(answer: Answer, skill: Skill) -> list[Claim]:
    """What the lock files of skill installers say about a skill of this name."""
    context = answer.context
    files = [f"{folder}/skills-lock.json" for folder in answer.config.project_folders(context.cwd)]
    if skill.source != "project" and not context.no_home:
        files.append(f"{context.home}/.agents/.skill-lock.json")
        state_home = context.xdg("XDG_STATE_HOME", ".local/state")
        files.append(f"{state_home}/skills/.skill-lock.json")
    return claims_in(files, skill.name)


def claims_in(files: list[str], name: str) -> list[Claim]:
    claims = []
    for file in files:
        try:
            tree = read_json(file, read_bytes(file, limits.CONFIG_BYTES))
        except (OSError, ConfigError):
            continue
        entry = dig(tree, "skills", name)
        if entry:
            source = _without_secrets(dig(entry, "source", of=str))
            url = _without_secrets(dig(entry, "sourceUrl", of=str))
            claims.append(Claim(file, source, url, ref=dig(entry, "ref", of=str)))
    return claims


def _without_secrets(value: str | None) -> str | None:
    if value and "://" in value:
        return redact(value)
    return value
