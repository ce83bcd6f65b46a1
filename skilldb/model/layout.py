"""Where a skill's files lie below a source. A `folder` is relative to it, with forward slashes.

A command is a skill that is a single file. Its `folder` is that file's path after "./", which no
real folder's starts with.
"""

import os

from skilldb.model.source import Source
from skilldb.paths import portable
from skilldb.text import well_formed

SKILL_FILE = "SKILL.md"
PROJECT_FILE = "skilldb.toml"  # A repository's own settings, at its root.
ROOT = "."  # How a list of paths names the folder that they are relative to.
SINGLE_FILE = "./"


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def skill_path(folder: str) -> str:
    """The SKILL.md of a folder, or the single file. The source's own folder is ""."""
    if folder.startswith(SINGLE_FILE):
        return folder.removeprefix(SINGLE_FILE)
    return f"{folder}/{SKILL_FILE}" if folder else SKILL_FILE


def location(root: str, folder: str) -> str:
    """The absolute path of that SKILL.md."""
    return f"{root}/{skill_path(folder)}"


def without_version(folder: str) -> str:
    """A remote skill's folder, `ENTRY/VERSION/...`, less the part that changes with its content."""
    parts = folder.split("/")
    return "/".join(parts[:1] + parts[2:])


def entry_name(folder: str) -> str:
    """The index entry that a remote skill's folder belongs to."""
    return portable(folder.partition("/")[0])


def folder_name(source: Source, folder: str) -> str:
    """The name of a skill's own folder, or of a single file less its ending, as text."""
    if folder.isascii() and "/" not in folder and folder and not source.remote:
        return folder  # As nearly always.
    if source.remote:
        folder = without_version(folder)
    name = folder.rpartition("/")[2] or os.path.basename(source.path)
    if folder.startswith(SINGLE_FILE):
        name = name[: -len(".md")]
    return as_text(name)


def as_text(name: str) -> str:
    """A name from the disk, fit to be a skill's."""
    return name if name.isascii() else well_formed(portable(name))


def depth_of(folder: str) -> int:
    """How many folders lie between the source and the file."""
    return skill_path(folder).count("/")


def is_skill_file(path: str) -> bool:
    """On a disk that ignores letter case, skill.md loads too."""
    return path[-9:].casefold() in ("/skill.md", "skill.md")


def name_by_path(path: str) -> str:
    """The name that its path gives a SKILL.md or a command."""
    if is_skill_file(path):
        return as_text(os.path.basename(os.path.dirname(path)))
    return as_text(os.path.basename(path).removesuffix(".md"))
