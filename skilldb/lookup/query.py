"""One lookup: plan, sync and resolve, in a row."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import Agent, SearchPlan
from skilldb.errors import ConfigError
from skilldb.lookup.answer import Answer
from skilldb.lookup.resolve import resolve
from skilldb.lookup.sync import record_config_changes, sync
from skilldb.lookup.texts import StoredTexts
from skilldb.model.context import Context
from skilldb.model.problems import Problem, bad_config
from skilldb.model.source import SourceKey
from skilldb.store import configs
from skilldb.store.database import Database
from skilldb.store.sources import SourceContents
from skilldb.store.store import Store

if TYPE_CHECKING:
    from skilldb.lookup.remotes import Refresh


class Query(NamedTuple):
    """For which agents a question is asked, from where, and of which database."""

    store: Store
    agents: tuple[Agent, ...]
    context: Context

    def answer(self, name: str | None = None) -> Answer:
        """Look up every name, or one, in memory if the database fails."""
        return self.store.lookup(partial(look_up, query=self, name=name))

    @property
    def outlives_broken_config(self) -> bool:
        """One agent's broken config file must not stop the answer for the others."""
        return len(self.agents) > 1 and not self.context.fence

    def where(self, **changes: object) -> "Query":
        """The same question in a changed context."""
        return self._replace(context=self.context._replace(**changes))  # type: ignore[arg-type]

    def offline(self) -> "Query":
        return self.where(offline=True)

    def warn(self, problems: Iterable[Problem]) -> None:
        for problem in problems:
            self.store.warn(problem)


def config_reader(database: Database, context: Context) -> ConfigReader:
    """A reader that parses only the config files that have changed since the database saw them."""
    return ConfigReader(context, partial(configs.load, database))


def look_up(
    database: Database,
    query: Query,
    name: str | None = None,
    refresh: "Refresh | None" = None,
    watched: Mapping[SourceKey, SourceContents] | None = None,
) -> Answer:
    """The fresh answer for every name, or for just one."""
    context = query.context
    config = config_reader(database, context)
    texts = StoredTexts(query.store, database)
    names = None if name is None else {name}

    plans = [_plan_or_warn(agent, config, query) for agent in query.agents]
    sources = [source for each in plans for source in each.sources]
    synced = sync(database, config, context, sources, refresh, watched)
    resolutions = [resolve(each, config, synced, texts, names) for each in plans]

    # An agent may have read config files that lie beside a skill.
    record_config_changes(database, config, config.worktree(context.cwd))
    return Answer(context, config, synced, resolutions)


def plan(agent: Agent, config: ConfigReader, context: Context) -> SearchPlan:
    """The agent's sources in order. Raises ConfigError for a file that the agent would choke on."""
    found = agent.plan(config, context)
    if context.include_unread:
        unread = [each.source for each in found.unread if not each.source.entry]
        found = found._replace(sources=found.sources + unread)
    return found


def _plan_or_warn(agent: Agent, config: ConfigReader, query: Query) -> SearchPlan:
    try:
        return plan(agent, config, query.context)
    except ConfigError as error:
        if not query.outlives_broken_config:
            raise
        return SearchPlan(agent, query.context, [], [bad_config(error)])
