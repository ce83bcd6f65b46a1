"""What a skill must be in order to be published: free of errors, with a fit name of its own."""

import re
import unicodedata
from collections.abc import Iterable

from skilldb import diskpath, limits
from skilldb.audit.doctor import checkup, lint, specification
from skilldb.errors import SkilldbError
from skilldb.fs.reading import read_bytes
from skilldb.lookup.query import Query
from skilldb.model.layout import SKILL_FILE
from skilldb.model.problems import ERROR, Problem
from skilldb.parse.header import parse
from skilldb.publish.contents import Contents
from skilldb.publish.destination import HOST_FILES
from skilldb.publish.selection import Selection
from skilldb.publish.site import INDEX_FILE, CheckedSkill
from skilldb.remote.terms import DISCOVERY_FORMAT

_LONGEST_NAME_BYTES = 200
_LONGEST_DISCOVERY_DESCRIPTION = 1024
# What some file system refuses or alters, and a dot at the start, which would hide the folder.
_UNSAFE_IN_NAME = r'[/\\<>:"|?*]|^[. ]|[. ]$'
_RESERVED_NAMES = {name.casefold() for name in (INDEX_FILE, *HOST_FILES)}


def require_no_errors(query: Query, selection: Selection) -> None:
    """Raise for `doctor`'s errors, apart from those in files that are not published."""
    findings = checkup.doctor(query, whole_repository=False)
    errors = [found for found in findings if found.severity == ERROR]
    left_out = selection.left_out({error.path for error in errors})
    _raise_for_errors(error for error in errors if error.path not in left_out)


def checked_skills(contents: dict[str, Contents], index_format: str) -> list[CheckedSkill]:
    """The skills by name. A reader loads a nested SKILL.md too, so each of those is checked."""
    skills = []
    files_by_name: dict[str, str] = {}
    for folder, files in contents.items():
        for inside, original in files.items():
            if inside.rpartition("/")[2] != SKILL_FILE:
                continue
            path = diskpath.join(folder, inside)
            name, description = _name_and_description(original)
            _claim(name, path, files_by_name)
            if inside == SKILL_FILE:
                _require_safe_name(name, path)
                if index_format == DISCOVERY_FORMAT:
                    _require_discoverable(name, description, path)
                skills.append(CheckedSkill(name, description, folder, files))
    return sorted(skills, key=lambda skill: skill.name)


def _raise_for_errors(problems: Iterable[Problem]) -> None:
    errors = [found for found in problems if found.severity == ERROR]
    if len(errors) > 1:
        raise SkilldbError(f"{errors[0]} (the first of {len(errors)} errors)")
    if errors:
        raise SkilldbError(str(errors[0]))


def _name_and_description(path: str) -> tuple[str, str]:
    # `doctor` accepts a file that any one agent loads, but a site is for every reader.
    _raise_for_errors(specification.check(path, texts=[], bodies={}))
    parsed = parse(read_bytes(path, limits.SKILL_BYTES))
    if not parsed.name or not parsed.description:
        raise SkilldbError(f"{path}: the header needs a name and a description, both as text")
    return parsed.name, parsed.description


def _claim(name: str, path: str, files_by_name: dict[str, str]) -> None:
    # Some file systems take names for the same whatever their case, or how accents are encoded.
    key = unicodedata.normalize("NFC", name).casefold()
    if key in files_by_name:
        other = files_by_name[key]
        raise SkilldbError(f"{path}: the name {name!r} is also that of {other}; rename one")
    files_by_name[key] = path


def _require_safe_name(name: str, path: str) -> None:
    if not name.isprintable() or re.search(_UNSAFE_IN_NAME, name):
        cause = "is not safe as a folder's name"
    elif len(name.encode()) > _LONGEST_NAME_BYTES:
        cause = f"is over {_LONGEST_NAME_BYTES} bytes"
    elif name.casefold() in _RESERVED_NAMES:
        cause = "is that of one of the site's own files"
    else:
        return
    raise SkilldbError(f"{path}: the name {name[:200]!r} {cause}; rename the skill")


def _require_discoverable(name: str, description: str, path: str) -> None:
    if not (name.isascii() and lint.is_specified_name(name)):
        raise SkilldbError(
            f"{path}: format 0.2.0 forbids the name {name!r}; "
            "use 1 to 64 of a-z, 0-9 and single hyphens between them"
        )
    if len(description) > _LONGEST_DISCOVERY_DESCRIPTION:
        raise SkilldbError(
            f"{path}: format 0.2.0 forbids a description of over "
            f"{_LONGEST_DISCOVERY_DESCRIPTION:,} characters; shorten it"
        )
