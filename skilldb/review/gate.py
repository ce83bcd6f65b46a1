"""`lock` writes the working tree's manifest to skilldb.lock, and `verify` compares the two.

Neither opens the user's database."""

from collections.abc import Container, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from importlib import import_module
from tempfile import TemporaryDirectory
from typing import NamedTuple

from skilldb import agents, diskpath, limits
from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import Agent
from skilldb.changes.differences import Difference, compare, gains_first
from skilldb.changes.manifest import Manifest, Winners, carry_unseen
from skilldb.errors import SkilldbError
from skilldb.fs.reading import read_bytes, reason
from skilldb.fs.writing import replace_file
from skilldb.git.checkout import Checkout
from skilldb.git.runner import Git
from skilldb.lookup.packages import survey
from skilldb.lookup.query import Query
from skilldb.model.context import Context
from skilldb.model.problems import Problem, problem
from skilldb.paths import upward, within, worktree_of
from skilldb.review import LOCK_FILE, format_one, lockfile, unguarded
from skilldb.review.collect import Collected, collect
from skilldb.review.link_gains import with_link_gains
from skilldb.review.path_shapes import MARKERS
from skilldb.review.records import add_capabilities, is_skill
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


class _Survey(NamedTuple):
    """The working tree as the lock would have it."""

    tree: Worktree
    collected: Collected
    problems: list[Problem]  # One for each thing that the manifest leaves out.
    displacements: list[Difference]  # Where such a thing wins over a skill in the manifest.


def _survey(checkout: Checkout, context: Context, contactable: Container[str] | None) -> _Survey:
    tree = Worktree(checkout)
    collected = collect(tree, contactable, context.offline, context.netrc_file())
    manifest = collected.manifest
    add_capabilities(tree, manifest, list(manifest.items))
    ignored = tree.ignored()
    problems, displacements = unguarded.find(tree, ignored, manifest.items)
    told = {each.path for each in problems}
    for each in tree.problems:
        if each.unseen or (each.code in _GAPS_IN_LOCK and each.path not in told):
            problems.append(each)
    for path in ignored:
        if any(folder in manifest.items for folder in _parents(path)):
            problems.append(problem("not-locked", path, 0, "git ignores this"))

    for submodule, folders in tree.unlocked_submodules():
        for folder in folders:
            parts = folder[len(submodule) :].split("/")
            if folder not in manifest.items and MARKERS.intersection(parts):
                cause = "this is another repository with skills of its own"
                problems.append(problem("not-locked", submodule, 0, cause))
                break
    return _Survey(tree, collected, problems, displacements)


def _parents(path: str) -> list[str]:
    return upward(path)[1:]


def _carry_over(tree: Worktree, old: Manifest, new: Manifest, problems: list[Problem]) -> None:
    """What could not be seen stays as it was locked."""
    # Behind a link that leaves the repository nothing was ever locked, so nothing is carried.
    inside = [each for each in problems if each.unseen and each.code != "leaves-repository"]
    at_real_paths = [each._replace(path=tree.resolve(each.path) or each.path) for each in inside]
    carry_unseen(old, new, inside + at_real_paths)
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
    path = diskpath.join(root, LOCK_FILE)
    old_text = ""
    with _listing(root, query.context) as checkout:
        with suppress(OSError):
            old_text, _ = decode(read_bytes(path, limits.LOCK_BYTES))
        lockfile.readable_format(path, old_text)  # A newer lock must not be written over.
        tree, collected, problems, _ = _survey(checkout, query.context, contactable=None)
    manifest = collected.manifest._replace(winners=_contested_winners(collected))
    if any(each.unseen for each in problems):
        with suppress(SkilldbError):
            _carry_over(tree, lockfile.loads(path, old_text).manifest, manifest, problems)
    query.warn(problems)
    text = lockfile.dumps(manifest)
    changed = text != old_text.replace("\r\n", "\n")
    if changed:
        try:
            replace_file(path, text.encode("ascii"))
        except OSError as error:
            raise SkilldbError(f"{path}: cannot be written ({reason(error)})") from None
    return Locked(path, sum(map(is_skill, manifest.items.values())), changed)


def _contested_winners(collected: Collected) -> Winners:
    """A name that only one skill has needs no record of who wins it."""
    winners: Winners = {}
    for name, agent in collected.contests:
        winners.setdefault(name, {})[agent] = collected.manifest.winners[name][agent]
    return winners


def _with_uncontested_winners(old: Manifest, now: Collected) -> Manifest:
    """The lock, with who won each name that has become contested: the rival that it has."""
    for (name, agent), by_package in now.contests.items():
        if agent not in old.winners.get(name, {}):
            locked = {}
            for package, rivals in by_package.items():
                locked[package] = next((key for key in rivals if key in old.items), rivals[0])
            old.winners.setdefault(name, {})[agent] = locked
    return old


def verify(query: Query, local: bool) -> list[Difference]:
    """How the working tree differs from the lock. `local` adds the user's displacing skills."""
    root = repository_root(query.context)
    with _listing(root, query.context) as checkout:
        version, old = lockfile.read(diskpath.join(root, LOCK_FILE))
        locked_urls: set[str] = set()
        for keys in old.configs.values():
            locked_urls.update(keys.get("url_ids", ()))
        tree, now, problems, displacements = _survey(checkout, query.context, locked_urls)
    _carry_over(tree, old, now.manifest, problems)
    query.warn(problems)
    if version == 1:
        differences = format_one.compare_with(old, tree, now)
    else:
        differences = compare(_with_uncontested_winners(old, now), now.manifest)
        differences = with_link_gains(tree, now.manifest, differences)
    if local:
        personal = _personal_displacements(query, tree, now, locked_urls)
        told = {each[:4] for each in displacements}
        displacements += [each for each in personal if each[:4] not in told]
    return gains_first(differences + displacements)


def _personal_displacements(
    query: Query, tree: Worktree, now: Collected, locked_urls: set[str]
) -> list[Difference]:
    """The user's own skills that win over one of the repository's.

    Each agent has a lookup of its own, because each may contact different URLs, and because a
    lookup for several would only warn of a broken config file. They share one store, so a source
    is still parsed only once.
    """
    root = tree.root
    differences: list[Difference] = []
    with TemporaryDirectory(prefix="skilldb-") as cache, closing(Store()) as store:
        context = query.context._replace(
            env={**query.context.env, "XDG_CACHE_HOME": cache}, agent_is_chosen=True
        )
        for agent in agents.every():
            if agent.name not in now.answer.agents:
                continue
            allowed = locked_urls | _personal_urls(agent, context, empty_folder=cache)
            personal = Query(store, (agent,), context._replace(contactable=allowed))
            answer = store.lookup(partial(survey, query=personal, whole_repository=True))
            unseen = [each for each in answer.problems if each.unseen]
            query.warn(each for each in unseen if not within(each.path, root))
            query.warn(each for each in answer.problems if each.code == "package-skipped")
            differences += unguarded.displacements(tree, answer, now.manifest.items)
    return differences


def _personal_urls(agent: Agent, context: Context, empty_folder: str) -> set[str]:
    """The identities of the user's own URLs: those in effect in a folder with no project."""
    plan = agent.plan(ConfigReader(context), context._replace(cwd=empty_folder))
    return {source.remote.identity for source in plan.sources if source.remote}
