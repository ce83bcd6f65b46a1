"""Everything that is wrong with the skills here, each with its place and its fix."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from skilldb.audit import comparison as agents
from skilldb.audit import lint
from skilldb.audit.absence import hidden_folder, skill_files
from skilldb.errors import ConfigError
from skilldb.lookup.permissions import has_wildcard
from skilldb.lookup.skill import SKIPPED, Skill, Texts
from skilldb.lookup.survey import Survey
from skilldb.lookup.view import Query
from skilldb.model import faults
from skilldb.model.layout import SKILL_FILE
from skilldb.model.problems import ERROR, Problem, bad_config, problem
from skilldb.paths import within


def doctor(query: Query, whole_repository: bool) -> list[Problem]:
    # The checks are of the header as written, not of what an agent fills in.
    query = query._replace(agent=query.agent._replace(described_by_body=False))
    try:
        look = agents.surveyor(query, whole_repository)
        found = query.store.lookup(lambda database: look(database, query))
    except ConfigError as error:
        return [bad_config(error)]
    loaded = list({s.location: s for s in found.files if s.status != SKIPPED}.values())
    problems = [
        *found.problems,
        *_near_miss_folders(found, query.agent.markers),
        *_near_miss_files(found),
        *_wide_folders(found, loaded, query),
        *agents.disagreements(query, look),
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
    texts = Texts(query.store)
    for skill, head, body in zip(
        loaded, texts.values("head", loaded), texts.values("body", loaded), strict=True
    ):
        problems += lint.check(skill, head, body)
    problems += lint.check_supporting_files(loaded, query.context.env)
    return sorted(
        set(problems), key=lambda p: (p.severity != ERROR, p.path, p.line, p.code, p.cause)
    )


def _wide_folders(found: Survey, loaded: list[Skill], query: Query) -> Iterator[Problem]:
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


def _near_miss_files(found: Survey) -> Iterator[Problem]:
    places = {p.key: p for plan in found.plans.values() for p in plan.sources if not p.remote}
    read = {skill.location for skill in found.files}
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


def _near_miss_folders(found: Survey, markers: tuple[str, ...]) -> Iterator[Problem]:
    """Names that resemble a folder or a config file that the agent looked for."""

    def plain(name: str) -> str:
        return re.sub(r"\.yml$", ".yaml", name.strip().casefold().removesuffix(".txt")).rstrip("s")

    wanted: dict[str, set[str]] = {}
    places = [place.path for plan in found.plans.values() for place in plan.sources]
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
