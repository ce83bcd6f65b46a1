"""What an agent makes of each file of a source on its own: its name, and whether it loads."""

import os
from collections.abc import Collection, Container, Iterable
from functools import cached_property
from itertools import repeat
from operator import attrgetter

from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import SearchPlan
from skilldb.lookup.reach import last_folder_read, level_order, within_reach
from skilldb.lookup.sync import Synced
from skilldb.model import faults
from skilldb.model.fix import Fix, Reason, by_hand
from skilldb.model.layout import location, skill_path
from skilldb.model.skill import ACTIVE, DEFERRED, DISABLED, SKIPPED, Skill, SkillFile, TextStore
from skilldb.model.source import COMMANDS, Source
from skilldb.paths import within


def verdicts_for(
    plan: SearchPlan, config: ConfigReader, synced: Synced, texts: TextStore
) -> list[SourceVerdicts]:
    """The agent's verdicts on each source that has files. Folders that search one share them."""
    found = []
    for source in plan.distinct_sources():
        contents = synced.contents[source.key]
        if not contents.files:
            continue
        key = (plan.agent.name, source)
        verdicts = contents.verdicts.get(key)
        # Prefixes come from files that only the lookup which read them knows to watch.
        if verdicts is None or (plan.agent.prefixes and verdicts.config is not config):
            verdicts = contents.verdicts[key] = SourceVerdicts(source, plan, config, synced, texts)
        found.append(verdicts)
    return found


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
        self.config = config
        self.real_root = config.real(source.path)
        self._agent = agent
        self._agent_names = (agent.name,)
        self._texts = texts
        self._reach = source.reach or agent.reach
        self._snapshot = synced.contents[source.key].snapshot
        self._root = source.path.rstrip("/") + "/"
        self._is_real = self.real_root == source.path
        self._skips = agent.skips | faults.UNUSABLE
        if source.walk == COMMANDS:
            self._skips &= ~faults.mask("no-header")

        files = synced.contents[source.key].files
        self.uncommittable: list[str] = []  # The files that the review gate has to leave out.
        if context.committable is not None and not source.remote:
            files = self._only_committable(files, context.committable)
        files = within_reach(files, self._reach, keep_missed=source.reach is None)
        if reread := agent.reread:
            files = [reread(file) if file.faults or file.lenient else file for file in files]
        # These depend on the source or the question, and so are not stored.
        added = _faults_of_source(source, synced)
        # Every checkout must agree on the lock, whatever its line ends.
        waived = faults.BITS["bare-colon-crlf"] if context.fence else 0
        if added or waived:
            files = [file._replace(faults=(file.faults | added) & ~waived) for file in files]
        self.files = files
        self._names = self._name_files()
        self._skills: dict[int, Skill] = {}

    def all_skills(self) -> list[Skill]:
        if not self._skills:  # None is made yet, so none need be looked for.
            self._skills = dict(enumerate(map(self._skill, self._names, self.files, strict=True)))
            return list(self._skills.values())
        return self._skills_at(range(len(self.files)))

    def named(self, names: Collection[str]) -> list[Skill]:
        if len(names) <= 1 and "by_name" not in vars(self):  # For one name, an index is no gain.
            return self._skills_at(n for n, name in enumerate(self._names) if name in names)
        return self._skills_at(n for name in names for n in self.by_name.get(name, ()))

    def with_hashes(self, hashes: Collection[str | None]) -> list[Skill]:
        if len(hashes) <= 1 and "_by_hash" not in vars(self):
            return self._skills_at(n for n, file in enumerate(self.files) if file.sha256 in hashes)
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
        distinct_faults = set(map(attrgetter("faults"), self.files))
        return any(bits & faults.LINKED for bits in distinct_faults)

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

    def _name_files(self) -> list[str]:
        agent, source = self._agent, self.source
        names = list(map(agent.name_of, repeat(source), self.files))
        if source.prefix:
            return [source.prefix + name for name in names]
        if agent.prefixes:
            prefixes = agent.prefixes(self.config, self.real_root, self._snapshot, self.files)
            return [prefix + name for prefix, name in zip(prefixes, names, strict=True)]
        return names

    def _skills_at(self, positions: Iterable[int]) -> list[Skill]:
        skills = []
        for position in positions:
            skill = self._skills.get(position)
            if skill is None:
                skill = self._skill(self._names[position], self.files[position])
                self._skills[position] = skill
            skills.append(skill)
        return skills

    def _skill(self, name: str, file: SkillFile) -> Skill:
        agent, source = self._agent, self.source
        path = self._root + skill_path(file.folder)
        description = file.description or ""
        skill = Skill(name, description, path, self._agent_names, file, source, self._texts)
        if not self._is_real:
            skill.real = location(self.real_root, file.folder)
        if file.faults:
            self._judge_faults(skill)
            if skill.status == SKIPPED:
                return skill
        if agent.finish:
            agent.finish(skill)
        if agent.real_locations:
            skill.location = skill.real
        if agent.folder_cap and self._is_past_cap(file):
            cause = f"the agent reads only the first {agent.folder_cap:,} folders of {source.path}"
            skill.status, skill.reason = DISABLED, Reason("folder-cap", cause)
        if self._reach.fence and not within(skill.real, self._reach.fence):
            cause = f"it is behind a link that leaves {self._reach.fence}"
            skill.status, skill.reason = DISABLED, Reason("fenced", cause, by_hand("copy it there"))
        if source.deferred and skill.status == ACTIVE:
            skill.status, skill.reason = DEFERRED, source.deferred
        return skill

    def _judge_faults(self, skill: Skill) -> None:
        agent, bits = self._agent, skill.file.faults
        if bits & faults.LINKED:
            skill.real = self.config.real(skill.real)
        if faults.is_anonymous(bits) and self._may_be_anything(skill):
            skill.file = skill.file._replace(faults=bits | faults.PRIVATE)
        if bits & self._skips:
            skill.state = skill.status = SKIPPED
            return
        if bits & agent.repairs:
            skill.state = "repaired"
        if bits & agent.withholds and bits & agent.hides:
            cause = "its header lets neither the user nor the model invoke it"
            fix = Fix("header", skill.location, key=("user-invocable",))
            skill.status, skill.reason = DISABLED, Reason("disabled", cause, fix)
        elif bits & agent.withholds:
            skill.invoked_by = "user"
        elif bits & agent.hides:
            skill.invoked_by = "model"

    def _may_be_anything(self, skill: Skill) -> bool:
        """Whether a link leads to what was never meant as a skill, such as a file of passwords."""
        if skill.real == skill.location:
            return False
        if not skill.real.endswith(".md") or "/.git/" in skill.real:
            return True
        return not within(skill.real, self._boundary)

    @cached_property
    def _boundary(self) -> str:
        """The real plugin, repository or agent's folder that the source belongs to."""
        source = self.source
        repository = self.config.worktree(os.path.dirname(source.path))
        if source.kind == "project":
            return repository or source.label
        if source.kind in ("path", "plugin") and repository:
            return repository  # A clone can hold a link in place of either.
        if source.kind in ("path", "url", "env"):
            return self.real_root
        return self.config.real(source.plugin or source.label)

    def _is_past_cap(self, file: SkillFile) -> bool:
        return self._last_folder is not None and level_order(file.folder) > self._last_folder

    @cached_property
    def _last_folder(self) -> tuple[int, list[str]] | None:
        return last_folder_read(self._snapshot, self._agent.folder_cap or 0, self._reach)


def _faults_of_source(source: Source, synced: Synced) -> int:
    if source.remote is None:
        return 0
    from skilldb.remote.terms import FILES_FORMAT

    return 0 if synced.remotes[source.remote.identity].format == FILES_FORMAT else faults.FOREIGN
