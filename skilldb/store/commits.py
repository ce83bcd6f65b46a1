"""What was read of git's history. It is kept by git's own ids, so it serves every clone."""

import json
import time
from typing import Any, NamedTuple

from skilldb.model.commit import CommittedChange, SkillCommit
from skilldb.store.columns import json_list, storable, stored_path
from skilldb.store.database import Database

_BOUNDARY = "!"  # Ends the key of a shallow clone's first commit, which reads otherwise elsewhere.


class Tip(NamedTuple):
    """How far a repository's history has been read."""

    head: str
    boundary: list[str]
    keys: list[str]  # Of the commits that touch skills, the oldest first.


def tips(database: Database) -> dict[str, str]:
    """The last HEAD of each repository."""
    rows = database.rows("SELECT repository, head FROM git_tips ORDER BY at")
    return {stored_path(repository): head for repository, head in rows}


def tip(database: Database, repository: str) -> Tip | None:
    query = "SELECT head, boundary, commits FROM git_tips WHERE repository = ?"
    for head, boundary, keys in database.rows(query, (storable(repository),)):
        return Tip(head, _parsed(database, boundary), _parsed(database, keys))
    return None


def load(database: Database, keys: list[str]) -> list[SkillCommit]:
    query = (
        "SELECT wanted.value, record FROM json_each(?) AS wanted"
        " LEFT JOIN git_commits ON git_commits.key = wanted.value"
    )
    found = []
    for key, record in database.rows(query, (json_list(keys),)):
        at, date, author, rows = _parsed(database, record and stored_path(record))
        changes = list(map(CommittedChange._make, rows))
        is_boundary = key.endswith(_BOUNDARY)
        found.append(SkillCommit(key.rstrip(_BOUNDARY), at, date, author, is_boundary, changes))
    return found


def save(
    database: Database,
    repository: str,
    head: str,
    boundary: list[str],
    commits: list[SkillCommit],
    known: int,
) -> None:
    """Record a repository's history, of which the first `known` commits are stored already."""
    keys = [commit.id + _BOUNDARY * commit.is_boundary for commit in commits]
    rows = []
    for key, commit in zip(keys[known:], commits[known:], strict=True):
        record = [commit.at, commit.date, commit.author, commit.changes]
        rows.append((key, storable(json.dumps(record, ensure_ascii=False))))
    with database.writing():
        database.raw.executemany("REPLACE INTO git_commits (key, record) VALUES (?, ?)", rows)
        database.raw.execute(
            "REPLACE INTO git_tips (repository, head, boundary, commits, at)"
            " VALUES (?, ?, ?, ?, ?)",
            (storable(repository), head, json_list(boundary), json_list(keys), time.time()),
        )


def _parsed(database: Database, text: str | None) -> Any:
    try:
        return json.loads(text or "")
    except ValueError:
        raise database.damaged("a part of git's history is lost") from None
