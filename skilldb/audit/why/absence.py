"""Why an agent does not find a file at all, and what would make it."""

import os
from contextlib import suppress
from typing import NamedTuple

from skilldb import diskpath
from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import SearchPlan
from skilldb.audit.why.advice import Adviser
from skilldb.errors import ConfigError
from skilldb.fs.reading import is_dangling
from skilldb.lookup.answer import Answer
from skilldb.lookup.query import Query
from skilldb.lookup.reach import obstacle
from skilldb.model.fix import Fix, Reason, by_hand, in_words
from skilldb.model.layout import SKILL_FILE, entry_name, folder_of
from skilldb.model.problems import problem
from skilldb.model.skill import ACTIVE, SKIPPED
from skilldb.model.source import COMMANDS, PLAIN, Reach, Source
from skilldb.paths import upward, within


class Absence(NamedTuple):
    """A file that no source of the agent leads to from here."""

    location: str
    cause: str
    fix: str  # The steps, in words.
    applies_in: str | None  # The folder from which the agent does have it.
    steps: list[Fix]


def reach_of(plan: SearchPlan, source: Source) -> Reach:
    """The agent's reach in a source, less what its walk leaves out."""
    reach = source.reach or plan.agent.reach
    return reach._replace(enters_hidden=False) if source.walk == PLAIN else reach


def _obstacle(plan: SearchPlan, source: Source, file: str) -> str | None:
    folder = folder_of(diskpath.relpath(file, source.path))
    return obstacle(folder, reach_of(plan, source), skill_folders=())


def _reaches(plan: SearchPlan, file: str) -> bool:
    sources = [source for source in plan.sources if within(file, source.path)]
    return any(_obstacle(plan, source, file) is None for source in sources)


class AbsenceFinder:
    """Explains files for the agent of one plan."""

    def __init__(self, query: Query, answer: Answer, plan: SearchPlan, adviser: Adviser) -> None:
        self._query = query
        self._answer = answer
        self._plan = plan
        self._adviser = adviser

    def explain(self, file: str) -> Absence:
        if is_dangling(file):
            dead = problem("dangling-link", file)
            return _absence(file, dead.cause, [by_hand(dead.fix, file)])
        if reason := self._by_settings(file):
            return _absence(file, reason.cause, [reason.fix] if reason.fix else [])
        sources = [each for each in reversed(self._plan.sources) if within(file, each.path)]
        source = next((each for each in sources if each.walk != COMMANDS), None)
        if source and os.path.basename(file) != SKILL_FILE:
            cause = f"only a file with the exact name {SKILL_FILE} loads, in a folder of its own"
            return _absence(file, cause, self._adviser.relocate(file, "move", source))
        if _reaches(self._plan, file):
            return self._passed_over(file)
        if found := self._in_other_package(file):
            return found
        if source:
            cause = _obstacle(self._plan, source, file) or ""
            return _absence(file, cause, self._adviser.relocate(file, "move", source))
        return _absence(file, self._elsewhere(file), self._adviser.relocate(file, "link"))

    def _by_settings(self, file: str) -> Reason | None:
        """The reason, if it lies with a server, a plugin or a setting, and not with the file."""
        plan = self._plan
        for source in plan.sources:
            if source.remote and within(file, source.path):
                return self._left_in_cache(source, file)
        for source, reason in plan.unread:
            if within(file, source.path):
                cause = f"{plan.agent.name} ignores {source.label}: {reason.cause}"
                return reason if source.entry else reason._replace(cause=cause)
        is_own = any(within(file, each.path) for each in plan.sources if not each.plugin)
        if plan.plugins and not is_own:
            return plan.plugins.why_unread(file)
        return None

    def _left_in_cache(self, source: Source, file: str) -> Reason:
        assert source.remote
        name = entry_name(diskpath.relpath(file, source.path))
        entries = self._answer.synced.remotes[source.remote.identity].entries
        if any(entry.name == name for entry in entries):
            cause = f"it is an earlier download from {source.label}, or one that failed its checks"
            return Reason("old-download", cause, Fix("run", value="skilldb remote refresh"))
        cause = f"{source.label} no longer lists it; this is what was last downloaded"
        fix = by_hand("ask its publisher to list it again, or keep a copy of your own")
        return Reason("dropped", cause, fix)

    def _passed_over(self, file: str) -> Absence:
        for found in self._answer.problems:
            if within(file, found.path):
                cause = f"{found.path}: {found.cause}"
                return _absence(file, cause, [by_hand(found.fix, found.path)])
        cause = "it is part of another skill, or lies behind a link that is not followed"
        return _absence(file, cause, self._adviser.relocate(file, "link"))

    def _in_other_package(self, file: str) -> Absence | None:
        package = self._package_of(file)
        if package is None:
            return None
        cause = _relation(self._answer, package)
        there = self._query._replace(agents=(self._plan.agent,)).where(cwd=package, offline=True)
        steps = [Fix("work-in", package)]
        with suppress(ConfigError):
            real = diskpath.realpath(file)
            skills = [skill for skill in there.answer().candidates if skill.real == real]
            if not skills:
                return None
            if any(skill.status == ACTIVE for skill in skills):
                return _absence(file, cause, steps, package)
            reason = skills[0].reason
            if skills[0].status == SKIPPED:
                steps += self._adviser.for_candidate(skills[0])
            elif reason and reason.fix:
                cause += f"; even there, {reason.cause}"
                steps.append(reason.fix)
            elif reason:
                cause += f"; even there it is {skills[0].status}, as {reason.cause}"
                steps = self._adviser.relocate(file, "link")
        return _absence(file, cause, steps, package)

    def _package_of(self, file: str) -> str | None:
        """The outermost folder above the file from which the agent finds it."""
        agent = self._plan.agent
        is_marked = any(marker in file.split("/") for marker in agent.markers)
        if not (is_marked or self._plan.relative_paths):
            return None
        context = self._answer.context._replace(no_home=True, search_repository=False)
        config = ConfigReader(context)
        for folder in reversed(upward(os.path.dirname(file))):
            if folder in (context.home, context.cwd):
                continue
            with suppress(ConfigError):
                if _reaches(agent.plan(config, context._replace(cwd=folder)), file):
                    return folder
        return None

    def _elsewhere(self, file: str) -> str:
        name = self._plan.agent.name
        if any(skill.found_at == file and skill.is_single_file for skill in self._answer.files):
            return f"it is a command, and {name} does not read this folder"
        for folder in upward(os.path.dirname(file)):
            is_agents = os.path.basename(os.path.dirname(folder)).startswith(".")
            if is_agents and os.path.basename(folder) in ("skill", "skills"):
                return f"{name} does not read {folder}"
        return "it is in none of the sources"


def _absence(file: str, cause: str, steps: list[Fix], applies_in: str | None = None) -> Absence:
    return Absence(file, cause, in_words(steps), applies_in, steps)


def _relation(answer: Answer, package: str) -> str:
    cwd, root = answer.context.cwd, answer.repository
    if within(package, cwd):
        return f"it lies below the working directory, and applies in {package}"
    if not within(cwd, package):
        return f"it lies beside the working directory, and applies in {package}"
    if root and not within(package, root):
        return f"it lies above the worktree root, {root}, where the search ends"
    return f"it applies in {package} itself, and not in the folders below"
