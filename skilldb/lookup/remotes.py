"""Deciding which remote sources to ask, recording what they said, and warning of what failed."""

import os
import time
from typing import NamedTuple

from skilldb import diskpath
from skilldb.model.context import Context
from skilldb.model.event import Event
from skilldb.model.problems import Problem, problem
from skilldb.model.source import Remote, Source
from skilldb.paths import native
from skilldb.remote.state import Progress, SourceState
from skilldb.remote.terms import INVALID, is_due
from skilldb.store import events, remotes
from skilldb.store.database import Database

NEVER_FETCHED = "not fetched yet, and this run makes no request"


class Refresh(NamedTuple):
    """An order to ask remote sources now, due or not."""

    only: frozenset[str] | None = None  # The identities of those to ask. None is all.
    progress: Progress | None = None

    def covers(self, remote: Remote) -> bool:
        return self.only is None or remote.identity in self.only


def _is_due(state: SourceState) -> bool:
    return is_due(state.response.checked_at, state.response.due_at, time.time())


def _is_contactable(context: Context, remote: Remote) -> bool:
    return context.contactable is None or remote.identity in context.contactable


def update(
    database: Database,
    context: Context,
    repository: str | None,
    sources: list[Source],
    refresh: Refresh | None = None,
    suspect: bool = False,
) -> None:
    """Ask the sources that are due or in `refresh`. A `suspect` one has a damaged copy."""
    fetches = []
    for source in sources:
        remote = source.remote
        assert remote
        may_ask = _is_contactable(context, remote) and not (context.offline or remote.cache_only)
        is_forced = refresh is not None and refresh.covers(remote)
        state = remotes.load(database, remote.identity, with_files=False)
        if not (suspect or (may_ask and (is_forced or _is_due(state)))):
            continue
        state = _with_damage_marked(database, source, remote, repository)
        if may_ask and (is_forced or _is_due(state)):
            from skilldb.remote.fetch import Fetch

            fetches.append((remote, time.time(), Fetch(remote, source.path, state, is_forced)))

    for remote, started, fetch in fetches:
        with database.waiting():
            state = fetch.finish(refresh.progress if refresh else None)
        with database.writing():
            if refresh or not _has_newer_answer(database, remote, started):
                remotes.save(database, remote.identity, remote.shown, state)


def _has_newer_answer(database: Database, remote: Remote, started: float) -> bool:
    """Whether another process asked after we did, and did not fail."""
    other = remotes.load(database, remote.identity, with_files=False).response
    return not other.error and started < (other.checked_at or 0) <= time.time()


def _with_damage_marked(
    database: Database, source: Source, remote: Remote, repository: str | None
) -> SourceState:
    """The source's state, once each copy is checked. New damage is logged, and makes it due."""
    from skilldb.remote.cache import is_intact

    state = remotes.load(database, remote.identity)
    entries, log = [], []
    for entry in state.entries:
        folder = native(f"{entry.name}/{entry.version}")
        path = diskpath.join(source.path, folder)
        damaged = entry.version is not None and not is_intact(path)
        if damaged and not entry.damaged:
            how = "no longer matches its hash" if os.path.lexists(path) else "is missing"
            log.append(Event("cache-damaged", folder, entry.name, detail=f"the cached copy {how}"))
        entries.append(entry._replace(damaged=damaged))
    if entries == list(state.entries):
        return state

    marked = state._replace(entries=entries)
    if log:
        marked = marked._replace(response=state.response._replace(due_at=time.time()))
    with database.writing():
        if remotes.load(database, remote.identity) == state:
            remotes.save(database, remote.identity, remote.shown, marked)
            events.add_pass(database, source.path, remote.shown, repository, log)
    return marked


def load_into(states: dict[str, SourceState], database: Database, remote: Remote) -> str | None:
    """Add the source's state, and return the folders of its versions, one a line.

    Returns None if the URL has never answered.
    """
    state = states[remote.identity] = remotes.load(database, remote.identity, with_files=False)
    if state.format is None:
        return None
    return "\n".join(f"{entry.name}/{entry.version}" for entry in state.entries if entry.version)


def problems(remote: Remote, state: SourceState, context: Context, agent: str) -> list[Problem]:
    """What is wrong with a URL source or its entries."""
    if not _is_contactable(context, remote):
        return []
    if remote.cache_only and _is_due(state):
        return [problem("not-fetched", remote.shown, 0, agent)]
    if state.response.checked_at is None:
        # Nothing is known to be wrong with the URL, so the usual advice would mislead.
        unasked = problem("remote-failed", remote.shown, 0, NEVER_FETCHED)
        return [unasked._replace(fix="run `skilldb remote refresh` to fetch it")]

    def failed(cause: str, has_copy: bool) -> Problem:
        outcome = "the last good copy stays in effect (stale)" if has_copy else "it is left out"
        return problem("remote-failed", remote.shown, 0, f"{cause}; {outcome}")

    found = []
    if state.response.error:
        has_copy = any(entry.usable for entry in state.entries)
        found.append(failed(state.response.error, has_copy))
    for entry in state.entries:
        subject, error = f"entry {entry.name.rstrip('/')}", entry.response.error
        if entry.type == INVALID and not entry.version:
            cause = f"{subject} is skipped: {error}"
            found.append(problem("remote-entry-skipped", remote.shown, 0, cause))
        elif error or entry.damaged:
            cause = error or "its cached copy is missing or altered"
            found.append(failed(f"{subject}: {cause}", entry.usable))
    return found
