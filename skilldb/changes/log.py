"""`log`: what skilldb recorded and what git has, as one history."""

import heapq
import json
import os
from datetime import datetime
from typing import Any

from skilldb import clock, diskpath, limits
from skilldb.changes import inventory
from skilldb.changes.aliases import merge_logged
from skilldb.changes.differences import describe_config
from skilldb.changes.git_history import GitHistory, Lifeline, history_of
from skilldb.changes.log_rows import Change, LogRow, absorb, rows_of
from skilldb.changes.text_diff import text_diff
from skilldb.changes.vanished import record_vanished
from skilldb.lookup.answer import Answer
from skilldb.lookup.query import Query, look_up
from skilldb.model.layout import location, name_by_path
from skilldb.parse.capabilities import is_binary
from skilldb.paths import within
from skilldb.store import commits, file_texts, history
from skilldb.store.database import Database
from skilldb.text import decode


def log(
    query: Query,
    name: str | None,
    since: str | datetime | None,
    until: str | datetime | None,
    limit: int | None,
    patch: bool,
    everywhere: bool,
) -> list[Change]:
    """The changes in this repository and in the sources here, the newest first."""
    start = clock.moment(since) if since else float("-inf")
    end = clock.moment(until) if until else float("inf")

    if name and "/" in name:  # The path of a skill stands for its folder's name.
        path = query.context.typed_path(name)
        name = name_by_path(path if path.endswith(".md") else location(path, ""))

    def work(database: Database) -> list[Change]:
        answer = look_up(database, query.offline(), name)  # So that the history ends now.
        query.warn(problem for problem in answer.problems if problem.unseen)
        record_vanished(database, query.context, answer.repository)
        inventory.take(database, answer, filter(inventory.is_foreign, answer.files))

        histories = _histories(database, answer, everywhere, is_for_one_name=name is not None)
        committed = [rows_of(each, lifelines_named(each, name, answer)) for each in histories]
        seen = _seen(database, answer, name, everywhere)
        seen = absorb(seen, committed, answer.config.real)
        if answer.is_merged:
            seen = merge_logged(seen, answer.config.real)
        # Git's times are whole seconds. Within one, what is not committed counts as the newer.
        merged = heapq.merge(seen, *committed, key=lambda row: int(row.at), reverse=True)
        rows = [row for row in merged if start <= row.at <= end][:limit]
        changes = _with_diffs(database, rows, histories) if patch else [r.change for r in rows]
        query.warn(problem for each in histories for problem in each.problems)
        return changes

    return query.store.audit(work)


def _histories(
    database: Database, answer: Answer, everywhere: bool, is_for_one_name: bool
) -> list[GitHistory]:
    own_files = [skill.real for skill in answer.files if not inventory.is_foreign(skill)]
    roots = [answer.repository]
    if is_for_one_name:  # It may lie in a submodule, or among the user's own dotfiles.
        roots += [answer.config.worktree(os.path.dirname(file)) for file in own_files]
    if everywhere:
        roots += [root for root in commits.tips(database) if os.path.isdir(root)]
    histories = []
    for root in dict.fromkeys(filter(None, roots)):
        found = history_of(database, root, answer.context.env)
        found.include([file[len(root) + 1 :] for file in own_files if within(file, root)])
        histories.append(found)
    return histories


def lifelines_named(history: GitHistory, name: str | None, answer: Answer) -> list[Lifeline]:
    """The skills that ever had this name, or that the answer has under it."""
    if name is None:
        return history.lifelines
    current = {history.by_path.get(skill.real) for skill in answer.files if skill.name == name}
    versions = {lifeline: lifeline.versions for lifeline in history.lifelines}
    facts = history.facts([change for each in versions.values() for change in each])
    blobs = {blob for blob, each in facts.items() if each.name == name}
    found = []
    for lifeline, changes in versions.items():
        if lifeline in current or any(
            change.blob in blobs or name_by_path(change.skill) == name for change in changes
        ):
            found.append(lifeline)
    return found


def _seen(database: Database, answer: Answer, name: str | None, everywhere: bool) -> list[LogRow]:
    nearby = {source.path for source in answer.sources} | answer.config.consulted.keys()
    scope = None if everywhere else (answer.repository, nearby)
    return [LogRow(row.at, _change(row)) for row in history.log(database, scope, name)]


def _change(row: Any) -> Change:
    at, source, url, repository, event, folder, name, sha256, *rest = row
    previous_folder, previous_name, previous_sha256, file, detail = rest
    path, previous_path = location(source, folder), None
    if event.startswith("config-"):
        keys = json.loads(detail)
        path, detail = source, describe_config(keys["before"], keys["after"])
    if previous_folder not in (None, folder):
        previous_path = location(source, previous_folder)
    if previous_name not in (None, name):
        detail = f"renamed from {previous_name}"
    return Change(
        time=clock.iso(at),
        event=event,
        name=name,
        location=path,
        file=file,
        sha256=sha256,
        previous_sha256=previous_sha256,
        previous_location=previous_path,
        detail=detail,
        url=url,
        repository=repository,
    )


def _with_diffs(
    database: Database, rows: list[LogRow], histories: list[GitHistory]
) -> list[Change]:
    texts: dict[str | None, str | None] = {None: ""}  # By git's id, or by SHA-256.
    for each in histories:
        own = (row for row in rows if row.change.repository == each.root)
        blobs = {blob for row in own for blob in row.blobs or () if blob}
        for blob, data in each.contents(blobs, limits.SKILL_BYTES):
            if len(data) <= limits.SKILL_BYTES and not is_binary(data):
                texts[blob] = decode(data)[0]

    changes = []
    for row in rows:
        change = row.change
        keys = row.blobs or (change.previous_sha256, change.sha256)
        for key in keys:
            if key and key not in texts and not row.blobs:
                texts[key] = _stored_text(database, key, is_supporting=bool(change.file))
        old, new = map(texts.get, keys)
        if old is not None and new is not None and keys[0] != keys[1]:
            labels = (change.previous_location or change.location, change.location)
            if change.file:
                labels = (diskpath.join(os.path.dirname(change.location), change.file),) * 2
            change = change._replace(diff=text_diff(old, new, *labels))
        changes.append(change)
    return changes


def _stored_text(database: Database, sha256: str, is_supporting: bool) -> str | None:
    """The user's own supporting files are only hashed, as they may hold secrets."""
    for _, data in file_texts.load(database, sha256):
        return decode(data)[0]
    return None if is_supporting else history.whole_text(database, sha256)
