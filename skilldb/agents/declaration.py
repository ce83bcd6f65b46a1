"""What an agent is, and the plan that it yields for one folder: the sources to search, in order."""

import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Protocol

from skilldb.agents.config_reader import ConfigReader
from skilldb.fs.stamps import Snapshot
from skilldb.model.context import Context
from skilldb.model.fix import Reason, by_hand
from skilldb.model.layout import folder_name
from skilldb.model.problems import Problem
from skilldb.model.skill import Permission, Skill, SkillFile
from skilldb.model.source import Reach, Source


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
    reason: Reason


def variable_is_set(variable: str) -> Reason:
    """The reason for a source that an environment variable switches off."""
    return Reason("unread", f"${variable} is set", by_hand(f"unset ${variable}"))


class PluginRecords(Protocol):
    """What an agent knows of its plugins, including those that do not load."""

    def folders(self) -> list[str]:
        """Where their files may lie."""

    def why_unread(self, file: str) -> Reason | None:
        """Why a plugin's file does not load. None if it belongs to no plugin."""


class SearchPlan(NamedTuple):
    """Where one agent looks from one folder, and what its settings there say."""

    agent: Agent
    context: Context
    sources: list[Source]  # The weakest first.
    problems: Sequence[Problem] = ()
    unread: Sequence[UnreadSource] = ()
    permission: PermissionRules | None = None
    # Asked about each winner. With the code USER_ONLY, a skill is off for the model alone.
    switched_off: Callable[[Skill], Reason | None] | None = None
    relative_paths: Sequence[str] = ()  # Listed sources that start at the working directory.
    # Further sources, which show only once these are walked. They are the weakest.
    nested_sources: Callable[[Callable[[Source], Snapshot]], list[Source]] | None = None
    notes: Sequence[Problem] = ()  # Problems that only `doctor` and `why` tell of.
    plugins: PluginRecords | None = None

    def distinct_sources(self) -> list[Source]:
        """A source that is listed twice counts where it comes last."""
        return list(dict.fromkeys(reversed(self.sources)))[::-1]

    def position(self, source: Source) -> int:
        return len(self.sources) - self.sources[::-1].index(source)


def header_or_folder_name(source: Source, file: SkillFile) -> str:
    """The name that most agents give a skill."""
    return folder_name(source, file.folder) if file.name is None else file.name


# From a source's real path, its snapshot and its files to what goes before each file's name.
Prefixes = Callable[[ConfigReader, str, Snapshot, list[SkillFile]], list[str]]


class Agent(NamedTuple):
    """An agent's rules. docs/agents.md explains each field, and how to add an agent."""

    name: str
    plan: Callable[[ConfigReader, Context], SearchPlan]
    markers: tuple[str, ...]  # A folder that holds one of these is a package.
    skills_folder: str  # Where advice puts a project's skill.
    skips: int  # Faults for which a file is skipped.
    signs: tuple[str, ...] = ()  # What shows that a project uses it, if not its first marker.
    repairs: int = 0  # Faults that the agent rejects, and that skilldb mends.
    withholds: int = 0  # Faults with which only the user may invoke a skill.
    hides: int = 0  # Faults with which only the model may.
    reach: Reach = Reach()
    folder_cap: int | None = None  # Only so many folders of a source are read, level by level.
    reread: Callable[[SkillFile], SkillFile] | None = None  # A faulty file, as the agent reads it.
    name_of: Callable[[Source, SkillFile], str] = header_or_folder_name
    named_by_folder: bool = False  # So advice renames the folder, and not the header.
    prefixes: Prefixes | None = None
    finish: Callable[[Skill], None] | None = None  # Completes a new skill that is not skipped.
    # With "siblings", only equal paths in the agent folders of one package are duplicates.
    duplicates: Literal["later", "race", "kept", "siblings"] = "later"
    one_per_file: bool = False  # A file that two paths reach loads once, whatever its names.
    sorts_commands: bool = False  # Then of two commands, the first by name is the one that stays.
    offers_runner_up: bool = False  # If only the user may invoke a winner, the model gets the next.
    real_locations: bool = False
    has_budget: bool = False  # It may cut the list that it sends to its model.
    parts: tuple[str, ...] = ()  # The modules in its package that `agents.part` may load.

    @property
    def has_winners(self) -> bool:
        """Whether a name stands for one skill."""
        return self.duplicates in ("later", "race")
