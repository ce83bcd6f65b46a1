"""Making the stored rows of some places equal to the disk, and reading them while they are."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from skilldb.agents.config_reader import ConfigReader
from skilldb.model import faults
from skilldb.model.context import Context
from skilldb.model.source import Source
from skilldb.store import reads
from skilldb.store.database import Database
from skilldb.store.reads import RemoteSummary, Stored

if TYPE_CHECKING:
    from skilldb.lookup.passes import Passes
    from skilldb.remote.fetch import Progress

T = TypeVar("T")
_UNLOCKED_ATTEMPTS = 3


class Checked:
    """The places that have rows, and the remote sources, as just checked."""

    def __init__(self) -> None:
        self.stored: dict[tuple[str, bool], Stored] = {}
        self.remotes: dict[str, RemoteSummary] = {}


class Refresh(NamedTuple):
    """Ask remote sources now, due or not. With `only`, just those of these identities."""

    only: frozenset[str] | None = None
    progress: "Progress | None" = None


def read_fresh(
    database: Database,
    disk: ConfigReader,
    context: Context,
    places: Iterable[Source],
    read: Callable[[Checked], T],
    refresh: Refresh | None = None,
    prepare: Callable[[Checked], object] | None = None,
) -> T:
    """Bring the places up to date, and call `read` while no other process can change them.

    While another processor checks a large place, `prepare` gets the places as they are stored.
    """
    distinct = list({place.key: place for place in places}.values())
    remote = [place for place in distinct if place.remote]
    repository = disk.worktree(context.cwd)
    record_config_news(database, disk, repository)
    if remote:
        from skilldb.lookup import remotes

        remotes.update(database, context, repository, remote, refresh)

    attempt, repaired = 0, False
    while True:
        attempt += 1
        # Work happens outside the write lock. Only a process that keeps losing takes it first.
        with database.writing() if attempt > _UNLOCKED_ATTEMPTS else nullcontext():
            checked, passes = _check(database, disk, context, distinct, prepare)
            committed = passes is None or passes.commit(checked.stored, repository)
            damaged = passes.damaged if passes and not repaired else []
            with database.reading():
                expected = {row.id: row.generation for row in checked.stored.values()}
                if committed and not damaged and reads.generations(database, expected) == expected:
                    return read(checked)
        if damaged:
            remotes.update(database, context, repository, damaged, None, suspect=True)
            repaired = True


def record_config_news(database: Database, disk: ConfigReader, repository: str | None) -> None:
    if disk.config_news and database.keeps_history:
        from skilldb.store.writes import record_configs

        record_configs(database, disk.config_news, repository)
        disk.config_news.clear()


def _check(
    database: Database,
    disk: ConfigReader,
    context: Context,
    places: list[Source],
    prepare: Callable[[Checked], object] | None,
) -> tuple[Checked, "Passes | None"]:
    checked, passes, present = Checked(), None, []
    with database.reading():
        for place in places:
            stored, starts = reads.source(database, *place.key), ""
            if place.remote:
                summary = reads.remote_summary(database, place.remote.identity)
                if summary:
                    checked.remotes[place.remote.identity] = summary
                if summary is None or summary.format is None:
                    continue
                starts = "\n".join(
                    f"{name}/{held}" for name, _, held, *_ in summary.entries if held
                )
            if stored:
                checked.stored[place.key] = stored
            present.append((place, stored, starts))

    for place, stored, starts in present:
        if stored is None and not (place.remote or disk.may_be_folder(place.path)):
            continue
        stale: set[int] = set()
        if stored:
            if context.rehash:
                stale = set(range(len(stored.snapshot.path_list())))
            else:
                stale = stored.snapshot.stale(place.path)
            if not stale and (stored.parser, stored.starts) == (faults.PARSER_VERSION, starts):
                continue
        if passes is None:
            from skilldb.lookup.passes import Passes

            passes = Passes(database, context)
        passes.walk(place, stored, stale, starts)
    return checked, passes
