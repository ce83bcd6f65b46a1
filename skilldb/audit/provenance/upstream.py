"""Finding the skill and the commit of another repository that a skill was copied from."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from tempfile import TemporaryDirectory
from typing import NamedTuple

from skilldb import diskpath, limits
from skilldb.audit.provenance import versions
from skilldb.audit.provenance.facts import SkillFacts, has_text
from skilldb.audit.provenance.versions import Version
from skilldb.changes.git_history import GitHistory, Lifeline
from skilldb.errors import SkilldbError
from skilldb.git import log
from skilldb.git.runner import Git, GitError
from skilldb.git.trees import LINK, SUBMODULE, list_tree
from skilldb.lookup.query import Query
from skilldb.model.context import Context
from skilldb.model.layout import SKILL_FILE, folder_of, is_skill_file
from skilldb.parse import likeness
from skilldb.parse.header import parse
from skilldb.paths import worktree_of
from skilldb.store import derived
from skilldb.store.database import Database
from skilldb.text import decode
from skilldb.urls import without_secrets

_RIVALS = 4  # Of several upstream skills that are about as near, so many are followed.
_ABOUT_AS_NEAR = 0.15
_URL = r"[a-z][a-z+]*://|[\w.-]+@[\w.-]+:"


class Upstream(NamedTuple):
    """The version of another repository's skill that is nearest to ours."""

    path: str  # The skill's folder there, at that commit.
    commit: str
    date: str
    similarity: float
    edited: list[str]  # Our files that differ from it in more than their format.
    behind: int  # The later commits that touch it.
    diff: str | None = None


def upstreams_of(
    query: Query, facts: SkillFacts, repository: str, patch: bool
) -> dict[str, Upstream | None]:
    """The nearest version of each skill in a repository, by the skill's real path."""
    found = {}
    with _opened(facts.database, query.context, repository) as upstreams:
        for skill in filter(has_text, facts.skills):
            own = versions.on_disk(skill, facts.files[skill.real])
            private = versions.private_files(skill, own, query.context.env) if patch else None
            found[skill.real] = upstreams.nearest(own, skill.whole, private)
        query.warn(upstreams.history.problems)
    return found


@contextmanager
def _opened(database: Database, context: Context, repository: str) -> Iterator[Upstreams]:
    """A repository by its path, or a clone of a URL that lasts as long as the block."""
    with TemporaryDirectory(prefix="skilldb-") as scratch:
        folder = diskpath.realpath(context.typed_path(repository))
        if not os.path.isdir(folder):
            folder = _clone(context, repository, scratch)
        is_bare = os.path.isdir(f"{folder}/objects") and os.path.isfile(f"{folder}/HEAD")
        root = folder if is_bare else worktree_of(folder)
        if root is None:
            raise SkilldbError(f"{repository}: not a git repository")
        git = log.without_fetching(root, context.env)
        if is_bare:
            git.env["GIT_DIR"] = root
        history = GitHistory(database, git, keep=False)
        if not history.is_readable:
            raise SkilldbError(f"{without_secrets(repository)}: {history.problems[0].cause}")
        yield Upstreams(database, history)


def _clone(context: Context, url: str, scratch: str) -> str:
    shown = without_secrets(url)
    if not re.match(_URL, url):
        raise SkilldbError(f"{shown}: neither a folder nor a URL")
    if context.offline and not url.startswith("file://"):
        raise SkilldbError(f"{shown}: a URL cannot be cloned with --offline; give a clone's path")
    git = Git(scratch, {**context.env, "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file"})
    try:
        git.run("clone", "-q", "--bare", "--single-branch", "--no-tags", "--", url, "clone")
    except GitError as error:
        cause = re.sub(r"\w+://[^\s']+", shown, str(error).removeprefix(f"{scratch}: "))
        raise SkilldbError(f"{shown}: {cause}") from None
    return diskpath.join(scratch, "clone")


def _shingles(data: bytes) -> set[int]:
    parsed = parse(data)
    return likeness.shingles(parsed.body, parsed.description)


class _Candidate(NamedTuple):
    """One version of an upstream skill. The nearest sorts first."""

    distance: tuple[int, ...]
    is_removed: bool
    age: int  # Of equal versions, the latest counts.
    commit: str
    path: str
    lifeline: Lifeline
    version: Version


class Upstreams:
    """The skills that another repository has, or ever had."""

    def __init__(self, database: Database, history: GitHistory) -> None:
        self.history = history
        self._database = database

    @cached_property
    def _signatures(self) -> list[tuple[Lifeline, likeness.Signature]]:
        lines = self.history.lifelines
        blobs = [(line, each.blob) for line in lines for each in line.versions if each.blob]

        def compute(missing: list[str]) -> dict[str, str]:
            contents = self.history.contents(missing, limits.SKILL_BYTES)
            return {blob: likeness.signature_of(_shingles(data)) for blob, data in contents}

        found = derived.values(self._database, "blob-signature-1", {b for _, b in blobs}, compute)
        return [(line, likeness.unpack(found[blob])) for line, blob in blobs if blob in found]

    def nearest(self, own: Version, label: str, private: set[str] | None) -> Upstream | None:
        """None if nothing there is like it. Under the same name, less likeness will do.

        With `private`, there is a diff of all other files.
        """
        if SKILL_FILE not in own:
            return None
        shingles = _shingles(own[SKILL_FILE])
        lines = self._likely(likeness.unpack(likeness.signature_of(shingles)))
        candidates = [each for line in lines for each in self._candidates(line, own)]
        if not candidates:
            return None
        best = min(candidates, key=lambda each: each[:3])
        similarity = likeness.similarity(shingles, _shingles(best.version[SKILL_FILE]))
        is_namesake = parse(own[SKILL_FILE]).name == parse(best.version[SKILL_FILE]).name
        if similarity < (likeness.MAY_BE_COPY if is_namesake else likeness.COPY):
            return None

        git = self.history.git
        later = log.parted(git, "HEAD", best.commit) or set()
        behind = len(later.intersection(commit.id for commit, _ in best.lifeline.steps))
        edited = versions.edited_files(best.version, own)
        labels = (f"{best.commit[:12]}:{best.path}", label)
        diff = None
        if private is not None:
            diff = versions.diff_of(best.version, own, edited, labels, private)
        date = git.text("log", "-1", "--format=%aI", best.commit, "--").strip()
        return Upstream(best.path, best.commit, date, round(similarity, 3), edited, behind, diff)

    def _likely(self, own: likeness.Signature) -> list[Lifeline]:
        scores: dict[Lifeline, float] = {}
        for line, signature in self._signatures:
            scores[line] = max(scores.get(line, 0), likeness.estimate(own, signature))
        least = max(0, *scores.values(), likeness.MAY_BE_COPY) - _ABOUT_AS_NEAR
        near = [line for line, score in scores.items() if score >= least]
        return sorted(near, key=lambda line: (-scores[line], line.is_removed))[:_RIVALS]

    def _candidates(self, line: Lifeline, own: Version) -> Iterator[_Candidate]:
        listings = list(self._listings(line))
        blobs = {blob for _, _, files in listings for blob in files.values()}
        contents = dict(self.history.contents(blobs, limits.SKILL_BYTES))
        distances: dict[tuple[str, str | None], tuple[int, ...]] = {}
        for age, (commit, path, files) in enumerate(listings):
            if not all(blob in contents for blob in files.values()):
                continue
            apart = []
            for name in files.keys() | own.keys():
                key = (name, files.get(name))
                if key not in distances:
                    distances[key] = _distance(own.get(name), contents.get(files.get(name, "")))
                apart.append(distances[key])
            total = tuple(map(sum, zip(*apart, strict=True)))
            version = {name: contents[blob] for name, blob in files.items()}
            yield _Candidate(total, line.is_removed, age, commit, path, line, version)

    def _listings(self, line: Lifeline) -> Iterator[tuple[str, str, dict[str, str]]]:
        """Each commit that gave the skill new content, the newest first, with its files' ids."""
        git = self.history.git
        wholes = {}  # The folder or the command, by each path that its main file has had.
        for change in line.versions:
            is_folder = is_skill_file(change.skill)
            wholes[change.skill] = folder_of(change.skill) if is_folder else change.skill
        paths = [whole or "." for whole in wholes.values()]
        for commit in git.text("rev-list", "--simplify-merges", "HEAD", "--", *paths).split():
            tree = list_tree(git, commit, paths)
            blobs = {path: b.id for path, b in tree.items() if b.mode not in (LINK, SUBMODULE)}
            for main in wholes.keys() & blobs.keys():
                prefix = f"{wholes[main]}/".lstrip("/")
                files = {SKILL_FILE: blobs[main]}
                for path, blob in blobs.items():
                    name = path.removeprefix(prefix)
                    if path.startswith(prefix) and path != main and versions.is_compared(name):
                        files[name] = blob
                yield commit, wholes[main] or ".", files


def _distance(one: bytes | None, other: bytes | None) -> tuple[int, ...]:
    """How far two files are apart: in words, then with their signs, and then in lines."""
    if one == other:
        return 0, 0, 0
    if one is None or other is None:
        return 1, 1, 1  # A file that was left out says little about the version.
    texts = (decode(one)[0], decode(other)[0])
    distance = []
    for pattern in (r"[^\W_]+", r"[^\W_]+|[^\s*_\\'\"|:-]", r"[^\r\n]+"):
        first, second = (Counter(re.findall(pattern, text)) for text in texts)
        distance.append((first - second).total() + (second - first).total())
    return tuple(distance)
