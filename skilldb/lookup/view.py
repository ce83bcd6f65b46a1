"""The answer for one agent in one folder."""

from collections.abc import Iterable
from functools import cached_property, partial
from typing import NamedTuple

from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import Agent, SearchPlan
from skilldb.errors import NotFoundError
from skilldb.lookup import warnings
from skilldb.lookup.freshness import Checked, Refresh, read_fresh, record_config_news
from skilldb.lookup.resolve import Ranking, finish, rank
from skilldb.lookup.skill import ACTIVE, Skill, Texts
from skilldb.model import faults
from skilldb.model.context import Context
from skilldb.model.problems import Problem
from skilldb.store import reads
from skilldb.store.database import Database
from skilldb.store.store import Store


class Resolution:
    def __init__(
        self,
        agent: Agent,
        context: Context,
        disk: ConfigReader,
        plan: SearchPlan,
        checked: Checked,
        candidates: list[Skill],
        problems: list[Problem],
    ) -> None:
        self.agent, self.context, self.config, self.plan = agent, context, disk, plan
        self.checked = checked
        self.candidates = candidates  # Every file, by name, the strongest first.
        self.problems = problems

    @cached_property
    def skills(self) -> list[Skill]:
        return [skill for skill in self.candidates if skill.status == ACTIVE]

    @cached_property
    def by_name(self) -> dict[str, Skill]:
        return {skill.name: skill for skill in reversed(self.skills)}

    @cached_property
    def served(self) -> list[Skill]:
        """What an agent may be given."""
        return [skill for skill in self.skills if self.serves(skill)]

    def serves(self, skill: Skill) -> bool:
        withheld = skill.faults & self.agent.withholds or faults.may_be_private(skill.faults)
        return not (skill.permission == "deny" or withheld)

    @cached_property
    def denied_folders(self) -> list[str]:
        return [self.config.real(s.directory) for s in self.candidates if s.permission == "deny"]

    @property
    def repository(self) -> str | None:
        return self.config.worktree(self.context.cwd)

    def problems_about(self, name: str | None) -> list[Problem]:
        """Those that bear on one name: its own files', and all that are about no single file."""
        if name is None or not self.problems:
            return self.problems
        return [p for p in self.problems if self._owners.get(p.path, name) == name]

    @cached_property
    def _owners(self) -> dict[str, str]:
        return {skill.location: skill.name for skill in self.candidates}

    def near_names(self, name: str) -> list[str]:
        import difflib

        names = {known.casefold(): known for known in self.by_name}
        return [names[near] for near in difflib.get_close_matches(name.casefold(), names, n=3)]

    def not_found(self, name: str) -> NotFoundError:
        from unicodedata import normalize

        near = self.near_names(name)
        hint = f"did you mean {', '.join(near)}?" if near else "`skilldb why` looks for the cause"
        composed = normalize("NFC", name)
        for known in self.by_name:
            if normalize("NFC", known) == composed:
                hint = f"one looks the same, but is spelled {known!a} and not {name!a}"
        return NotFoundError(f"no skill named '{name}' is in effect here; {hint}")


class Query(NamedTuple):
    """Who asks, from where, and with which database."""

    store: Store
    agent: Agent
    context: Context

    def view(self, name: str | None = None) -> Resolution:
        return self.store.lookup(lambda database: look(database, self, name))

    def offline(self) -> "Query":
        return self._replace(context=self.context._replace(offline=True))

    def warn(self, problems: Iterable[Problem]) -> None:
        for problem in problems:
            self.store.warn(problem)


def new_disk(database: Database, context: Context) -> ConfigReader:
    return ConfigReader(context, partial(reads.config, database))


def look(
    database: Database, query: Query, name: str | None = None, refresh: Refresh | None = None
) -> Resolution:
    """The fresh view, of every name or of just one."""
    store, agent, context = query
    disk = new_disk(database, context)
    plan = agent.plan(disk, context)

    rankings: dict[object, Ranking] = {}

    def ranking(checked: Checked) -> Ranking:
        """One that was made during the check serves if it was made from the same rows."""
        with database.reading():
            generations = reads.generations(database, (row.id for row in checked.stored.values()))
            state = *generations.items(), *(each.format for each in checked.remotes.values())
            if state not in rankings:
                rankings.clear()
                rankings[state] = rank(database, agent, plan, checked, Texts(store), name)
        return rankings[state]

    def read(checked: Checked) -> Resolution:
        candidates = finish(ranking(checked), agent, plan, checked, name)
        problems = [
            *disk.problems,
            *plan.problems,
            *warnings.of_places(database, context, agent, plan.sources, checked, candidates),
            *warnings.of_duplicates(agent, candidates),
        ]
        return Resolution(agent, context, disk, plan, checked, candidates, problems)

    view = read_fresh(database, disk, context, plan.sources, read, refresh, prepare=ranking)
    record_config_news(database, disk, view.repository)  # An agent may read files beside a skill.
    return view
