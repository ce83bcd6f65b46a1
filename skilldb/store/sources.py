"""The rows of a source: its stamps, its skill files and its problems. Plain SQL, for lookups."""

import sqlite3
from contextlib import suppress
from typing import Any

from skilldb.fs.stamps import Snapshot
from skilldb.model.problems import StoredProblem
from skilldb.model.skill import SkillFile
from skilldb.model.source import Source, SourceKey
from skilldb.paths import LOCALE_IS_UTF8, native
from skilldb.store import checksums
from skilldb.store.columns import storable, stored_path
from skilldb.store.database import Database

READ_ANEW = 0  # As a parser version: the source has no checksum, and nothing in it is trusted.
_SETTLING_WAIT = 0.1
_FILE_COLUMNS = ", ".join(SkillFile._fields)

# Problems by the folder of the skill that they are about. Those of the walk are under None.
Problems = dict[str | None, list[StoredProblem]]


class SourceContents:
    """What a source held when it was last read. A new one stands for a source never seen."""

    def __init__(self) -> None:
        self.id: int | None = None
        # The last pass that changed the rows. A pass commits only if this is still the same.
        self.generation = 0
        self.parser = READ_ANEW
        self.starts = ""  # For a remote source, the folders of its versions, one a line.
        self.snapshot = Snapshot()
        self.files: list[SkillFile] = []
        self.problems: Problems = {}
        # What each agent makes of the files, which `lookup.verdicts` works out once.
        self.verdicts: dict[tuple[str, Source], Any] = {}


def load_snapshot(database: Database, key: SourceKey) -> SourceContents:
    """A source's own row. Do not trust it until `load_rest` has run in the same transaction."""
    path, walk = key
    contents = SourceContents()
    rows = database.rows(
        "SELECT id, generation, parser, starts, CAST(paths AS BLOB), CAST(kinds AS BLOB),"
        " CAST(stamps AS BLOB) FROM sources WHERE path = ? AND walk = ?",
        (storable(path), walk),
    )
    if rows:
        contents.id, contents.generation, contents.parser, contents.starts, *packed = rows[0]
        if contents.parser != READ_ANEW:
            contents.snapshot = Snapshot(*(part or b"" for part in packed))
    return contents


def load_rest(database: Database, key: SourceKey, contents: SourceContents) -> None:
    """Add the source's files and problems, once all its rows have passed their checksum."""
    if contents.id is None:
        return
    if contents.parser == READ_ANEW:
        checksums.require_sound(database, "sources", "skills", "diagnostics")
    elif not checksums.is_sealed(database, contents.id):
        raise database.damaged(f"the rows of {key[0]} fail their checksum")
    contents.files = _files(database, contents.id)
    contents.problems = _problems(database, contents.id)


def _files(database: Database, source_id: int) -> list[SkillFile]:
    query = f"SELECT {_FILE_COLUMNS} FROM skills WHERE source_id = ?"
    files = list(map(SkillFile._make, database.rows(query, (source_id,))))
    if LOCALE_IS_UTF8:
        return files
    return [file._replace(folder=native(file.folder)) for file in files]


def _problems(database: Database, source_id: int) -> Problems:
    query = (
        "SELECT folder, path, code, line, detail FROM diagnostics"
        " WHERE source_id = ? ORDER BY rowid"
    )
    problems: Problems = {}
    for folder, path, code, line, detail in database.rows(query, (source_id,)):
        problem = StoredProblem(code, line, detail, stored_path(path))
        problems.setdefault(folder and native(folder), []).append(problem)
    return problems


def is_current(database: Database, key: SourceKey, contents: SourceContents) -> bool:
    """Whether no other process has changed the source's rows since `contents` was loaded."""
    path, walk = key
    query = "SELECT id, generation, parser FROM sources WHERE path = ? AND walk = ?"
    rows = database.rows(query, (storable(path), walk))
    if contents.id is None:
        return not rows
    return rows == [(contents.id, contents.generation, contents.parser)]


def save(database: Database, key: SourceKey, old: SourceContents, new: SourceContents) -> None:
    """Write what differs. The caller holds the write lock, and has seen that `old` is current."""
    path, walk = key
    new.id = database.raw.execute(
        "INSERT OR REPLACE INTO sources"
        " (id, path, walk, generation, parser, starts, paths, kinds, stamps)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (old.id, storable(path), walk, new.generation, new.parser, new.starts, *new.snapshot),
    ).lastrowid
    assert new.id
    _save_files(database, new.id, set(old.files), set(new.files))
    if new.problems != old.problems:
        _save_problems(database, new.id, new.problems)
    checksums.seal_source(database, new.id)


def _save_files(
    database: Database, source_id: int, old: set[SkillFile], new: set[SkillFile]
) -> None:
    database.raw.executemany(
        "DELETE FROM skills WHERE source_id = ? AND folder = ?",
        [(source_id, storable(file.folder)) for file in old - new],
    )
    # In the order of the index that they are read through.
    added = sorted(new - old, key=lambda file: file.folder)
    database.raw.executemany(
        f"INSERT INTO skills (source_id, {_FILE_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [(source_id, storable(folder), *rest) for folder, *rest in added],
    )


def _save_problems(database: Database, source_id: int, problems: Problems) -> None:
    rows = []
    for folder, found in problems.items():
        for code, line, detail, path in found:
            owner = folder and storable(folder)
            rows.append((source_id, owner, storable(path), code, line, detail))
    database.raw.execute("DELETE FROM diagnostics WHERE source_id = ?", (source_id,))
    database.raw.executemany(
        "INSERT INTO diagnostics (source_id, folder, path, code, line, detail)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        rows,
    )


def save_stamps(database: Database, unchanged: list[SourceContents]) -> None:
    """Record new stamps for unchanged content. It only saves work later, so it may fail."""
    update = (
        "UPDATE sources SET paths = ?, kinds = ?, stamps = ?"
        " WHERE id = ? AND generation = ? AND parser = ?"
    )
    patience = database.lock_wait
    database.wait_for_locks(_SETTLING_WAIT)
    with suppress(sqlite3.OperationalError), database.writing():
        for contents in unchanged:
            assert contents.id
            values = (*contents.snapshot, contents.id, contents.generation, contents.parser)
            if database.raw.execute(update, values).rowcount:
                checksums.seal_source(database, contents.id)
    database.wait_for_locks(patience)


def paths_among(database: Database, paths: list[str]) -> list[str]:
    """The path of each stored source that is one of these. A path may come up twice."""
    marks = ", ".join("?" * len(paths))
    query = f"SELECT path FROM sources WHERE path IN ({marks})"
    return [stored_path(path) for (path,) in database.rows(query, list(map(storable, paths)))]


def paths(database: Database) -> list[str]:
    """The folder of every stored source."""
    return [stored_path(path) for (path,) in database.rows("SELECT path FROM sources")]


def keys_below(database: Database, folder: str) -> list[SourceKey]:
    """The stored sources that lie below a folder."""
    query = "SELECT path, walk FROM sources WHERE path > ? AND path < ?"
    bounds = storable(folder + "/"), storable(folder + "0")  # "0" sorts just after "/".
    return [(stored_path(path), walk) for path, walk in database.rows(query, bounds)]
