"""Which record describes a skill's folder, and whether the folder is still as recorded."""

import os
from functools import cached_property
from typing import Literal, NamedTuple

from skilldb import diskpath, limits
from skilldb.agents.installs import InstalledPlugin, RecordReader, installed_plugins
from skilldb.audit.provenance import folder_hashes, plugin_copies, records
from skilldb.audit.provenance.records import Record
from skilldb.fs.reading import names_in, read_bytes
from skilldb.model.context import Context
from skilldb.model.layout import SKILL_FILE, entry_name, is_skill_file
from skilldb.model.problems import Problem
from skilldb.model.skill import Skill
from skilldb.parse import likeness
from skilldb.paths import upward, within
from skilldb.text import decode
from skilldb.urls import without_secrets

OriginState = Literal["unchanged", "edited", "unchecked"]


class Origin(NamedTuple):
    """Where an installer's record says that a skill came from. Nothing proves it."""

    source: str
    path: str | None  # Of the skill in that source.
    revision: str | None
    record: str  # The file that says so.
    state: OriginState


class Origins:
    """Finds the origins of many skills, and reads each record once."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._reader = RecordReader()
        self._above: dict[str, list[Record]] = {}
        self._by_name: dict[str, dict[str, list[Record]]] = {}

    @property
    def problems(self) -> list[Problem]:
        """The records that could not be read so far."""
        return self._reader.problems

    @cached_property
    def plugins(self) -> list[InstalledPlugin]:
        found = installed_plugins(self._context, self._reader)
        return [plugin._replace(folder=diskpath.realpath(plugin.folder)) for plugin in found]

    def of_skill(
        self, skill: Skill, keys_of_gh: dict[str, str], has_own_record: bool = True
    ) -> list[Origin]:
        """What each record that describes the skill says, the most credible first."""
        if remote := skill.origin.remote:  # A cached copy that fails its hash is never used.
            record = skill.origin.entry.file if skill.origin.entry else remote.shown
            version = skill.folder.split("/")[1]
            return [Origin(remote.shown, entry_name(skill.folder), version, record, "unchanged")]
        return self.of_file(skill.real, keys_of_gh, skill.origin.plugin, has_own_record)

    def of_file(
        self,
        real: str,
        keys_of_gh: dict[str, str],
        plugin_folder: str | None = None,
        has_own_record: bool = True,
    ) -> list[Origin]:
        """The same for a SKILL.md or a command, by its real path."""
        if plugin_folder and (plugin := self._plugin_in(plugin_folder, real)):
            return [_of_plugin(plugin, real)]
        if not is_skill_file(real):
            return []
        folder = os.path.dirname(real)
        in_locks = [each for each in self._named_like(folder) if _describes(each, folder)]
        # `gh skill` writes the personal lock by name alone, so that is the last to be believed.
        found: list[Record | None] = [each for each in in_locks if each.copied != "home"]
        if has_own_record:
            found.append(records.of_openskills(folder, self._reader))
        found.append(records.of_gh(real, keys_of_gh))
        origins = []
        for record in list(filter(None, found)) or in_locks:
            if record.source:
                place = (without_secrets(record.source), record.path, record.revision)
                origins.append(Origin(*place, record.file, _state(record, folder)))
        return origins

    def _plugin_in(self, folder: str, real: str) -> InstalledPlugin | None:
        folder = diskpath.realpath(folder)
        own = [each for each in self.plugins if each.folder == folder and each.source]
        return own[0] if own and within(real, folder) else None

    def _named_like(self, folder: str) -> list[Record]:
        parent, name = os.path.split(folder)
        if parent not in self._by_name:
            by_name = self._by_name[parent] = {}
            for record in self._records_at_or_above(parent):
                by_name.setdefault(os.path.basename(record.folder), []).append(record)
        return self._by_name[parent].get(name, [])

    def _records_at_or_above(self, folder: str) -> list[Record]:
        """Up to the top of the repository, and then the user's own."""
        if folder not in self._above:
            names = names_in(folder)
            own: list[Record] = []
            if not records.LOCKS.isdisjoint(names):
                own += records.in_project(folder, self._reader)
            parent = os.path.dirname(folder)
            is_top = ".git" in names or parent == folder
            self._above[folder] = own + (
                self._personal if is_top else self._records_at_or_above(parent)
            )
        return self._above[folder]

    @cached_property
    def _personal(self) -> list[Record]:
        if self._context.no_home:
            return []
        return list(records.in_home(self._context, self._reader))

    def without_folders(self, folders: set[str]) -> list[Record]:
        """The records, at or above these folders, of skills that are not there."""
        found = {}
        for folder in sorted(folders):
            found.update({(r.file, r.name): r for r in self._records_at_or_above(folder)})
        return [record for record in found.values() if not _has_folder(record)]


def _top_of(record: Record) -> str:
    """For a record of TOP/.agents/skills/NAME."""
    return upward(record.folder)[3]


def _has_folder(record: Record) -> bool:
    folders = [record.folder]
    if record.copied:
        top, name = _top_of(record), os.path.basename(record.folder)
        agents = [each for each in names_in(top) if each.startswith(".")]
        for agent in ("", *agents, ".config/opencode"):
            folders.append(diskpath.join(top, agent, "skills", name))
    return any(os.path.exists(diskpath.join(folder, SKILL_FILE)) for folder in folders)


def _describes(record: Record, folder: str) -> bool:
    """Whether a record is about this real folder, and not about another of the same name."""
    if "\0" in record.folder:
        return False
    if diskpath.realpath(record.folder) == folder:
        return True
    if not record.copied:
        return False
    top = diskpath.realpath(_top_of(record))
    parts = diskpath.relpath(folder, top).split("/")
    is_agents = len(parts) > 2 and parts[0].startswith(".") and parts[0] != os.pardir
    if not (is_agents and parts[-2] == "skills"):
        return False
    if _state(record, folder) == "unchanged":
        return True
    if os.path.isdir(record.folder):
        return _is_copy(record.folder, folder)
    # For a single agent, `skills` makes no shared folder. A personal entry may be a project's.
    return record.copied == "project"


def _is_copy(one: str, other: str) -> bool:
    try:
        contents = [read_bytes(f"{each}/{SKILL_FILE}", limits.SKILL_BYTES) for each in (one, other)]
    except OSError:
        return False
    first, second = (likeness.shingles(decode(data)[0]) for data in contents)
    return likeness.similarity(first, second) >= likeness.COPY


def _state(record: Record, folder: str) -> OriginState:
    if not (record.folder_hash or record.file_hashes):
        return "unchecked"
    try:
        contents = folder_hashes.read_folder(folder)
    except OSError:
        return "unchecked"
    if record.file_hashes:
        is_equal = folder_hashes.has_file_hashes(contents, record.file_hashes)
    else:
        is_equal = folder_hashes.has_folder_hash(contents, record.folder_hash or "")
    return "unchanged" if is_equal else "edited"


def _of_plugin(plugin: InstalledPlugin, real: str) -> Origin:
    whole = os.path.dirname(real) if is_skill_file(real) else real
    inside = diskpath.relpath(whole, plugin.folder)
    path = None
    if plugin.path is not None:
        path = diskpath.normpath(diskpath.join(plugin.path, inside))
    state: OriginState = "unchecked"
    if (is_equal := plugin_copies.is_as_installed(plugin, inside)) is not None:
        state = "unchanged" if is_equal else "edited"
    return Origin(without_secrets(plugin.source or ""), path, plugin.revision, plugin.record, state)
