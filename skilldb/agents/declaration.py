"""What an agent is, and the plan that it yields for one folder: the places to search, in order."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from skilldb import limits
from skilldb.agents.config_reader import ConfigReader
from skilldb.model.context import Context
from skilldb.model.problems import Problem
from skilldb.model.source import ConfigEntry, Source

Off = tuple[str, str | None]  # Why a skill is not in effect, and the fix.
EDIT_THAT_FILE, RENAME_OR_MOVE = "edit that file", "rename or move it"
# Given a skill's name, its header's name, its SKILL.md and its place: why it is off, if it is.
Switch = Callable[[str, str | None, str, Source], Off | None]


class SearchPlan(NamedTuple):
    sources: list[Source]  # The weakest first.
    problems: Sequence[Problem] = ()
    displaced: Sequence[ConfigEntry] = ()
    permission: Sequence[tuple[str, str]] = ()  # Name patterns and actions; the last match wins.
    ignored: Sequence[tuple[Source, str]] = ()  # Places that the agent does not read here, and why.
    switched_off: Switch | None = None


class Agent(NamedTuple):
    """An agent's rules. docs/agents.md explains each field, and how to add an agent."""

    name: str
    plan: Callable[[ConfigReader, Context], SearchPlan]
    markers: tuple[str, ...]  # A folder that holds one of these is a package.
    skips: int  # Faults for which a file is skipped.
    repairs: int = 0  # Faults that the agent rejects, and that skilldb mends.
    withholds: int = 0  # Faults for which a skill loads, but is not offered to the model.
    depths: tuple[int, int] = (0, limits.SOURCE_DEPTH)  # 0 is a SKILL.md in the place itself.
    skips_folder: str | None = None
    folder_cap: int | None = None  # Only so many folders of a place are read, level by level.
    named_by_folder: bool = False
    unnamed: int = 0  # Faults with which the agent finds no name, and takes the folder's.
    described_by_body: bool = False  # With no description, the first line of the body serves.
    rename: Callable[[str], str] | None = None
    redescribe: Callable[[str], str] | None = None
    duplicates: str = "later"  # Or "race", or "kept".
    one_per_file: bool = False  # A file that two paths reach loads once, whatever its names.
    real_locations: bool = False
