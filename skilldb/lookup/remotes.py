"""Deciding which remote sources to ask, and recording what they said."""

import os
import time
from typing import TYPE_CHECKING

from skilldb.model.context import Context
from skilldb.model.problems import Problem, problem
from skilldb.model.source import Source
from skilldb.paths import native
from skilldb.remote.terms import INVALID, is_due
from skilldb.store import reads
from skilldb.store.database import Database
from skilldb.store.reads import RemoteSummary

if TYPE_CHECKING:
    from skilldb.lookup.freshness import Refresh
    from skilldb.remote.state import SourceState


def update(
    database: Database,
    context: Context,
    repository: str | None,
    places: list[Source],
    refresh: "Refresh | None",
    suspect: bool = False,
) -> None:
    """Ask the sources that are due or in `refresh`. A `suspect` one has a damaged copy."""
    fetches = []
    for place in places:
        remote = place.remote
        assert remote
        allowed = context.contactable is None or remote.identity in context.contactable
        allowed = allowed and not context.offline
        forced = refresh is not None and (refresh.only is None or remote.identity in refresh.only)
        summary = reads.remote_summary(database, remote.identity)
        due = summary is None or is_due(summary.checked_at, summary.due_at, time.time())
        if not (suspect or (allowed and (due or forced))):
            continue

        from skilldb.store import remotes as stored

        state = _with_damage_marked(database, place, repository)
        due = is_due(state.response.checked_at, state.response.due_at, time.time())
        if allowed and (due or forced):
            from skilldb.remote.fetch import Fetch

            fetches.append((remote, time.time(), Fetch(remote, place.path, state, forced)))

    for remote, started, fetch in fetches:
        with database.waiting():
            state = fetch.finish(refresh.progress if refresh else None)
        with database.writing():
            other = stored.load(database, remote.identity).response
            # A process that asked after we did has the newer answer, unless it failed.
            if other.error or not started < (other.checked_at or 0) <= time.time() or refresh:
                stored.save(database, remote.identity, remote.shown, state)


def _with_damage_marked(database: Database, place: Source, repository: str | None) -> "SourceState":
    """The source's state, once each copy is checked. New damage is logged, and makes it due."""
    from skilldb.lookup.delta import Event
    from skilldb.remote.cache import is_intact
    from skilldb.store import remotes as stored
    from skilldb.store.writes import add_pass

    assert place.remote
    state = stored.load(database, place.remote.identity)
    entries, log = [], []
    for entry in state.entries:
        folder = native(f"{entry.name}/{entry.version}")
        damaged = entry.version is not None and not is_intact(os.path.join(place.path, folder))
        if damaged and not entry.damaged:
            gone = not os.path.lexists(os.path.join(place.path, folder))
            detail = "the cached copy " + ("is missing" if gone else "no longer matches its hash")
            log.append(Event("cache-damaged", folder, entry.name, detail=detail))
        entries.append(entry._replace(damaged=damaged))
    if entries == list(state.entries):
        return state
    response = state.response._replace(due_at=time.time()) if log else state.response
    marked = state._replace(entries=entries, response=response)
    with database.writing():
        if stored.load(database, place.remote.identity) == state:
            stored.save(database, place.remote.identity, place.remote.shown, marked)
            add_pass(database, place.path, place.remote.shown, repository, log)
    return marked


def problems(place: Source, summary: RemoteSummary | None, context: Context) -> list[Problem]:
    assert place.remote
    url = place.remote.shown
    if context.contactable is not None and place.remote.identity not in context.contactable:
        return []
    if summary is None:
        return [problem("remote-failed", url, 0, "not fetched, as skilldb is offline")]

    def failed(cause: str, has_copy: bool) -> Problem:
        outcome = "the last good copy stays in effect (stale)" if has_copy else "it is left out"
        return problem("remote-failed", url, 0, f"{cause}; {outcome}")

    found = []
    if summary.error:
        found.append(failed(summary.error, any(e[2] and not e[3] for e in summary.entries)))
    for name, kind, version, damaged, error in summary.entries:
        entry = f"entry {name.rstrip('/')}"
        if kind == INVALID and not version:
            found.append(problem("remote-entry-skipped", url, 0, f"{entry} is skipped: {error}"))
        elif error or damaged:
            cause = error or "its cached copy is missing or altered"
            found.append(failed(f"{entry}: {cause}", bool(version) and not damaged))
    return found
