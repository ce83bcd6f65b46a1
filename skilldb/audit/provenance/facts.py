"""What is known of each of many skills. Each kind of fact is found for all of them at once."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property
from typing import Any, NamedTuple

from skilldb import diskpath
from skilldb.audit.by_text import values_by_text
from skilldb.audit.provenance import licence, records
from skilldb.audit.provenance.origins import Origin, Origins
from skilldb.changes import capabilities, inventory
from skilldb.changes.git_history import GitHistory, Lifeline, history_of
from skilldb.changes.manifest import key_of
from skilldb.fs.reading import sha256
from skilldb.fs.skill_files import Files, links_not_followed
from skilldb.git.log import without_fetching
from skilldb.git.runner import GitError
from skilldb.git.uncommitted import changed_paths
from skilldb.lookup.answer import Answer
from skilldb.lookup.collection import collect
from skilldb.lookup.query import Query
from skilldb.model import faults
from skilldb.model.layout import ROOT, folder_of
from skilldb.model.problems import Problem, problem
from skilldb.model.skill import Skill, SkillText, texts_of
from skilldb.parse import likeness
from skilldb.paths import upward, within, worktree_of
from skilldb.store import derived
from skilldb.store.database import Database
from skilldb.urls import without_secrets


class Added(NamedTuple):
    """The commit that brought a skill into its repository."""

    commit: str
    author: str
    date: str


def has_text(skill: Skill) -> bool:
    return skill.sha256 is not None and not skill.faults & (faults.UNREADABLE | faults.PRIVATE)


def names_of(skill: Skill) -> set[str]:
    """What someone may call it: by its agent's name, its header, its folder or with its plugin."""
    names = {skill.name, skill.file.name or skill.name, os.path.basename(skill.whole)}
    if skill.origin.plugin:
        names.add(f"{skill.origin.label.partition('@')[0]}:{skill.name}")
    return names


def shingles_of(skill: Skill, text: SkillText) -> set[int]:
    return likeness.shingles(json.loads(text.body), skill.file.description)


class SkillFacts:
    """Facts about real files, one skill for each. Every mapping is by the skill's real path."""

    def __init__(
        self,
        database: Database,
        answer: Answer,
        skills: Sequence[Skill],
        started: Mapping[str, Callable[[], list[str]]] | None = None,
    ) -> None:
        """`started` has each `changed_paths` that is running already, by repository."""
        self.database = database
        self.answer = answer
        self.skills = skills
        self.origins = Origins(answer.context)
        self.histories: dict[str, GitHistory] = {}  # Those read so far, by repository.
        self._unreadable: list[Problem] = []
        self._uncommitted: dict[str, set[str] | None] = {}
        self._started = started or {}
        self._licence_of_plugin = cache(licence.of_plugin)

    @property
    def problems(self) -> list[Problem]:
        """What stood in the way of the facts that were asked for."""
        of_git = [each for history in self.histories.values() for each in history.problems]
        return [*self._unreadable, *self.origins.problems, *of_git]

    @cached_property
    def files(self) -> dict[str, Files]:
        taken, self._unreadable = inventory.take(self.database, self.answer, self.skills)
        found: dict[str, Files] = {skill.real: {} for skill in self.skills}
        for skill, files in taken.values():
            if ROOT in files:
                files = {path: state for path, state in files.items() if path != ROOT}
            found[skill.real] = files
        return found

    def links_not_followed(self) -> Iterator[Problem]:
        """What a search of `files` misses. A link into another of the skills hides nothing."""
        folders = {os.path.dirname(s.real) for s in self.skills if not s.is_single_file}
        for skill in self.skills:
            for name, target in links_not_followed(skill.directory, self.files[skill.real]).items():
                if folders.isdisjoint(upward(target)):
                    link = diskpath.join(skill.directory, name)
                    yield problem("link-not-followed", link, 0, target)

    def _of_texts(self, kind: str, compute: Callable[[Skill, SkillText], Any]) -> dict[str, Any]:
        """A value for each text, by its hash."""
        by_hash = {skill.sha256 or "": skill for skill in self.skills if has_text(skill)}

        def load(hashes: Sequence[str]) -> Iterable[tuple[Skill, SkillText]]:
            skills = [by_hash[each] for each in hashes]
            return zip(skills, texts_of(skills), strict=True)

        return values_by_text(self.database, kind, by_hash, load, lambda pair: compute(*pair))

    @cached_property
    def signatures(self) -> dict[str, str]:
        """By the hash of the text."""

        def compute(skill: Skill, text: SkillText) -> str:
            return likeness.signature_of(shingles_of(skill, text))

        return self._of_texts("signature-1", compute)

    @cached_property
    def _headers(self) -> dict[str, tuple[str | None, dict[str, str]]]:
        def compute(skill: Skill, text: SkillText) -> tuple[str | None, dict[str, str]]:
            header = json.loads(text.metadata)
            keys = {key: without_secrets(each) for key, each in records.keys_of_gh(header).items()}
            return licence.in_header(header), keys

        return self._of_texts("header-1", compute)

    def origin(self, skill: Skill) -> Origin | None:
        return next(iter(self.claimed_origins(skill)), None)

    def claimed_origins(self, skill: Skill) -> list[Origin]:
        _, keys_of_gh = self._headers.get(skill.sha256 or "", (None, {}))
        has_own_record = records.OPENSKILLS_FILE in self.files[skill.real]
        return self.origins.of_skill(skill, keys_of_gh, has_own_record)

    def licence(self, skill: Skill) -> str | None:
        stated, _ = self._headers.get(skill.sha256 or "", (None, {}))
        files = self.files[skill.real]
        if not stated and len(files) > 1:
            stated = licence.in_files(skill.directory, files)
        if not stated and skill.origin.plugin:
            stated = self._licence_of_plugin(skill.origin.plugin)
        return stated

    @cached_property
    def capabilities(self) -> dict[str, tuple[str, ...]]:
        """They follow from a skill's files, and so are kept by a digest of those."""
        digests = {}
        for skill in filter(has_text, self.skills):
            files = self.files[skill.real]
            listed = [(path, *files[path]) for path in sorted(files)]
            digests[skill.real] = sha256(ascii(listed).encode())
        by_digest = {digests[skill.real]: skill for skill in self.skills if skill.real in digests}
        found: dict[str, Any] = {}

        def compute(missing: list[str]) -> dict[str, Any]:
            skills = [by_digest[digest] for digest in missing]
            found.update(zip(missing, capabilities.of_skills(skills), strict=True))
            # A file may have changed since it was hashed, and then the digest is not that of these.
            settled = inventory.still_fresh(self.database, skills)
            return {each: found[each] for each in missing if key_of(by_digest[each]) in settled}

        found.update(derived.values(self.database, "capabilities-2", by_digest, compute))
        return {each.real: tuple(found.get(digests.get(each.real, ""), ())) for each in self.skills}

    @cached_property
    def repositories(self) -> dict[str, str | None]:
        """Git is not asked about a download, which could bring a .git folder of its own."""
        worktree = self.answer.config.worktree
        found: dict[str, str | None] = {}
        for skill in self.skills:
            folder = os.path.dirname(skill.real)
            is_cached = skill.origin.plugin and not within(folder, self.answer.repository or "\0")
            if skill.origin.remote or is_cached:
                found[skill.real] = None
            else:
                found[skill.real] = worktree(folder)
        return found

    @cached_property
    def lifelines(self) -> dict[str, Lifeline]:
        """Of the skills that git has."""
        by_repository: dict[str, list[str]] = {}
        for real, root in self.repositories.items():
            if root:
                by_repository.setdefault(root, []).append(real)
        found = {}
        for root, paths in by_repository.items():
            history = self.history(root)
            history.include([path[len(root) + 1 :] for path in paths])
            for path in paths:
                lifeline = history.by_path.get(path)
                if lifeline and not lifeline.is_removed:
                    found[path] = lifeline
        return found

    def history(self, root: str) -> GitHistory:
        if root not in self.histories:
            self.histories[root] = history_of(self.database, root, self.answer.context.env)
        return self.histories[root]

    def added(self, skill: Skill) -> Added | None:
        return added_by(self.lifelines.get(skill.real))

    def last_change(self, skill: Skill) -> float | None:
        """Its last commit. A checkout sets files' times, so those count only if git lacks them."""
        lifeline = self.lifelines.get(skill.real)
        if lifeline and self._is_committed(skill, lifeline):
            return None if lifeline.last_commit.is_boundary else lifeline.last_commit.at
        return _newest(diskpath.join(skill.directory, name) for name in self.files[skill.real])

    def _is_committed(self, skill: Skill, lifeline: Lifeline) -> bool:
        root = self.repositories[skill.real] or ""
        if root not in self._uncommitted:
            self._uncommitted[root] = None
            with suppress(GitError), ExitStack() as stack:
                changed = self._started.get(root)
                changed = changed or stack.enter_context(changed_paths(self.history(root).git))
                self._uncommitted[root] = _with_folders(changed())
        uncommitted = self._uncommitted[root]
        whole = lifeline.path if skill.is_single_file else folder_of(lifeline.path)
        return uncommitted is not None and whole not in uncommitted


@contextmanager
def facts_of_all(database: Database, query: Query) -> Iterator[SkillFacts]:
    """Of every skill of the repository and the home. At the end, it warns of what was not seen."""
    context = query.context
    with ExitStack() as stack:
        started = {}
        # In a large repository, git takes as long as the search for skills.
        if not context.dirs and (root := worktree_of(context.cwd)):
            started[root] = stack.enter_context(changed_paths(without_fetching(root, context.env)))
        collection = collect(database, query.offline())
        facts = SkillFacts(database, collection.answer, collection.skills, started)
        yield facts
    query.warn([*collection.unseen, *facts.problems])


def added_by(lifeline: Lifeline | None) -> Added | None:
    commit = lifeline.added if lifeline else None
    return Added(commit.id, commit.author, commit.date) if commit else None


def _with_folders(paths: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for path in paths:
        while path not in found:
            found.add(path)
            path = folder_of(path)
    return found


def _newest(paths: Iterable[str]) -> float | None:
    times = []
    for path in paths:
        with suppress(OSError):
            times.append(os.stat(path).st_mtime)
    return max(times, default=None)
