"""Noticing damage while reading.

SQLite has no checksums: a zeroed block can read as rows that are missing or hold other values.
So the two large tables that lookups read carry checksums of ours, and the structure of the
other tables is checked before they are relied on.
"""

from zlib import crc32

from skilldb.store.database import Database

HISTORY_TABLES = ("passes", "changes", "inventories", "files", "baselines", "uses", "transcripts")
REMOTE_TABLES = ("remote_sources", "remote_entries", "remote_files")

# Joining each column in SQL is three times as fast as fetching the rows.
_SOURCE_PARTS = (
    "SELECT CAST(generation || starts AS BLOB), paths, kinds, stamps FROM sources WHERE id = ?",
    """SELECT CAST(group_concat(folder) AS BLOB),
              CAST(group_concat(name) AS BLOB), CAST(group_concat(sha256) AS BLOB),
              CAST(group_concat(description) AS BLOB), CAST(group_concat(lenient) AS BLOB),
              CAST(total(faults) || total(rank) AS BLOB)
       FROM skills WHERE source_id = ?""",
    """SELECT CAST(group_concat(ifnull(folder, '') || path || code || line || detail) AS BLOB)
       FROM diagnostics WHERE source_id = ?""",
)


def of_parts(*parts: object) -> int:
    """The checksum of some columns. One that holds no bytes counts as empty."""
    checksum = 0
    for part in parts:
        if isinstance(part, bytes):
            checksum = crc32(part, checksum)
    return checksum


def of_text(sha256: str, *parts: object) -> int:
    """It covers the hash too, as a damaged index can lead to another text's row."""
    return of_parts(str(sha256).encode(), *parts)


def of_source(database: Database, source_id: int) -> int:
    """The checksum of a source's row, its skills and its diagnostics, as they are stored now."""
    parts = []
    for query in _SOURCE_PARTS:
        for row in database.rows(query, (source_id,)):
            parts.extend(row)
    return of_parts(*parts)


def is_sealed(database: Database, source_id: int) -> bool:
    """Whether a source's rows are as `seal_source` left them."""
    recorded = database.rows("SELECT checksum FROM sources WHERE id = ?", (source_id,))
    return recorded == [(of_source(database, source_id),)]


def seal_source(database: Database, source_id: int) -> None:
    """Record the checksum. Every transaction that changes a source's rows ends with this."""
    checksum = of_source(database, source_id)
    database.raw.execute("UPDATE sources SET checksum = ? WHERE id = ?", (checksum, source_id))


def require_sound(database: Database, *tables: str) -> None:
    """Raise DamagedDatabaseError unless the pages of these tables and their indexes add up."""
    for table in tables:
        if database.rows(f"PRAGMA quick_check({table})") != [("ok",)]:
            raise database.damaged(f"the table {table} is malformed")
