"""Where a skill's files lie below a source. A `folder` is relative to it, with forward slashes."""

import os

SKILL_FILE = "SKILL.md"
ROOT = "."  # How a list of paths names the folder that they are relative to.


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def skill_path(folder: str) -> str:
    """The SKILL.md of a folder. The source's own folder is ""."""
    return f"{folder}/{SKILL_FILE}" if folder else SKILL_FILE


def location(root: str, folder: str) -> str:
    """The absolute path of that SKILL.md."""
    return f"{root}{os.sep}{skill_path(folder)}"


def without_version(folder: str) -> str:
    """A remote skill's folder, `ENTRY/VERSION/...`, less the part that changes with its content."""
    parts = folder.split("/")
    return "/".join(parts[:1] + parts[2:])
