"""Checksums, config keys by reader, kinds of walk, lenient headers, and indexes on the log."""

from zlib import crc32

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _checksum(sha256: str, *parts: bytes) -> int:
    return crc32(b"".join((sha256.encode(), *parts)))


def upgrade() -> None:
    for table in ("sources", "texts"):
        op.add_column(table, sa.Column("checksum", sa.Integer(), nullable=True))
    # Each source is read anew on its next use, and gets its checksum then.
    op.execute("UPDATE sources SET parser = 0")

    with op.batch_alter_table("skills") as skills:
        skills.drop_column("folder_name")
        skills.drop_column("depth")
        skills.add_column(sa.Column("lenient", sa.Text(), nullable=True))
    with op.batch_alter_table("sources") as sources:
        sources.alter_column("hidden", new_column_name="walk", type_=sa.Integer())
    op.rename_table("configs", "old_configs")
    op.create_table(
        "configs",
        sa.Column("path", sa.Text(), primary_key=True),
        sa.Column("reader", sa.Text(), primary_key=True, server_default=""),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("keys", sa.Text(), nullable=False),
    )
    op.execute("INSERT INTO configs SELECT path, '', digest, keys FROM old_configs")
    op.drop_table("old_configs")

    connection = op.get_bind().connection.driver_connection
    assert connection
    connection.create_function("checksum", 4, _checksum)
    # A text that is already damaged gets no checksum, so that it is found out.
    op.execute(
        "UPDATE texts SET checksum ="
        " checksum(sha256, CAST(metadata AS BLOB), CAST(head AS BLOB), CAST(body AS BLOB))"
        " WHERE json_valid(metadata) AND json_valid(head) AND json_valid(body)"
    )

    op.create_index(
        "ix_changes_folder", "changes", ["folder"], sqlite_where=sa.text("file IS NULL")
    )
    op.create_index(
        "ix_changes_previous_folder",
        "changes",
        ["previous_folder"],
        sqlite_where=sa.text("previous_folder != folder"),
    )
