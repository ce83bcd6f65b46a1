"""The public interface. It ties the parts together, and loads each only when it is called."""

from __future__ import annotations

import builtins
import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Self

from skilldb import agents
from skilldb.errors import SkilldbError
from skilldb.lookup.live import LiveViews
from skilldb.model.context import Context
from skilldb.model.problems import ignore
from skilldb.paths import StrPath, absolute
from skilldb.store.store import Store

if TYPE_CHECKING:
    from datetime import datetime

    from skilldb.admin.database import Collected, Status
    from skilldb.audit.comparison import AgentsRow
    from skilldb.audit.provenance import Provenance
    from skilldb.audit.remotes import RemoteStatus
    from skilldb.audit.shadows import Repeat
    from skilldb.audit.why import Explanation
    from skilldb.changes.differences import Difference
    from skilldb.changes.log import Change, Sighting
    from skilldb.lookup.permissions import Rule
    from skilldb.lookup.skill import Skill
    from skilldb.lookup.view import Resolution
    from skilldb.model.problems import Problem, Warn
    from skilldb.remote.fetch import Progress
    from skilldb.review.gate import Locked
    from skilldb.serve.prompt import Prompt
    from skilldb.serve.search import Hit
    from skilldb.store.user_sql import Table

    Cwd = StrPath | None
    When = str | datetime | None


class Index:
    """The skills of every repository of one user. Safe to share between threads.

    `cwd` is the folder asked about, by default the process's. The environment is read once, here.
    `on_warning` gets each problem that bears on an answer. With `events=False`, every call runs
    the freshness check.
    """

    def __init__(
        self,
        db: StrPath | None = None,
        *,
        agent: str | None = None,
        no_home: bool = False,
        offline: bool = False,
        env: Mapping[str, str] | None = None,
        on_warning: Warn | None = None,
        events: bool = True,
    ) -> None:
        env = dict(os.environ if env is None else env)
        home = os.path.abspath(env.get("HOME") or os.path.expanduser("~"))
        context = Context("", home, env, no_home, offline)
        chosen = db or env.get("SKILLDB_DB")
        default = os.path.join(context.xdg("XDG_STATE_HOME", ".local/state"), "skilldb", "index.db")
        path = os.path.normpath(absolute(os.path.expanduser(chosen))) if chosen else default
        rules = agents.named(agent or env.get("SKILLDB_AGENT") or agents.DEFAULT)
        self._on_warning = on_warning
        self._store = Store(path, on_warning or ignore, is_default=path == default)
        self._views = LiveViews(self._store, rules, context, events)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the database and the watches. Skills already returned stay usable."""
        self._views.close()
        self._store.close()

    def _view(self, cwd: Cwd, name: str | None = None) -> Resolution:
        view = self._views.view(cwd, name)
        if self._on_warning:
            for problem in view.problems_about(name):
                self._on_warning(problem)
        return view

    def get(self, name: str, cwd: Cwd = None) -> Skill | None:
        """The skill in effect under this name, or None."""
        skill = self._view(cwd, name).by_name.get(name)
        if skill:
            skill.texts.value("body", skill)
        return skill

    def require(self, name: str, cwd: Cwd = None) -> Skill:
        """Like `get`, but raises NotFoundError, whose message suggests near names."""
        if skill := self.get(name, cwd):
            return skill
        raise self._views.view(cwd).not_found(name)

    def list(self, cwd: Cwd = None, *, all: bool = False) -> builtins.list[Skill]:
        """The skills in effect, by name. `all` adds shadowed, skipped and disabled files."""
        view = self._view(cwd)
        if self._on_warning and not view.skills:
            from skilldb.audit.comparison import hint

            query = self._views.query(cwd)
            query.warn(hint(query))
        return [*(view.candidates if all else view.skills)]

    def permissions(self, cwd: Cwd = None) -> builtins.list[Rule]:
        """The `external_directory` rules that the agent adds for its skills."""
        from skilldb.lookup.permissions import rules

        return rules(self._view(cwd), self._store.warn)

    def check_permission(self, path: StrPath, cwd: Cwd = None) -> Skill | None:
        """The skill whose folder opens this path to the agent, or None."""
        from skilldb.lookup.permissions import opener

        return opener(self._view(cwd), os.fspath(path))

    def remote_status(self, cwd: Cwd = None) -> builtins.list[RemoteStatus]:
        """The cache metadata of each URL source. Makes no request."""
        from skilldb.audit.remotes import status

        return status(self._views.query(cwd))

    def remote_refresh(
        self, url: str | None = None, cwd: Cwd = None, *, progress: Progress | None = None
    ) -> builtins.list[Difference]:
        """Ask one URL source, or all, now, and return what changed."""
        from skilldb.audit.remotes import refresh

        return refresh(self._views.query(cwd), url, progress)

    def why(self, name_or_path: StrPath, cwd: Cwd = None) -> Explanation:
        """The winner, what it shadows and by which rule; or why a file is not in effect."""
        from skilldb.audit.why import why

        return why(self._views.query(cwd), os.fspath(name_or_path))

    def scan(
        self, cwd: Cwd = None, *, all: bool = False, rehash: bool = False
    ) -> builtins.list[Difference]:
        """What changed since the last scan from here, or with `all` of this repository."""
        from skilldb.changes.scan import scan

        return scan(self._views.query(cwd), all, rehash)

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
    ) -> builtins.list[Change]:
        """The history of this repository and of the sources here, the newest first."""
        from skilldb.changes.log import log
        from skilldb.clock import moment

        start, end = (moment(when) if when else None for when in (since, until))
        return log(self._views.query(cwd), name, start, end, limit, patch, everywhere)

    def provenance(self, name: str, cwd: Cwd = None) -> Provenance:
        """Where the skill in effect under this name came from."""
        from skilldb.audit.provenance import provenance

        return provenance(self._views.query(cwd), name)

    def shadows(self, cwd: Cwd = None, *, all: bool = False) -> builtins.list[Repeat]:
        """The names that are defined more than once."""
        from skilldb.audit.shadows import shadows

        return shadows(self._views.query(cwd), all)

    def where(self, sha256_or_file: StrPath, cwd: Cwd = None) -> builtins.list[Sighting]:
        """Every place and time at which this content was indexed."""
        from skilldb.changes.log import where

        return where(self._views.query(cwd), os.fspath(sha256_or_file))

    def doctor(self, cwd: Cwd = None, *, all: bool = False) -> builtins.list[Problem]:
        """Every problem, errors first."""
        from skilldb.audit.doctor import doctor

        return doctor(self._views.query(cwd), all)

    def sql(self, query: str, cwd: Cwd = None) -> Table:
        """Run a read-only query over the views of docs/schema.md."""
        from skilldb.admin.database import sql

        return sql(self._views.query(cwd), query)

    def agents(self, cwd: Cwd = None) -> builtins.list[AgentsRow]:
        """Each name, with the skill that each agent has under it."""
        from skilldb.audit.comparison import table

        return table(self._views.query(cwd))

    def db_status(self) -> Status:
        """The database's path, size, revision and row counts. Changes nothing."""
        from skilldb.admin.database import status

        return status(self._store)

    def db_upgrade(self) -> Status:
        """Apply the migrations now, as first use would."""
        from skilldb.admin.database import upgrade

        return upgrade(self._store)

    def db_check(self) -> builtins.list[str]:
        """What is wrong with the database; empty if nothing is."""
        from skilldb.admin.database import check

        return check(self._store)

    def db_backup(self, file: StrPath) -> None:
        """Write a consistent copy to a file that does not exist yet."""
        from skilldb.admin.database import backup

        backup(self._store, os.path.normpath(absolute(file)))

    def db_rebuild(self) -> Status:
        """Read and parse every known source again. History stays."""
        from skilldb.admin.database import rebuild

        return rebuild(self._views.query(os.sep))

    def db_gc(
        self, cwd: Cwd = None, *, older_than: When = None, dry_run: bool = False
    ) -> Collected:
        """Drop vanished sources and unused cache copies, and history only with `older_than`."""
        from skilldb.admin.database import collect
        from skilldb.clock import moment

        return collect(self._views.query(cwd), moment(older_than) if older_than else None, dry_run)

    def lock(self, cwd: Cwd = None) -> Locked:
        """Write skilldb.lock at the worktree root."""
        from skilldb.review.gate import lock

        return lock(self._views.query(cwd))

    def verify(self, cwd: Cwd = None, *, local: bool = False) -> builtins.list[Difference]:
        """How the repository differs from its lock."""
        from skilldb.review.gate import verify

        return verify(self._views.query(cwd), local)

    def diff(
        self, base: str, head: str | None = None, cwd: Cwd = None
    ) -> builtins.list[Difference]:
        """What happens to the skills from `base` to `head`, or on HEAD since it left `base`."""
        from skilldb.review.diff import diff

        return diff(self._views.query(cwd), base, head)

    def search(self, query: str, cwd: Cwd = None, *, limit: int = 10) -> builtins.list[Hit]:
        """The skills that best match, without denied ones."""
        from skilldb.serve.search import search

        return search(self._store, self._view(cwd).served, query, limit)

    def prompt(
        self, cwd: Cwd = None, *, budget: int | None = None, task: str | None = None
    ) -> Prompt:
        """The <available_skills> block in at most `budget` characters, those for `task` first."""
        from skilldb.serve.prompt import prompt

        return prompt(self._store, self._view(cwd).served, task, budget)

    def watch(self, cwd: Cwd = None) -> Iterator[Difference]:
        """Changes from now on, as they happen. It ends when the Index is closed."""
        from skilldb.changes.watch import watch

        return watch(self._views, cwd)

    def serve_mcp(self, cwd: Cwd = None) -> None:
        """Serve MCP on standard input and output until the client leaves."""
        from skilldb.serve.folder import lasting_folder

        folder = lasting_folder(cwd)  # First, as the folder may vanish during the slow import.
        try:
            from skilldb.serve.mcp import serve
        except ImportError:
            raise SkilldbError(
                'MCP needs an extra: run `pip install ".[mcp]"` in a clone'
            ) from None

        serve(self._store, lambda: self._view(folder))
