"""The first schema of a fleet."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_VIEWS = {
    "machines": "SELECT name AS machine, last_report, skills, unseen FROM machine",
    "reports": """
        SELECT name AS machine, time, coverage.text AS coverage FROM report
        JOIN machine ON machine.id = machine_id JOIN coverage ON coverage.id = coverage_id
    """,
    "skills": """
        SELECT machine.name AS machine, location, content.name, description, sha256,
            gone_at IS NULL AS present, first_seen, coalesce(last_seen, last_report) AS last_seen,
            gone_at, scope, status, agents, origin, origin_revision, origin_state, licence,
            uses, last_used, content_id
        FROM sighting
        JOIN machine ON machine.id = machine_id
        JOIN content ON content.id = content_id
    """,
    "files": """
        SELECT content_id, detail AS path, nullif(value, '') AS sha256 FROM term WHERE kind = 'file'
    """,
    "capabilities": "SELECT content_id, detail AS capability FROM term WHERE kind = 'capability'",
}


def _required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def upgrade() -> None:
    op.create_table(
        "machine",
        sa.Column("id", _ID, primary_key=True),
        _required("name", _KEY, unique=True),
        _required("last_report", _KEY),
        _required("skills", sa.Integer()),
        _required("unseen", sa.Integer()),
        _required("summary", sa.Text()),
    )
    op.create_table(
        "report",
        sa.Column("machine_id", _ID, primary_key=True),
        sa.Column("time", _KEY, primary_key=True),
        sa.Column("digest", _KEY, primary_key=True),
        _required("coverage_id", _KEY),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "coverage", sa.Column("id", _KEY, primary_key=True), _required("text", sa.Text())
    )
    op.create_table(
        "content",
        sa.Column("id", _KEY, primary_key=True),
        _required("name", sa.Text()),
        _required("description", sa.Text()),
        *(sa.Column(name, sa.Text()) for name in ("sha256", "signature", "licence", "origin")),
    )
    op.create_table(
        "term",
        _required("kind", _KEY),
        _required("value", _KEY),
        _required("content_id", _KEY, index=True),
        sa.Column("detail", sa.Text()),
        sa.Index("ix_term_value", "kind", "value"),
    )
    op.create_table(
        "sighting",
        sa.Column("id", _ID, primary_key=True),
        _required("machine_id", _ID, index=True),
        _required("content_id", _KEY, index=True),
        _required("location", sa.Text()),
        _required("first_seen", _KEY),
        sa.Column("last_seen", _KEY),
        sa.Column("gone_at", _KEY),
        *(_required(name, sa.Text()) for name in ("scope", "status", "agents")),
        sa.Column("origin_revision", sa.Text()),
        sa.Column("origin_state", sa.Text()),
        sa.Column("uses", sa.Integer()),
        sa.Column("last_used", sa.Text()),
    )
    for name, query in _VIEWS.items():
        op.execute(f"CREATE VIEW {name} AS {query}")
