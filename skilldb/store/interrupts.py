"""Surviving Ctrl-C, or any exception from a signal handler, which can land between any steps."""

from collections.abc import Callable

from skilldb.errors import SkilldbError


class ResetIfCutShort:
    """Calls `reset` if the block ends with an exception that is not one of ours.

    It is no generator, as an interrupted one would be finalised at some later time.
    """

    def __init__(self, reset: Callable[[], None]) -> None:
        self._reset = reset

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind and not issubclass(kind, SkilldbError):
            self._reset()
