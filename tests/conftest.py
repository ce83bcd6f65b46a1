import ctypes
import os
import sys
import time
from contextlib import contextmanager

import pytest
from skill_server import SkillServer
from world import World

from skilldb.fs import stamps


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture
def server():
    server = SkillServer()
    yield server
    server.stop()


@pytest.fixture
def settle(monkeypatch):
    """Shortens the time in which a stamp is distrusted, and gives a way to wait it out."""
    monkeypatch.setattr(stamps, "SETTLE_NS", 25_000_000)
    return lambda: time.sleep(0.04)


@contextmanager
def _without_root_powers():
    """Root ignores permissions. Drop this thread's capabilities, so that it is a plain owner."""
    if sys.platform != "linux" or os.geteuid():
        yield
        return
    libc = ctypes.CDLL(None, use_errno=True)
    header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    effective, sets[0] = sets[0], 0
    assert libc.capset(header, sets) == 0
    try:
        yield
    finally:
        sets[0] = effective
        assert libc.capset(header, sets) == 0


@pytest.fixture
def ordinary_user():
    with _without_root_powers():
        yield


@pytest.fixture
def ordinary_programs():
    """The same for the programs that a test starts, such as git, which would regain the powers."""
    if sys.platform != "linux" or os.geteuid():
        yield
        return
    prctl, set_securebits, no_root = ctypes.CDLL(None).prctl, 28, 1
    if prctl(set_securebits, no_root, 0, 0, 0):
        pytest.skip("root cannot give up its powers here")
    with _without_root_powers():
        yield
    assert prctl(set_securebits, 0, 0, 0, 0) == 0
