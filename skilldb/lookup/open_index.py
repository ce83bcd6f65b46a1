"""Answers that an open Index keeps for as long as inotify shows them to be true."""

import sys
import time
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from skilldb.lookup.answer import Answer
from skilldb.lookup.query import Query, look_up
from skilldb.model.source import SourceKey
from skilldb.paths import StrPath, absolute, physical
from skilldb.store.interrupts import ResetIfCutShort
from skilldb.store.sources import SourceContents

if TYPE_CHECKING:
    from skilldb.fs.watcher import Watcher

# Memory is counted in candidates, and an answer's other parts weigh about as much as a hundred.
_KEPT_CANDIDATES = 1_000_000
_ANSWER_WEIGHT = 100

WatchedPath = tuple[str, bool]  # With True, what the path holds matters too.


class _Watched:
    """All that is known to be unchanged. At the first event, a new one takes its place."""

    def __init__(self) -> None:
        self.calls = 0
        self.paths: set[WatchedPath] = set()
        self.contents: dict[SourceKey, SourceContents] = {}
        # By folder and name. None is for an answer about every name.
        self.answers: dict[tuple[str, str | None], Answer] = {}
        self.weight = 0
        # A remote source falls due with no event, and a clock that is set back hides when.
        self.since = 0.0
        self.until = float("inf")


class OpenIndex:
    """Lookups from any folder, which skip the freshness check while nothing has changed."""

    def __init__(self, query: Query, use_events: bool) -> None:
        self._query = query
        self._store = query.store
        self._use_events = use_events and sys.platform == "linux"
        self._watcher: Watcher | None = None
        self._watched = _Watched()
        self._unwatchable: set[str] = set()  # Folders whose answers rest on a network disk, say.

    def query(self, cwd: StrPath | None) -> Query:
        return self._query.where(cwd=physical(cwd))

    def answer(self, cwd: StrPath | None, name: str | None = None) -> Answer:
        """A fresh answer. With a name, it may hold only that name's candidates."""
        folder = absolute(cwd)
        with self._store.lock, ResetIfCutShort(self.close):
            self._forget_if_changed()
            answers = self._watched.answers
            kept = answers.get((folder, None)) or answers.get((folder, name))
            if kept:
                return kept
            self._watched.calls += 1
            # Watching costs more than a check, so it waits for a second call with no change.
            if self._watched.calls > 1 and self.uses_events(folder):
                return self._answer_and_watch(folder, name)
            return self.query(folder).answer(name)

    def uses_events(self, folder: str) -> bool:
        """Whether asking again about this folder is, or will soon be, free."""
        return self._use_events and folder not in self._unwatchable

    def close(self) -> None:
        with self._store.lock:
            watcher, self._watcher, self._watched = self._watcher, None, _Watched()
            if watcher:
                watcher.close()

    def _forget_if_changed(self) -> None:
        watcher, watched = self._watcher, self._watched
        if watcher is None:
            return
        if watcher.forked:
            self.close()
        elif watcher.changed() or not watched.since <= time.time() < watched.until:
            self._watched = _Watched()

    def _answer_and_watch(self, folder: str, name: str | None) -> Answer:
        if self._watched.weight < _KEPT_CANDIDATES / 2:
            name = None  # While there is room, settle every name, so that the next one is free.
        # Only a lookup made after its watches were set is covered by them, so it may take two.
        for _ in range(2):
            watched = self._watched
            watches_before = len(watched.paths)
            work = partial(look_up, query=self.query(folder), name=name, watched=watched.contents)
            answer = self._store.lookup(work)
            if watched is not self._watched or len(watched.paths) != watches_before:
                break  # Another thread came in while this one waited for a server.
            if not answer.config.is_watchable:
                self._unwatchable.add(folder)
                break
            unwatched = {(folder, False), *self._rests_on(answer)} - watched.paths
            if not unwatched:
                self._keep(folder, name, answer)
                break
            if not self._watch(unwatched):
                self._unwatchable.add(folder)
                break
        return answer

    def _rests_on(self, answer: Answer) -> Iterator[WatchedPath]:
        yield from answer.config.consulted.items()
        for source in answer.sources:
            yield source.path, False
            if source.remote and self._store.path:
                yield self._store.path, True  # Another process may refresh the source.
            if source.key not in self._watched.contents:
                for path in answer.synced.contents[source.key].snapshot.path_list():
                    yield source.path + "/" + path, True

    def _watch(self, paths: set[WatchedPath]) -> bool:
        from skilldb.fs.watcher import UnwatchableError, Watcher

        try:
            self._watcher = self._watcher or Watcher()
            self._watcher.watch(paths)
        except OSError, UnwatchableError:
            self.close()  # Give the watches back: a shortage harms every program of this user.
            return False
        self._watched.paths |= paths
        return True

    def _keep(self, folder: str, name: str | None, answer: Answer) -> None:
        if any(problem.code == "unreadable" for problem in answer.problems):
            return  # What cannot be read cannot be watched.
        watched = self._watched
        for source in answer.sources:
            if not source.remote:
                watched.contents[source.key] = answer.synced.contents[source.key]
        if not answer.context.offline:
            for state in answer.synced.remotes.values():
                watched.since = max(watched.since, state.response.checked_at or 0.0)
                watched.until = min(watched.until, state.response.due_at or float("inf"))

        watched.answers[folder, name] = answer
        watched.weight += _weight(answer)
        while watched.weight > _KEPT_CANDIDATES and len(watched.answers) > 1:
            oldest = next(iter(watched.answers))
            watched.weight -= _weight(watched.answers.pop(oldest))


def _weight(answer: Answer) -> int:
    return _ANSWER_WEIGHT + sum(len(each.candidates) for each in answer.resolutions)
