"""`lock` and `verify`. Neither opens the user's database."""

import os
from collections.abc import Container, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from importlib import import_module
from tempfile import TemporaryDirectory
from typing import NamedTuple

from skilldb import agents, limits
from skilldb.agents.config_reader import ConfigReader
from skilldb.changes.differences import Difference, compare
from skilldb.changes.manifest import Manifest, carry_unseen, key_of
from skilldb.errors import SkilldbError
from skilldb.fs.reading import read_bytes, reason
from skilldb.git.checkout import Checkout
from skilldb.git.runner import Git
from skilldb.lookup.packages import survey
from skilldb.lookup.precedence import DUPLICATE, TIE
from skilldb.lookup.query import Query
from skilldb.model.context import Context
from skilldb.model.problems import Problem, problem
from skilldb.model.skill import Skill
from skilldb.paths import upward, within, worktree_of
from skilldb.review import LOCK_FILE, lockfile
from skilldb.review.collect import collect
from skilldb.review.worktree import Worktree
from skilldb.store.store import Store
from skilldb.text import decode

_BEARING = ("not-locked", "placeholder-in-url", "bad-url", "remote-entry-skipped")


class Locked(NamedTuple):
    """What `lock` did."""

    path: str
    skills: int
    changed: bool


def repository_root(context: Context) -> str:
    root = worktree_of(context.cwd)
    if root is None:
        raise SkilldbError(f"{context.cwd}: not inside a git repository")
    return root


@contextmanager
def _listing(root: str, context: Context) -> Iterator[Checkout]:
    """Git takes long to list a large tree, so the lock and SQLAlchemy are loaded meanwhile."""
    with ExitStack() as running:
        checkout = Checkout(Git(root, context.env), "", running)
        import_module("skilldb.store.schema")
        yield checkout


def _survey(
    checkout: Checkout, context: Context, contactable: Container[str] | None
) -> tuple[Manifest, list[Problem]]:
    tree = Worktree(checkout)
    new = collect(tree, contactable, context.offline, context.netrc_file())
    problems = [each for each in tree.problems if each.unseen or each.code in _BEARING]
    problems += [
        problem("not-locked", path, 0, "git ignores this")
        for path in tree.ignored()
        if any(folder in new.items for folder in upward(path)[1:])
    ]
    markers = agents.markers()
    problems += [
        problem("not-locked", submodule, 0, "this is another repository with skills of its own")
        for submodule, folders in tree.unlocked_submodules()
        if any(
            folder not in new.items and markers & set(folder[len(submodule) :].split("/"))
            for folder in folders
        )
    ]
    return new, problems


def _carry_over(old: Manifest, new: Manifest, problems: list[Problem]) -> None:
    """What could not be seen stays as it was locked."""
    # Behind a link that leaves the repository nothing was ever locked, so nothing is carried.
    carry_unseen(old, new, [each for each in problems if each.code != "leaves-repository"])
    for each in problems:
        for folder in upward(each.path)[1:] if each.code == "unreadable" else ():
            name = each.path[len(folder) + 1 :]
            if folder in new.items and folder in old.items and name in old.items[folder].files:
                new.items[folder].files.setdefault(name, old.items[folder].files[name])


def lock(query: Query) -> Locked:
    root = repository_root(query.context)
    path, before = os.path.join(root, LOCK_FILE), ""
    with _listing(root, query.context) as checkout:
        with suppress(OSError):
            before = decode(read_bytes(path, limits.LOCK_BYTES))[0]
        lockfile.readable_format(path, before)  # A newer lock must not be written over.
        manifest, problems = _survey(checkout, query.context, None)
    if any(each.unseen for each in problems):
        with suppress(SkilldbError):
            _carry_over(lockfile.loads(path, before), manifest, problems)
    query.warn(problems)
    text = lockfile.dumps(manifest)
    changed = text != before.replace("\r\n", "\n")
    if changed:
        # Replaced whole: a kill leaves the old lock, and a link called so is not written through.
        draft = f"{path}.{os.getpid()}.tmp"
        try:
            with open(draft, "x", encoding="ascii", newline="\n") as file:
                file.write(text)
            os.replace(draft, path)
        except OSError as error:
            with suppress(OSError):
                os.unlink(draft)
            raise SkilldbError(f"{path}: cannot be written ({reason(error)})") from None
    return Locked(path, len(manifest.items), changed)


def verify(query: Query, local: bool) -> list[Difference]:
    root = repository_root(query.context)
    with _listing(root, query.context) as checkout:
        old = lockfile.read(os.path.join(root, LOCK_FILE))
        locked_urls = {url for keys in old.configs.values() for url in keys.get("url_ids", ())}
        new, problems = _survey(checkout, query.context, locked_urls)
    _carry_over(old, new, problems)
    query.warn(problems)
    displaced = _displacements(query, root, old, locked_urls) if local else ()
    return [*compare(old, new), *displaced]


def _displacements(
    query: Query, root: str, locked: Manifest, locked_urls: set[str]
) -> Iterator[Difference]:
    """Skills that are not locked, and that win over a locked one for this user."""

    def short(key: str) -> str:
        return os.path.relpath(key, root) if within(key, root) else key

    locked_for = {agent for by_agent in locked.winners.values() for agent in by_agent}
    with TemporaryDirectory(prefix="skilldb-") as cache, closing(Store()) as store:
        for agent in (agent for agent in agents.every() if agent.name in locked_for):
            context = query.context._replace(env={**query.context.env, "XDG_CACHE_HOME": cache})
            # The user's own URLs are those in effect where no project has a say.
            own = agent.plan(ConfigReader(context), context._replace(cwd=cache)).sources
            allowed = locked_urls | {place.remote.identity for place in own if place.remote}
            personal = Query(store, (agent,), context._replace(contactable=allowed))
            found = store.lookup(partial(survey, query=personal, whole_repository=True))
            query.warn(p for p in found.problems if p.unseen and not within(p.path, root))
            query.warn(p for p in found.problems if p.code == "package-skipped")
            displaced: dict[tuple[str, str, str], list[str]] = {}
            for plan, candidates, _ in found.resolutions:
                for winner, loser in _takeovers(candidates):
                    mine, theirs = short(key_of(winner)), short(key_of(loser))
                    if mine not in locked.items and theirs in locked.items:
                        key = (winner.name, mine, theirs)
                        displaced.setdefault(key, []).append(short(plan.context.cwd))
            for (name, mine, theirs), packages in displaced.items():
                yield Difference("winner", name, mine, theirs, (), packages, [agent.name])


def _takeovers(candidates: list[Skill]) -> Iterator[tuple[Skill, Skill]]:
    """Each shadowed skill with its winner, unless the two are one file."""
    winners: dict[str, Skill] = {}
    for skill in candidates:
        winner = winners.setdefault(skill.name, skill)
        if skill.reason and skill.reason.code in (TIE, DUPLICATE):
            yield winner, skill
