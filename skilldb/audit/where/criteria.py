"""What an advisory may name: a hash, a name, an origin, or a sample of the skill."""

import os
import re
from fnmatch import fnmatchcase
from typing import NamedTuple

from skilldb import diskpath, limits
from skilldb.audit.provenance.folder_hashes import LINE_ENDS
from skilldb.audit.search import skill_file_at
from skilldb.errors import SkilldbError
from skilldb.fs.reading import TooLargeError, hash_file, read_bytes, reason, sha256
from skilldb.fs.skill_files import DEPENDENCY_FOLDERS, list_files
from skilldb.model.context import Context
from skilldb.model.layout import SKILL_FILE, is_skill_file
from skilldb.parse import likeness
from skilldb.parse.capabilities import is_script
from skilldb.parse.header import parse

_SMALLEST_SCRIPT = 16  # Many unrelated skills share an empty __init__.py.


class Sample(NamedTuple):
    """A skill that others may be like."""

    shingles: set[int]
    hashes: set[str]  # Of its SKILL.md and its scripts.


def is_hash(text: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{7,64}", digits_of(text)))


def digits_of(text: str) -> str:
    return text.lower().removeprefix("sha256:")


def hashes_of(context: Context, content: str) -> str | set[str]:
    """The first digits of a SHA-256, or the hashes of a file or a SKILL.md with any line ends."""
    path = context.typed_path(content)
    if is_hash(content) and not os.path.lexists(path):
        return digits_of(content)
    if os.path.isdir(path):
        path = diskpath.join(path, SKILL_FILE)
    try:
        data = read_bytes(path, limits.SKILL_BYTES)
    except TooLargeError:
        return {hash_file(path)[0]}
    except OSError as error:
        cause = f"neither a SHA-256 nor a readable file ({reason(error)})"
        raise SkilldbError(f"{content}: {cause}") from None
    return {sha256(convert(data)) for convert in LINE_ENDS}


def repository_in(pattern: str) -> str:
    """An advisory often links to a folder's page, and a record names only the repository."""
    return re.sub(r"^(https?://[^/]+/[^/]+/[^/]+)(/-)?/(tree|blob)/.*", r"\1", pattern)


def fits(text: str, pattern: str) -> bool:
    """Only `*` and `?` are special, and letter case makes no difference."""
    return fnmatchcase(text.lower(), pattern.replace("[", "[[]").lower())


def name_fits(name: str, pattern: str) -> bool:
    """With its plugin's name in front, or without."""
    return fits(name, pattern) or fits(name.rpartition(":")[2], pattern)


def source_fits(source: str, pattern: str) -> bool:
    """One repository has many spellings. OWNER/REPO alone is on GitHub."""
    return fits(source, pattern) or fits(_plain_source(source), _plain_source(pattern))


def _plain_source(source: str) -> str:
    plain = re.sub(
        r"^(https?|ssh|git)://|^git@([^/:]+):", lambda m: f"{m[2]}/" * bool(m[2]), source
    )
    return plain.rstrip("/").removesuffix(".git").removeprefix("github.com/")


def sample_at(context: Context, given: str) -> Sample:
    file = skill_file_at(context.typed_path(given))
    if file is None:
        raise SkilldbError(f"{given}: neither a file nor a skill's folder")
    try:
        data = read_bytes(file, limits.SKILL_BYTES)
    except OSError as error:
        raise SkilldbError(f"{file}: cannot be read ({reason(error)})") from None
    parsed = parse(data)
    hashes = {sha256(data)}
    if is_skill_file(file):
        folder = os.path.dirname(file)
        for name, state in list_files(folder).files.items():
            path = diskpath.join(folder, name)
            if state.sha256 and DEPENDENCY_FOLDERS.isdisjoint(name.split("/")):
                with open(path, "rb") as stream:
                    start = stream.read(_SMALLEST_SCRIPT)
                if len(start) == _SMALLEST_SCRIPT and is_script(name, start, state.executable):
                    hashes.add(state.sha256)
    return Sample(likeness.shingles(parsed.body, parsed.description), hashes)
