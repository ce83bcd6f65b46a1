"""Builds a site in a scratch folder. Only the skills' names, bytes and executable bits shape it."""

import json
import os
import stat
import zipfile
from typing import Any, NamedTuple

from skilldb import limits
from skilldb.errors import SkilldbError
from skilldb.fs.reading import hash_file, read_bytes
from skilldb.model.layout import SKILL_FILE
from skilldb.publish.contents import Contents, require_small_enough
from skilldb.remote.cache import on_disk
from skilldb.remote.listing import SCHEMA
from skilldb.remote.terms import DISCOVERY_FORMAT

INDEX_FILE = "index.json"
_EARLIEST_ZIP_DATE = (1980, 1, 1, 0, 0, 0)
_MADE_ON_UNIX = 3  # Tells a reader of the zip that its members have Unix modes.


class CheckedSkill(NamedTuple):
    """A skill that is fit to be an entry of the index."""

    name: str
    description: str
    folder: str
    files: Contents


def build(skills: list[CheckedSkill], index_format: str, draft: str) -> None:
    """Write the index, and all that it lists, to the empty folder `draft`."""
    if len(skills) > limits.REMOTE_ENTRIES:
        raise _index_too_large(f"{limits.REMOTE_ENTRIES:,} entries")
    index: dict[str, Any]
    if index_format == DISCOVERY_FORMAT:
        index = {"$schema": SCHEMA, "skills": [_add_download(skill, draft) for skill in skills]}
    else:
        index = {"skills": [_add_files(skill, draft) for skill in skills]}

    data = (json.dumps(index, indent=2) + "\n").encode()
    if len(data) > limits.REMOTE_INDEX_BYTES:
        raise _index_too_large(f"{limits.REMOTE_INDEX_BYTES >> 20} MiB")
    with open(on_disk(draft, INDEX_FILE), "xb") as file:
        file.write(data)


def plain_mode(path: str) -> int:
    """The mode that a file is published with, which does not depend on anyone's umask."""
    return 0o755 if os.stat(path).st_mode & stat.S_IXUSR else 0o644


def _index_too_large(limit: str) -> SkilldbError:
    return SkilldbError(f"{INDEX_FILE}: it would be over the limit of {limit}; split the skills")


def _add_files(skill: CheckedSkill, draft: str) -> dict[str, Any]:
    """Add a skill in 0x0's format, and return its entry."""
    for inside, original in skill.files.items():
        _copy(original, on_disk(draft, f"{skill.name}/{inside}"))
    return {"name": skill.name, "description": skill.description, "files": list(skill.files)}


def _add_download(skill: CheckedSkill, draft: str) -> dict[str, Any]:
    """Add a skill in the discovery format, and return its entry."""
    skill_file = skill.files[SKILL_FILE]
    if len(skill.files) == 1 and plain_mode(skill_file) == 0o644:
        kind, url = "skill-md", f"{skill.name}/{SKILL_FILE}"
        _copy(skill_file, on_disk(draft, url))
    else:
        kind, url = "archive", f"{skill.name}.zip"
        _zip(skill.files, on_disk(draft, url))
        require_small_enough(skill.folder, os.path.getsize(on_disk(draft, url)))
    digest, _ = hash_file(on_disk(draft, url))
    return {
        "name": skill.name,
        "type": kind,
        "description": skill.description,
        "url": url,
        "digest": f"sha256:{digest}",
    }


def _copy(original: str, copy: str) -> None:
    os.makedirs(os.path.dirname(copy), exist_ok=True)
    with open(copy, "xb") as file:
        file.write(_read(original))
    os.chmod(copy, plain_mode(original))


def _zip(files: Contents, path: str) -> None:
    # Not compressed, because builds of zlib compress the same bytes differently.
    with zipfile.ZipFile(path, "x", zipfile.ZIP_STORED) as archive:
        for inside, original in files.items():
            member = zipfile.ZipInfo(inside, _EARLIEST_ZIP_DATE)
            member.create_system = _MADE_ON_UNIX
            member.external_attr = (stat.S_IFREG | plain_mode(original)) << 16
            archive.writestr(member, _read(original))


def _read(path: str) -> bytes:
    return read_bytes(path, limits.REMOTE_SKILL_BYTES)
