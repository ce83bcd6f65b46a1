"""Runs the revisions on the connection, and in the transaction, that skilldb hands over."""

from alembic import context

from skilldb.store.schema import FULL_TEXT, metadata


def _is_declared(name: str | None, kind: str, parents: object) -> bool:
    """Alembic cannot describe the full-text tables, nor those that FTS5 makes for them."""
    return not (kind == "table" and name and name.startswith(tuple(FULL_TEXT)))


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    include_name=_is_declared,
    render_as_batch=True,
)
with context.begin_transaction():
    context.run_migrations()
