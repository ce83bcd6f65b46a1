"""An Index outlives an exception from a signal handler, wherever it lands."""

import shutil
import sqlite3
import sys
from contextlib import closing

import pytest
from sqlalchemy.exc import StatementError
from world import ROOT

from skilldb.store import store as session

FOLDER = f"{ROOT}/a"
# The modules that hold state from one call to the next, and SQLAlchemy as it connects and runs.
STATEFUL = (
    "/watcher.py",
    "/open_index.py",
    "/sync.py",
    "/store.py",
    "/database.py",
    "/pysqlite.py",
    "/default.py",
)


class Alarm(Exception):
    pass


def interrupted_somewhere_new(call, error, tried):
    """The exception, or None once every place was tried. Signals land at calls and returns."""

    def hook(frame, event, _):
        place = event, frame.f_code, frame.f_lineno, frame.f_back.f_back.f_lineno
        stateful = frame.f_code.co_filename.endswith(STATEFUL)
        if stateful and event in ("call", "c_return") and place not in tried:
            tried.add(place)
            raise error

    sys.setprofile(hook)
    try:
        call()
    except (error, StatementError) as raised:
        assert isinstance(getattr(raised, "orig", raised), error)
        return raised
    finally:
        sys.setprofile(None)


@pytest.mark.parametrize("error", [KeyboardInterrupt, Alarm])
@pytest.mark.parametrize("on_file", [True, False])
def test_an_interrupt_leaves_nothing_stale_locked_or_broken(world, monkeypatch, error, on_file):
    monkeypatch.setattr(session, "LOOKUP_LOCK_WAIT", 0)
    world.skill(FOLDER)
    if not on_file:
        world.db.mkdir(parents=True)
    tried, raised = set(), True
    while raised:
        with world.index() as index:
            for _ in range(2):  # The second call sets the watches.
                index.list(world.repo)
            shutil.rmtree(world.path(FOLDER))
            version = f"Version {len(tried)}"
            world.skill(FOLDER, description=version)
            # It is kept, with its frames, as an interactive session keeps it.
            raised = interrupted_somewhere_new(lambda: index.list(world.repo), error, tried)
            if on_file:
                with closing(sqlite3.connect(world.db, timeout=0)) as other:
                    other.execute("BEGIN EXCLUSIVE")
            assert [skill.description for skill in index.list(world.repo)] == [version]
    assert len(tried) > 50
    assert set(world.codes) == (set() if on_file else {"database-unusable"})
