"""Finding every agent's transcripts, and storing the uses in them."""

import glob
import os
from collections.abc import Iterator
from functools import cache
from itertools import batched
from typing import Any, NamedTuple

from skilldb import agents, diskpath
from skilldb.agents.transcripts import Use
from skilldb.audit.usage import reading
from skilldb.audit.usage.reading import Progress
from skilldb.errors import ConfigError
from skilldb.fs.crawl import crawl
from skilldb.fs.reading import ABSENT, reason
from skilldb.lookup.query import Query, look_up
from skilldb.paths import native
from skilldb.store import uses as stored
from skilldb.store.database import Database
from skilldb.text import counted, well_formed

_FILES_AT_ONCE = 200


class Unread(NamedTuple):
    """A transcript, or some records of one, that may hold uses which were not counted."""

    agent: str
    path: str
    records: int | None  # None if it is the whole file.
    cause: str


def record_uses(database: Database, query: Query, since: float) -> list[Unread]:
    """Read what is new. What was not understood is returned, unless it is older than `since`."""
    known = stored.progress(database)
    unread: list[Unread] = []
    for agent in () if query.context.no_home else query.agents:
        if part := agents.part(agent.name, "transcripts"):
            unread += _of_agent(database, query._replace(agents=(agent,)), part, known)

    asked = {agent.name for agent in query.agents}
    for path, (agent_name, stored_progress) in stored.progress(database).items():
        progress = Progress(**stored_progress)
        if agent_name not in asked or progress.until < since:
            continue
        if not progress.is_known:
            if os.path.exists(path):
                unread.append(Unread(agent_name, path, None, "its format is not known"))
        elif progress.broken:  # Even once the file is gone, those records were never counted.
            cause = f"{counted(progress.broken, 'record')} half written or not understood"
            unread.append(Unread(agent_name, path, progress.broken, cause))
    return unread


def _of_agent(
    database: Database, query: Query, part: Any, known: dict[str, tuple[str, dict[str, Any]]]
) -> Iterator[Unread]:
    """Yields what cannot be opened."""
    (agent,) = query.agents
    paths = []
    for folder, pattern in part.places(query.context):
        paths += [
            diskpath.join(folder, each)
            for each in glob.glob(pattern, root_dir=folder, recursive=True)
        ]
        # A pattern passes over a folder that cannot be listed.
        for listing in crawl(folder, lambda name: False, depth=3 * ("*" in pattern)):
            yield from (Unread(agent.name, path, None, why) for path, why in listing.unreadable)

    locate = _Locator(database, query)
    for batch in batched(paths, _FILES_AT_ONCE):
        uses: list[Use] = []
        progress = {}
        for path in batch:
            before = Progress(**known[path][1]) if path in known else None
            try:
                new, now = reading.read(part, path, before)
            except OSError as error:
                if error.errno not in ABSENT:
                    yield Unread(agent.name, path, None, reason(error))
                continue
            uses += new
            if now != before:
                progress[path] = now._asdict()
        if uses or progress:
            stored.add(database, agent.name, map(locate, uses), progress)


class _Locator:
    """Ties a use to the real file that was loaded."""

    def __init__(self, database: Database, query: Query) -> None:
        self._database = database
        self._query = query.offline().where(dirs=())
        self._files_in = cache(self._files_by_name)
        self._real = cache(diskpath.realpath)

    def __call__(self, use: Use) -> tuple[Use, bool]:
        """With no path in the record, as for a command, it is what the name stands for there."""
        use = use._replace(folder=_as_path(use.folder), location=_as_path(use.location))
        if use.location:
            return use._replace(location=self._real(use.location)), True
        return use._replace(location=self._files_in(use.folder).get(use.name)), False

    def _files_by_name(self, folder: str | None) -> dict[str, str]:
        if folder is None or not os.path.isdir(folder):
            folder = self._query.context.home  # The user's own skills still have their names.
        try:
            answer = look_up(self._database, self._query.where(cwd=diskpath.realpath(folder)))
        except ConfigError:
            return {}
        return {name: skill.real for name, skill in answer.by_name.items()}


def _as_path(text: object) -> str | None:
    if not isinstance(text, str) or "\0" in text or not os.path.isabs(text):
        return None
    return diskpath.slashed(native(well_formed(text)))
