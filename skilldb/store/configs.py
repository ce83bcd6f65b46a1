"""What was last read from each config file, and the log of its changes. Plain SQL, for lookups."""

import json
from collections.abc import Iterable

from skilldb.agents.config_reader import CachedConfig, ConfigChange
from skilldb.model.event import Event
from skilldb.model.source import settings_in
from skilldb.paths import within
from skilldb.store import checksums, events
from skilldb.store.columns import storable
from skilldb.store.database import Database

# A row from revision 0001 has no reader. The first to read the file takes it over.
_OWN_ROW = "path = ? AND reader IN (?, '')"


def load(database: Database, path: str, reader: str) -> CachedConfig | None:
    """What this reader last made of the file."""
    query = f"SELECT digest, keys FROM configs WHERE {_OWN_ROW}"
    rows = database.rows(query, (storable(path), reader))
    if not rows:
        return None
    digest, keys = rows[0]
    try:
        return CachedConfig(digest, json.loads(keys))
    except TypeError, ValueError:
        raise database.damaged(f"the keys of {path} are not JSON") from None


def record(database: Database, changes: Iterable[ConfigChange], repository: str | None) -> None:
    """Store the new keys, and log the changes that bear on skills."""
    with database.writing():
        checksums.require_sound(database, "configs")
        for change in changes:
            path, reader, before, now = change
            if load(database, path, reader) != before:
                continue  # Another process has recorded a later look.
            database.raw.execute(f"DELETE FROM configs WHERE {_OWN_ROW}", (storable(path), reader))
            if now:
                database.raw.execute(
                    "INSERT INTO configs (path, reader, digest, keys) VALUES (?, ?, ?, ?)",
                    (storable(path), reader, now.digest, json.dumps(now.keys)),
                )
            if event := _event(change):
                is_inside = repository is not None and within(path, repository)
                events.add_pass(database, path, None, repository if is_inside else None, [event])


def record_removal(database: Database, path: str) -> None:
    """Forget a file that has vanished, whoever read it."""
    readers = database.rows("SELECT reader FROM configs WHERE path = ?", (storable(path),))
    changes = [ConfigChange(path, name, load(database, path, name), None) for (name,) in readers]
    record(database, changes, None)


def _event(change: ConfigChange) -> Event | None:
    old = settings_in(change.before.keys) if change.before else {}
    new = settings_in(change.now.keys) if change.now else {}
    if old == new:
        return None
    if change.now is None:
        kind = "config-removed"
    elif change.before is None:
        kind = "config-first-seen"
    else:
        kind = "config-changed"
    return Event(kind, "", detail=json.dumps({"before": old, "after": new}))
