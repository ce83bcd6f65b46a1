"""What an agent is, and the plan that it yields for one folder: the sources to search, in order."""

import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from skilldb import limits
from skilldb.agents.config_reader import ConfigReader
from skilldb.model.context import Context
from skilldb.model.problems import Problem
from skilldb.model.skill import Permission, Reason, Skill
from skilldb.model.source import Source

EDIT_THAT_FILE, RENAME_OR_MOVE = "edit that file", "rename or move it"


class PermissionRules:
    """Patterns of names (`*`, `?`), each with a permission. The last that matches wins."""

    def __init__(self, setting: str, rules: Sequence[tuple[str, Permission]]) -> None:
        import fnmatch

        self.setting = setting  # What the agent's users call these rules.
        self._last_first = []
        for pattern, permission in reversed(rules):
            literal_brackets = pattern.replace("[", "[[]")
            self._last_first.append((re.compile(fnmatch.translate(literal_brackets)), permission))

    def action_for(self, name: str) -> Permission:
        for pattern, permission in self._last_first:
            if pattern.match(name):
                return permission
        return "allow"


class UnreadSource(NamedTuple):
    """A source that the agent would search but for a setting."""

    source: Source
    cause: str


class SearchPlan(NamedTuple):
    """Where one agent looks from one folder, and what its settings there say."""

    agent: "Agent"
    context: Context
    sources: list[Source]  # The weakest first.
    problems: Sequence[Problem] = ()
    unread: Sequence[UnreadSource] = ()
    permission: PermissionRules | None = None
    switched_off: Callable[[Skill], Reason | None] | None = None  # Asked about each winner.
    relative_paths: Sequence[str] = ()  # Listed sources that start at the working directory.

    def distinct_sources(self) -> list[Source]:
        """A source that is listed twice counts where it comes last."""
        return list(dict.fromkeys(reversed(self.sources)))[::-1]

    def position(self, source: Source) -> int:
        return len(self.sources) - self.sources[::-1].index(source)


class Agent(NamedTuple):
    """An agent's rules. docs/agents.md explains each field, and how to add an agent."""

    name: str
    plan: Callable[[ConfigReader, Context], SearchPlan]
    markers: tuple[str, ...]  # A folder that holds one of these is a package.
    skips: int  # Faults for which a file is skipped.
    repairs: int = 0  # Faults that the agent rejects, and that skilldb mends.
    withholds: int = 0  # Faults for which a skill loads, but is not offered to the model.
    depths: tuple[int, int] = (0, limits.SOURCE_DEPTH)  # 0 is a SKILL.md in the source itself.
    skips_folder: str | None = None
    folder_cap: int | None = None  # Only so many folders of a source are read, level by level.
    named_by_folder: bool = False
    unnamed: int = 0  # Faults with which the agent finds no name, and takes the folder's.
    described_by_body: bool = False  # With no description, the first line of the body serves.
    rename: Callable[[str], str] | None = None
    redescribe: Callable[[str], str] | None = None
    duplicates: Literal["later", "race", "kept"] = "later"
    one_per_file: bool = False  # A file that two paths reach loads once, whatever its names.
    real_locations: bool = False
