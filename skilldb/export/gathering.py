"""Taking the inventory of the home and of some projects. It makes no request."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import takewhile
from typing import NamedTuple

from skilldb import clock, diskpath
from skilldb.agents.installs import plugins_folders
from skilldb.audit.cost import listing_of
from skilldb.audit.provenance.facts import SkillFacts
from skilldb.audit.usage.summary import observed_since
from skilldb.errors import SkilldbError
from skilldb.export.inventory import EVERYTHING, HOME, Inventory, Record
from skilldb.export.projects import projects_in, scope_for
from skilldb.lookup.answer import Answer
from skilldb.lookup.collection import Collection, collect, collect_files
from skilldb.lookup.merge import better_row
from skilldb.lookup.query import Query, look_up
from skilldb.model import faults
from skilldb.model.layout import SKILL_FILE
from skilldb.model.problems import Problem, without_quotation
from skilldb.model.skill import ACTIVE, Skill
from skilldb.paths import physical, portable, within
from skilldb.store.database import Database
from skilldb.store.uses import last_uses

# Each of these keeps only what lies at its own path from being seen.
_LOCAL = (
    "link-not-followed",
    "name-not-utf-8",
    "unreadable",
    "source-too-large",
    "too-large",
    "script-header",
    "not-checked-out",
)
_PLAIN_WORD = re.compile(r"(?!-)[A-Za-z./~*:_-]{1,40}\d?[:*]*")


class Gathered(NamedTuple):
    inventory: Inventory
    skills: list[Skill]  # In the order of the inventory's.
    answer: Answer | None  # Any that the skills came from.
    projects: list[str]


def gather(database: Database, query: Query, folders: Sequence[str], machine: str) -> Gathered:
    context = query.context
    time = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    home = diskpath.realpath(context.home)
    given = [physical(context.typed_path(each)) for each in folders] or [context.cwd]
    scopes = list(dict.fromkeys(scope_for(folder, home) for folder in given))
    gatherer = _Gatherer(database, query.offline())
    if context.dirs and folders:
        raise SkilldbError("give folders or --dir, but not both")
    if context.dirs:
        gatherer.add_project(context.cwd)
        scopes = list(context.dirs)
    else:
        of_home = [] if context.no_home else gatherer.add_home()
        for scope in scopes:  # The list grows meanwhile.
            scopes += sorted(gatherer.add_below(scope, home).difference(scopes))
        scopes += of_home

    skills = sorted(gatherer.skills.values(), key=lambda skill: (skill.name, skill.real))
    observed = observed_since(database)
    inventory = Inventory(
        machine=machine,
        time=time,
        scopes=list(map(portable, scopes)),
        usage_since=clock.iso(min(observed.values(), default=None)),
        skills=list(gatherer.records(skills, set(observed))),
        costs=gatherer.costs,
        unseen=list(gatherer.unseen.values()),
    )
    return Gathered(inventory, skills, gatherer.answer, gatherer.projects)


class _Gatherer:
    """Each real file belongs to the first scope that has it."""

    def __init__(self, database: Database, query: Query) -> None:
        self._database = database
        self._query = query
        self._cache = os.path.dirname(query.context.cache_folder(""))
        self._facts: dict[str, tuple[str, SkillFacts]] = {}  # By the skill's real path.
        self.answer: Answer | None = None
        self.projects: list[str] = []
        self.skills: dict[str, Skill] = {}
        self.costs: list[Record] = []
        self.unseen: dict[Problem, Record] = {}

    def add_home(self) -> list[str]:
        """Returns the scopes. Which folders agents read there depends on the environment."""
        # No project applies at the top of the disk.
        collection = collect(self._database, self._query.where(cwd="/"))
        self._take(collection, HOME)
        folders = [each.path for each in collection.answer.sources if not each.remote]
        folders += [*plugins_folders(self._query.context), self._cache]
        outermost = [
            each for each in folders if not any(within(os.path.dirname(each), f) for f in folders)
        ]
        return [HOME + folder for folder in sorted(set(outermost))]

    def add_below(self, scope: str, home: str) -> set[str]:
        """Returns the projects elsewhere that links lead to."""
        found = projects_in(scope, home)
        self.note_unseen(found.problems, scope)
        for project in sorted(found.projects):
            self.add_project(project)
        if files := found.files - self.skills.keys():
            answer = self.answer or self._query.where(cwd="/").answer()
            self._take(collect_files(self._database, self._query, answer, files), scope)
        return found.linked

    def add_project(self, folder: str) -> None:
        if folder in self.projects:
            return
        self.projects.append(folder)
        collection = collect(self._database, self._query.where(cwd=folder), thorough=True)
        self._take(collection, folder)
        answer = collection.answer
        if "cursor" in answer.agents:  # It lists the skills of every package.
            everywhere = self._query.where(
                cwd=folder, search_repository=True, holding=collection.holding
            )
            answer = look_up(self._database, everywhere)
        self.costs += _costs(answer, folder)
        for nested in collection.repositories:
            self.add_project(nested)

    def _take(self, collection: Collection, scope: str) -> None:
        self.answer = collection.answer
        # The index remembers what it can no longer read, but an inventory tells what is seen now.
        skills = [skill for skill in collection.skills if not skill.faults & faults.UNREADABLE]
        new = [skill for skill in skills if skill.real not in self.skills]
        facts = SkillFacts(self._database, collection.answer, new)
        self._facts.update((skill.real, (scope, facts)) for skill in new)
        for skill in skills:
            known = self.skills.get(skill.real)
            self.skills[skill.real] = better_row(known, skill) if known else skill
        self.note_unseen(collection.unseen, scope)

    def _scope_of(self, skill: Skill) -> str:
        scope, _ = self._facts[skill.real]
        if scope == HOME or self._query.context.dirs:
            return (HOME if scope == HOME else "") + skill.origin.path
        return scope

    def note_unseen(self, problems: Sequence[Problem], scope: str) -> None:
        self._query.warn(problems)
        for each in problems:
            hides = EVERYTHING
            if each.code in _LOCAL and os.path.isabs(each.path):
                hides = each.path.removesuffix("/" + SKILL_FILE)
            elif each.code in ("not-fetched", "remote-failed"):
                hides = self._cache
            elif scope != HOME and within(each.path, scope):
                hides = scope
            record = {
                "code": each.code,
                "path": portable(each.path),
                "cause": without_quotation(each).cause,
            }
            self.unseen.setdefault(
                each, record | {"scope": portable(scope), "hides": portable(hides)}
            )

    def records(self, skills: list[Skill], observed: set[str]) -> Iterator[Record]:
        uses = last_uses(self._database)
        for skill in skills:
            _, facts = self._facts[skill.real]
            origin = facts.origin(skill)
            count, last = uses.get(skill.real, (0, None))
            paths = dict.fromkeys((skill.found_at, skill.location, *skill.also_at))
            files = facts.files[skill.real]
            yield {
                "type": "skill",
                "name": skill.name,
                "header_name": skill.file.name,
                "description": skill.file.description or "",  # An agent may take one from the body.
                "location": portable(skill.real),
                "also_at": [portable(path) for path in paths if path != skill.real],
                "scope": portable(self._scope_of(skill)),
                "source": skill.source,
                "status": skill.status,
                "agents": list(skill.agents),
                "sha256": skill.sha256,
                "files": {portable(name): files[name].sha256 for name in sorted(files)},
                "signature": facts.signatures.get(skill.sha256 or ""),
                "capabilities": sorted(set(map(_without_secrets, facts.capabilities[skill.real]))),
                "origin": origin and origin._asdict(),
                "licence": facts.licence(skill),
                "uses": count if count or not observed.isdisjoint(skill.agents) else None,
                "last_used": clock.iso(last),
            }
        for scope, facts in dict.fromkeys(self._facts.values()):
            self.note_unseen([*facts.links_not_followed(), *facts.problems], scope)


def _without_secrets(capability: str) -> str:
    """A tool's argument may be a whole command line. Only its first plain words are kept."""
    tool, bracket, argument = capability.partition("(")
    if not (bracket and capability.startswith("tool:")):
        return capability
    words = argument.removesuffix(")").split()
    kept = list(takewhile(_PLAIN_WORD.fullmatch, words[:3]))
    return capability if kept == words else f"{tool}({' '.join([*kept, '…'])})"


def _costs(answer: Answer, folder: str) -> Iterator[Record]:
    """Of the project's top folder, where a look at every package settles every name."""
    for resolution in answer.resolutions:
        is_top = resolution.plan.context.cwd == folder
        if is_top and any(skill.status == ACTIVE for skill in resolution.candidates):
            listing = listing_of(answer, resolution)
            yield {
                "type": "cost",
                "folder": portable(folder),
                "agent": resolution.plan.agent.name,
                "budget": listing.budget,
                "used": listing.used,
                "needed": listing.needed,
                "unit": listing.unit,
                "checked_against": listing.checked_against,
                "listed": dict(Counter(line.listed for line in listing.lines)),
            }
