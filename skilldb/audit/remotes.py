"""The state of the URL sources, and asking them again."""

import time
from typing import TYPE_CHECKING, Any, NamedTuple

from skilldb import clock
from skilldb.changes.differences import Difference, compare
from skilldb.changes.manifest import Manifest, add_winners, item_of, key_of
from skilldb.errors import NotFoundError, SkilldbError
from skilldb.fs.skill_files import FileState
from skilldb.lookup.freshness import Refresh
from skilldb.lookup.view import Query, Resolution, look, new_disk
from skilldb.model.source import Remote
from skilldb.paths import portable
from skilldb.remote.state import CachedEntry, Response, SourceState
from skilldb.remote.terms import INVALID, is_due
from skilldb.store import remotes
from skilldb.store.database import Database
from skilldb.urls import identity, redact

if TYPE_CHECKING:
    from skilldb.remote.fetch import Progress


class RemoteStatus(NamedTuple):
    url: str
    state: str  # fresh, due, stale, failed or never fetched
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


def status_of(remote: Remote, folder: str, state: SourceState) -> RemoteStatus:
    held = sum(entry.usable for entry in state.entries)
    response = state.response
    troubled = any(e.damaged or (e.response.error and e.type != INVALID) for e in state.entries)
    if response.checked_at is None:
        word = "never fetched"
    elif response.error or troubled:
        word = "stale" if held else "failed"
    else:
        word = "due" if is_due(response.checked_at, response.due_at, time.time()) else "fresh"
    entries = [entry_json(entry) for entry in state.entries]
    return RemoteStatus(
        remote.shown, word, state.format, held, folder, _response_json(response), entries
    )


def status(query: Query) -> list[RemoteStatus]:
    """Makes no request."""

    def work(database: Database) -> list[RemoteStatus]:
        view = look(database, query.offline(), "")
        query.warn(view.plan.problems)
        return [
            status_of(place.remote, place.path, remotes.load(database, place.remote.identity))
            for place in view.plan.sources
            if place.remote
        ]

    return query.store.lookup(work)


def refresh(query: Query, url: str | None, progress: "Progress | None") -> list[Difference]:
    if query.context.offline:
        raise SkilldbError("a refresh needs the network; leave out --offline")

    def work(database: Database) -> list[Difference]:
        plan = query.agent.plan(new_disk(database, query.context), query.context)
        chosen = [p.remote for p in plan.sources if p.remote and (not url or _means(url, p.remote))]
        if url and not chosen:
            raise NotFoundError(f"{redact(url)} is not among the skills.urls in effect here")
        only = frozenset(remote.identity for remote in chosen)
        before = _manifest(database, look(database, query.offline()), only)
        context = query.context._replace(contactable=only)
        view = look(database, query._replace(context=context), None, Refresh(only, progress))
        query.warn(p for p in view.problems if p.code.startswith("remote") or "url" in p.code)
        return compare(before, _manifest(database, view, only))

    return query.store.audit(work)


def _means(url: str, remote: Remote) -> bool:
    return identity(url) in (remote.identity, identity(remote.shown))


def _manifest(database: Database, view: Resolution, identities: frozenset[str]) -> Manifest:
    """The skills of these sources, with the files that were published, and all the winners."""
    held = {
        (source, entry.name): {path: FileState(file.sha256) for path, file in entry.files.items()}
        for source in identities
        for entry in remotes.load(database, source).entries
    }
    manifest = Manifest({}, {}, {})
    for skill in view.candidates:
        if skill.origin.remote and skill.origin.remote.identity in identities:
            files = held.get(
                (skill.origin.remote.identity, portable(skill.folder.split("/")[0])), {}
            )
            manifest.items[key_of(skill)] = item_of(skill, files)
    add_winners(manifest.winners, view.agent, {view.context.cwd: view.candidates})
    return manifest
