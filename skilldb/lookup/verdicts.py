"""What an agent makes of each file of a source on its own: its name, and whether it loads."""

import os
from collections.abc import Collection, Container, Iterable
from functools import cached_property

from skilldb import limits
from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import RENAME_OR_MOVE, SearchPlan
from skilldb.lookup.sync import Synced
from skilldb.model import faults
from skilldb.model.layout import SKILL_FILE, folder_name, location
from skilldb.model.skill import ACTIVE, DISABLED, SKIPPED, Reason, Skill, SkillFile, TextStore
from skilldb.model.source import Source

_BODY_DESCRIPTION_CUT = 1536


def verdicts_on(
    source: Source, plan: SearchPlan, config: ConfigReader, synced: Synced, texts: TextStore
) -> "SourceVerdicts":
    """The agent's verdicts on a source. All the folders that search it share them."""
    kept = synced.contents[source.key].verdicts
    key = (plan.agent.name, source)
    if key not in kept:
        kept[key] = SourceVerdicts(source, plan, config, synced, texts)
    verdicts: SourceVerdicts = kept[key]
    return verdicts


class SourceVerdicts:
    """The files of one source as one agent's skills, before they compete with any other.

    A skill is made only when it is asked for, as most lookups are about one name.
    """

    def __init__(
        self,
        source: Source,
        plan: SearchPlan,
        config: ConfigReader,
        synced: Synced,
        texts: TextStore,
    ) -> None:
        agent, context = plan.agent, plan.context
        self.source = source
        self._agent = agent
        self._texts = texts
        self._snapshot = synced.contents[source.key].snapshot
        self._root = source.path.rstrip(os.sep) + os.sep
        self._skips = agent.skips | faults.UNUSABLE
        self.real_root = config.real(source.path) if agent.one_per_file else source.path

        files = synced.contents[source.key].files
        self.uncommittable: list[str] = []  # The files that the review gate has to leave out.
        if context.committable is not None and not source.remote:
            files = self._only_committable(files, context.committable)
        # These depend on the agent, the source or the question, and so are not stored.
        added = _faults_of_source(source, synced)
        # Every checkout must agree on the lock, whatever its line ends.
        waived = faults.BITS["bare-colon-crlf"] if context.fence else 0
        if added or waived or agent.depths != (0, limits.SOURCE_DEPTH):
            files = [self._with_faults(file, added, waived) for file in files]
        self.files = files
        self._names = self._name_files()
        self._skills: dict[int, Skill] = {}

    def all_skills(self) -> list[Skill]:
        return self._skills_at(range(len(self.files)))

    def named(self, names: Collection[str]) -> list[Skill]:
        if len(names) == 1 and "by_name" not in vars(self):  # For one name, an index is no gain.
            return self._skills_at(n for n, name in enumerate(self._names) if name in names)
        return self._skills_at(n for name in names for n in self.by_name.get(name, ()))

    def with_hashes(self, hashes: Iterable[str | None]) -> list[Skill]:
        return self._skills_at(n for sha256 in hashes for n in self._by_hash.get(sha256, ()))

    @cached_property
    def by_name(self) -> dict[str, list[int]]:
        """The positions in `files` of the files of each name."""
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self._names):
            positions.setdefault(name, []).append(position)
        return positions

    @cached_property
    def _by_hash(self) -> dict[str | None, list[int]]:
        positions: dict[str | None, list[int]] = {}
        for position, file in enumerate(self.files):
            positions.setdefault(file.sha256, []).append(position)
        return positions

    @cached_property
    def has_links(self) -> bool:
        return any(file.faults & faults.LINKED for file in self.files)

    def real_location(self, file: SkillFile) -> str:
        path = location(self.real_root, file.folder)
        return os.path.realpath(path) if file.faults & faults.LINKED else path

    def _only_committable(
        self, files: list[SkillFile], committable: Container[str]
    ) -> list[SkillFile]:
        kept = []
        for file in files:
            path = location(self.source.path, file.folder)
            if path in committable:
                kept.append(file)
            else:
                self.uncommittable.append(path)
        return kept

    def _with_faults(self, file: SkillFile, added: int, waived: int) -> SkillFile:
        bits = (file.faults | added) & ~waived
        shallowest, deepest = self._agent.depths
        depth = file.folder.count("/") + 1 if file.folder else 0
        if not shallowest <= depth <= deepest or file.folder == self._agent.skips_folder:
            bits |= faults.OUT_OF_REACH
        return file if bits == file.faults else file._replace(faults=bits)

    def _name_files(self) -> list[str]:
        agent, source = self._agent, self.source
        names = []
        for file in self.files:
            if agent.named_by_folder or file.name is None or file.faults & agent.unnamed:
                names.append(folder_name(source, file.folder))
            else:
                names.append(file.name)
        if agent.rename:
            names = list(map(agent.rename, names))
        if source.prefix:
            names = [source.prefix + name for name in names]
        return names

    def _skills_at(self, positions: Iterable[int]) -> list[Skill]:
        skills = []
        for position in positions:
            if position not in self._skills:
                self._skills[position] = self._skill(self._names[position], self.files[position])
            skills.append(self._skills[position])
        return skills

    def _skill(self, name: str, file: SkillFile) -> Skill:
        agent = self._agent
        path = f"{self._root}{file.folder}/{SKILL_FILE}" if file.folder else self._root + SKILL_FILE
        description = file.description or ""
        skill = Skill(name, description, path, "loaded", ACTIVE, file, self.source, self._texts)
        if agent.redescribe:
            skill.description = agent.redescribe(description)
        if file.faults & self._skips:
            skill.state = skill.status = SKIPPED
            return skill
        if file.faults & agent.repairs:
            skill.state = "repaired"
        if agent.real_locations:
            skill.location = self.real_location(file)
        if agent.described_by_body and not description and not faults.may_be_private(file.faults):
            first_line = skill.content.lstrip().partition("\n")[0].strip()
            skill.description = first_line[:_BODY_DESCRIPTION_CUT]
        if self._last_folder_read and _level_order(file.folder) > self._last_folder_read:
            cause = (
                f"the agent reads only the first {agent.folder_cap:,} folders of {self.source.path}"
            )
            skill.status, skill.reason = DISABLED, Reason("folder-cap", cause, RENAME_OR_MOVE)
        return skill

    @cached_property
    def _last_folder_read(self) -> tuple[int, list[str]] | None:
        """For an agent that reads only so many folders, level by level: where it stops."""
        cap = self._agent.folder_cap
        kinds = self._snapshot.kinds.decode().lower() if cap else ""
        if not cap or kinds.count("d") <= cap:
            return None
        paths = self._snapshot.path_list()
        folders = [path for path, kind in zip(paths, kinds, strict=True) if kind == "d"]
        below_root = sorted(map(_level_order, folders[1:]))
        return below_root[cap - 2]  # The source's own folder counts as one.


def _level_order(folder: str) -> tuple[int, list[str]]:
    return folder.count("/"), folder.split("/")


def _faults_of_source(source: Source, synced: Synced) -> int:
    if source.remote is None:
        return 0
    from skilldb.remote.terms import FILES_FORMAT

    return 0 if synced.remotes[source.remote.identity].format == FILES_FORMAT else faults.FOREIGN
