"""Running a user's SQL, which can only read."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from skilldb.errors import SkilldbError
from skilldb.store import views
from skilldb.store.columns import storable

_READING = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}


class Table(NamedTuple):
    """The result of a query."""

    columns: list[str]
    rows: list[tuple[Any, ...]]


def read_only(path: str) -> sqlite3.Connection:
    uri = f"{Path(path).as_uri()}?mode=ro"
    return sqlite3.connect(uri, uri=True, isolation_level=None, timeout=30)


class _Guard:
    """Lets a query read and nothing else, and remembers whether it had to refuse."""

    def __init__(self) -> None:
        self.has_refused = False

    def __call__(self, action: int, subject: str | None, *_: str | None) -> int:
        describes = action == sqlite3.SQLITE_PRAGMA and subject in ("table_info", "data_version")
        # SQLite asks for this when it first sets up a table-valued function such as json_each.
        internal = action == sqlite3.SQLITE_UPDATE and subject == "sqlite_master"
        if action in _READING or describes or internal:
            return sqlite3.SQLITE_OK
        self.has_refused = True
        return sqlite3.SQLITE_DENY


def run(
    path: str, query: str, here: Iterable[Mapping[str, Any]], facts: Iterable[tuple[str, str]]
) -> Table:
    """Run a query over the views.

    `here` has the candidates in the working directory, and `facts` their capabilities by location.
    """
    with closing(read_only(path)) as connection:
        _create_views(connection, here)
        rows = ((storable(location), fact) for location, fact in set(facts))
        connection.executemany("INSERT INTO facts VALUES (?, ?)", rows)
        return guarded(connection, query, views.VIEWS)


def guarded(connection: sqlite3.Connection, query: str, view_names: Iterable[str]) -> Table:
    guard = _Guard()
    connection.execute("PRAGMA query_only = on")
    connection.set_authorizer(guard)
    connection.set_progress_handler(lambda: 0, 100_000)  # Lets Python see a Ctrl-C.
    try:
        cursor = connection.execute(query)
        return Table([column[0] for column in cursor.description or ()], cursor.fetchall())
    except (sqlite3.Error, ValueError) as error:
        code = getattr(error, "sqlite_errorcode", None)
        if code == sqlite3.SQLITE_INTERRUPT:
            raise KeyboardInterrupt from None
        if guard.has_refused or code == sqlite3.SQLITE_READONLY:
            raise SkilldbError("the query may only read") from None
        raise failed(str(error), view_names) from None


def failed(cause: str, view_names: Iterable[str]) -> SkilldbError:
    hint = f"it may only read, and the views are {', '.join(view_names)}"
    return SkilldbError(f"the query failed: {cause}; {hint}")


def _create_views(connection: sqlite3.Connection, here: Iterable[Mapping[str, Any]]) -> None:
    connection.text_factory = lambda data: data.decode(errors="surrogateescape")
    connection.create_function("from_json", 1, json.loads, deterministic=True)
    connection.execute("PRAGMA temp_store = memory")
    connection.execute(f"CREATE TEMP TABLE here ({', '.join(views.HERE)})")
    connection.execute("CREATE TEMP TABLE facts (location, capability)")
    for name in views.VIEWS:
        connection.execute(views.definition(name))
    columns = ", ".join(f":{name}" for name in views.HERE)
    connection.executemany(f"INSERT INTO here VALUES ({columns})", map(_as_row, here))


def _as_row(skill: Mapping[str, Any]) -> dict[str, Any]:
    lists = {key: json.dumps(skill[key]) for key in ("agents", "also_at")}
    return {**skill, **lists, "location": storable(skill["location"])}
