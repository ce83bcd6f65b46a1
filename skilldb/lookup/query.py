"""One lookup: plan, sync and resolve, in a row."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from skilldb import agents
from skilldb.agents import zeroxzero
from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import Agent, SearchPlan
from skilldb.errors import ConfigError
from skilldb.lookup.answer import Answer
from skilldb.lookup.resolve import resolve
from skilldb.lookup.sync import Synced, record_config_changes, sync
from skilldb.lookup.texts import StoredTexts
from skilldb.lookup.verdicts import SourceVerdicts, verdicts_for
from skilldb.model.context import Context
from skilldb.model.problems import Problem, bad_config
from skilldb.model.source import Reach, Source, SourceKey
from skilldb.store import configs
from skilldb.store.database import Database
from skilldb.store.sources import SourceContents
from skilldb.store.store import Store

if TYPE_CHECKING:
    from skilldb.lookup.remotes import Refresh


class Query(NamedTuple):
    """For which agents a question is asked, from where, and of which database."""

    store: Store
    agents: tuple[Agent, ...]  # With none, the folder decides: see `agents_in`.
    context: Context

    def answer(self, name: str | None = None) -> Answer:
        """Look up every name, or one, in memory if the database fails."""
        return self.store.lookup(partial(look_up, query=self, name=name))

    def agents_in(self, config: ConfigReader) -> tuple[Agent, ...]:
        """Those chosen. Or else 0x0 where it is used, and anywhere else all."""
        if self.agents:
            return self.agents
        return (zeroxzero.AGENT,) if zeroxzero.is_used(config, self.context) else agents.every()

    @property
    def outlives_broken_config(self) -> bool:
        """One agent's broken config file must not stop the answer for the others."""
        return len(self.agents) > 1 and not self.context.fence

    def where(self, **changes: object) -> Query:
        """The same question in a changed context."""
        return self._replace(context=self.context._replace(**changes))  # type: ignore[arg-type]

    def offline(self) -> Query:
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
    refresh: Refresh | None = None,
    watched: Mapping[SourceKey, SourceContents] | None = None,
) -> Answer:
    """The fresh answer for every name, or for just one."""
    context = query.context
    config = config_reader(database, context)
    query = query._replace(agents=query.agents_in(config))
    texts = StoredTexts(query.store, database)

    plans = [plan_or_warn(agent, config, query) for agent in query.agents]
    plans, synced = sync_plans(database, config, context, plans, refresh, watched)
    searched = [verdicts_for(each, config, synced, texts) for each in plans]
    names = None if name is None else _with_other_names(name, searched)
    resolutions = []
    for each, verdicts in zip(plans, searched, strict=True):
        resolutions.append(resolve(each, verdicts, synced, names))

    # An agent may have read config files that lie beside a skill.
    record_config_changes(database, config, config.worktree(context.cwd))
    return Answer(context, config, synced, resolutions)


def sync_plans(
    database: Database,
    config: ConfigReader,
    context: Context,
    plans: list[SearchPlan],
    refresh: Refresh | None = None,
    watched: Mapping[SourceKey, SourceContents] | None = None,
) -> tuple[list[SearchPlan], Synced]:
    """Sync the plans' sources, and then those that lie within them. Returns the whole plans."""
    sources = [source for each in plans for source in each.sources]
    synced = sync(database, config, context, sources, refresh, watched)

    whole_plans = []
    further: list[Source] = []
    for each in plans:
        if each.nested_sources:
            nested = each.nested_sources(lambda source: synced.contents[source.key].snapshot)
            each = each._replace(sources=nested + each.sources)
            further += [source for source in nested if source.key not in synced.contents]
        whole_plans.append(each)
    if further:
        synced.contents.update(sync(database, config, context, further, watched=watched).contents)
    return whole_plans, synced


def _with_other_names(name: str, searched: list[list[SourceVerdicts]]) -> set[str]:
    """The name, and those under which other agents may know the same files."""
    if len(searched) == 1:
        return {name}
    everything = [verdicts for each in searched for verdicts in each]
    hashes = {skill.sha256 for verdicts in everything for skill in verdicts.named({name})}
    return {name} | {skill.name for each in everything for skill in each.with_hashes(hashes)}


def plan(agent: Agent, config: ConfigReader, context: Context) -> SearchPlan:
    """The agent's sources in order. Raises ConfigError for a file that the agent would choke on."""
    found = agent.plan(config, context)
    if context.dirs:
        sources = [Source("path", folder, folder, reach=Reach()) for folder in context.dirs]
        return SearchPlan(
            agent, context, sources, permission=found.permission, switched_off=found.switched_off
        )
    if not context.agent_is_chosen and agent is not zeroxzero.AGENT:
        found = found._replace(sources=[_without_requests(source) for source in found.sources])
    return found


def _without_requests(source: Source) -> Source:
    """A cloned project must not make skilldb call a server for an agent that nobody uses."""
    if source.remote is None or source.remote.personal:
        return source
    return source._replace(remote=source.remote._replace(cache_only=True))


def plan_or_warn(agent: Agent, config: ConfigReader, query: Query) -> SearchPlan:
    """As `plan`. But among several agents, one with a broken config gets an empty plan."""
    try:
        return plan(agent, config, query.context)
    except ConfigError as error:
        if not query.outlives_broken_config:
            raise
        return SearchPlan(agent, query.context, [], [bad_config(error)])
