"""A repository's files as git sees them, and the manifest of the skills among them."""

import os
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Collection, Container, Iterator
from contextlib import closing
from functools import partial
from tempfile import TemporaryDirectory

from skilldb.audit.manifest import Item, Manifest, add_winners, key_of
from skilldb.discovery import agents, faults
from skilldb.discovery.context import Context, within
from skilldb.discovery.files import Files, FileState, list_files
from skilldb.discovery.packages import listed_layout
from skilldb.discovery.plan import Agent, Place
from skilldb.discovery.reading import sha256
from skilldb.discovery.walk import ROOT, SKILL_FILE
from skilldb.lookup.freshness import Refresh
from skilldb.lookup.session import Session
from skilldb.lookup.skill import Skill
from skilldb.lookup.survey import Survey, survey_layout
from skilldb.lookup.view import Asker
from skilldb.problems import Problem, problem
from skilldb.store.database import Database

LOCK_FILE = "skilldb.lock"
OUTSIDE = ".."
_LINK_HOPS = 40


class Tree(ABC):
    """Paths are relative to `root`, a folder in which at least every link exists."""

    def __init__(self, root: str, paths: Collection[str], own: Collection[str]) -> None:
        """`own` are the paths that are not in a submodule."""
        self.root, self._own = root, own
        self._sorted, self._paths = sorted(paths), frozenset(paths)
        self._links: dict[str, str | None] = {}
        self._folders: dict[str, str | None] = {"": ""}
        self.problems: list[Problem] = []
        self.unseen_folders: dict[str, str] = {}  # Submodules that cannot be looked into, and why.

    @abstractmethod
    def states(self, paths: Collection[str]) -> Files:
        """The digest and executable bit of each of these files that exists."""

    def relative(self, path: str) -> str:
        if path == self.root:
            return ROOT
        return path.removeprefix(self.root + os.sep).replace(os.sep, "/")

    def link(self, path: str) -> str | None:
        if path not in self._links:
            try:
                self._links[path] = os.readlink(f"{self.root}/{path}")
            except OSError:
                self._links[path] = None
        return self._links[path]

    def resolve(self, path: str, hops: int = _LINK_HOPS) -> str | None:
        """Follow the links that git has. OUTSIDE if they leave the root, None if they loop."""
        parent, _, name = path.rpartition("/")
        if parent not in self._folders:
            self._folders[parent] = self.resolve(parent, hops)
        folder = self._folders[parent]
        if folder is None or folder == OUTSIDE or name in ("", "."):
            return folder
        if name == "..":
            return folder.rpartition("/")[0] if folder else OUTSIDE
        real = f"{folder}/{name}" if folder else name
        if real not in self._paths or (target := self.link(real)) is None:
            return real
        if os.path.isabs(target):
            return OUTSIDE
        return self.resolve(f"{folder}/{target}" if folder else target, hops - 1) if hops else None

    def __contains__(self, path: object) -> bool:
        return self.resolve(self.relative(str(path))) in self._paths

    def below(self, folder: str) -> list[str]:
        if not folder:
            return self._sorted
        start, end = (bisect_left(self._sorted, folder + after) for after in "/0")
        return self._sorted[start:end]

    def members(self, folder: str) -> Iterator[tuple[str, str | None, str | None]]:
        """Each file of the skill in a real folder: its name there, its real path and its link."""
        followed, waiting = {folder}, [("", folder)]
        while waiting:
            prefix, current = waiting.pop()
            for path in self.below(current):
                name, link = prefix + path[len(current) :].lstrip("/"), self.link(path)
                real = path if link is None else self.resolve(path)
                if real == OUTSIDE:
                    self._note("leaves-repository", path, "the link")
                elif link and real and real not in self._paths and real not in followed:
                    if not (within(real, folder) or within(folder, real)):
                        followed.add(real)
                        waiting.append((name + "/", real))
                    if not self.below(real) and os.path.exists(f"{self.root}/{real}"):
                        self._note("not-locked", path, "git ignores the link's target")
                if path != LOCK_FILE:
                    yield name, real if real in self._paths else None, link

    def _note(self, code: str, path: str, detail: str) -> None:
        self.problems.append(problem(code, path, 0, detail))

    def manifest(self, contactable: Container[str] | None, offline: bool = False) -> Manifest:
        """What every agent finds in every package, with remote sources asked afresh."""
        with (
            TemporaryDirectory(prefix="skilldb-") as scratch,
            closing(Session(None, id)) as session,
        ):
            context = Context(
                self.root, scratch, {}, no_home=True, offline=offline, fence=self.root
            )
            context = context._replace(committable=self, contactable=contactable)
            return session.lookup(partial(self._manifest, session, context))

    def _manifest(self, session: Session, context: Context, database: Database) -> Manifest:
        everyone = agents.every()
        layout = listed_layout(self.root, self._own, {m for a in everyone for m in a.markers})
        manifest, skills = Manifest({}, {}, {}), dict[str, Skill]()
        for agent in everyone:
            if any(layout.holding[marker] for marker in agent.markers):
                asker = Asker(session, _whatever_the_line_ends(agent), context)
                found = survey_layout(database, asker, layout, Refresh())
                self._take_in(found, manifest)
                add_winners(manifest.winners, agent, found, self.relative)
                for skill in found.files:
                    if not skill.faults & faults.UNREADABLE:
                        skills.setdefault(self.relative(key_of(skill)), skill)

        local = {key: self.resolve(key) for key, skill in skills.items() if not skill.place.remote}
        members = {key: list(self.members(real or "")) for key, real in local.items()}
        states = self.states({real for each in members.values() for _, real, _ in each if real})
        for key, skill in skills.items():
            if skill.place.remote:
                files = list_files(skill.directory, None).files
                files.pop(ROOT, None)
            else:
                files = {
                    name: states[real or ""] if not link else _linked(states.get(real or ""), link)
                    for name, real, link in members[key]
                    if link or real in states
                }
                if (local[key] or ROOT) != key:
                    files[ROOT] = FileState(None, False, local[key] or ROOT)
            manifest.items[key] = _item(skill.name, key, files, skill)
        self._add_escaping_links(manifest)
        self.problems = list(dict.fromkeys(self.problems))
        return manifest

    def _take_in(self, found: Survey, manifest: Manifest) -> None:
        self.problems += [
            each._replace(
                path=self.relative(each.path), cause=each.cause.replace(self.root + os.sep, "")
            )
            for each in found.problems
        ]
        for file, keys in found.disk.configs.items():
            if keys:
                manifest.configs.setdefault(self.relative(file), {}).update(keys)
        places: set[Place] = {place for plan in found.plans.values() for place in plan.places}
        for place in places:
            if place.remote and place.entry:
                known = manifest.configs[self.relative(place.entry.file)]
                known["url_ids"] = sorted({*known.get("url_ids", ()), place.remote.identity})
        for folder, why in self.unseen_folders.items():
            paths = (self.resolve(self.relative(p.path)) or OUTSIDE for p in places if not p.remote)
            if any(within(folder, path) or within(path, folder) for path in paths):
                self._note("submodule-unseen", folder, why)

    def _add_escaping_links(self, manifest: Manifest) -> None:
        """What such a link leads to cannot be locked, but the link itself can."""
        for each in [found for found in self.problems if found.code == "leaves-repository"]:
            parent, _, name = each.path.rpartition("/")
            path = "/".join(filter(None, (self.resolve(parent), name)))
            in_a_skill = any(within(each.path, key) for key in manifest.items.keys() - {each.path})
            if not in_a_skill and (link := self.link(path)):
                files = {ROOT: _linked(None, link)}
                manifest.items[each.path] = _item(name, each.path, files, None)


def _linked(target: FileState | None, link: str) -> FileState:
    # An absolute target says too much about one machine to be written down.
    shown = f"absolute path {sha256(os.fsencode(link))[:16]}" if os.path.isabs(link) else link
    return (target or FileState(None))._replace(link=shown)


def _item(name: str, key: str, files: Files, skill: Skill | None) -> Item:
    own = files.get(SKILL_FILE)
    description, source = (skill.description, skill.source) if skill else ("", "project")
    return Item(name, description, f"{key}/{SKILL_FILE}", source, own and own.sha256, files)


def _whatever_the_line_ends(agent: Agent) -> Agent:
    """The agent as it is in a checkout with LF line ends, so that every checkout agrees."""
    crlf = faults.BITS["bare-colon-crlf"]
    return agent._replace(skips=agent.skips & ~crlf, repairs=agent.repairs & ~crlf)
