"""The public interface. It ties the parts together, and has no logic of its own."""

import builtins
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Self, overload

import skilldb  # Result types are named through it, so that each loads only when asked for.
from skilldb import agents, diskpath, features
from skilldb.agents.config_reader import ConfigReader
from skilldb.errors import SkilldbError
from skilldb.lookup.answer import Answer
from skilldb.lookup.open_index import OpenIndex
from skilldb.lookup.query import Query
from skilldb.model.context import Context, home_in
from skilldb.model.problems import Warn, ignore
from skilldb.model.skill import Skill
from skilldb.paths import StrPath, absolute, physical
from skilldb.store.store import Store

if TYPE_CHECKING:
    from skilldb.serve.search import Searcher

Counted = Callable[[int, int], object]  # Is told how many things are done, of how many.
Cwd = StrPath | None
When = str | datetime | None  # An age such as "7d", or a date.


class Index:
    """The skills of every repository of one user. Safe to share between threads.

    With no `agent`, lookups are 0x0's where that is used and otherwise all agents', and audits
    cover all agents. `dirs` makes those folders the only sources.

    `cwd` is the folder asked about, by default the process's. The environment is read once, here.
    `on_warning` gets each problem that bears on an answer. With `events=False`, every call runs
    the freshness check.
    """

    def __init__(
        self,
        db: StrPath | None = None,
        *,
        agent: str | None = None,
        dirs: Iterable[StrPath] = (),
        no_home: bool = False,
        offline: bool = False,
        env: Mapping[str, str] | None = None,
        on_warning: Warn | None = None,
        events: bool = True,
    ) -> None:
        env = dict(os.environ if env is None else env)
        self._choice = agent or env.get("SKILLDB_AGENT") or None
        self._context = context = Context(
            "",
            home_in(env),
            env,
            no_home,
            offline,
            dirs=tuple(map(_source_folder, dirs)),
            agent_is_chosen=self._choice is not None,
            search_repository=self._choice == "cursor",
        )
        chosen = db or env.get("SKILLDB_DB")
        default = diskpath.join(context.state_folder(), "index.db")
        path = diskpath.normpath(absolute(diskpath.expanduser(chosen))) if chosen else default
        self._on_warning = on_warning
        self._store = Store(path, on_warning or ignore, is_default=path == default)
        self._use_events = events
        self._opened: dict[str | None, OpenIndex] = {}
        self._open = self._open_for(None)

    def _open_for(self, default: str | None) -> OpenIndex:
        """The lookups for the user's choice of agent, or else for `default`."""
        choice = self._choice or default
        if choice not in self._opened:
            query = Query(self._store, agents.chosen(choice) if choice else (), self._context)
            self._opened.setdefault(choice, OpenIndex(query, self._use_events))
        return self._opened[choice]

    def _audit(self, cwd: Cwd) -> Query:
        return self._open_for(agents.ALL).query(cwd)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the database and the watches. Skills already returned stay usable."""
        for opened in list(self._opened.values()):
            opened.close()
        self._store.close()

    def _answer(self, cwd: Cwd, name: str | None = None, default: str | None = None) -> Answer:
        return self._warned(self._open_for(default).answer(cwd, name), name)

    def _warned(self, answer: Answer, name: str | None = None) -> Answer:
        if self._on_warning:
            for problem in answer.problems_about(name):
                self._on_warning(problem)
        return answer

    def get(self, name: str, cwd: Cwd = None) -> Skill | None:
        """The skill in effect under this name, or None."""
        answer = self._answer(cwd, name)
        skill = answer.by_name.get(name)
        if skill:
            skill.content  # noqa: B018  # Fetched now, while the file is sure to be the same.
            if self._on_warning and (choice := answer.choice_made(skill)):
                self._on_warning(choice)
        return skill

    def require(self, name: str, cwd: Cwd = None) -> Skill:
        """Like `get`, but raises NotFoundError, whose message suggests near names."""
        if skill := self.get(name, cwd):
            return skill
        raise self._open.answer(cwd).not_found(name)

    def list(self, cwd: Cwd = None, *, all: bool = False) -> builtins.list[Skill]:
        """The skills in effect, by name. `all` adds the files that are not."""
        query = self._open.query(cwd)
        if all and len(query.agents_in(ConfigReader(query.context))) > 1:
            return [*self._warned(query.where(search_repository=True).answer()).candidates]
        answer = self._answer(cwd)
        if self._on_warning and not answer.skills and not answer.is_merged:
            query.warn(features.comparison.hint(query, answer))
        return [*(answer.candidates if all else answer.skills)]

    def more_for_others(self, cwd: Cwd = None) -> dict[str, int]:
        """For each agent that `list` left out unasked, how many further skills it has here."""
        if self._choice:
            return {}
        return features.comparison.more_for_others(self._open.query(cwd))

    def permissions(self, cwd: Cwd = None) -> builtins.list[skilldb.Rule]:
        """The `external_directory` rules that the agent adds for its skills."""
        answer = self._answer(cwd, default=agents.REFERENCE)
        return features.permissions.rules(answer, self._store.warn)

    def check_permission(self, path: StrPath, cwd: Cwd = None) -> Skill | None:
        """The skill whose folder opens this path to the agent, or None."""
        answer = self._answer(cwd, default=agents.REFERENCE)
        return features.permissions.opener(answer, diskpath.slashed(os.fspath(path)))

    def remote_status(self, cwd: Cwd = None) -> builtins.list[skilldb.RemoteStatus]:
        """The cache metadata of each URL source. Makes no request."""
        return features.remotes.status(self._open.query(cwd))

    def remote_refresh(
        self, url: str | None = None, cwd: Cwd = None, *, progress: skilldb.Progress | None = None
    ) -> builtins.list[skilldb.Difference]:
        """Ask one URL source, or all, now, and return what changed."""
        return features.remotes.refresh(self._open.query(cwd), url, progress)

    def remote_publish(
        self, out: StrPath, cwd: Cwd = None, *, format: str = "0x0"
    ) -> skilldb.Published:
        """Write the skills of `dirs` to `out` as a static site, in format "0x0" or "0.2.0"."""
        return features.publisher.publish(self._audit(cwd), out, format)

    def why(self, name_or_path: StrPath, cwd: Cwd = None) -> skilldb.Explanation:
        """The winner, what it shadows and by which rule; or why a file is not in effect."""
        return features.explanation.why(self._audit(cwd), diskpath.slashed(os.fspath(name_or_path)))

    def scan(
        self, cwd: Cwd = None, *, all: bool = False, rehash: bool = False
    ) -> builtins.list[skilldb.Difference]:
        """What changed since the last scan from here, or with `all` of this repository."""
        return features.scan.scan(self._audit(cwd), all, rehash)

    def log(
        self,
        name: str | None = None,
        cwd: Cwd = None,
        *,
        since: When = None,
        until: When = None,
        limit: int | None = None,
        patch: bool = False,
        everywhere: bool = False,
    ) -> builtins.list[skilldb.Change]:
        """The history of this repository and of the sources here, the newest first."""
        return features.log.log(self._audit(cwd), name, since, until, limit, patch, everywhere)

    @overload
    def provenance(
        self,
        name: StrPath,
        cwd: Cwd = None,
        *,
        upstream: StrPath | None = None,
        patch: bool = False,
    ) -> skilldb.Provenance: ...

    @overload
    def provenance(
        self,
        name: None = None,
        cwd: Cwd = None,
        *,
        upstream: StrPath | None = None,
        patch: bool = False,
    ) -> builtins.list[skilldb.ProvenanceRow]: ...

    def provenance(
        self,
        name: StrPath | None = None,
        cwd: Cwd = None,
        *,
        upstream: StrPath | None = None,
        patch: bool = False,
    ) -> skilldb.Provenance | builtins.list[skilldb.ProvenanceRow]:
        """Where the skill with this name or path came from. With none, a row for every skill."""
        repository = _text(upstream)
        if name is None:
            return features.table.table(self._audit(cwd), repository, patch)
        return features.one_skill.provenance(
            self._audit(cwd), diskpath.slashed(os.fspath(name)), repository, patch
        )

    def copies(
        self, name: StrPath | None = None, cwd: Cwd = None, *, patch: bool = False
    ) -> builtins.list[skilldb.Family]:
        """The families of copies in the repository and the home, or those of one skill."""
        return features.copies.copies(self._audit(cwd), _text(name), patch)

    def shadows(self, cwd: Cwd = None, *, all: bool = False) -> builtins.list[skilldb.Repeat]:
        """The names that are defined more than once."""
        return features.shadows.shadows(self._audit(cwd), all)

    def where(
        self,
        sha256_or_file: StrPath | None = None,
        cwd: Cwd = None,
        *,
        name: str | None = None,
        text: str | None = None,
        origin: str | None = None,
        like: StrPath | None = None,
    ) -> skilldb.Sightings:
        """A list of every place that has or had a skill which fits all that is given."""
        wanted = features.finding.Wanted(_text(sha256_or_file), name, text, origin, _text(like))
        return features.finding.where(self._audit(cwd), wanted)

    def cost(
        self, cwd: Cwd = None, *, context_window: int | None = None
    ) -> builtins.list[skilldb.AgentCost]:
        """For each agent that has skills here, what it tells its model of them."""
        return features.cost.cost(self._audit(cwd), context_window)

    def usage(self, cwd: Cwd = None, *, since: When = None) -> skilldb.Usage:
        """Read what is new in the agents' transcripts, and count each skill's uses."""
        return features.summary.usage(self._audit(cwd), since)

    def export(
        self,
        folders: StrPath | Iterable[StrPath] = (),
        cwd: Cwd = None,
        *,
        machine: str | None = None,
        format: str = "jsonl",
    ) -> skilldb.Export:
        """The inventory of the home and these folders, as jsonl, csv, cyclonedx or html."""
        if isinstance(folders, str | os.PathLike):
            folders = [folders]
        return features.exporter.export(
            self._audit(cwd),
            [diskpath.slashed(os.fspath(each)) for each in folders],
            machine,
            format,
        )

    def doctor(
        self, cwd: Cwd = None, *, all: bool = False, policy: StrPath | None = None
    ) -> skilldb.Findings:
        """A list of every problem, errors first, which also says how many files were checked."""
        file = None if policy is None else absolute(policy)
        return features.checkup.doctor(self._audit(cwd), all, file)

    def doctor_fix(
        self, cwd: Cwd = None, *, all: bool = False, dry_run: bool = False
    ) -> builtins.list[skilldb.Mending]:
        """Mend the headers that have one plain meaning, and return each edit, made or not."""
        return features.fixing.fix(self._audit(cwd), all, dry_run)

    def sql(self, query: str, cwd: Cwd = None) -> skilldb.Table:
        """Run a read-only query over the views of docs/schema.md."""
        return features.database.sql(self._open.query(cwd), query)

    def agents(self, cwd: Cwd = None) -> builtins.list[skilldb.AgentsRow]:
        """Each name, with the skill that each agent has under it."""
        return features.comparison.table(self._audit(cwd))

    def db_status(self) -> skilldb.DatabaseStatus:
        """The database's path, size, revision and row counts. Changes nothing."""
        return features.database.status(self._store)

    def db_upgrade(self) -> skilldb.DatabaseStatus:
        """Apply the migrations now, as first use would."""
        return features.database.upgrade(self._store)

    def db_check(self) -> builtins.list[str]:
        """What is wrong with the database; empty if nothing is."""
        return features.database.check(self._store)

    def db_backup(self, file: StrPath) -> None:
        """Write a consistent copy to a file that does not exist yet."""
        features.database.backup(self._store, diskpath.normpath(absolute(file)))

    def db_rebuild(self) -> skilldb.DatabaseStatus:
        """Read and parse every known source again. History stays."""
        return features.database.rebuild(self._open.query("/"))

    def db_gc(
        self, cwd: Cwd = None, *, older_than: When = None, dry_run: bool = False
    ) -> skilldb.Collected:
        """Drop vanished sources and unused cache copies, and history only with `older_than`."""
        return features.gc.collect(self._open.query(cwd), older_than, dry_run)

    def lock(self, cwd: Cwd = None) -> skilldb.Locked:
        """Write skilldb.lock at the worktree root."""
        return features.gate.lock(self._open.query(cwd))

    def verify(self, cwd: Cwd = None, *, local: bool = False) -> builtins.list[skilldb.Difference]:
        """How the repository differs from its lock."""
        return features.gate.verify(self._open.query(cwd), local)

    def diff(
        self, base: str, head: str | None = None, cwd: Cwd = None, *, worktree: bool = False
    ) -> builtins.list[skilldb.Difference]:
        """What happens to the skills from `base` to `head`, or on HEAD since it left `base`."""
        return features.diff.diff(self._open.query(cwd), base, head, worktree)

    def _searcher(self, lexical: bool, progress: Counted | None = None) -> Searcher:
        folder = None if lexical else features.model_files.folder_for(self._context)
        return features.search.Searcher(self._store, folder, progress=progress)

    def search(
        self,
        query: str,
        cwd: Cwd = None,
        *,
        limit: int = 10,
        lexical: bool = False,
        progress: Counted | None = None,
    ) -> builtins.list[skilldb.Hit]:
        """The skills that best match, without denied ones. `lexical` goes by words alone."""
        return self._searcher(lexical, progress).search(self._answer(cwd).served, query, limit)

    def search_setup(self, folder: StrPath | None = None) -> str:
        """Fetch the model that searches by meaning, or copy it from a folder. Returns its place."""
        return features.model_files.set_up(self._context, _text(folder))

    def prompt(
        self,
        cwd: Cwd = None,
        *,
        budget: int | None = None,
        task: str | None = None,
        lexical: bool = False,
    ) -> skilldb.Prompt:
        """The <available_skills> block in at most `budget` characters, those for `task` first."""
        skills = self._answer(cwd).served
        ranked = self._searcher(lexical).rank(skills, task) if task else []
        return features.prompt.prompt(skills, [skill for skill, _ in ranked], budget)

    def watch(self, cwd: Cwd = None) -> Iterator[skilldb.Difference]:
        """Changes from now on, as they happen. It ends when the Index is closed."""
        return features.watch.watch(self._open_for(agents.ALL), cwd)

    def serve_mcp(self, cwd: Cwd = None, *, lexical: bool = False) -> None:
        """Serve MCP on standard input and output until the client leaves."""
        folder = features.folder.lasting_folder(cwd)  # Before the slow import below.
        try:
            serve = features.mcp.serve
        except ImportError:
            hint = 'run `pip install ".[mcp]"` in a clone'
            raise SkilldbError(f"MCP needs an extra: {hint}") from None
        # Decided once, so that a folder which comes or goes does not swap all the skills.
        query = self._open.query(folder)
        answering = query.agents_in(ConfigReader(query.context))
        default = agents.ALL if len(answering) > 1 else agents.REFERENCE
        serve(self._searcher(lexical), lambda: self._answer(folder, default=default))


def _source_folder(given: StrPath) -> str:
    return physical(diskpath.expanduser(given))


def _text(path: StrPath | None) -> str | None:
    return None if path is None else diskpath.slashed(os.fspath(path))
