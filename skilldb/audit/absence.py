"""Skill files that no source leads to from here: finding them, and saying why."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from skilldb import agents, limits
from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import Agent, SearchPlan
from skilldb.errors import ConfigError
from skilldb.fs.crawl import crawl
from skilldb.fs.parallel import share
from skilldb.fs.reading import read_bytes
from skilldb.lookup.answer import Answer
from skilldb.model.layout import SKILL_FILE
from skilldb.model.source import Source
from skilldb.paths import upward, within

_LIKE_SKILL_FILE = re.compile(r"(?i)\s*skills?\s*\.(md|markdown)(\.md|\.txt)?\s*")
_DEPTH_OUTSIDE_GIT = 4
_BATCH = 100


class Absence(NamedTuple):
    location: str
    cause: str
    fix: str
    applies_in: str | None = None


def skill_files(root: str, depth: int = limits.SOURCE_DEPTH) -> Iterator[str]:
    """Each file below `root` that is called SKILL.md or nearly so, hidden or not."""
    for listing in crawl(root, _LIKE_SKILL_FILE.fullmatch, depth):
        paths = {os.path.join(folder, name) for folder, name in listing.hits}
        yield from paths.difference(listing.below)


def skill_file_at(path: str) -> str | None:
    """The skill file that a path, to it or to its folder, means."""
    if os.path.isdir(path):
        return min(skill_files(path, 0), key=lambda f: not f.endswith(SKILL_FILE), default=None)
    return path if os.path.lexists(path) else None


def name_in(file: str, wanted: str = "") -> str:
    """The file's name as a skill. With `wanted`, files that cannot have it are not parsed."""
    name = None
    with suppress(OSError):
        data = read_bytes(file, limits.SKILL_BYTES)
        if os.fsencode(wanted) in data or b"\0" in data[:4]:
            from skilldb.parse.header import parse

            name = parse(data).name
    return name or os.path.basename(os.path.dirname(file))


def search(answer: Answer, name: str) -> list[Absence]:
    """The files of this name that lie near here, and are not candidates."""
    context, root = answer.context, answer.repository
    nearby = [
        place.path
        for place in (
            *_plan(answer).sources,
            *(p for p, _ in _plan(answer).unread),
        )
    ]
    above = upward(root or context.cwd)[1:] + ([] if context.no_home else [context.home])
    markers = agents.markers()
    nearby += [
        f"{folder}/{m}/{s}" for folder in above for m in markers for s in ("skill", "skills")
    ]
    files = set(skill_files(root) if root else skill_files(context.cwd, _DEPTH_OUTSIDE_GIT))
    for folder in nearby:
        if not (root and within(answer.config.real(folder), root)):
            files.update(skill_files(folder))
    files -= {skill.location for skill in answer.candidates}

    def called_so(batch: Sequence[str]) -> list[str]:
        return [
            f for f in batch if name in (os.path.basename(os.path.dirname(f)), name_in(f, name))
        ]

    found = [file for _, batch in share(called_so, list(files), _BATCH) for file in batch]
    return [explain(answer, file) for file in sorted(found)]


def explain(answer: Answer, file: str) -> Absence:
    if os.path.basename(file) != SKILL_FILE:
        return Absence(
            file, f"only the exact name {SKILL_FILE} loads", f"rename it to {SKILL_FILE}"
        )
    if _reaches(_plan(answer).sources, file):
        return Absence(file, "the walk passed over it", "`skilldb doctor` names the cause")
    for place, cause in _plan(answer).unread:
        if within(file, place.path):
            if entry := place.entry:
                cause = f"'{entry.text}' is in {entry.setting} at {entry.file}:{entry.line}, but {cause}"
                return Absence(file, cause, f"add the entry to {entry.displaced_by}")
            return Absence(
                file,
                f"{_plan(answer).agent.name} ignores {place.label}: {cause}",
                "lift that in the agent's settings",
            )
    if package := _package_of(answer, _plan(answer).agent, file):
        cause = _relation(answer, package)
        return Absence(file, cause, f"work in {package}, or move it to a source here", package)
    for place in reversed(_plan(answer).sources):
        if within(file, place.path):
            cause = f"it is in a hidden folder, {hidden_folder(place, file)}"
            return Absence(file, cause, "drop the folder's dot")
    if others := [agent.name for agent in agents.every() if _package_of(answer, agent, file)]:
        cause = (
            f"{_plan(answer).agent.name} does not read this folder; {' and '.join(others)} would"
        )
        return Absence(file, cause, f"ask with --agent {others[0]}")
    fix = f"move its folder into {_plan(answer).agent.markers[0]}/skills"
    return Absence(file, "it is in none of the sources", fix)


def hidden_folder(place: Source, file: str) -> str | None:
    """The folder whose dot keeps the walk of a place from a file in it."""
    parts = () if place.hidden else file[len(place.path) :].split(os.sep)
    return next((part for part in parts if part.startswith(".")), None)


def _reaches(places: list[Source], file: str) -> bool:
    return any(within(file, place.path) and not hidden_folder(place, file) for place in places)


def _package_of(answer: Answer, agent: Agent, file: str) -> str | None:
    """The outermost folder above the file from which the agent finds it."""
    context = answer.context._replace(no_home=True, home=os.devnull)
    disk = ConfigReader(context)
    for folder in reversed(upward(os.path.dirname(file))):
        with suppress(ConfigError):
            if _reaches(agent.plan(disk, context._replace(cwd=folder)).sources, file):
                return folder
    return None


def _relation(answer: Answer, package: str) -> str:
    cwd, root = answer.context.cwd, answer.repository
    if within(package, cwd):
        return f"it lies below the working directory, and applies in {package}"
    if not within(cwd, package):
        return f"it lies beside the working directory, and applies in {package}"
    if root and not within(package, root):
        return f"it lies above the worktree root, {root}, where the search ends"
    return f"it applies in {package} itself, and not in the folders below"


def _plan(answer: Answer) -> SearchPlan:
    return answer.resolutions[0].plan
