"""The public interface to a fleet's database."""

import builtins
import glob
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, Self

from skilldb import diskpath, limits
from skilldb.audit.where import criteria
from skilldb.errors import ConfigError, NotFoundError, SkilldbError
from skilldb.export.inventory import Inventory
from skilldb.fleet import finding, merging
from skilldb.fleet.exports import read_exports, storable
from skilldb.fleet.finding import FleetSighting
from skilldb.fs.reading import TooLargeError, reason
from skilldb.model.context import Context, home_in
from skilldb.paths import StrPath, absolute
from skilldb.store.fleet import reading, writing
from skilldb.store.fleet.connection import FleetDatabase
from skilldb.store.user_sql import Table
from skilldb.text import decode

# Files share a transaction, as a commit costs more than all the rest of a file.
_FILES_AT_ONCE, _SKILLS_AT_ONCE = 50, 20_000


class Machine(NamedTuple):
    machine: str
    last_report: str
    skills: int  # That it has now.
    unseen: int  # The places that could not be seen when they were last searched.


class Intake(NamedTuple):
    """What became of some files."""

    added: int  # These two count exports.
    known: int
    refused: list[str]  # For each file, its name and the cause.


class Fleet:
    """The exports of many machines. Several processes may use one fleet at once.

    `url` is a `postgresql://` URL or the path of a SQLite file. By default it is $SKILLDB_FLEET,
    or else a file beside the index.
    """

    def __init__(self, url: StrPath | None = None, *, env: Mapping[str, str] | None = None) -> None:
        env = dict(os.environ if env is None else env)
        self._context = Context(absolute(None), home_in(env), env)
        given = os.fspath(url or "") or env.get("SKILLDB_FLEET")
        index = self._context.variable_path("SKILLDB_DB")
        default = diskpath.join(
            os.path.dirname(index) if index else self._context.state_folder(), "fleet.db"
        )
        self._database = FleetDatabase(diskpath.expanduser(given) if given else default)
        self._is_named = bool(given)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the connections."""
        self._database.close()

    def _existing(self) -> FleetDatabase:
        """A mistyped path must not pass for a fleet in which nothing is found."""
        path = self._database.path
        if self._is_named and path and not os.path.exists(path):
            raise SkilldbError(f"{path}: there is no fleet here; `skilldb fleet add` makes one")
        return self._database

    def add(
        self,
        files: StrPath | Iterable[StrPath],
        *,
        progress: Callable[[int, int], object] | None = None,
    ) -> Intake:
        """Add exports from files, the *.jsonl below folders, or for "-" standard input."""
        paths, refused = [], []
        for each in [files] if isinstance(files, str | os.PathLike) else files:
            given = diskpath.slashed(os.fspath(each))
            if not os.path.isdir(given):
                paths.append(given)
            elif below := glob.glob("**/*.jsonl", root_dir=given, recursive=True):
                paths += [diskpath.join(given, name) for name in sorted(below)]
            else:
                refused.append(f"{given}: this folder has no *.jsonl file")
        added = read = 0
        batch: builtins.list[Inventory] = []
        for done, path in enumerate(paths, 1):
            try:
                batch += read_exports(path, _contents_of(path))
            except ConfigError as error:
                refused.append(str(error))
            size = sum(len(export.skills) + 1 for export in batch)
            if batch and (
                size >= _SKILLS_AT_ONCE or len(batch) >= _FILES_AT_ONCE or done == len(paths)
            ):
                added += merging.add(self._database, batch)
                read += len(batch)
                batch = []
            if progress:
                progress(done, len(paths))
        return Intake(added, read - added, refused)

    def where(
        self,
        sha256_or_file: StrPath | None = None,
        *,
        name: str | None = None,
        origin: str | None = None,
        like: StrPath | None = None,
        capability: str | None = None,
        listed: StrPath | Iterable[str] | None = None,
    ) -> builtins.list[FleetSighting]:
        """The places that have or had a skill which fits all that is given, and any of `listed`."""
        if not any((sha256_or_file, name, origin, like, capability, listed)):
            raise SkilldbError(
                "give a file or a hash, or --name, --origin, --like, --capability or --list"
            )
        found = []
        with self._existing().transaction("reading") as connection:
            if sha256_or_file:
                hashes = criteria.hashes_of(
                    self._context, diskpath.slashed(os.fspath(sha256_or_file))
                )
                found.append(
                    finding.with_hashes(connection, {hashes} if isinstance(hashes, str) else hashes)
                )
            if name:
                found.append(finding.with_names(connection, [storable(name)]))
            if origin:
                found.append(finding.with_origin(connection, origin))
            if like:
                found.append(
                    finding.like(
                        connection,
                        criteria.sample_at(self._context, diskpath.slashed(os.fspath(like))),
                    )
                )
            if capability:
                found.append(finding.with_capability(connection, storable(capability)))
            if listed:
                if isinstance(listed, str | os.PathLike):
                    listed = _entries_of(diskpath.slashed(os.fspath(listed)))
                found.append(finding.in_list(connection, [storable(each) for each in listed]))
            return finding.sightings(connection, found)

    def list(self) -> builtins.list[Machine]:
        """The machines by name, and when each last reported."""
        with self._existing().transaction("reading") as connection:
            return [Machine(*row) for row in reading.machines(connection)]

    def sql(self, query: str) -> Table:
        """Run a read-only query over the views of docs/fleet.md."""
        return self._existing().user_query(query)

    def report(self) -> str:
        """The HTML report for all the machines."""
        from skilldb.fleet.reporting import report_of
        from skilldb.report.page import render

        with self._existing().transaction("reading") as connection:
            return render(report_of(connection))

    def forget(self, machine: str) -> None:
        """Erase a machine with all its history, and the skills that only it had."""
        with self._existing().transaction("alone") as connection:
            if not writing.forget(connection, storable(machine)):
                raise NotFoundError(
                    f"the fleet has no machine '{machine}'; see `skilldb fleet list`"
                )
        self._database.erase_traces()


def _contents_of(path: str) -> bytes:
    """It may be a pipe, so its size is known only by reading it."""
    try:
        if os.path.isfile(path) and os.path.getsize(path) > limits.EXPORT_BYTES:
            raise TooLargeError(limits.EXPORT_BYTES)
        pieces, size = [], 0
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            while piece := file.read(limits.MIB):
                pieces.append(piece)
                size += len(piece)
                if size > limits.EXPORT_BYTES:
                    raise TooLargeError(limits.EXPORT_BYTES)
    except OSError as error:
        raise ConfigError(path, 0, f"cannot be read ({reason(error)})") from None
    return b"".join(pieces)


def _entries_of(path: str) -> builtins.list[str]:
    """Each line and each of its cells, less comments. A line of `sha256sum` gives its hash."""
    entries = []
    for line in storable(decode(_contents_of(path))[0]).splitlines():
        line = line.partition(" #")[0].strip().strip(",").strip("\"'")
        if line and not line.startswith("#"):
            first = re.split(r"[\s,;]", line)[0]
            entries += [first] * criteria.is_hash(first)
            entries += [line, *(each.strip(" \t\"'") for each in re.split(r"[,;\t]", line))]
    if not entries:
        raise ConfigError(path, 0, "the list has no hash and no name")
    return entries
