"""One module for each agent, with its `AGENT` declaration and the readers of its config."""

from importlib import import_module
from types import ModuleType

from skilldb.agents.declaration import Agent
from skilldb.errors import SkilldbError

REFERENCE, ALL = "0x0", "all"
_MODULES = {
    "0x0": "zeroxzero",
    "opencode": "opencode",
    "codex": "codex",
    "gemini": "gemini",
    "claude": "claude",
    "copilot": "copilot",
    "cursor": "cursor",
}
NAMES = tuple(_MODULES)


def named(name: str) -> Agent:
    if name not in _MODULES:
        raise SkilldbError(f"unknown agent {name!r}; choose from {', '.join(NAMES)} or {ALL}")
    agent: Agent = import_module(f"{__name__}.{_MODULES[name]}").AGENT
    return agent


def every() -> tuple[Agent, ...]:
    """All the agents, in the order in which `show` prefers them: 0x0, and then by name."""
    return tuple(named(name) for name in sorted(NAMES))


def chosen(choice: str) -> tuple[Agent, ...]:
    """The agents that `--agent` means."""
    return every() if choice == ALL else (named(choice),)


def markers() -> set[str]:
    """The names that make a folder a package for any agent."""
    return {marker for agent in every() for marker in agent.markers}


def part(name: str, part: str) -> ModuleType | None:
    """An agent's `installs`, `listing` or `transcripts` module, which no lookup needs."""
    if part not in named(name).parts:
        return None
    return import_module(f"{__name__}.{_MODULES[name]}.{part}")
