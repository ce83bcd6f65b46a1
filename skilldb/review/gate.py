"""`lock` writes the working tree's manifest to skilldb.lock, and `verify` compares the two.

Neither opens the user's database."""

import os
from collections.abc import Container, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from importlib import import_module
from tempfile import TemporaryDirectory
from typing import NamedTuple

from skilldb import agents, limits
from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import Agent
from skilldb.changes.differences import Difference, compare
from skilldb.changes.manifest import Manifest, carry_unseen, key_of
from skilldb.errors import SkilldbError
from skilldb.fs.reading import read_bytes, reason
from skilldb.fs.writing import replace_file
from skilldb.git.checkout import Checkout
from skilldb.git.runner import Git
from skilldb.lookup.answer import Answer
from skilldb.lookup.packages import survey
from skilldb.lookup.query import Query
from skilldb.lookup.warnings import shadowings
from skilldb.model.context import Context
from skilldb.model.problems import Problem, problem
from skilldb.paths import upward, within, worktree_of
from skilldb.review import LOCK_FILE, lockfile
from skilldb.review.collect import collect
from skilldb.review.config_paths import MARKERS
from skilldb.review.worktree import Worktree
from skilldb.store.store import Store
from skilldb.text import decode

# The problems that mean something is left out of the lock, besides those marked `unseen`.
_GAPS_IN_LOCK = ("not-locked", "placeholder-in-url", "bad-url", "remote-entry-skipped")


class Locked(NamedTuple):
    """What `lock` did: the file, how many skills it holds, and whether it had to be written."""

    path: str
    skills: int
    changed: bool


def repository_root(context: Context) -> str:
    """The top of the worktree that the working directory is in."""
    if context.dirs:
        raise SkilldbError("the lock is about a whole repository; leave out --dir")
    root = worktree_of(context.cwd)
    if root is None:
        raise SkilldbError(f"{context.cwd}: not inside a git repository")
    return root


@contextmanager
def _listing(root: str, context: Context) -> Iterator[Checkout]:
    """Start git listing the worktree. That is slow, so SQLAlchemy and the lock load meanwhile."""
    with ExitStack() as running:
        checkout = Checkout(Git(root, context.env), "", running)
        import_module("skilldb.store.schema")
        yield checkout


def _survey(
    checkout: Checkout, context: Context, contactable: Container[str] | None
) -> tuple[Manifest, list[Problem]]:
    """The working tree's manifest, and a problem for each thing that it leaves out."""
    tree = Worktree(checkout)
    manifest = collect(tree, contactable, context.offline, context.netrc_file())
    problems = [each for each in tree.problems if each.unseen or each.code in _GAPS_IN_LOCK]
    for path in tree.ignored():
        if any(folder in manifest.items for folder in _parents(path)):
            problems.append(problem("not-locked", path, 0, "git ignores this"))

    for submodule, folders in tree.unlocked_submodules():
        for folder in folders:
            parts = folder[len(submodule) :].split("/")
            if folder not in manifest.items and MARKERS.intersection(parts):
                cause = "this is another repository with skills of its own"
                problems.append(problem("not-locked", submodule, 0, cause))
                break
    return manifest, problems


def _parents(path: str) -> list[str]:
    return upward(path)[1:]


def _carry_over(old: Manifest, new: Manifest, problems: list[Problem]) -> None:
    """What could not be seen stays as it was locked."""
    # Behind a link that leaves the repository nothing was ever locked, so nothing is carried.
    carry_unseen(old, new, [each for each in problems if each.code != "leaves-repository"])
    for each in problems:
        if each.code == "unreadable":
            _carry_file(old, new, each.path)


def _carry_file(old: Manifest, new: Manifest, path: str) -> None:
    """Give an unreadable file its locked state, in each skill that holds it."""
    for folder in _parents(path):
        if folder not in old.items or folder not in new.items:
            continue
        name = path[len(folder) + 1 :]
        locked_files = old.items[folder].files
        if name in locked_files:
            new.items[folder].files.setdefault(name, locked_files[name])


def lock(query: Query) -> Locked:
    """Write the lock, unless it is up to date."""
    root = repository_root(query.context)
    path = os.path.join(root, LOCK_FILE)
    old_text = ""
    with _listing(root, query.context) as checkout:
        with suppress(OSError):
            old_text, _ = decode(read_bytes(path, limits.LOCK_BYTES))
        lockfile.readable_format(path, old_text)  # A newer lock must not be written over.
        manifest, problems = _survey(checkout, query.context, contactable=None)
    if any(each.unseen for each in problems):
        with suppress(SkilldbError):
            _carry_over(lockfile.loads(path, old_text), manifest, problems)
    query.warn(problems)
    text = lockfile.dumps(manifest)
    changed = text != old_text.replace("\r\n", "\n")
    if changed:
        try:
            replace_file(path, text.encode("ascii"))
        except OSError as error:
            raise SkilldbError(f"{path}: cannot be written ({reason(error)})") from None
    return Locked(path, len(manifest.items), changed)


def verify(query: Query, local: bool) -> list[Difference]:
    """How the working tree differs from the lock. `local` adds the user's displacing skills."""
    root = repository_root(query.context)
    with _listing(root, query.context) as checkout:
        old = lockfile.read(os.path.join(root, LOCK_FILE))
        locked_urls: set[str] = set()
        for keys in old.configs.values():
            locked_urls.update(keys.get("url_ids", ()))
        new, problems = _survey(checkout, query.context, locked_urls)
    _carry_over(old, new, problems)
    query.warn(problems)
    displacements = []
    if local:
        displacements = _displacements(query, root, old, locked_urls)
    return [*compare(old, new), *displacements]


def _displacements(
    query: Query, root: str, locked: Manifest, locked_urls: set[str]
) -> list[Difference]:
    """Skills that are not locked, and that win over a locked one for this user.

    Each agent has a lookup of its own, because each may contact different URLs, and because a
    lookup for several would only warn of a broken config file. They share one store, so a source
    is still parsed only once.
    """
    locked_agents: set[str] = set()
    for by_agent in locked.winners.values():
        locked_agents.update(by_agent)

    differences: list[Difference] = []
    with TemporaryDirectory(prefix="skilldb-") as cache, closing(Store()) as store:
        context = query.context._replace(
            env={**query.context.env, "XDG_CACHE_HOME": cache}, agent_is_chosen=True
        )
        for agent in agents.every():
            if agent.name not in locked_agents:
                continue
            allowed = locked_urls | _personal_urls(agent, context, empty_folder=cache)
            personal = Query(store, (agent,), context._replace(contactable=allowed))
            answer = store.lookup(partial(survey, query=personal, whole_repository=True))
            unseen = [each for each in answer.problems if each.unseen]
            query.warn(each for each in unseen if not within(each.path, root))
            query.warn(each for each in answer.problems if each.code == "package-skipped")
            differences += _displacements_for(agent, answer, root, locked)
    return differences


def _personal_urls(agent: Agent, context: Context, empty_folder: str) -> set[str]:
    """The identities of the user's own URLs: those in effect in a folder with no project."""
    plan = agent.plan(ConfigReader(context), context._replace(cwd=empty_folder))
    return {source.remote.identity for source in plan.sources if source.remote}


def _displacements_for(
    agent: Agent, answer: Answer, root: str, locked: Manifest
) -> Iterator[Difference]:
    """One difference for each pair of skills, with all the packages in which it holds."""

    def as_locked(path: str) -> str:
        return os.path.relpath(path, root) if within(path, root) else path

    displaced: dict[tuple[str, str, str], list[str]] = {}
    for resolution in answer.resolutions:
        package = as_locked(resolution.plan.context.cwd)
        for winner, loser in shadowings(resolution.candidates):
            winner_key = as_locked(key_of(winner))
            loser_key = as_locked(key_of(loser))
            if winner_key not in locked.items and loser_key in locked.items:
                displaced.setdefault((winner.name, winner_key, loser_key), []).append(package)
    for (name, winner_key, loser_key), packages in displaced.items():
        yield Difference(
            "winner", name, winner_key, previous=loser_key, packages=packages, agents=[agent.name]
        )
