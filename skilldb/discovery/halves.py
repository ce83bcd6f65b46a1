"""Sharing a long run of system calls with a second processor. Threads would only take turns."""

import os
import threading
from collections.abc import Callable

_WORTH_A_FORK = 8000

# Only the command line sets this: a library must not fork a program that it knows nothing about.
may_fork = False


def in_halves(work: Callable[[list[bytes]], bytes], items: list[bytes]) -> bytes:
    """`work(items)`, for work whose results for the parts of a list join into that of the whole."""
    if len(items) < _WORTH_A_FORK or not may_fork or threading.active_count() > 1:
        return work(items)
    middle = len(items) // 2
    reading, writing = os.pipe()
    with open(reading, "rb") as results:
        try:
            child = os.fork()
        except OSError:
            child = None
        if child == 0:
            status = 1
            try:
                results.close()
                with open(writing, "wb") as pipe:
                    pipe.write(work(items[middle:]))
                status = 0
            finally:
                os._exit(status)
        os.close(writing)
        first, second = work(items[:middle]), results.read()
    try:
        finished = child is not None and os.waitpid(child, 0)[1] == 0
    except ChildProcessError:
        finished = False
    return first + (second if finished else work(items[middle:]))
