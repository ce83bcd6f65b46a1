"""The state of the URL sources, and asking them again."""

import time
from typing import Any, Literal, NamedTuple

from skilldb import clock
from skilldb.changes.differences import Difference, compare
from skilldb.changes.manifest import Manifest, add_winners, item_of, key_of
from skilldb.errors import NotFoundError, SkilldbError
from skilldb.fs.skill_files import FileState
from skilldb.lookup.answer import Answer
from skilldb.lookup.query import Query, look_up
from skilldb.lookup.remotes import Refresh
from skilldb.model.layout import entry_name
from skilldb.model.source import Remote, Source
from skilldb.remote.state import CachedEntry, Progress, Response, SourceState
from skilldb.remote.terms import INVALID, is_due
from skilldb.store import remotes
from skilldb.store.database import Database
from skilldb.urls import identity, redact

_ABOUT_URLS = (
    "not-fetched",
    "remote-failed",
    "remote-entry-skipped",
    "bad-url",
    "placeholder-in-url",
)

RemoteState = Literal["fresh", "due", "stale", "failed", "never fetched"]


class RemoteStatus(NamedTuple):
    """What the cache holds of one URL source."""

    url: str
    state: RemoteState
    format: str | None
    skills: int
    cache: str
    response: dict[str, Any]  # To the request for the index.
    entries: list[dict[str, Any]]


def _response_json(response: Response) -> dict[str, Any]:
    times = {name: clock.iso(getattr(response, name)) for name in Response._fields if "_at" in name}
    return response._asdict() | times


def entry_json(entry: CachedEntry) -> dict[str, Any]:
    files = [{"path": path, **_response_json(file)} for path, file in entry.files.items()]
    return entry._asdict() | {"response": _response_json(entry.response), "files": files}


def _state_word(state: SourceState) -> RemoteState:
    response = state.response
    if response.checked_at is None:
        return "never fetched"
    entry_failed = any(e.damaged or (e.response.error and e.type != INVALID) for e in state.entries)
    if response.error or entry_failed:
        return "stale" if any(entry.usable for entry in state.entries) else "failed"
    return "due" if is_due(response.checked_at, response.due_at, time.time()) else "fresh"


def status_of(database: Database, source: Source) -> RemoteStatus:
    assert source.remote
    state = remotes.load(database, source.remote.identity)
    return RemoteStatus(
        url=source.remote.shown,
        state=_state_word(state),
        format=state.format,
        skills=sum(entry.usable for entry in state.entries),
        cache=source.path,
        response=_response_json(state.response),
        entries=[entry_json(entry) for entry in state.entries],
    )


def status(query: Query) -> list[RemoteStatus]:
    """The state of each URL source here. Makes no request."""

    def work(database: Database) -> list[RemoteStatus]:
        answer = look_up(database, query.offline(), "")
        for resolution in answer.resolutions:
            query.warn(resolution.plan.problems)
        return [status_of(database, source) for source in answer.sources if source.remote]

    return query.store.lookup(work)


def refresh(query: Query, url: str | None, progress: Progress | None) -> list[Difference]:
    """Ask one URL source, or all, and return what changed."""
    if query.context.offline:
        raise SkilldbError("a refresh needs the network; leave out --offline")

    def work(database: Database) -> list[Difference]:
        before = look_up(database, query.offline())
        chosen = [s.remote for s in before.sources if s.remote and _is_meant(url, s.remote)]
        if url and not chosen:
            raise NotFoundError(f"{redact(url)} is not among the URL sources in effect here")
        only = frozenset(remote.identity for remote in chosen)
        old = _manifest(database, before, only)
        after = look_up(database, query.where(contactable=only), refresh=Refresh(only, progress))
        query.warn(problem for problem in after.problems if problem.code in _ABOUT_URLS)
        return compare(old, _manifest(database, after, only))

    return query.store.audit(work)


def _is_meant(url: str | None, remote: Remote) -> bool:
    return not url or identity(url) in (remote.identity, identity(remote.shown))


def _manifest(database: Database, answer: Answer, identities: frozenset[str]) -> Manifest:
    """The skills of these sources, with the files that were published, and all the winners."""
    published = {}
    for url_id in identities:
        for entry in remotes.load(database, url_id).entries:
            files = {path: FileState(file.sha256) for path, file in entry.files.items()}
            published[url_id, entry.name] = files
    manifest = Manifest({}, {}, {})
    for skill in answer.files:
        remote = skill.origin.remote
        if remote and remote.identity in identities:
            files = published.get((remote.identity, entry_name(skill.folder)), {})
            manifest.items[key_of(skill)] = item_of(skill, files)
    add_winners(manifest.winners, answer.resolutions)
    return manifest
