"""Running the checks of what is in each file, whether or not an agent loads it."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from skilldb.audit.by_text import values_by_text
from skilldb.audit.doctor import lint, near_misses, specification, supporting, text_facts
from skilldb.audit.doctor.scope import Scope
from skilldb.lookup.answer import Answer
from skilldb.lookup.permissions import has_wildcard
from skilldb.model import faults
from skilldb.model.problems import Problem, problem
from skilldb.model.skill import Skill, SkillText, texts_of
from skilldb.paths import within
from skilldb.store.database import Database

_FILES_OF_A_ROOT_SKILL = 1000


def of_files(scope: Scope) -> list[Problem]:
    found: list[Problem] = []
    loaded = []
    bodies: dict[str, str] = {}  # By hash, for the files that no agent loads.
    texts: list[lint.Text] = []
    for real, path in scope.files.items():
        if skill := scope.loaded(real):
            loaded.append(skill)
        elif not _is_told_already(scope.views.get(real, {}).values()):
            found += specification.check(path, texts, bodies)
            if real not in scope.views:
                found += near_misses.of_stray_file(path)
    given_bodies = partial(map, bodies.__getitem__)
    found += scope.store.lookup(partial(lint.of_links, texts=texts, bodies=given_bodies))

    of_loaded = scope.store.lookup(partial(_of_loaded, scope=scope, skills=loaded))
    folders = [os.path.dirname(text.path) for text in texts if not _is_large_root(scope, text.path)]
    folders += [skill.directory for skill in loaded if not skill.is_single_file]
    of_loaded += supporting.of_folders(scope, folders)
    paths = {skill.found_at: scope.files[skill.real] for skill in loaded}
    for each in of_loaded:
        path = paths.get(each.path, each.path)
        found.append(each if path == each.path else each._replace(path=path))
    return found


def _is_large_root(scope: Scope, file: str) -> bool:
    """Such a SKILL.md is about a project, whose source code is no part of a skill."""
    return os.path.dirname(file) == scope.root and len(scope.in_git) > _FILES_OF_A_ROOT_SKILL


def _is_told_already(views: Iterable[Skill]) -> bool:
    """Whether the lookup has said all there is to say of a file that does not load."""
    unreadable = faults.UNREADABLE | faults.TOO_LARGE
    return any(s.faults & unreadable or s.is_single_file or s.origin.remote for s in views)


def _of_loaded(database: Database, scope: Scope, skills: list[Skill]) -> list[Problem]:
    skills = [skill for skill in skills if not skill.faults & faults.PRIVATE]
    by_hash = {skill.sha256 or "": skill for skill in skills}

    def load(hashes: Sequence[str]) -> Iterator[SkillText]:
        return texts_of([by_hash[each] for each in hashes])

    def bodies(hashes: Sequence[str]) -> list[str]:
        return [json.loads(text.body) for text in load(hashes)]

    facts = values_by_text(database, text_facts.KIND, by_hash, load, _facts_of)
    found: list[Problem] = []
    with_links = []
    for skill in skills:
        digest = skill.sha256 or ""
        text = lint.Text(skill.found_at, digest, text_facts.TextFacts._make(facts[digest]))
        if skill.origin.plugin and not (scope.root and within(skill.real, scope.root)):
            found += lint.invisible_character(text)  # Its style is its publisher's.
        elif skill.is_single_file:
            found += lint.of_command(text, skill.file.description)
        else:
            with_links.append(text)
            found += _of_skill(skill, text)
            found += _of_folder(scope.asked[0], skill)
    return found + lint.of_links(database, with_links, bodies)


def _facts_of(text: SkillText) -> text_facts.TextFacts:
    return text_facts.facts_of(json.loads(text.head), json.loads(text.body))


def _of_skill(skill: Skill, text: lint.Text) -> Iterator[Problem]:
    """The checks are of the header as written, not of what an agent fills in."""
    file = skill.file
    yield from lint.invisible_character(text)
    if file.lenient is None or "claude" not in skill.agents:  # Or it is told of as misread.
        is_download = skill.origin.remote is not None
        yield from lint.of_header(text, file.name, file.description, is_download)
    if skill.faults & faults.FOREIGN:
        yield problem("foreign-index", skill.origin.label)


def _of_folder(here: Answer, skill: Skill) -> Iterator[Problem]:
    folder = here.config.real(skill.directory)
    if has_wildcard(skill.directory):
        yield problem("wildcard-folder", skill.directory)
    if skill.origin.plugin or here.context.dirs:
        return  # A plugin or a published repository may well be one skill.
    if within(here.config.real(here.context.home), folder):
        yield problem("wide-folder", skill.location, 0, "the whole home folder")
    elif here.repository and within(here.repository, folder):
        yield problem("wide-folder", skill.location, 0, "the whole repository")
