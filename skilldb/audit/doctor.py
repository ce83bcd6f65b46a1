"""Everything that is wrong with the skills here, each with its place and its fix."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from skilldb import agents
from skilldb.audit import comparison, lint
from skilldb.audit.absence import hidden_folder, skill_files
from skilldb.errors import ConfigError
from skilldb.lookup.answer import Answer
from skilldb.lookup.packages import look_up_packages, repository_layout
from skilldb.lookup.permissions import has_wildcard
from skilldb.lookup.query import Query
from skilldb.model import faults
from skilldb.model.layout import SKILL_FILE
from skilldb.model.problems import ERROR, WARNING, Problem, bad_config, problem
from skilldb.model.skill import SKIPPED, Skill, texts_of
from skilldb.paths import within


def doctor(query: Query, whole_repository: bool) -> list[Problem]:
    """Every problem, errors first."""
    layout = repository_layout(query.context, agents.markers()) if whole_repository else None

    def look(query: Query) -> Answer:
        if layout:
            return query.store.lookup(partial(look_up_packages, query=query, layout=layout))
        return query.answer()

    try:
        found = look(query)
    except ConfigError as error:
        return [bad_config(error)]
    # A look for other agents is never worth a request.
    of_all = look(comparison.for_every_agent(query).where(offline=True, include_unread=True))
    loaded = list({s.location: s for s in found.files if s.status != SKIPPED}.values())
    problems = [
        *found.problems,
        *_near_miss_folders(found, query.agents[0].markers),
        *_near_miss_files(found),
        *_wide_folders(found, loaded, query),
        *comparison.disagreements(of_all),
        *(p._replace(severity=WARNING) for p in of_all.problems if p.code == "bad-config"),
    ]
    problems += [
        problem("foreign-index", skill.origin.label)
        for skill in loaded
        if skill.faults & faults.FOREIGN
    ]
    problems += [
        problem("out-of-reach", skill.location)
        for skill in found.files
        if skill.faults & faults.OUT_OF_REACH
    ]
    for skill, text in zip(loaded, texts_of(loaded), strict=True):
        # The checks are of the header as written, not of what an agent fills in.
        written = skill.replace(description=skill.file.description or "")
        problems += lint.check(written, json.loads(text.head), json.loads(text.body))
    problems += lint.check_supporting_files(loaded, query.context.env)
    return sorted(
        set(problems), key=lambda p: (p.severity != ERROR, p.path, p.line, p.code, p.cause)
    )


def _wide_folders(found: Answer, loaded: list[Skill], query: Query) -> Iterator[Problem]:
    home, repository = (
        found.config.real(query.context.home),
        found.config.worktree(query.context.cwd),
    )
    for skill in loaded:
        folder = found.config.real(skill.directory)
        if has_wildcard(skill.directory):
            yield problem("wildcard-folder", skill.directory)
        if within(home, folder):
            yield problem("wide-folder", skill.location, 0, "the whole home folder")
        elif repository and within(repository, folder):
            yield problem("wide-folder", skill.location, 0, "the whole repository")


def _near_miss_files(found: Answer) -> Iterator[Problem]:
    places = {p.key: p for p in found.sources if not p.remote}
    read = {skill.found_at for skill in found.files}
    for place in places.values():
        for file in set(skill_files(place.path)) - read:
            folder, name = os.path.split(file)
            hidden = hidden_folder(place, file)
            if hidden and name == SKILL_FILE:
                yield problem("hidden-folder", file, 0, hidden)
            elif not hidden and name != SKILL_FILE and not _inside_skill(folder, place.path):
                yield problem("near-miss-name", file, 0, SKILL_FILE)


def _inside_skill(folder: str, root: str) -> bool:
    """There, a file such as references/skills.md is just a supporting file."""
    while within(folder, root):
        if SKILL_FILE in _names(folder):
            return True
        folder = os.path.dirname(folder)
    return False


def _names(folder: str) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)
    return []


def _near_miss_folders(found: Answer, markers: tuple[str, ...]) -> Iterator[Problem]:
    """Names that resemble a folder or a config file that the agent looked for."""

    def plain(name: str) -> str:
        return re.sub(r"\.yml$", ".yaml", name.strip().casefold().removesuffix(".txt")).rstrip("s")

    wanted: dict[str, set[str]] = {}
    places = [place.path for place in found.sources]
    for path in (*found.config.consulted, *places):
        for _ in range(2):
            path, name = os.path.split(path)
            wanted.setdefault(path, set()).add(name)
    for folder, names in wanted.items():
        likes = {plain(name): name for name in sorted(names) if name != ".git"}
        is_marker = os.path.basename(folder) in markers
        for name in set(_names(folder)) - names:
            if (is_marker or name.startswith(".") or "." in name) and plain(name) in likes:
                yield problem("near-miss-name", os.path.join(folder, name), 0, likes[plain(name)])
            elif is_marker and plain(name) == "skill":
                yield problem(
                    "near-miss-name", os.path.join(folder, name), 0, f"{markers[0]}/skills"
                )
