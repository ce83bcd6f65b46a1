"""Passes over the places that failed the check, committed together."""

import os
from typing import TYPE_CHECKING, Any, NamedTuple

from skilldb import limits
from skilldb.discovery import faults
from skilldb.discovery.context import Context, within
from skilldb.discovery.delta import Delta, Known, compare, events
from skilldb.discovery.plan import Place
from skilldb.discovery.stamps import Snapshot
from skilldb.discovery.walk import Rules, Walk
from skilldb.remote import cache
from skilldb.store import reads
from skilldb.store.database import Database
from skilldb.store.reads import Stored

if TYPE_CHECKING:
    from skilldb.discovery.header import Parsed

# Texts are stored as they come, so that memory does not grow with the size of a source.
_TEXT_BATCH_BYTES = 8 * limits.MIB


class _Pending(NamedTuple):
    place: Place
    stored: Stored | None
    starts: str
    known: dict[str, Known]
    delta: Delta


def repository_of(place: Place, repository: str | None) -> str | None:
    """The repository whose history this place belongs to. A user's own folders have none."""
    ours = repository and (place.entry or within(place.path, repository))
    return repository if ours else None


class Passes:
    def __init__(self, database: Database, context: Context) -> None:
        self._database, self._context = database, context
        self._pending: list[_Pending] = []
        self._settled: list[tuple[Place, Stored, Snapshot]] = []
        self._texts: list[tuple[Any, ...]] = []
        self._text_bytes = 0
        self._replace_texts = False
        self.damaged: list[Place] = []  # Remote places with a copy that fails its hash.

    def run(self, place: Place, stored: Stored | None, stale: set[int], starts: str) -> None:
        reparse = stored is not None and stored.parser != faults.PARSER_VERSION
        self._replace_texts |= reparse
        old = stored.snapshot if stored and not reparse else Snapshot()
        if place.remote:
            rules = Rules(starts=tuple(starts.split("\n")) if starts else ())
            walk = Walk(place.path, rules, old, stale, self._verify(place, rules, old, stale))
        else:
            walk = Walk(place.path, Rules(place.hidden, self._context.fence), old, stale)
        known = reads.known_skills(self._database, stored.id) if stored else {}
        delta = compare(place.path, walk, known, reparse, self._keep)

        if stored and not (reparse or delta.parsed or delta.flagged or delta.removed):
            notes = [
                note for owner, note in reads.notes(self._database, stored.id) if owner is None
            ]
            if notes == delta.notes and starts == stored.starts:
                self._settled.append((place, stored, delta.snapshot))
                return
        self._pending.append(_Pending(place, stored, starts, known, delta))

    def _verify(self, place: Place, rules: Rules, old: Snapshot, stale: set[int]) -> set[str]:
        """The versions that may not be served. Only new or touched ones are hashed."""
        paths = old.path_list()
        touched = {"/".join(paths[slot].split("/")[:2]) for slot in stale if slot < len(paths)}
        trusted = set(paths) - touched
        suspects = [start for start in rules.starts or () if start not in trusted]
        withheld = {s for s in suspects if not cache.is_intact(os.path.join(place.path, s))}
        if withheld:
            self.damaged.append(place)
        return withheld

    def _keep(self, digest: str, text: "Parsed") -> None:
        if self._database.keeps_history:
            from skilldb.store.writes import text_row

            self._texts.append(text_row(digest, text))
            self._text_bytes += len(text.body)
            if self._text_bytes > _TEXT_BATCH_BYTES:
                self._store_texts()

    def _store_texts(self) -> None:
        from skilldb.store.writes import add_texts

        add_texts(self._database, self._texts, self._replace_texts)
        self._texts, self._text_bytes = [], 0

    def commit(self, stored: dict[tuple[str, bool], Stored], repository: str | None) -> bool:
        """Write, and update `stored`. False if another process recorded one of them first."""
        if renewed := [(row, now) for _, row, now in self._settled if row.snapshot != now]:
            reads.settle(self._database, renewed)
        for place, row, snapshot in self._settled:
            stored[place.key] = row._replace(snapshot=snapshot)
        if not self._pending:
            return True

        from skilldb.store import history, writes

        database, won = self._database, True
        with database.writing():
            self._store_texts()
            for place, before, starts, known, delta in self._pending:
                current = reads.source(database, *place.key)
                if (current and current[:2]) != (before and before[:2]):
                    won = False
                    continue
                log = []
                if database.keeps_history:
                    log = events(place.path, delta, known, before is None, bool(place.remote))
                    log = history.without_repeats(database, place.path, before is None, log)
                url = place.remote and place.remote.shown
                number = writes.add_pass(
                    database, place.path, url or None, repository_of(place, repository), log
                )
                stored[place.key] = writes.apply(database, place, before, starts, delta, number)
        return won
