"""Draft the next Alembic revision from the difference between the revisions and the schema.

python scripts/new_revision.py "What it changes"
"""

import sys

from alembic import command

from skilldb.store.database import REVISION, Database
from skilldb.store.upgrade import alembic_config

if __name__ == "__main__":
    config = alembic_config(Database().core)
    command.upgrade(config, "head")
    command.revision(config, sys.argv[1], autogenerate=True, rev_id=f"{int(REVISION) + 1:04}")
