"""Sharing a long job with a forked child, to use a second processor.

Threads would not help, as the work is Python code that holds the interpreter's lock.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import BinaryIO

_FEWEST_BATCHES_TO_FORK = 16
_PIPE_BYTES = 1 << 20

# Only the command line sets this: a library must not fork a program that it knows nothing about.
may_fork = False


def share[T, R](
    work: Callable[[Sequence[T]], R],
    items: Sequence[T],
    size: int,
    first: Callable[[], object] | None = None,
) -> Iterator[tuple[int, R]]:
    """Yield `(start, work(batch))` for each batch of `size` items, in any order.

    A batch should take about a millisecond, and its result must pickle. `work` must change
    nothing, as it may run in another process, and twice for the same batch. `first` is other
    work, which this process does while a child makes a start.
    """
    starts = range(0, len(items), size)

    def run_batch(start: int) -> tuple[int, R]:
        return start, work(items[start : start + size])

    # With another thread running, a child could inherit a lock that nobody will release.
    if may_fork and len(starts) >= _FEWEST_BATCHES_TO_FORK and threading.active_count() == 1:
        yield from _run_with_child(run_batch, starts, first)
    else:
        if first:
            first()
        yield from map(run_batch, starts)


def _run_with_child[R](
    run_batch: Callable[[int], R], starts: range, first: Callable[[], object] | None
) -> Iterator[R]:
    """A child works from the front and this process from the back, until they meet.

    So a child that is slow, or dies, leaves no work undone.
    """
    import pickle
    from select import select

    messages = (pickle.dumps(run_batch(start)) for start in starts)
    with _pipe_from_child(messages) as pipe:
        if first:
            first()
        remaining = starts
        open_pipes = [pipe]
        while remaining:
            ready, _, _ = select(open_pipes, (), (), 0)
            if ready:
                try:
                    result = pickle.load(pipe)
                except EOFError, pickle.UnpicklingError:
                    open_pipes.clear()  # The child has died.
                    continue
                remaining = remaining[1:]
            else:
                result = run_batch(remaining[-1])
                remaining = remaining[:-1]
            yield result


@contextmanager
def _pipe_from_child(messages: Iterator[bytes]) -> Iterator[BinaryIO]:
    """Fork a child that makes the messages and writes them to the pipe.

    The pipe may end at any point, and is empty if the fork fails.
    """
    import fcntl

    read_end, write_end = os.pipe()
    # A larger pipe lets the child run further ahead. Only Linux has the setting.
    with suppress(AttributeError, OSError):
        fcntl.fcntl(write_end, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    parent = os.getpid()
    child = None
    try:
        with suppress(OSError):
            child = os.fork()
            if child == 0:
                os.close(read_end)
                _send(messages, write_end)
    finally:
        if os.getpid() != parent:
            os._exit(0)  # Whatever happened, the child must not run the parent's clean-up.

    os.close(write_end)
    try:
        with open(read_end, "rb") as pipe:
            yield pipe
    finally:
        if child:
            # The pipe is closed now, so a child that is still working ends at its next write.
            with suppress(ChildProcessError):
                os.waitpid(child, 0)


def _send(messages: Iterator[bytes], descriptor: int) -> None:
    with open(descriptor, "wb") as pipe:
        for message in messages:
            pipe.write(message)
            pipe.flush()
