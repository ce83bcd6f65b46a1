"""Importing click without the modules that it needs only for help, translations and UUIDs.

They would be a sixth of a small lookup. Click gets a stand-in for each, and nothing else does.
"""

import sys
from importlib import import_module
from types import ModuleType


class _StandIn(ModuleType):
    """Has the `shortcuts`, and loads the real module when it is asked for anything else."""

    def __init__(self, name: str, **shortcuts: object) -> None:
        super().__init__(name)
        vars(self).update(shortcuts, __path__=[])

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]

    def __getattr__(self, name: str) -> object:
        self.withdraw()
        return getattr(import_module(self.__name__), name)


def _cleandoc(text: str) -> str:
    """Every option's help comes through here, and one plain line needs no cleaning."""
    if text.isprintable():
        return text.lstrip()
    import inspect

    return inspect.cleandoc(text)


def import_click() -> None:
    stand_ins = (
        _StandIn("inspect", cleandoc=_cleandoc),
        _StandIn("gettext", gettext=str, ngettext=lambda one, many, n: one if n == 1 else many),
        uuid := _StandIn("uuid", UUID=object),  # While click loads, this is only a type argument.
    )
    for stand_in in stand_ins:
        sys.modules.setdefault(stand_in.__name__, stand_in)
    try:
        import_module("click")
    finally:
        del vars(uuid)["UUID"]
        for stand_in in stand_ins:
            stand_in.withdraw()
