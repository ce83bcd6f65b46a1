"""Reading another program's SQLite database, and leaving no trace beside it."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def opened(path: str) -> Iterator[Callable[[str, tuple[object, ...]], Iterable[tuple[Any, ...]]]]:
    """Yields the function that runs a query. Any failure is raised as a ValueError."""
    # Even a read-only connection would create the files of a write-ahead log that is not there.
    is_in_use = any(os.path.exists(path + ending) for ending in ("-wal", "-journal"))
    uri = f"{Path(path).as_uri()}?mode=ro{'' if is_in_use else '&immutable=1'}"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            yield connection.execute
    except sqlite3.Error as error:
        raise ValueError(str(error)) from None
