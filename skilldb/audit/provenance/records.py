"""The records that installers leave beside skills or in them. Each is only a claim."""

import os
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from skilldb import diskpath
from skilldb.agents.installs import RecordReader
from skilldb.model.context import Context
from skilldb.model.layout import SKILL_FILE
from skilldb.parse.formats import dig, read_toml, read_yaml
from skilldb.paths import native

OPENSKILLS_FILE = ".openskills.json"
SKILLS_LOCK, APM_LOCK, DOTAGENTS_LOCK = "skills-lock.json", "apm.lock.yaml", "agents.lock"
LOCKS = frozenset({SKILLS_LOCK, APM_LOCK, DOTAGENTS_LOCK})


class Record(NamedTuple):
    """What an installer says of one skill."""

    file: str
    name: str
    folder: str  # Where the installer put the skill.
    source: str | None
    path: str | None = None
    revision: str | None = None
    folder_hash: str | None = None
    file_hashes: dict[str, str] | None = None  # By path in the skill.
    # Whether the installer may have put it in an agent's own folder instead, or as well.
    copied: Literal["project", "home"] | None = None


def in_project(folder: str, reader: RecordReader) -> Iterator[Record]:
    """The records in one folder's lock files, the most exact first."""
    yield from _of_apm(diskpath.join(folder, APM_LOCK), folder, reader)
    yield from _of_skills(diskpath.join(folder, SKILLS_LOCK), folder, reader, "project")
    yield from _of_dotagents(diskpath.join(folder, DOTAGENTS_LOCK), folder, reader)


def in_home(context: Context, reader: RecordReader) -> Iterator[Record]:
    yield from _of_apm(diskpath.join(context.home, ".apm", APM_LOCK), context.home, reader)
    for file in personal_locks(context):
        yield from _of_skills(file, context.home, reader, "home")


def personal_locks(context: Context) -> list[str]:
    state = context.xdg("XDG_STATE_HOME", ".local/state")
    folders = (diskpath.join(context.home, ".agents"), diskpath.join(state, "skills"))
    return [diskpath.join(folder, ".skill-lock.json") for folder in folders]


def _text(entry: Any, *keys: str) -> str | None:
    """The first of the keys that has a text."""
    return next(filter(None, (dig(entry, key, of=str) for key in keys)), None)


def _shared_folder(top: str, name: str) -> str:
    return diskpath.join(top, ".agents", "skills", native(name))


def _of_skills(
    file: str, top: str, reader: RecordReader, copied: Literal["project", "home"]
) -> Iterator[Record]:
    for name, entry in reader.entries(file, "skills", dict).items():
        folder_name = re.sub(r"[^a-z0-9._]+", "-", name.lower()).strip(".-") or "unnamed-skill"
        # OWNER/REPO alone stands for GitHub, so another host is named by its URL.
        is_elsewhere = _text(entry, "sourceType") not in ("github", None)
        path = _text(entry, "skillPath")
        yield Record(
            file,
            name,
            _shared_folder(top, folder_name),
            source=_text(entry, "sourceUrl" if is_elsewhere else "source", "source", "sourceUrl"),
            path=path and path.removesuffix(SKILL_FILE).rstrip("/"),
            revision=_text(entry, "ref"),
            folder_hash=_text(entry, "computedHash", "skillFolderHash"),
            copied=copied,
        )


def _of_apm(file: str, top: str, reader: RecordReader) -> Iterator[Record]:
    for entry in reader.entries(file, "dependencies", list, read_yaml):
        hashes = {str(k): str(v) for k, v in (dig(entry, "deployed_file_hashes") or {}).items()}
        paths = {*hashes, *map(str, dig(entry, "deployed_files", of=list) or ())}
        folders = {path.removesuffix(f"/{SKILL_FILE}").rstrip("/") for path in paths}
        source = _text(entry, "local_path", "repo_url")
        if (host := _text(entry, "host")) and host != "github.com":
            source = f"{host}/{source}"
        for folder in sorted(folders):
            is_skill = f"{folder}/{SKILL_FILE}" in paths or folder.split("/")[-2:-1] == ["skills"]
            if not is_skill:
                continue
            own = {}
            for path, digest in hashes.items():
                if path.startswith(f"{folder}/"):
                    own[native(path.removeprefix(f"{folder}/"))] = digest.removeprefix("sha256:")
            yield Record(
                file,
                folder.rpartition("/")[2],
                diskpath.normpath(diskpath.join(top, native(folder))),
                source,
                path=_text(entry, "virtual_path"),
                revision=_text(entry, "resolved_commit", "resolved_ref"),
                file_hashes=own or None,
            )


def _of_dotagents(file: str, top: str, reader: RecordReader) -> Iterator[Record]:
    for name, entry in reader.entries(file, "skills", dict, read_toml).items():
        source = _text(entry, "source", "resolved_url")
        if source and source.startswith("path:"):
            source = source.removeprefix("path:")
            if diskpath.normpath(diskpath.join(top, native(source))) == _shared_folder(top, name):
                source = None  # It was written in place.
        path, revision = _text(entry, "resolved_path"), _text(entry, "commit", "resolved_commit")
        yield Record(file, name, _shared_folder(top, name), source, path, revision)


def of_openskills(folder: str, reader: RecordReader) -> Record | None:
    file = diskpath.join(folder, OPENSKILLS_FILE)
    entry = reader.read(file)
    source, path = _text(entry, "repoUrl", "source", "localPath"), _text(entry, "subpath")
    if source and (local := _text(entry, "localPath")) and local.startswith(f"{source}/"):
        path = local.removeprefix(f"{source}/")
    return Record(file, os.path.basename(folder), folder, source, path) if source else None


def keys_of_gh(header: dict[str, Any]) -> dict[str, str]:
    """What `gh skill` added to a header's metadata."""
    found = {}
    for key, value in (dig(header, "metadata") or {}).items():
        if isinstance(value, str) and (key.startswith("github-") or key == "local-path"):
            found[key] = value
    return found


def of_gh(file: str, keys: dict[str, str]) -> Record | None:
    source = _text(keys, "github-repo", "local-path")
    if source is None:
        return None
    if owner := keys.get("github-owner"):
        source = f"{owner}/{source}"
    folder = os.path.dirname(file)
    revision = _text(keys, "github-ref", "github-tree-sha")
    return Record(file, os.path.basename(folder), folder, source, keys.get("github-path"), revision)
