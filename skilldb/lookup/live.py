"""Views that an open Index keeps for as long as events show them to be true."""

import os
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from skilldb.agents.declaration import Agent
from skilldb.lookup.view import Query, Resolution
from skilldb.model.context import Context
from skilldb.paths import StrPath, absolute, physical
from skilldb.store.interrupts import ResetIfCutShort
from skilldb.store.store import Store

if TYPE_CHECKING:
    from skilldb.fs.watcher import Watcher

_KEPT_VIEWS = 64


class LiveViews:
    def __init__(self, store: Store, agent: Agent, context: Context, events: bool) -> None:
        self._store, self._agent, self._context = store, agent, context
        self._use_events = events and sys.platform == "linux"
        self._events: Watcher | None = None
        self._asked: dict[str, bool] = {}  # Folders asked about before, and whether watchable.
        self._views: dict[str, tuple[Resolution, float, float]] = {}

    def query(self, cwd: StrPath | None) -> Query:
        return Query(self._store, self._agent, self._context._replace(cwd=physical(cwd)))

    def view(self, cwd: StrPath | None, name: str | None = None) -> Resolution:
        """A fresh view. With a name it may hold only that name's candidates."""
        folder = absolute(cwd)
        with self._store.lock, ResetIfCutShort(self.close):
            if self._events and self._events.forked:
                self.close()
            if self._events and self._events.changed():
                self._views = {}
                self._asked.clear()
            if folder in self._views:
                view, since, until = self._views[folder]
                if since <= time.time() < until:
                    return view
                del self._views[folder]
            # Watching costs more than a check, so it waits for a second call with no change.
            if self._use_events and self._asked.get(folder):
                return self._watched_view(folder)
            self._asked.setdefault(folder, True)
            return self.query(folder).view(name)

    def uses_events(self, view: Resolution) -> bool:
        """Whether asking again about this view's folder is, or will soon be, free."""
        return self._use_events and self._asked.get(view.context.cwd, True)

    def _watched_view(self, folder: str) -> Resolution:
        from skilldb.fs.watcher import UnwatchableError

        view = self.query(folder).view()
        paths = {(folder, False), *self._rests_on(view)}
        try:
            self._events = self._events or Watcher()
            self._events.watch(paths)
        except (OSError, UnwatchableError):
            # Give the watches back: a shortage of them harms every program of this user.
            refused = {path: False for path, watchable in self._asked.items() if not watchable}
            self.close()
            self._asked = refused | {folder: False}
            return view
        # Only a check made after the watches were set is covered by them.
        since, views = time.time(), self._views
        view = self.query(folder).view()
        blind = any(problem.code == "unreadable" for problem in view.problems)
        # While this thread waited for a server, another may have taken events and started afresh.
        if not blind and views is self._views and paths.issuperset(self._rests_on(view)):
            if len(self._views) >= _KEPT_VIEWS:
                del self._views[next(iter(self._views))]
            dues = [] if view.context.offline else [s.due_at for s in view.checked.remotes.values()]
            self._views[folder] = (view, since, min(dues, default=float("inf")))
        return view

    def _rests_on(self, view: Resolution) -> Iterator[tuple[str, bool]]:
        yield from view.config.consulted.items()
        for place in view.plan.sources:
            yield place.path, False
            if place.remote and self._store.path:
                yield self._store.path, True  # Another process may refresh the source.
            if stored := view.checked.stored.get(place.key):
                root = place.path + os.sep
                yield from ((root + path, True) for path in stored.snapshot.path_list())

    def close(self) -> None:
        with self._store.lock:
            events, self._events, self._views, self._asked = self._events, None, {}, {}
            if events:
                events.close()
