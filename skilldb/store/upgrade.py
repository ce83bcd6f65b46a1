"""Creating the schema, and moving a database along the Alembic revisions."""

import os
import threading
import weakref
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from skilldb.errors import DatabaseError
from skilldb.store.database import APPLICATION_ID, REVISION, Database

if TYPE_CHECKING:
    from alembic.config import Config
    from sqlalchemy import Connection

PAGE_SIZE = 16384  # Most texts then fit on one page.
ALEMBIC_LOCK = threading.Lock()  # Alembic keeps its state in globals.


def alembic_config(connection: Connection, package: str = "skilldb.migrations") -> Config:
    """Alembic's settings for running the shipped migrations on this connection."""
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    folder = import_module(package).__path__[0]
    config.set_main_option("script_location", folder.replace("%", "%%"))
    return config


def upgrade(database: Database, revision: str = REVISION) -> None:
    """Apply the migrations up to `revision`."""
    _refuse_newer(database)
    # Check first: a migration would copy damaged rows, and give them valid checksums.
    if database.revision() and database.rows("PRAGMA integrity_check(1)") != [("ok",)]:
        raise database.damaged("it fails SQLite's integrity check")
    from alembic import command

    config = alembic_config(database.core)
    database.raw.execute(f"PRAGMA page_size = {PAGE_SIZE}")
    # Another process may be upgrading too, so the revision is read again under the write lock.
    with ALEMBIC_LOCK, database.writing():
        _refuse_newer(database)
        if database.revision() is None and database.path:
            with suppress(OSError):
                os.chmod(database.path, 0o600)
        database.raw.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        database.core.begin()  # So that Alembic leaves the commit to us.
        command.upgrade(config, revision)
    database.core.commit()


def revisions() -> list[str]:
    """Every revision, the oldest first."""
    return [f"{number:04}" for number in range(1, int(REVISION) + 1)]


def is_newer(revision: str) -> bool:
    """Whether a revision is one that this skilldb does not know."""
    return not (revision.isdigit() and revision <= REVISION)


def _refuse_newer(database: Database) -> None:
    revision = database.revision()
    if revision is not None and is_newer(revision):
        raise DatabaseError(
            f"the database is from a newer skilldb (revision {revision}), "
            "so it was left untouched; upgrade skilldb or choose another with --db",
            database.path,
        )


def in_memory() -> Database:
    """A database in memory with the current schema, made without the cost of loading Alembic."""
    from skilldb.store.schema import metadata

    database = Database()
    weakref.finalize(database, database.raw.close)  # Skills may need it after their Index closes.
    with database.writing():
        metadata.create_all(database.core, checkfirst=False)
    return database
