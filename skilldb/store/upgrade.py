"""Creating the schema, and moving a database along the Alembic revisions."""

import os
import threading
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from skilldb.errors import DatabaseError
from skilldb.store.database import APPLICATION_ID, REVISION, Database

if TYPE_CHECKING:
    from alembic.config import Config

_ALEMBIC_LOCK = threading.Lock()  # Alembic keeps its state in globals.


def alembic_config(database: Database) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": database.core})
    folder = import_module("skilldb.migrations").__path__[0]
    config.set_main_option("script_location", folder.replace("%", "%%"))
    return config


def upgrade(database: Database, revision: str = REVISION) -> None:
    _refuse_newer(database)
    from alembic import command

    config = alembic_config(database)
    database.raw.execute("PRAGMA page_size = 16384")  # Most texts then fit on one page.
    # The lock comes first, and the revision is read again under it: others may be starting too.
    with _ALEMBIC_LOCK, database.writing():
        _refuse_newer(database)
        if database.revision() is None and database.path:
            with suppress(OSError):
                os.chmod(database.path, 0o600)
        database.raw.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        database.core.begin()  # So that Alembic leaves the commit to us.
        command.upgrade(config, revision)
    database.core.commit()


def _refuse_newer(database: Database) -> None:
    revision = database.revision()
    if revision is not None and not (revision.isdigit() and revision <= REVISION):
        raise DatabaseError(
            f"{database.path}: the database is from a newer skilldb (revision {revision}), "
            "so it was left untouched; upgrade skilldb or choose another with --db"
        )


def create(database: Database) -> None:
    """Give a database in memory the current schema, without the cost of loading Alembic."""
    from skilldb.store.schema import metadata

    with database.writing() as core:
        metadata.create_all(core, checkfirst=False)
