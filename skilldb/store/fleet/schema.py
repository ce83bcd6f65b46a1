"""The fleet's tables. Its views, which users may rely on, are made by its revisions.

Times are ISO 8601 in UTC with microseconds, and so sort as text on both databases.
"""

from typing import Any

from sqlalchemy import BigInteger, Column, Index, Integer, MetaData, Table, Text

REVISION = "0001"
VERSION_TABLE = "fleet_version"

metadata = MetaData()
_ID = BigInteger().with_variant(Integer(), "sqlite")
_KEY = Text().with_variant(Text(collation="C"), "postgresql")  # It sorts by its bytes.


def _required(name: str, kind: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


machine = Table(
    "machine",
    metadata,
    Column("id", _ID, primary_key=True),
    _required("name", _KEY, unique=True),
    _required("last_report", _KEY),
    _required("skills", Integer),  # That it has now.
    _required("unseen", Integer),  # The places that could not be seen when they were last searched.
    _required("summary", Text),  # Those places, and the last report's costs, as JSON.
)

report = Table(
    "report",
    metadata,
    Column("machine_id", _ID, primary_key=True),
    Column("time", _KEY, primary_key=True),
    Column("digest", _KEY, primary_key=True),
    _required("coverage_id", _KEY),
    sqlite_with_rowid=False,
)

# A report's scopes and what was hidden in them, as JSON. It seldom changes, and is stored once.
coverage = Table(
    "coverage", metadata, Column("id", _KEY, primary_key=True), _required("text", Text)
)

# All that a skill is, wherever it lies. It is stored once, by a digest of itself.
content = Table(
    "content",
    metadata,
    Column("id", _KEY, primary_key=True),
    _required("name", Text),
    _required("description", Text),
    Column("sha256", Text),
    Column("signature", Text),
    Column("licence", Text),
    Column("origin", Text),
)

# What a content can be found by: a file's hash, a name, a capability, an origin or a shingle.
term = Table(
    "term",
    metadata,
    _required("kind", _KEY),
    _required("value", _KEY),
    _required("content_id", _KEY, index=True),
    Column("detail", Text),  # A file's path, or the whole of a value that is too long to index.
    Index("ix_term_value", "kind", "value"),
)

# One content at one place of one machine.
sighting = Table(
    "sighting",
    metadata,
    Column("id", _ID, primary_key=True),
    _required("machine_id", _ID, index=True),
    _required("content_id", _KEY, index=True),
    _required("location", Text),
    _required("first_seen", _KEY),
    # NULL while the machine's last report has it, so that an unchanged report rewrites no row.
    Column("last_seen", _KEY),
    Column("gone_at", _KEY),  # The first later report that looked there and did not have it.
    # The rest is as last seen.
    _required("scope", Text),
    _required("status", Text),
    _required("agents", Text),
    Column("origin_revision", Text),
    Column("origin_state", Text),
    Column("uses", Integer),
    Column("last_used", Text),
)

VIEWS = ("machines", "reports", "skills", "files", "capabilities")
