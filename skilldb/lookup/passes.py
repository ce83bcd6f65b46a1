"""Passes over the places that failed the check, committed together."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from skilldb import limits
from skilldb.fs.parallel import share
from skilldb.fs.stamps import Snapshot
from skilldb.fs.walk import Walk, WalkRules
from skilldb.lookup import skill_file
from skilldb.lookup.delta import Delta, compare, events, to_read
from skilldb.lookup.skill_file import Known, Outcome, Request, Text
from skilldb.model import faults
from skilldb.model.context import Context
from skilldb.model.source import Source
from skilldb.paths import native, within
from skilldb.remote import cache
from skilldb.store import checksums, reads, settling
from skilldb.store.database import Database
from skilldb.store.reads import Stored

_READ_BATCH = 16
# Texts are stored as they come, so that memory does not grow with the size of a source.
_TEXT_BATCH_BYTES = 8 * limits.MIB


class _Pass(NamedTuple):
    origin: Source
    stored: Stored | None
    starts: str
    reparse: bool
    known: dict[str, Known]
    walk: Walk


def repository_of(place: Source, repository: str | None) -> str | None:
    """The repository whose history this place belongs to. A user's own folders have none."""
    ours = repository and (place.entry or within(place.path, repository))
    return repository if ours else None


class Passes:
    """Walk each place, then commit. The files of all the places are read in one run."""

    def __init__(self, database: Database, context: Context) -> None:
        self._database, self._context = database, context
        self._passes: list[_Pass] = []
        self._texts: list[Text] = []
        self.damaged: list[Source] = []  # Remote places with a copy that fails its hash.

    def walk(self, place: Source, stored: Stored | None, stale: set[int], starts: str) -> None:
        reparse = stored is not None and stored.parser != faults.PARSER_VERSION
        old = stored.snapshot if stored and not reparse else Snapshot()
        if place.remote:
            rules = WalkRules(starts=tuple(native(starts).split("\n")) if starts else ())
            walk = Walk(place.path, rules, old, stale, self._verify(place, rules, old, stale))
        else:
            walk = Walk(place.path, WalkRules(place.hidden, self._context.fence), old, stale)
        known = settling.known_skills(self._database, stored.id) if stored else {}
        self._passes.append(_Pass(place, stored, starts, reparse, known, walk))

    def _verify(self, place: Source, rules: WalkRules, old: Snapshot, stale: set[int]) -> set[str]:
        """The versions that may not be served. Only new or touched ones are hashed."""
        paths = old.path_list()
        touched = {"/".join(paths[slot].split("/")[:2]) for slot in stale if slot < len(paths)}
        trusted = set(paths) - touched
        suspects = [start for start in rules.starts or () if start not in trusted]
        withheld = {s for s in suspects if not cache.is_intact(os.path.join(place.path, s))}
        if withheld:
            self.damaged.append(place)
        return withheld

    def commit(self, stored: dict[tuple[str, bool], Stored], repository: str | None) -> bool:
        """Read, write, and update `stored`. False if another process recorded a place first."""
        renewed, changed = [], []
        for each, delta in zip(self._passes, self._deltas(), strict=True):
            if each.stored is None or self._has_news(each, each.stored, delta):
                changed.append((each, delta))
            elif each.stored.snapshot != delta.snapshot:
                renewed.append((each.stored, delta.snapshot))
                stored[each.origin.key] = each.stored._replace(snapshot=delta.snapshot)
        if renewed:
            settling.settle(self._database, renewed)
        if not changed:
            return True

        from skilldb.store import history, writes

        database, won = self._database, True
        with database.writing():
            if any(each.stored is None for each, _ in changed):
                checksums.require_sound(database, "sources")  # Or a source may only seem new.
            self._store_texts()
            for (place, before, starts, reparse, known, _), delta in changed:
                current = reads.source(database, *place.key)
                if (current and current[:3]) != (before and before[:3]):
                    won = False
                    continue
                log = []
                if database.keeps_history:
                    log = events(place.path, delta, known, before is None, bool(place.remote))
                    log = history.without_repeats(
                        database, place.path, before is None, reparse, log
                    )
                url = place.remote and place.remote.shown
                number = writes.add_pass(
                    database, place.path, url or None, repository_of(place, repository), log
                )
                stored[place.key] = writes.apply(database, place, before, starts, delta, number)
        return won

    def _has_news(self, each: _Pass, stored: Stored, delta: Delta) -> bool:
        if each.reparse or delta.parsed or delta.flagged or delta.removed:
            return True
        notes = [note for owner, note in reads.notes(self._database, stored.id) if owner is None]
        return notes != delta.notes or each.starts != stored.starts

    def _deltas(self) -> list[Delta]:
        wanted = [to_read(p.origin.path, p.walk, p.known, p.reparse) for p in self._passes]
        outcomes = iter(self._read([request for each in wanted for request in each.values()]))
        return [
            compare(each.walk, each.known, {folder: next(outcomes) for folder in folders})
            for each, folders in zip(self._passes, wanted, strict=True)
        ]

    def _read(self, requests: list[Request]) -> list[Outcome]:
        def read_batch(batch: Sequence[Request]) -> tuple[list[Outcome], list[Text]]:
            texts: list[Text] = []
            wanted = texts if self._context.fence is None else None  # The review gate needs none.
            return [skill_file.read(request, wanted) for request in batch], texts

        outcomes: list[Outcome] = [None] * len(requests)
        held = 0
        for start, (batch, texts) in share(read_batch, requests, _READ_BATCH):
            outcomes[start : start + len(batch)] = batch
            self._texts += texts
            held += sum(len(text[-1]) for text in texts)
            if held > _TEXT_BATCH_BYTES:
                self._store_texts()
                held = 0
        return outcomes

    def _store_texts(self) -> None:
        from skilldb.store.writes import add_texts

        add_texts(self._database, self._texts, any(each.reparse for each in self._passes))
        self._texts = []
