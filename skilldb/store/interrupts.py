"""Cleaning up after Ctrl-C, or another signal's exception, which can arrive at any line."""

from collections.abc import Callable

from skilldb.errors import SkilldbError


class ResetIfCutShort:
    """A context manager that calls `reset` if its block raises anything but a SkilldbError.

    It does not use `contextlib.contextmanager`, because an interrupted generator would run its
    cleanup only later, when it is garbage collected.
    """

    def __init__(self, reset: Callable[[], None]) -> None:
        self._reset = reset

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind and not issubclass(kind, SkilldbError):
            self._reset()
