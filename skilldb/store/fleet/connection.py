"""Opening a fleet's database, and all that differs between SQLite and PostgreSQL."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from operator import itemgetter
from typing import Any, Literal

from sqlalchemy import URL, Table, create_engine, inspect, make_url, text
from sqlalchemy import Connection as Connection
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError

from skilldb import diskpath
from skilldb.errors import DatabaseError, SkilldbError
from skilldb.store import user_sql
from skilldb.store.database import connect
from skilldb.store.fleet.schema import REVISION, VERSION_TABLE, VIEWS, metadata
from skilldb.store.upgrade import ALEMBIC_LOCK, alembic_config

# Several may add at once. Whatever removes or rebuilds needs the database alone.
Purpose = Literal["reading", "adding", "alone"]
_LOCK_KEY = 0x736B696C6C6462
_LOCKS = {"adding": "pg_advisory_xact_lock_shared", "alone": "pg_advisory_xact_lock"}
_WAIT_SECONDS, _CONNECT_SECONDS = 600, 10


class FleetDatabase:
    """`target` is a URL, or the path of a SQLite file. No error shows the URL's password."""

    def __init__(self, target: str) -> None:
        url = _parsed(target)
        self.path = url.database if url.drivername == "sqlite" else None
        self._secrets = [str(each) for each in (url.password, url.query.get("password")) if each]
        port = f":{url.port}" if url.port else ""
        self.shown = self.path or f"postgresql://{url.host or ''}{port}/{url.database or ''}"
        options: dict[str, Any] = {"timeout": _WAIT_SECONDS, "isolation_level": None}
        if self.path is None:
            options = (
                {} if "connect_timeout" in url.query else {"connect_timeout": _CONNECT_SECONDS}
            )
        try:
            self._engine = create_engine(url, connect_args=options, hide_parameters=True)
        except ImportError:
            hint = 'run `pip install ".[postgres]"` in a clone'
            raise SkilldbError(f"PostgreSQL needs an extra: {hint}") from None
        self._is_ready = False

    def close(self) -> None:
        self._engine.dispose()

    def insert_unless_there(self, table: Table) -> Any:
        dialect = sqlite if self.path else postgresql
        return dialect.insert(table).on_conflict_do_nothing()

    def insert_many(self, connection: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
        """All rows have the same keys. PostgreSQL takes them faster by COPY."""
        if self.path:
            connection.execute(table.insert(), rows)
            return
        import psycopg

        columns = list(rows[0])
        statement = f"COPY {table.name} ({', '.join(columns)}) FROM STDIN"
        driver: Any = connection.connection.driver_connection
        try:
            with driver.cursor() as cursor, cursor.copy(statement) as copy:
                for values in map(itemgetter(*columns), rows):
                    copy.write_row(values)
        except psycopg.Error as error:
            raise DatabaseError(self._cause(error), self.shown) from None

    @contextmanager
    def transaction(self, purpose: Purpose) -> Iterator[Connection]:
        with self._own_errors():
            self._prepare()
            with self._begun(purpose) as connection:
                yield connection

    @contextmanager
    def _begun(self, purpose: Purpose) -> Iterator[Connection]:
        with self._engine.begin() as connection:
            if self.path:
                connection.exec_driver_sql("BEGIN" if purpose == "reading" else "BEGIN IMMEDIATE")
            elif purpose in _LOCKS:
                connection.exec_driver_sql(f"SELECT {_LOCKS[purpose]}({_LOCK_KEY})")
            yield connection

    @contextmanager
    def _own_errors(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            raise DatabaseError(self._cause(error.orig), self.shown) from None

    def _cause(self, error: BaseException | None) -> str:
        cause = str(error).strip().partition("\n")[0]
        for secret in self._secrets:
            cause = cause.replace(secret, "***")
        return cause

    def _prepare(self) -> None:
        if self._is_ready:
            return
        if self.path and not os.path.exists(self.path):
            connect(self.path).close()  # That makes it for its owner alone.
        with self._begun("reading") as connection:
            is_current = self._revision(connection) == REVISION
        if not is_current:
            from alembic import command

            with ALEMBIC_LOCK, self._begun("alone") as connection:
                self._revision(connection)  # Another process may have come first.
                command.upgrade(alembic_config(connection, "skilldb.migrations.fleet"), REVISION)
        self._is_ready = True

    def _revision(self, connection: Connection) -> str | None:
        tables = set(inspect(connection).get_table_names())
        if VERSION_TABLE not in tables:
            if tables if self.path else tables & {*metadata.tables, *VIEWS}:
                raise DatabaseError("this is no fleet's database, so it was left alone", self.shown)
            return None
        revision: str = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
        if revision > REVISION:
            cause = f"it is from a newer skilldb (revision {revision}); upgrade skilldb"
            raise DatabaseError(cause, self.shown)
        return revision

    def erase_traces(self) -> None:
        """Deleted rows linger in a SQLite file's free pages. A server reclaims them by itself."""
        if self.path:
            with self._own_errors(), self._engine.connect() as connection:
                connection.exec_driver_sql("VACUUM")

    def user_query(self, query: str) -> user_sql.Table:
        """Run a user's SQL, which can only read."""
        with self._own_errors():
            self._prepare()
            if self.path:
                with closing(user_sql.read_only(self.path)) as file:
                    return user_sql.guarded(file, query, VIEWS)
            with self._engine.connect() as connection:
                connection.exec_driver_sql("SET TRANSACTION READ ONLY")
                return self._through_cursor(connection.connection.driver_connection, query)

    def _through_cursor(self, driver: Any, query: str) -> user_sql.Table:
        """A named cursor takes one query and nothing else, so no text can end the transaction."""
        import psycopg

        try:
            with driver.cursor("user_query") as cursor:
                cursor.execute(query)
                return user_sql.Table([each.name for each in cursor.description], cursor.fetchall())
        except psycopg.Error as error:
            raise user_sql.failed(self._cause(error), VIEWS) from None


def is_url(target: str) -> bool:
    """Also true of a mistyped one, which must not be shown or created as a file."""
    return bool(re.search(r"://|password=|^\w\w+:.*@", target))


def _parsed(target: str) -> URL:
    if not is_url(target):
        return URL.create("sqlite", database=diskpath.abspath(target))
    url = None
    with suppress(ArgumentError, ValueError):
        url = make_url(target)
    kind = url.get_backend_name() if url else None
    if url and kind == "sqlite" and url.database:
        return URL.create("sqlite", database=diskpath.abspath(url.database))
    # With a sign that is not escaped, a piece of the password would pass for the host or the path.
    if url and kind in ("postgresql", "postgres") and target.count("@") <= bool(url.username):
        return url.set(drivername="postgresql+psycopg")
    raise SkilldbError(
        "the fleet is a file's path, or postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
        "in which a sign such as @ or / is written as %40 or %2F"
    )
