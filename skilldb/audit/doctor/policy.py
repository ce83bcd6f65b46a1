"""The capabilities that a policy forbids, in every file, whether or not an agent loads it today."""

import re
from collections.abc import Iterable, Iterator

from skilldb import diskpath
from skilldb.audit.doctor.project_rules import ProjectRules
from skilldb.audit.doctor.scope import Scope
from skilldb.changes import capabilities
from skilldb.model.layout import is_skill_file
from skilldb.model.problems import Problem, problem

_COMMAND = re.compile(r"(?i)(?:^|/)\.[^/]+/commands?/.*\.(?:md|toml)$")


def breaches(scope: Scope, rules: ProjectRules) -> Iterator[Problem]:
    for path, facts in _capabilities(scope):
        yield from (problem("forbidden", path, 0, fact) for fact in facts if rules.forbid(fact))


def _capabilities(scope: Scope) -> Iterator[tuple[str, Iterable[str]]]:
    for real, path in scope.files.items():
        skill = next(iter(scope.views.get(real, {}).values()), None)
        yield path, capabilities.of_skill(skill) if skill else capabilities.of_path(path)

    for listed in scope.in_git:
        is_command = bool(_COMMAND.search(listed))
        if is_command or is_skill_file(listed):
            path = diskpath.join(scope.top, listed)
            if diskpath.realpath(path) not in scope.files:
                yield path, capabilities.of_path(path, is_single_file=is_command)
    for folder in scope.plugins():
        yield from capabilities.of_plugin(folder).items()
