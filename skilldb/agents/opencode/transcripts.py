"""opencode's database. It also holds credentials, so only two of its tables are read."""

import json
import os
from collections.abc import Iterator

from skilldb import diskpath
from skilldb.agents.transcripts import RunQuery, Use
from skilldb.model.context import Context
from skilldb.model.layout import SKILL_FILE
from skilldb.parse.formats import dig

_PARTS = """
    SELECT part.id, part.time_created, directory, data
    FROM part LEFT JOIN session ON session.id = session_id
    WHERE part.time_updated >= ? AND data LIKE '%"skill"%'
"""


def places(context: Context) -> list[tuple[str, str]]:
    folder = diskpath.join(context.xdg("XDG_DATA_HOME", ".local/share"), "opencode")
    if not os.path.exists(diskpath.join(folder, "opencode.db")):
        return [(folder, "storage/part")]  # An older form, which is named as not understood.
    return [(folder, "opencode.db")]


def period(run: RunQuery) -> tuple[float | None, int]:
    """When the records begin, and the mark from which to go on next time."""
    ((first, last),) = run("SELECT min(time_created), max(time_updated) FROM part", ())
    return first and first / 1000, last or 0


def uses_since(run: RunQuery, mark: int) -> Iterator[Use | None]:
    """None stands for a row that is not understood."""
    for part_id, created, folder, data in run(_PARTS, (mark,)):
        try:
            part = json.loads(data)
        except ValueError, RecursionError:
            yield None
            continue
        state = dig(part, "state") or {}
        if dig(part, "tool", of=str) == "skill" and state.get("status") == "completed":
            name, own = dig(state, "input", "name", of=str), dig(state, "metadata", "dir", of=str)
            location = own and diskpath.join(own, SKILL_FILE)
            at = (dig(state, "time", "start", of=int) or created) / 1000
            yield Use((part_id,), at, folder, name, location, "model") if name else None
