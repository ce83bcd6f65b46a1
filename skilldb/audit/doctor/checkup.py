"""Everything that is wrong with the skills here, each with its place and its fix."""

from skilldb import diskpath
from skilldb.audit.cost import over_budget
from skilldb.audit.doctor import between_agents, contents, installers, near_misses
from skilldb.audit.doctor.policy import breaches
from skilldb.audit.doctor.project_rules import ProjectRules
from skilldb.audit.doctor.scope import Scope
from skilldb.errors import ConfigError
from skilldb.lookup.query import Query
from skilldb.model import faults
from skilldb.model.problems import ERROR, WARNING, Problem, bad_config
from skilldb.paths import worktree_of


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

    found += contents.of_files(scope)
    return sorted(
        _distinct(found), key=lambda p: (p.severity != ERROR, p.path, p.line, p.code, p.cause)
    )


def _distinct(problems: list[Problem]) -> list[Problem]:
    """Several checks, and several paths, can lead to one fault. The first to tell of it stays."""
    kept: dict[tuple[object, ...], Problem] = {}
    for each in problems:
        if each.code in faults.BITS and each.line:
            kept.setdefault((diskpath.realpath(each.path), each.code, each.line), each)
        else:
            kept.setdefault((each.path, each.code, each.line, each.cause), each)
    return list(kept.values())
