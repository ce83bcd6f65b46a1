"""The capabilities of skills on disk."""

import glob
import os
import stat
from collections.abc import Sequence
from contextlib import suppress

from skilldb import diskpath, limits
from skilldb.errors import ConfigError
from skilldb.fs.parallel import share
from skilldb.fs.reading import read_bytes
from skilldb.fs.skill_files import DEPENDENCY_FOLDERS, Disk, Entry, target_in_repository, walk
from skilldb.model import faults
from skilldb.model.layout import SKILL_FILE
from skilldb.model.skill import Skill
from skilldb.parse.capabilities import of_file
from skilldb.parse.formats import dig, read_json
from skilldb.paths import within

_BATCH = 10
_PLUGIN_FILES = ("plugin.json", "hooks/hooks.json", "hooks.json", ".mcp.json", "mcp.json")


def of_skills(skills: Sequence[Skill]) -> list[tuple[str, ...]]:
    """Each skill's capabilities, sorted."""

    def of_batch(batch: Sequence[Skill]) -> list[tuple[str, ...]]:
        return [of_skill(skill) for skill in batch]

    return [facts for _, batch in sorted(share(of_batch, skills, _BATCH)) for facts in batch]


def of_skill(skill: Skill) -> tuple[str, ...]:
    if skill.faults & faults.PRIVATE:
        return ()
    return of_path(skill.found_at, skill.is_single_file)


def of_path(file: str, is_single_file: bool = False) -> tuple[str, ...]:
    """The capabilities of the skill that has this SKILL.md, or is this command."""
    facts = _of_file(os.path.basename(file), file, has_header=True)
    if not is_single_file:
        folder = diskpath.realpath(os.path.dirname(file))
        for entry in walk(Disk(), [folder], prune=_without_dependencies):
            # What lies behind a link that leaves the repository may be private.
            is_own = not entry.is_link or target_in_repository(entry)
            if is_own and not entry.is_folder and entry.name != SKILL_FILE:
                facts |= _of_file(entry.name, entry.path, has_header=False)
    return tuple(sorted(facts))


def of_plugin(folder: str) -> dict[str, set[str]]:
    """What a plugin does besides its skills, by the file that says so."""
    manifests = glob.glob(".*plugin/plugin.json", root_dir=folder)
    names = {*manifests, *_PLUGIN_FILES, "commands", "agents"}
    for name in manifests:
        with suppress(OSError, ConfigError):
            manifest = read_json(name, read_bytes(diskpath.join(folder, name), limits.CONFIG_BYTES))
            for key in ("hooks", "mcpServers", "commands", "agents"):
                listed = dig(manifest, key, of=list) or [dig(manifest, key, of=str)]
                names.update(diskpath.normpath(each) for each in listed if isinstance(each, str))
    real = diskpath.realpath(folder)
    found = {}
    for name in names:
        if "\0" not in name and within(diskpath.realpath(diskpath.join(folder, name)), real):
            below = glob.glob(f"{glob.escape(name)}/**/*.md", root_dir=folder, recursive=True)
            for file in (name, *below):
                path = diskpath.join(folder, file)
                found[path] = _of_file(file, path, has_header=file.endswith(".md"))
    return found


def _without_dependencies(level: list[Entry]) -> list[Entry]:
    return [each for each in level if os.path.basename(each.name) not in DEPENDENCY_FOLDERS]


def _of_file(name: str, path: str, has_header: bool) -> set[str]:
    data = b""  # Of a file that is too large or cannot be read, the name and the mode still count.
    try:
        mode = os.stat(path).st_mode
    except OSError:
        return set()
    if not stat.S_ISREG(mode):
        return set()
    with suppress(OSError):
        data = read_bytes(path, limits.SKILL_BYTES)
    return of_file(name, data, bool(mode & stat.S_IXUSR), has_header)
