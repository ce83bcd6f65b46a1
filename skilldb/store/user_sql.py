"""Running a user's SQL, which can only read."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from skilldb.errors import SkilldbError
from skilldb.store import views
from skilldb.store.database import storable

_READING = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}


class Table(NamedTuple):
    columns: list[str]
    rows: list[tuple[Any, ...]]


def read_only(path: str, immutable: bool = False) -> sqlite3.Connection:
    uri = f"{Path(path).as_uri()}?mode=ro&immutable={int(immutable)}"
    return sqlite3.connect(uri, uri=True, isolation_level=None, timeout=30)


def _authorize(action: int, subject: str | None, *_: str | None) -> int:
    describes = action == sqlite3.SQLITE_PRAGMA and subject in ("table_info", "data_version")
    # SQLite asks for this when it first sets up a table-valued function such as json_each.
    internal = action == sqlite3.SQLITE_UPDATE and subject == "sqlite_master"
    return sqlite3.SQLITE_OK if action in _READING or describes or internal else sqlite3.SQLITE_DENY


def run(path: str, query: str, here: Iterable[Mapping[str, Any]]) -> Table:
    with closing(read_only(path)) as connection:
        connection.text_factory = lambda data: data.decode(errors="surrogateescape")
        connection.create_function("from_json", 1, json.loads, deterministic=True)
        connection.executescript(
            f"PRAGMA temp_store = memory; CREATE TEMP TABLE here ({', '.join(views.HERE)});"
            + ";".join(map(views.definition, views.VIEWS))
        )
        connection.executemany(
            f"INSERT INTO here VALUES ({', '.join('?' * len(views.HERE))})",
            (
                [
                    storable(skill[name]) if name == "location" else skill[name]
                    for name in views.HERE
                ]
                for skill in here
            ),
        )
        connection.execute("PRAGMA query_only = on")
        connection.set_authorizer(_authorize)
        connection.set_progress_handler(lambda: 0, 100_000)  # Lets Python see a Ctrl-C.
        try:
            cursor = connection.execute(query)
            return Table([column[0] for column in cursor.description or ()], cursor.fetchall())
        except (sqlite3.Error, ValueError) as error:
            if "interrupted" in str(error):
                raise KeyboardInterrupt from None
            if any(sign in str(error) for sign in ("authoriz", "readonly", "cannot modify")):
                raise SkilldbError("the query may only read") from None
            hint = f"; the views are {', '.join(views.VIEWS)}" * ("no such table" in str(error))
            raise SkilldbError(f"the query failed: {error}{hint}") from None
