"""Finding the files that may be meant by a name or a path, whether or not any agent reads them."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from skilldb import agents, diskpath, limits
from skilldb.fs.crawl import crawl
from skilldb.fs.parallel import share
from skilldb.fs.reading import read_bytes
from skilldb.lookup.answer import Answer
from skilldb.model.layout import SKILL_FILE
from skilldb.paths import upward, within

_LIKE_SKILL_FILE = r"(?i)\s*skills?\s*\.(md|markdown)(\.md|\.txt)?\s*"
_DEPTH_OUTSIDE_GIT = 4
_BATCH = 100


def skill_files(root: str, depth: int = limits.SOURCE_DEPTH) -> Iterator[str]:
    """Each file below `root` that is called SKILL.md or nearly so, hidden or not."""
    for listing in crawl(root, re.compile(_LIKE_SKILL_FILE).fullmatch, depth):
        paths = {diskpath.join(folder, name) for folder, name in listing.hits}
        yield from paths.difference(listing.below)


def skill_file_at(path: str) -> str | None:
    """The skill file that a path, to it or to its folder, means."""
    if not os.path.isdir(path):
        return path if os.path.lexists(path) else None
    files = sorted(skill_files(path, 0))
    exact = diskpath.join(path, SKILL_FILE)
    return exact if exact in files else next(iter(files), None)


def name_in(file: str, wanted: str = "") -> str:
    """The file's name as a skill. With `wanted`, files that cannot have it are not parsed."""
    name = None
    with suppress(OSError):
        data = read_bytes(file, limits.SKILL_BYTES)
        if os.fsencode(wanted) in data or b"\0" in data[:4]:
            from skilldb.parse.header import parse

            name = parse(data).name
    if name:
        return name
    folder, file_name = os.path.split(file)
    if re.fullmatch(_LIKE_SKILL_FILE, file_name):
        return os.path.basename(folder)
    return os.path.splitext(file_name)[0]


def files_called(answer: Answer, name: str) -> list[str]:
    """The files near here that have this name, by their folder, their header or their own."""
    root = answer.repository
    nearby = _nearby_folders(answer)
    files = set(skill_files(root) if root else skill_files(answer.context.cwd, _DEPTH_OUTSIDE_GIT))
    for folder in nearby:
        if not (root and within(answer.config.real(folder), root)):
            files.update(skill_files(folder))
    files -= {skill.found_at for skill in answer.files}  # Their names are known.
    name = name.rpartition(":")[2]  # Less a plugin's prefix.

    def called_so(batch: Sequence[str]) -> list[str]:
        found = []
        for file in batch:
            if os.path.basename(os.path.dirname(file)) == name or name_in(file, name) == name:
                found.append(file)
        return found

    found = [file for _, batch in share(called_so, list(files), _BATCH) for file in batch]
    if "/" not in name:
        loose = [f"{folder}/{name}.md" for folder in nearby]
        found += filter(os.path.isfile, loose)
    return sorted(set(found))


def _nearby_folders(answer: Answer) -> set[str]:
    """The sources, read or not, the plugins' folders, and all agents' folders further up."""
    context = answer.context
    folders: set[str] = set()
    for resolution in answer.resolutions:
        plan = resolution.plan
        folders.update(source.path for source in plan.sources)
        folders.update(unread.source.path for unread in plan.unread)
        if plan.plugins and not context.no_home:
            folders.update(plan.plugins.folders())
    above = upward(answer.repository or context.cwd)
    if not context.no_home:
        above.append(context.home)
    for marker in agents.markers() | {".copilot"}:
        for folder in above:
            folders.update((f"{folder}/{marker}/skill", f"{folder}/{marker}/skills"))
    return folders
