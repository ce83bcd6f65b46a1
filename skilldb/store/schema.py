"""The tables. They may change between versions; the views in views.py do not."""

from typing import Any

from sqlalchemy import (
    DDL,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    event,
    text,
)

from skilldb.store.columns import storable, stored_path

metadata = MetaData()


class Path(TypeDecorator[str]):
    """Text, or bytes for a path that is not UTF-8."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | bytes | None:
        return value if value is None or value.isascii() else storable(value)

    def process_result_value(self, value: str | bytes | None, dialect: Any) -> str | None:
        return None if value is None else stored_path(value)


def _required(name: str, kind: Any, *more: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, *more, nullable=False, **options)


def _id() -> Column[int]:
    return Column("id", Integer, primary_key=True)


def _response() -> list[Column[Any]]:
    """What is known of the last request for one URL. No URL here holds a secret."""
    return [
        *(Column(name, Text) for name in ("url", "final_url")),
        Column("status", Integer),
        *(Column(name, Text) for name in ("etag", "last_modified", "sha256")),
        Column("size", Integer),
        *(Column(name, Float) for name in ("fetched_at", "checked_at", "due_at")),
        Column("error", Text),
    ]


sources = Table(
    "sources",
    metadata,
    _id(),
    _required("path", Path),
    _required("walk", Integer),
    # The last pass that changed this source's rows. A pass commits only if it is still the same.
    _required("generation", Integer),
    _required("parser", Integer),
    _required("starts", Text),
    _required("paths", LargeBinary),
    _required("kinds", LargeBinary),
    _required("stamps", LargeBinary),
    Column("checksum", Integer),  # Of this row, its skills and its diagnostics.
    UniqueConstraint("path", "walk"),
    comment="Each folder that is searched, with the stamps of all that was found below it.",
)

skills = Table(
    "skills",
    metadata,
    _id(),
    _required("source_id", Integer, ForeignKey("sources.id")),
    _required("folder", Path),
    _required("rank", Integer),
    _required("faults", Integer),
    Column("name", Text),
    Column("sha256", Text),
    Column("description", Text),
    Column("lenient", Text),
    UniqueConstraint("source_id", "folder"),
    comment="Each SKILL.md, with its faults as bits. Its state follows from those and the agent.",
)

diagnostics = Table(
    "diagnostics",
    metadata,
    _required("source_id", Integer, ForeignKey("sources.id"), index=True),
    Column("folder", Text),
    _required("path", Path),
    _required("code", Text),
    _required("line", Integer),
    _required("detail", Text),
    comment="Problems in a SKILL.md (with its folder) or met by the walk (without).",
)

texts = Table(
    "texts",
    metadata,
    _id(),
    _required("sha256", Text, unique=True),
    _required("stored_at", Float),
    _required("metadata", Text),
    _required("head", Text),
    _required("body", Text),
    Column("checksum", Integer),
    comment="Each distinct SKILL.md text, as JSON: NUL-safe, and ready to print. History.",
)

configs = Table(
    "configs",
    metadata,
    Column("path", Path, primary_key=True),
    Column("reader", Text, primary_key=True, server_default=""),  # The agent that read it.
    _required("digest", Text),
    _required("keys", Text),
    comment="The skill keys of each config file, as written and without secrets.",
)

inventories = Table(
    "inventories",
    metadata,
    Column("skill", Path, primary_key=True),
    _required("folder", Path),
    _required("paths", LargeBinary),
    _required("stamps", LargeBinary),
    comment="The stamps of each scanned skill's files.",
)

files = Table(
    "files",
    metadata,
    Column("skill", Path, ForeignKey("inventories.skill"), primary_key=True),
    Column("path", Path, primary_key=True),
    Column("sha256", Text),
    _required("executable", Boolean),
    Column("link", Path),
    sqlite_with_rowid=False,
    comment="The last known hash of each file of a scanned skill. History.",
)

passes = Table(
    "passes",
    metadata,
    _id(),
    _required("at", Float),
    _required("source", Path, index=True),
    Column("url", Text),
    Column("repository", Path, index=True),
    sqlite_autoincrement=True,
    comment="Each look at a source or a config file that found something to record. History.",
)

changes = Table(
    "changes",
    metadata,
    _id(),
    _required("pass_id", Integer, ForeignKey("passes.id"), index=True),
    _required("event", Text),
    _required("folder", Path),
    Column("name", Text),
    Column("sha256", Text, index=True),
    Column("previous_folder", Path),
    Column("previous_name", Text),
    Column("previous_sha256", Text),
    Column("file", Path),
    Column("detail", Text),
    Index("ix_changes_folder", "folder", sqlite_where=text("file IS NULL")),
    Index(
        "ix_changes_previous_folder",
        "previous_folder",
        sqlite_where=text("previous_folder != folder"),
    ),
    comment="The append-only log. History.",
)

baselines = Table(
    "baselines",
    metadata,
    Column("scope", Text, primary_key=True),
    _required("at", Float),
    _required("manifest", Text),
    comment="What the last `scan` of each scope saw. History.",
)

file_texts = Table(
    "file_texts",
    metadata,
    _id(),
    _required("sha256", Text, unique=True),
    _required("stored_at", Float),
    _required("content", LargeBinary),
    comment="The scripts and Markdown files of plugins and remote skills. History.",
)

git_tips = Table(
    "git_tips",
    metadata,
    Column("repository", Path, primary_key=True),
    _required("head", Text),
    _required("boundary", Text),
    _required("commits", Text),
    _required("at", Float),
    comment="How far each repository's git history was read, with the keys of its commits.",
)

git_commits = Table(
    "git_commits",
    metadata,
    Column("key", Text, primary_key=True),
    _required("record", Text),
    comment="Each commit that touched a skill: its author, dates and changes, as JSON.",
)

derived = Table(
    "derived",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    _required("value", Text),
    _required("checksum", Integer),
    sqlite_with_rowid=False,
    comment="What follows from some content alone, such as its likeness, by the content's hash.",
)

uses = Table(
    "uses",
    metadata,
    _id(),
    _required("key", Text, unique=True),  # A hash of the ids that the agent gave this use.
    _required("at", Float),
    _required("agent", Text),
    Column("folder", Path),  # The agent's working directory.
    _required("name", Text),
    Column("location", Path, index=True),  # The file that was loaded, with links followed.
    _required("kind", Text),
    comment="Each use of a skill that `usage` found in a transcript. History.",
)

transcripts = Table(
    "transcripts",
    metadata,
    Column("path", Path, primary_key=True),
    _required("agent", Text),
    _required("progress", Text),
    comment="How far `usage` has read each transcript, and from when it dates. History.",
)

remote_sources = Table(
    "remote_sources",
    metadata,
    Column("identity", Text, primary_key=True),
    _required("shown", Text),
    Column("format", Text),
    _required("max_age", Float),
    _required("unfinished", Boolean),
    *_response(),
    comment="Each URL source, and the last request for its index.",
)

remote_entries = Table(
    "remote_entries",
    metadata,
    Column("identity", Text, ForeignKey("remote_sources.identity"), primary_key=True),
    Column("position", Integer, primary_key=True),
    _required("name", Text),
    _required("type", Text),
    Column("digest", Text),
    Column("version", Text),
    _required("damaged", Boolean),
    *_response(),
    comment="Each entry of an index, and the version of it that is held.",
)

remote_files = Table(
    "remote_files",
    metadata,
    Column("identity", Text, ForeignKey("remote_sources.identity"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("path", Text, primary_key=True),
    *_response(),
    comment="Each file of a held version.",
)

searchable = Table(
    "searchable",
    metadata,
    _id(),
    _required("key", Text, unique=True),
    comment="Each text's hash and a checksum of its name, with its rowid in the full-text tables.",
)

# Two tables, because FTS5 weighs a match by the length of its whole row, and a long body would
# drown a short description.
FULL_TEXT = {"search_head": "name, description", "search_whole": "name, description, body"}
for _name, _columns in FULL_TEXT.items():
    _create = DDL(  # type: ignore[no-untyped-call]
        f"CREATE VIRTUAL TABLE {_name} USING fts5({_columns}, content='', "
        "tokenize='porter unicode61 remove_diacritics 2')"
    )
    event.listen(metadata, "after_create", _create)
