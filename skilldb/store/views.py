"""The stable views that `skilldb sql` offers. docs/schema.md is generated from this file."""

from typing import NamedTuple


class View(NamedTuple):
    about: str
    tables: str
    columns: dict[str, tuple[str, str]]  # name: (SQL, meaning)


def _time(column: str) -> str:
    return f"strftime('%Y-%m-%dT%H:%M:%SZ', {column}, 'unixepoch')"


def _path(root: str, folder: str) -> str:
    """`model.layout.location`, in SQL."""
    in_folder = f"iif({folder} = '', '', {folder} || '/') || 'SKILL.md'"
    return f"{root} || '/' || iif({folder} LIKE './%', substr({folder}, 3), {in_folder})"


def _response(table: str) -> dict[str, tuple[str, str]]:
    return {
        "url": (f"{table}.url", "The URL asked for, without secrets"),
        "final_url": (f"{table}.final_url", "The URL that answered"),
        "status": (f"{table}.status", "The last HTTP status"),
        "etag": (f"{table}.etag", "The ETag"),
        "last_modified": (f"{table}.last_modified", "Last-Modified"),
        "sha256": (f"{table}.sha256", "The hash of what was downloaded"),
        "size": (f"{table}.size", "Its size in bytes"),
        "fetched_at": (_time(f"{table}.fetched_at"), "When it was last downloaded"),
        "checked_at": (_time(f"{table}.checked_at"), "When it was last asked about"),
        "due_at": (_time(f"{table}.due_at"), "When it will be asked about again"),
        "error": (f"{table}.error", "Why the last request failed, or NULL"),
    }


# The columns of the temporary table `here`, which holds the answer for the working directory.
HERE = {
    "name": "The name under which the agent knows the skill",
    "description": "Its description",
    "location": "The absolute path of its SKILL.md",
    "source": "The kind of source",
    "sha256": "The hash of its SKILL.md",
    "state": "loaded, repaired or skipped",
    "status": "active, shadowed, skipped, disabled or deferred",
    "permission": "allow, ask or deny",
    "invoked_by": "both, model or user",
    "agents": "The agents for which it has this status, as a JSON list",
    "also_at": "The other paths by which agents find the same file, as a JSON list",
}
_HERE = {name: (name, meaning) for name, meaning in HERE.items()}
_SOURCE = {"source": ("s.shown", "The source's URL as written, without secrets")}
_ENTRY = _SOURCE | {"entry": ("e.name", "The entry's name in the index")}
_ENTRIES = "main.remote_entries e JOIN main.remote_sources s USING (identity)"

VIEWS = {
    "effective_skills": View(
        "The skills in effect in the working directory.", "here WHERE status = 'active'", _HERE
    ),
    "candidates": View("Every SKILL.md in the working directory's sources.", "here", _HERE),
    "capabilities": View(
        "What each of those would let a skill do, a row for each fact.",
        "here JOIN facts USING (location)",
        {name: _HERE[name] for name in ("name", "location", "status")}
        | {"capability": ("capability", "Such as tool:Bash or host:example.com")},
    ),
    "sources": View(
        "Every folder that was ever searched, from any repository.",
        "main.sources s LEFT JOIN main.passes p ON p.id = s.generation",
        {
            "path": ("s.path", "The folder"),
            "url": ("p.url", "The URL whose cache it is, or NULL"),
            "repository": ("p.repository", "The repository it belongs to, or NULL"),
            "skills": ("(SELECT count(*) FROM main.skills WHERE source_id = s.id)", "Its files"),
            "changed_at": (_time("p.at"), "When a pass last recorded a change in it"),
        },
    ),
    "skills": View(
        "Every SKILL.md in those folders, as last seen.",
        "main.skills k JOIN main.sources s ON s.id = k.source_id",
        {
            "name": ("k.name", "The header's name, or NULL"),
            "description": ("k.description", "The header's description, or NULL"),
            "location": (_path("s.path", "k.folder"), "The absolute path of the file"),
            "source_path": ("s.path", "The folder that it was found below"),
            "sha256": ("k.sha256", "Its hash, or NULL if it could not be read"),
        },
    ),
    "texts": View(
        "Each distinct SKILL.md text that has a header, past ones too.",
        "main.texts",
        {
            "sha256": ("sha256", "The file's hash"),
            "header": ("from_json(head)", "The header, with its --- lines"),
            "content": ("from_json(body)", "The body"),
            "metadata": ("metadata", "The header's other keys, as JSON"),
        },
    ),
    "files": View(
        "Each file of each scanned skill, as last hashed.",
        "main.files f JOIN main.inventories i USING (skill) WHERE f.path != '.'",
        {
            "location": ("i.folder || '/SKILL.md'", "The skill's SKILL.md"),
            "path": ("CAST(f.path AS TEXT)", "The file, relative to the skill's folder"),
            "sha256": ("f.sha256", "The hash of its content, or NULL if it has none"),
            "executable": ("f.executable", "1 or 0"),
            "link": ("f.link", "The target if it is a link, or NULL"),
        },
    ),
    "diagnostics": View(
        "What passes noted. Whether a fault skips a file depends on the agent.",
        "main.diagnostics d JOIN main.sources s ON s.id = d.source_id",
        {
            "path": ("s.path || '/' || d.path", "The file or folder"),
            "line": ("nullif(d.line, 0)", "The line, or NULL"),
            "code": ("d.code", "A code from problems.md"),
            "detail": ("d.detail", "What fills the code's message"),
        },
    ),
    "changes": View(
        "The history. A time is when skilldb noticed, not when the file was written.",
        "main.changes c JOIN main.passes p ON p.id = c.pass_id",
        {
            "id": ("c.id", "Grows with each event"),
            "time": (_time("p.at"), "When it was recorded, in UTC"),
            "event": (
                "c.event",
                "first-seen, added, changed, moved, removed, cache-damaged, "
                "config-first-seen, config-changed or config-removed",
            ),
            "name": ("c.name", "The skill, or NULL for a config file"),
            "location": (
                f"iif(c.event LIKE 'config-%', p.source, {_path('p.source', 'c.folder')})",
                "The SKILL.md or the config file",
            ),
            "file": ("c.file", "The supporting file, or NULL"),
            "sha256": ("c.sha256", "The hash after the event"),
            "previous_sha256": ("c.previous_sha256", "The hash before it"),
            "previous_location": (_path("p.source", "c.previous_folder"), "Where it was before"),
            "url": ("p.url", "The remote source, or NULL"),
            "repository": ("p.repository", "The repository, or NULL for a user's own folder"),
            "detail": ("c.detail", "More about it; for a config file, its keys as JSON"),
        },
    ),
    "uses": View(
        "Each use of a skill that `usage` has found in a transcript.",
        "main.uses",
        {
            "time": (_time("at"), "When it was used, in UTC"),
            "agent": ("agent", "The agent"),
            "folder": ("folder", "The agent's working directory, or NULL"),
            "name": ("name", "The skill, as the agent called it"),
            "location": ("location", "The real path of the file that was loaded, or NULL"),
            "kind": ("kind", "Who invoked it: model, user or unknown"),
        },
    ),
    "remote_sources": View(
        "Each URL source, and the last request for its index.",
        "main.remote_sources s",
        _SOURCE | {"format": ("s.format", "0x0 or 0.2.0")} | _response("s"),
    ),
    "remote_entries": View(
        "Each entry of those indexes.",
        _ENTRIES,
        _ENTRY
        | {
            "type": ("e.type", "files, skill-md, archive or invalid"),
            "digest": ("e.digest", "The digest that the index declared"),
            "version": ("e.version", "The name of the held version's folder, or NULL"),
        }
        | _response("e"),
    ),
    "remote_files": View(
        "Each file of each held version.",
        f"{_ENTRIES} JOIN main.remote_files f USING (identity, position)",
        _ENTRY | {"path": ("f.path", "The file, relative to the skill's folder")} | _response("f"),
    ),
}


def definition(name: str) -> str:
    view = VIEWS[name]
    columns = ", ".join(f"{sql} AS {column}" for column, (sql, _) in view.columns.items())
    return f"CREATE TEMP VIEW {name} AS SELECT {columns} FROM {view.tables}"
