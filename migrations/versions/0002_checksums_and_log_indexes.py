"""Checksums on what lookups read, and indexes that find a folder's last event."""

from zlib import crc32

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _checksum(metadata: bytes, head: bytes, body: bytes) -> int:
    return crc32(body, crc32(head, crc32(metadata)))


def upgrade() -> None:
    for table in ("sources", "texts"):
        op.add_column(table, sa.Column("checksum", sa.Integer(), nullable=True))
    # Each source is read anew on its next use, and gets its checksum then.
    op.execute("UPDATE sources SET parser = 0")

    connection = op.get_bind().connection.driver_connection
    assert connection
    connection.create_function("checksum", 3, _checksum)
    # A text that is already damaged gets no checksum, so that it is found out.
    op.execute(
        "UPDATE texts SET checksum ="
        " checksum(CAST(metadata AS BLOB), CAST(head AS BLOB), CAST(body AS BLOB))"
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
