"""All that `where` searches: the repositories and the home as they are, git, and the log."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from skilldb import agents, clock, diskpath, limits
from skilldb.agents.installs import InstalledPlugin
from skilldb.audit.provenance.facts import SkillFacts
from skilldb.changes.git_history import GitHistory
from skilldb.changes.vanished import record_vanished
from skilldb.fs.reading import ABSENT, hash_file, read_bytes, reason
from skilldb.fs.skill_files import DEPENDENCY_FOLDERS, Disk, Entry, walk
from skilldb.lookup.collection import collect, plain_folder
from skilldb.lookup.query import Query
from skilldb.model.commit import CommittedChange
from skilldb.model.layout import SKILL_FILE, location, name_by_path
from skilldb.model.problems import Problem, problem
from skilldb.paths import upward, within
from skilldb.store import commits, file_texts, history, sources
from skilldb.store.database import Database

# One hash's first digits, or some whole hashes. None stands for every SKILL.md and command.
Hashes = str | Collection[str] | None


class Sighting(NamedTuple):
    """One file of one skill, with one content."""

    time: str | None  # When it was first indexed or committed. None if that is not known.
    repository: str | None
    name: str | None
    location: str  # The skill's SKILL.md.
    file: str
    url: str | None
    sha256: str
    present: bool = False  # Whether the file has this content now.
    also_at: tuple[str, ...] = ()  # Other paths to the same skill.
    commit: str | None = None  # The first that has it.
    last_used: str | None = None  # When the skill at this place was, as far as `usage` has found.


def _accepts(hashes: Hashes) -> Callable[[str, bool], bool]:
    """A test of a file's hash, and of whether it is the skill's main file."""
    if hashes is None:
        return lambda digest, is_main: is_main
    if isinstance(hashes, str):
        return lambda digest, is_main: digest.startswith(hashes)
    return lambda digest, is_main: digest in hashes


class Places:
    """Making it brings the home and every known repository up to date."""

    def __init__(self, database: Database, query: Query) -> None:
        self._database = database
        self._problems: list[Problem] = []
        self.collections: list[SkillFacts] = []
        self.histories: list[GitHistory] = []
        self.folders: list[str] = []  # The projects outside git.
        self.gone: list[str] = []  # Known repositories that are no longer there.

        self.plugins: Sequence[InstalledPlugin] = ()
        self.only_hashed = 0  # How many past files the last search of contents could not read.

        waiting = self._add(query)
        if query.context.dirs:
            return
        waiting += sorted({*history.repositories(database), *commits.tips(database)})
        plain = self._known_outside_git(query)
        waiting += plain
        done = {self.collections[0].answer.repository, *self.folders}
        for root in waiting:  # The list grows meanwhile.
            if root in done:
                continue
            done.add(root)
            if root in plain or os.path.exists(diskpath.join(root, ".git")):
                waiting += self._add(query.where(cwd=root))
            else:
                self.gone.append(root)

    def _known_outside_git(self, query: Query) -> list[str]:
        """The other projects outside git that are still there, and whose skills were indexed."""
        answer, markers = self.collections[0].answer, agents.markers()
        here = {source.path for source in answer.sources}
        projects = set()
        for path in set(sources.paths(self._database)) - here:
            marked = [each for each in upward(path) if os.path.basename(each) in markers]
            if marked and not answer.config.worktree(path) and os.path.isdir(path):
                projects.add(os.path.dirname(marked[-1]))
        return [each for each in sorted(projects) if plain_folder(query.where(cwd=each).context)]

    def _add(self, query: Query) -> list[str]:
        """Returns the other repositories that lie in this one, or hold one of its skills."""
        collection = collect(self._database, query, thorough=True, old_plugins=True)
        answer, root = collection.answer, collection.answer.repository
        record_vanished(self._database, query.context, root)
        known = {skill.real for facts in self.collections for skill in facts.skills}
        skills = [skill for skill in collection.skills if skill.real not in known]
        facts = SkillFacts(self._database, answer, skills)
        self._problems += collection.unseen
        self.collections.append(facts)
        self.plugins = collection.plugins
        if folder := plain_folder(query.context):
            self.folders.append(folder)
        if root and not query.context.dirs:
            git = facts.history(root)
            git.include(
                [path[len(root) + 1 :] for path in _linked_files(facts) if within(path, root)]
            )
            self.histories.append(git)
        return [*collection.repositories, *filter(None, set(facts.repositories.values()))]

    @cached_property
    def _plugin_files(self) -> dict[str, dict[str, str]]:
        """The hashes of what each plugin has besides its skills, such as hooks, by its folder."""
        wholes = {skill.whole for facts in self.collections for skill in facts.skills}
        wholes |= {
            os.path.dirname(s.real)
            for f in self.collections
            for s in f.skills
            if not s.is_single_file
        }

        def prune(level: list[Entry]) -> list[Entry]:
            own = (each for each in level if os.path.basename(each.name) not in DEPENDENCY_FOLDERS)
            return [each for each in own if each.path not in wholes]

        def on_error(entry: Entry, error: OSError) -> None:
            if error.errno not in ABSENT:
                self._problems.append(problem("unreadable", entry.path, 0, reason(error)))

        found: dict[str, dict[str, str]] = {plugin.folder: {} for plugin in self.plugins}
        for entry in walk(
            Disk(), found.keys() - wholes, follow_links=False, prune=prune, on_error=on_error
        ):
            try:
                if os.path.isfile(entry.path):
                    found[entry.skill][entry.name] = hash_file(entry.path)[0]
            except OSError as error:
                on_error(entry, error)
        return found

    def of_plugin(self, plugin: InstalledPlugin, hashes: Hashes) -> Iterator[Sighting]:
        """A plugin's first file stands for the whole, if it has no skill to do so."""
        accepts = _accepts(hashes)
        has_skills = any(s.origin.plugin == plugin.folder for s in self.collections[0].skills)
        for number, (name, digest) in enumerate(sorted(self._plugin_files[plugin.folder].items())):
            if accepts(digest, number == 0 and not has_skills):
                place = (None, plugin.name.partition("@")[0], plugin.folder + "/", name, None)
                yield Sighting(None, *place, digest, present=True)

    @property
    def problems(self) -> list[Problem]:
        return self._problems + [each for facts in self.collections for each in facts.problems]

    def sightings(self, hashes: Hashes) -> Iterator[Sighting]:
        """From the disk, the log and git, in that order. One file may come several times."""
        for facts in self.collections:
            yield from _on_disk(facts, hashes)
        for plugin in self.plugins:
            yield from self.of_plugin(plugin, hashes)
        yield from self._logged(hashes)
        for each in self.histories:
            yield from _committed(each, hashes)

    def _logged(self, hashes: Hashes) -> Iterator[Sighting]:
        for row in reversed(history.with_hash(self._database, hashes)):
            path = location(row.source, row.folder)
            file = row.file or os.path.basename(path)
            yield Sighting(
                clock.iso(row.at), row.repository, row.name, path, file, row.url, row.sha256
            )
        # What is indexed stays, even once the log of it is pruned.
        for path, name, digest in history.current_skills(self._database, hashes):
            yield Sighting(None, None, name, path, os.path.basename(path), None, digest)
        if hashes is not None:
            for path, file, digest in history.current_files(self._database, hashes):
                yield Sighting(None, None, name_by_path(path), path, file, None, digest)

    def contents(
        self, main_files_only: bool, skip: Collection[str] = ()
    ) -> Iterator[tuple[str, bytes]]:
        """Each distinct file with its hash: on the disk, in git, or kept by the database."""
        seen = set(skip)
        for facts in self.collections:
            for skill in facts.skills:
                main = os.path.basename(skill.found_at)
                for name, (digest, *_) in facts.files[skill.real].items():
                    if digest and digest not in seen and (name == main or not main_files_only):
                        seen.add(digest)
                        yield digest, self._read(diskpath.join(skill.directory, name))
        for folder, files in self._plugin_files.items():
            for name, digest in files.items():
                if digest not in seen and (name.endswith(".md") or not main_files_only):
                    seen.add(digest)
                    yield digest, self._read(diskpath.join(folder, name))
        for git in self.histories:
            known = git.facts(_changes(git, main_files_only))
            wanted = {blob or "": f.sha256 for blob, f in known.items() if f.sha256 not in seen}
            seen.update(wanted.values())
            yield from ((wanted[blob], data) for blob, data in git.contents(wanted, None))
        for digest, text in history.every_text(self._database, skip=seen):
            seen.add(digest)
            yield digest, text.encode(errors="replace")
        if not main_files_only:
            for digest, data in file_texts.load(self._database):
                if digest not in seen:
                    seen.add(digest)
                    yield digest, data
            self.only_hashed = len(history.logged_hashes(self._database) - seen)

    def _read(self, path: str) -> bytes:
        try:
            return read_bytes(path, limits.SEARCHED_FILE_BYTES)
        except OSError as error:
            self._problems.append(problem("unreadable", path, 0, reason(error)))
            return b""


def _linked_files(facts: SkillFacts) -> set[str]:
    """The real paths of the files that skills have through links, and git has elsewhere."""
    found = set()
    for skill in facts.skills:
        if skill.real != skill.found_at:
            found.add(skill.real)
        files, folder = facts.files[skill.real], os.path.dirname(skill.real)
        if any(state.link for state in files.values()):
            paths = (diskpath.join(folder, name) for name in files if files[name].sha256)
            found.update(real for real in map(diskpath.realpath, paths) if not within(real, folder))
    return found


def _on_disk(facts: SkillFacts, hashes: Hashes) -> Iterator[Sighting]:
    accepts = _accepts(hashes)
    for skill in facts.skills:
        for name, (digest, _, _) in facts.files[skill.real].items():
            if digest and accepts(digest, name == SKILL_FILE or skill.is_single_file):
                url = skill.origin.remote.shown if skill.origin.remote else None
                root = None if url else facts.answer.config.worktree(skill.directory)
                place = (root, skill.name, skill.found_at, name, url)
                yield Sighting(None, *place, digest, present=True, also_at=skill.also_at)


def _changes(git: GitHistory, main_files_only: bool) -> list[CommittedChange]:
    changes = (change for commit in git.commits for change in commit.changes)
    return [change for change in changes if change.file is None or not main_files_only]


def _committed(git: GitHistory, hashes: Hashes) -> Iterator[Sighting]:
    accepts = _accepts(hashes)
    facts = git.facts(_changes(git, main_files_only=hashes is None))
    for lifeline in git.lifelines:
        name = name_by_path(lifeline.path)
        for commit, change in lifeline.steps:
            fact = facts.get(change.blob)
            if fact is None:
                continue
            if change.file is None:
                name = fact.name or name_by_path(change.skill)
            if accepts(fact.sha256, change.file is None):
                path = git.absolute(change.skill)
                place = (git.root, name, path, change.file or os.path.basename(path), None)
                yield Sighting(clock.iso(commit.at), *place, fact.sha256, commit=commit.id)
