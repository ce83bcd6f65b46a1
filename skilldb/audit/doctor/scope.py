"""Which files `doctor` looks at: all that an agent would find, and all that git has."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property, partial

from skilldb import agents, diskpath, limits
from skilldb.audit.comparison import for_every_agent
from skilldb.audit.search import skill_files
from skilldb.errors import ConfigError
from skilldb.fs.reading import is_absent, read_bytes
from skilldb.git.runner import Git, GitError, split_paths
from skilldb.lookup.answer import Answer
from skilldb.lookup.packages import look_up_packages, repository_layout
from skilldb.lookup.query import Query
from skilldb.lookup.repo_layout import RepoLayout, listed_layout
from skilldb.model.layout import SKILL_FILE
from skilldb.model.problems import Problem, problem
from skilldb.model.skill import SKIPPED, Skill
from skilldb.model.sorted_paths import at_or_below
from skilldb.parse.formats import read_json
from skilldb.parse.marketplace import local_plugins
from skilldb.paths import within, worktree_of

_DEPTH_OUTSIDE_GIT = 2  # A skill, a folder of skills, or a project with a skills folder.
_MANIFEST = re.compile(r"(?i)(?:^|/)(?:\.[a-z-]*plugin|\.github/plugin|\.agents/plugins)/[^/]+$")


class Scope:
    """The working directory and what lies below it, or the whole repository."""

    def __init__(self, query: Query, whole_repository: bool) -> None:
        context = query.context
        self.store = query.store
        self.root = worktree_of(context.cwd)
        self.problems: list[Problem] = []
        self._layout: RepoLayout | None = None
        self._listed: list[str] = []
        # Every file that git has or would add, sorted, by its path from `self.top`.
        self.in_git: list[str] = []
        is_whole = whole_repository and not context.dirs
        self.top = self.root if is_whole and self.root else context.cwd

        with nullcontext() if context.dirs else self._listing(query):
            if is_whole:
                self._layout = repository_layout(context, agents.markers())
            self.asked = self._look(query)  # For the agents that the user asked about.
        # A look at every package does not settle every name in each.
        self.here = query.offline().answer() if self._layout else self.asked[0]
        self.everyone = self.asked
        if len(query.agents) == 1:
            # A look for other agents is never worth a request.
            self.everyone = self._look(for_every_agent(query).offline())
        if self._layout is None and self._listed:
            self._add_packages(query)

    def _look(self, query: Query) -> list[Answer]:
        if self._layout is None:
            return [query.answer()]
        return [query.store.lookup(partial(look_up_packages, query=query, layout=self._layout))]

    @contextmanager
    def _listing(self, query: Query) -> Iterator[None]:
        """Find each SKILL.md from `self.top` down. Git lists its files while the block runs."""
        if self.root is None:
            yield
            found = skill_files(self.top, _DEPTH_OUTSIDE_GIT)
            self._listed = [file for file in found if file.endswith(f"/{SKILL_FILE}")]
            return
        git = Git(self.top, query.context.env)
        arguments = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        with git.meanwhile(*arguments) as output:
            yield
            try:
                self.in_git = sorted(split_paths(output()))
            except GitError as error:
                self.problems.append(problem("not-listed", self.top, 0, str(error)))
        for path, cause in git.unreadable.items():
            self.problems.append(problem("unreadable", diskpath.join(self.root, path), 0, cause))
        files = {diskpath.join(self.top, path) for path in self.in_git if path.endswith(SKILL_FILE)}
        self._listed = sorted(
            file for file in files if file.endswith(f"/{SKILL_FILE}") and not is_absent(file)
        )

    def _add_packages(self, query: Query) -> None:
        """A skill of a package below is judged as an agent that is started there judges it."""
        known = {skill.found_at for answer in self.everyone for skill in answer.files}
        cwd, markers = query.context.cwd, agents.markers()
        below = [diskpath.relpath(file, cwd) for file in self._listed if file not in known]
        below = [path for path in below if not markers.isdisjoint(path.split("/")[1:])]
        if not below:
            return
        self._layout = listed_layout(cwd, below, markers)._replace(from_config_folders=False)
        is_for_all = self.everyone is self.asked
        self.asked = self.asked + self._look(query)
        if is_for_all:
            self.everyone = self.asked
        else:
            self.everyone = self.everyone + self._look(for_every_agent(query).offline())

    @cached_property
    def views(self) -> dict[str, dict[str, Skill]]:
        """For each real file that an agent finds, what each makes of it."""
        views: dict[str, dict[str, Skill]] = {}
        for answer in self.everyone:
            for resolution in answer.resolutions:
                agent = resolution.plan.agent.name
                for skill in resolution.candidates:
                    by_agent = views.setdefault(skill.real, {})
                    if agent not in by_agent or by_agent[agent].status == SKIPPED:
                        by_agent[agent] = skill
        return views

    @cached_property
    def files(self) -> dict[str, str]:
        """The files to check: for each real one, the path that findings give."""
        found = {}
        for answer in self.asked:
            for skill in answer.files:
                if skill.real not in found or skill.real == skill.found_at:
                    found[skill.real] = skill.found_at
        known = set(found.values())
        for file in self._listed:
            if file in found:
                found[file] = file  # The file that git has, and not a link to it.
            elif file not in known:
                found.setdefault(diskpath.realpath(file), file)
        return found

    def is_in_git(self, real: str) -> bool:
        """Whether `in_git` has this file, or a file in this folder."""
        return bool(at_or_below(real.removeprefix(self.top + "/"), self.in_git))

    def plugins(self) -> set[str]:
        """The folders of the plugins that an agent reads, or that git has."""
        folders = {source.plugin for answer in self.asked for source in answer.sources}
        for listed in self.in_git:
            if listed.endswith(".json") and (match := _MANIFEST.search(listed)):
                home = diskpath.join(self.top, listed[: match.start()])
                folders.update(_plugins_of(diskpath.join(self.top, listed), home))
        return {diskpath.normpath(folder) for folder in folders if folder}

    def loaded(self, real: str) -> Skill | None:
        """The file as an agent that loads it has it, by the path that findings give if possible."""
        skills = [each for each in self.views.get(real, {}).values() if each.status != SKIPPED]
        exact = (skill for skill in skills if skill.found_at == self.files[real])
        return next(exact, next(iter(skills), None))


def _plugins_of(manifest: str, home: str) -> Iterator[str]:
    name = os.path.basename(manifest)
    if name == "plugin.json":
        yield home
    elif name == "marketplace.json":
        with suppress(OSError, ConfigError):
            marketplace = read_json(manifest, read_bytes(manifest, limits.CONFIG_BYTES))
            folders = (diskpath.join(home, source) for source, _ in local_plugins(marketplace))
            yield from (each for each in folders if _is_inside(each, home))


def _is_inside(folder: str, home: str) -> bool:
    return "\0" not in folder and within(diskpath.realpath(folder), diskpath.realpath(home))
