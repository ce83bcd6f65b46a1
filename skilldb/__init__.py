"""An always-fresh SQLite index of agent skills. Start with `skilldb.Index`."""

from importlib import import_module

__version__ = "0.1.0"
__all__ = ["Index", "NotFoundError", "Problem", "Skill", "SkilldbError"]

TYPE_CHECKING = False  # Spares the import of typing until the command line has tuned start-up.
if TYPE_CHECKING:
    from skilldb.errors import NotFoundError, SkilldbError
    from skilldb.index import Index
    from skilldb.lookup.skill import Skill
    from skilldb.model.problems import Problem
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'skilldb' has no attribute {name!r}")
        homes = {"Index": "index", "Skill": "lookup.skill", "Problem": "model.problems"}
        value = globals()[name] = getattr(
            import_module(f"skilldb.{homes.get(name, 'errors')}"), name
        )
        return value
