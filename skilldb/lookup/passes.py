"""Passes: reading again the sources that have changed, and recording what differs."""

from collections.abc import Sequence
from typing import NamedTuple

from skilldb import diskpath, limits
from skilldb.fs.parallel import share
from skilldb.fs.stamps import Snapshot
from skilldb.fs.walk import Walk, WalkRules
from skilldb.lookup import delta
from skilldb.lookup.read_skill import Outcome, Request, read_skill
from skilldb.model import faults
from skilldb.model.context import Context
from skilldb.model.skill import SkillText
from skilldb.model.source import Source, SourceKey
from skilldb.paths import native
from skilldb.store import checksums, events, sources, texts
from skilldb.store.database import Database
from skilldb.store.sources import SourceContents

_READ_BATCH = 16
# Texts are stored as they come, so that memory does not grow with the size of a source.
_TEXT_BATCH_BYTES = 8 * limits.MIB

# A source, its stored contents, the positions of the stamps that differ, and for a remote source
# the folders of its versions.
StaleSource = tuple[Source, SourceContents, set[int], str]


class PassOutcome(NamedTuple):
    """What came of reading some sources again."""

    contents: dict[SourceKey, SourceContents]
    overtaken: list[Source]  # Another process recorded these first, so they need another try.
    damaged: list[Source]  # Remote sources with a copy that fails its hash.


def read_again(
    database: Database, context: Context, repository: str | None, stale: list[StaleSource]
) -> PassOutcome:
    """Walk the sources, read the files that may have changed, and commit them all together."""
    outcome = PassOutcome({}, [], [])
    walks = []
    for source, old, changed, versions in stale:
        walk, is_damaged = _walk(context, source, old, changed, versions)
        walks.append(walk)
        if is_damaged:
            outcome.damaged.append(source)

    # The files of all the sources are read in one run, which a second processor can share.
    wanted = [
        delta.to_read(s, old, walk) for (s, old, _, _), walk in zip(stale, walks, strict=True)
    ]
    is_reparse = any(old.id and old.parser != faults.PARSER_VERSION for _, old, _, _ in stale)
    reader = _FileReader(database, keep_texts=context.fence is None, replace_texts=is_reparse)
    results = iter(reader.read([request for each in wanted for request in each.values()]))

    changed_sources, new_stamps = [], []
    for (source, old, _, versions), walk, requests in zip(stale, walks, wanted, strict=True):
        new = delta.apply(old, walk, {folder: next(results) for folder in requests})
        new.starts = versions
        outcome.contents[source.key] = new
        if delta.has_news(old, new):
            changed_sources.append((source, old, new))
        elif new.snapshot != old.snapshot:
            new_stamps.append(new)

    if new_stamps:
        sources.save_stamps(database, new_stamps)
    if changed_sources:
        with database.writing():
            if any(old.id is None for _, old, _ in changed_sources):
                checksums.require_sound(database, "sources")  # Or a source may only seem new.
            reader.store_texts()
            for source, old, new in changed_sources:
                if sources.is_current(database, source.key, old):
                    _commit(database, repository, source, old, new)
                else:
                    outcome.overtaken.append(source)
    return outcome


def _walk(
    context: Context, source: Source, old: SourceContents, changed: set[int], versions: str
) -> tuple[Walk, bool]:
    """The walk, and whether it had to leave out a damaged copy."""
    snapshot = old.snapshot if old.parser == faults.PARSER_VERSION else Snapshot()
    if source.remote is None:
        return Walk(source.path, WalkRules(source.walk, context.fence), snapshot, changed), False
    starts = tuple(native(versions).split("\n")) if versions else ()
    withheld = _damaged_versions(source, starts, snapshot, changed)
    return Walk(source.path, WalkRules(starts=starts), snapshot, changed, withheld), bool(withheld)


def _damaged_versions(
    source: Source, starts: Sequence[str], old: Snapshot, changed: set[int]
) -> set[str]:
    """The versions that may not be served. Only new or touched ones are hashed."""
    from skilldb.remote.cache import is_intact

    paths = old.path_list()
    trusted = set(paths)
    for position, path in enumerate(paths):
        if position in changed:
            entry_and_version = path.split("/")[:2]
            trusted.discard("/".join(entry_and_version))
    suspects = [start for start in starts if start not in trusted]
    return {start for start in suspects if not is_intact(diskpath.join(source.path, start))}


def _commit(
    database: Database,
    repository: str | None,
    source: Source,
    old: SourceContents,
    new: SourceContents,
) -> None:
    log = []
    if database.keeps_history:
        log = events.without_repeats(database, source.path, old, delta.events(source, old, new))
    new.generation = events.add_source_pass(database, source, repository, log)
    sources.save(database, source.key, old, new)


class _FileReader:
    """Reads skill files, and holds their texts until they are stored."""

    def __init__(self, database: Database, keep_texts: bool, replace_texts: bool) -> None:
        self._database = database
        self._keep_texts = keep_texts  # The review gate has no use for them.
        self._replace_texts = replace_texts
        self._texts: dict[str, SkillText] = {}

    def read(self, requests: list[Request]) -> list[Outcome]:
        outcomes: list[Outcome] = [None] * len(requests)
        held_bytes = 0
        for start, (batch, new_texts) in share(self._read_batch, requests, _READ_BATCH):
            outcomes[start : start + len(batch)] = batch
            self._texts.update(new_texts)
            held_bytes += sum(len(text.body) for text in new_texts.values())
            if held_bytes > _TEXT_BATCH_BYTES:
                self.store_texts()
                held_bytes = 0
        return outcomes

    def _read_batch(self, batch: Sequence[Request]) -> tuple[list[Outcome], dict[str, SkillText]]:
        new_texts: dict[str, SkillText] = {}
        wanted = new_texts if self._keep_texts else None
        return [read_skill(request, wanted) for request in batch], new_texts

    def store_texts(self) -> None:
        texts.add(self._database, self._texts, self._replace_texts)
        self._texts = {}
