"""`where`: every place and time at which some content was indexed."""

import os
import re
from collections.abc import Hashable
from typing import NamedTuple

from skilldb import clock
from skilldb.changes import inventory
from skilldb.changes.aliases import merge_logged
from skilldb.errors import SkilldbError
from skilldb.fs.reading import hash_file, reason
from skilldb.lookup.query import Query, look_up
from skilldb.model.context import Context
from skilldb.model.layout import SKILL_FILE, location
from skilldb.store import history
from skilldb.store.database import Database


class Sighting(NamedTuple):
    """One file of one skill that had the content."""

    time: str | None  # None if the log of it was pruned.
    repository: str | None
    name: str | None
    location: str  # The skill's SKILL.md.
    file: str
    url: str | None
    sha256: str
    present: bool = False  # Whether the file has this content now.
    also_at: tuple[str, ...] = ()  # Other paths to the same skill.

    @property
    def content(self) -> Hashable:
        """What was seen, whatever the path."""
        return self.file, self.sha256


def where(query: Query, content: str) -> list[Sighting]:
    """`content` is a file, a SHA-256 or at least seven digits of one."""
    digits = _hash_of(query.context, content)

    def work(database: Database) -> list[Sighting]:
        answer = look_up(database, query.offline())
        _, unreadable = inventory.take(database, answer, answer.files)
        query.warn(problem for problem in (*answer.problems, *unreadable) if problem.unseen)

        found = []
        for row in history.with_hash(database, digits):
            path = location(row.source, row.folder)
            file = row.file or os.path.basename(path)
            time = clock.iso(row.at)
            found.append(Sighting(time, row.repository, row.name, path, file, row.url, row.sha256))
        logged = {(each.location, each.file, each.sha256) for each in found}
        for path, file, sha256 in history.current_with_hash(database, digits):
            if (path, file, sha256) not in logged:
                folder = os.path.dirname(path)
                repository, name = answer.config.worktree(folder), os.path.basename(folder)
                found.append(Sighting(None, repository, name, path, file, None, sha256))
        found = list(dict.fromkeys(found))
        return merge_logged(found) if answer.is_merged else found

    return [each._replace(present=_is_present(each)) for each in query.store.audit(work)]


def _hash_of(context: Context, content: str) -> str:
    path = context.typed_path(content)
    digits = content.lower().removeprefix("sha256:")
    if re.fullmatch("[0-9a-f]{7,64}", digits) and not os.path.lexists(path):
        return digits
    if os.path.isdir(path):
        path = os.path.join(path, SKILL_FILE)
    try:
        return hash_file(path)[0]
    except OSError as error:
        cause = f"neither a SHA-256 nor a readable file ({reason(error)})"
        raise SkilldbError(f"{content}: {cause}") from None


def _is_present(sighting: Sighting) -> bool:
    path = os.path.join(os.path.dirname(sighting.location), sighting.file)
    try:
        return hash_file(path)[0] == sighting.sha256
    except OSError:
        return False
