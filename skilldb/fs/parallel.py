"""Sharing a long job with a second processor. Threads would only take turns."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import BinaryIO, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_WORTH_A_FORK = 16  # Batches.
_PIPE_BYTES = 1 << 20

# Only the command line sets this: a library must not fork a program that it knows nothing about.
may_fork = False


def share(
    work: Callable[[Sequence[T]], R],
    items: Sequence[T],
    size: int,
) -> Iterator[tuple[int, R]]:
    """`work` on each batch of `size` items, with the position of its first item, in any order.

    A batch should take about a millisecond. `work` may only read, as some of it is done twice.
    """
    starts = range(0, len(items), size)

    def batch(start: int) -> tuple[int, R]:
        return start, work(items[start : start + size])

    if len(starts) < _WORTH_A_FORK or not may_fork or threading.active_count() > 1:
        yield from map(batch, starts)
        return

    import pickle
    from select import select

    # A child works from the front and this process from the back, until they meet. So a child
    # that is slow, or dies, leaves no work undone.
    with _sent_by_child(pickle.dumps(batch(start)) for start in starts) as pipe:
        senders = [pipe]
        while starts:
            if select(senders, (), (), 0)[0]:
                try:
                    result, starts = pickle.load(pipe), starts[1:]
                except (EOFError, pickle.UnpicklingError):
                    senders.clear()
                    continue
            else:
                result, starts = batch(starts[-1]), starts[:-1]
            yield result


@contextmanager
def _sent_by_child(messages: Iterator[bytes]) -> Iterator[BinaryIO]:
    """A pipe that a forked child makes the messages for. It may end at any point."""
    import fcntl

    reading, writing = os.pipe()
    with suppress(AttributeError, OSError):  # Where it can be had, room lets the child run ahead.
        fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    parent, child = os.getpid(), None
    try:
        with suppress(OSError):
            if (child := os.fork()) == 0:
                os.close(reading)
                with open(writing, "wb") as sink:
                    for message in messages:
                        sink.write(message)
                        sink.flush()
    finally:
        if os.getpid() != parent:
            os._exit(0)  # Whatever happened, it must not run the parent's clean-up.
    os.close(writing)
    try:
        with open(reading, "rb") as pipe:
            yield pipe
    finally:
        with suppress(ChildProcessError):
            if child:
                os.waitpid(child, 0)  # The closed pipe ends it.
