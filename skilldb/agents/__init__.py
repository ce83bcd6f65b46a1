"""One module for each agent, with its `AGENT` declaration and the readers of its config."""

from importlib import import_module

from skilldb.agents.declaration import Agent
from skilldb.errors import SkilldbError

DEFAULT = "0x0"
_MODULES = {
    "0x0": "zeroxzero",
    "opencode": "opencode",
    "codex": "codex",
    "gemini": "gemini",
    "claude": "claude",
}
NAMES = tuple(_MODULES)


def named(name: str) -> Agent:
    if name not in _MODULES:
        raise SkilldbError(f"unknown agent {name!r}; choose from {', '.join(NAMES)}")
    agent: Agent = import_module(f"{__name__}.{_MODULES[name]}").AGENT
    return agent


def every() -> tuple[Agent, ...]:
    return tuple(named(name) for name in NAMES)


def markers() -> set[str]:
    """The names that make a folder a package for any agent."""
    return {marker for agent in every() for marker in agent.markers}
