"""Runs the fleet's revisions on the connection, and in the transaction, that skilldb hands over."""

from alembic import context

from skilldb.store.fleet.schema import VERSION_TABLE, metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=VERSION_TABLE,
)
with context.begin_transaction():
    context.run_migrations()
