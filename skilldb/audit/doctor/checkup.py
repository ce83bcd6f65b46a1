"""Everything that is wrong with the skills here, each with its place and its fix."""

import json
from collections.abc import Iterable, Iterator
from functools import partial

from skilldb import diskpath
from skilldb.audit.cost import over_budget
from skilldb.audit.doctor import between_agents, installers, lint, near_misses, specification
from skilldb.audit.doctor.policy import breaches
from skilldb.audit.doctor.project_rules import ProjectRules
from skilldb.audit.doctor.scope import Scope
from skilldb.errors import ConfigError
from skilldb.lookup.answer import Answer
from skilldb.lookup.permissions import has_wildcard
from skilldb.lookup.query import Query
from skilldb.model import faults
from skilldb.model.problems import ERROR, WARNING, Problem, bad_config, problem
from skilldb.model.skill import Skill, texts_of
from skilldb.paths import within, worktree_of

_TEXTS_AT_ONCE = 1000  # So that memory does not grow with the number of skills.


class Findings(list[Problem]):
    """The problems, errors first, with how many files were `checked` and findings `ignored`."""

    checked = 0
    ignored = 0


def doctor(query: Query, whole_repository: bool, policy: str | None = None) -> Findings:
    """Every problem that the repository has not waived."""
    rules = ProjectRules(worktree_of(query.context.cwd), policy)
    try:
        scope = Scope(query, whole_repository)
    except ConfigError as error:
        return Findings([bad_config(error)])
    problems = _problems_in(scope, rules)
    findings = Findings(found for found in problems if not rules.waive(found))
    findings.checked = len(scope.files)
    findings.ignored = len(problems) - len(findings)
    return findings


def _problems_in(scope: Scope, rules: ProjectRules) -> list[Problem]:
    """The result of every check, errors first."""
    found = list(scope.problems)
    for answer in scope.asked:
        found += answer.problems
        found += [note for each in answer.resolutions for note in each.plan.notes]
        found += near_misses.of_folders(answer)
        found += near_misses.of_files(answer, scope.views)
    for answer in scope.everyone:
        broken = [each for each in answer.problems if each.code == "bad-config"]
        found += [each._replace(severity=WARNING) for each in broken]
    for resolution in scope.here.resolutions:
        found += filter(None, [over_budget(scope.here, resolution)])
    found += between_agents.of_files(scope)
    found += between_agents.of_unserved_agents(scope)
    if rules.forbidden:
        found += breaches(scope, rules)
    found += installers.of_records(scope, rules)

    found += _of_files(scope)
    return sorted(
        _distinct(found), key=lambda p: (p.severity != ERROR, p.path, p.line, p.code, p.cause)
    )


def _of_files(scope: Scope) -> list[Problem]:
    found: list[Problem] = []
    loaded = []
    texts: list[lint.Text] = []  # Those whose links are checked.
    for real, path in scope.files.items():
        if skill := scope.loaded(real):
            loaded.append(skill)
        elif not _is_told_already(scope.views.get(real, {}).values()):
            found += specification.check(path, texts)
            if real not in scope.views:
                found += near_misses.of_stray_file(path)
    found += scope.store.lookup(partial(lint.of_links, texts=texts))
    paths = {skill.found_at: scope.files[skill.real] for skill in loaded}
    of_files: list[Problem] = []
    for start in range(0, len(loaded), _TEXTS_AT_ONCE):
        batch: list[lint.Text] = []
        of_files += _of_loaded(scope, loaded[start : start + _TEXTS_AT_ONCE], batch)
        of_files += scope.store.lookup(partial(lint.of_links, texts=batch))
    folders = [skill for skill in loaded if not skill.is_single_file]
    of_files += lint.of_supporting_files(folders, scope.here.context.env)
    for each in of_files:
        found.append(each._replace(path=paths.get(each.path, each.path)))
    return found


def _is_told_already(views: Iterable[Skill]) -> bool:
    """Whether the lookup has said all there is to say of a file that does not load."""
    unreadable = faults.UNREADABLE | faults.TOO_LARGE
    return any(s.faults & unreadable or s.is_single_file or s.origin.remote for s in views)


def _distinct(problems: list[Problem]) -> list[Problem]:
    """Several checks, and several paths, can lead to one fault. The first to tell of it stays."""
    kept: dict[tuple[object, ...], Problem] = {}
    for each in problems:
        if each.code in faults.BITS and each.line:
            kept.setdefault((diskpath.realpath(each.path), each.code, each.line), each)
        else:
            kept.setdefault((each.path, each.code, each.line, each.cause), each)
    return list(kept.values())


def _of_loaded(scope: Scope, skills: list[Skill], texts: list[lint.Text]) -> Iterator[Problem]:
    here = scope.asked[0]
    for skill, text in zip(skills, texts_of(skills), strict=True):
        path, head, body = skill.found_at, json.loads(text.head), json.loads(text.body)
        if skill.origin.plugin and not (scope.root and within(skill.real, scope.root)):
            yield from lint.invisible_character(path, head + body)  # Its style is its publisher's.
        elif skill.is_single_file:
            yield from lint.of_command(path, skill.file.description, head, body)
        elif not skill.faults & faults.PRIVATE:
            texts.append(lint.Text(path, head, body))
            yield from _of_skill(skill, head, body)
            yield from _of_folder(here, skill)


def _of_skill(skill: Skill, head: str, body: str) -> Iterator[Problem]:
    """The checks are of the header as written, not of what an agent fills in."""
    path, file = skill.found_at, skill.file
    yield from lint.invisible_character(path, head + body)
    if file.lenient is None or "claude" not in skill.agents:  # Or it is told of as misread.
        is_download = skill.origin.remote is not None
        yield from lint.of_header(path, file.name, file.description, head, is_download)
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
