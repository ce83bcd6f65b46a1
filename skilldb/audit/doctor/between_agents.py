"""Where agents differ: a file that one skips or misreads, and an agent that sees no skill."""

import json
import os
from collections.abc import Iterator

from skilldb import agents, diskpath
from skilldb.audit.doctor.scope import Scope
from skilldb.lookup.answer import Answer
from skilldb.lookup.warnings import file_faults
from skilldb.model import faults
from skilldb.model.layout import SKILL_FILE
from skilldb.model.problems import Problem, StoredProblem, problem
from skilldb.model.skill import ACTIVE, DEFERRED, SKIPPED, Skill
from skilldb.paths import upward, within

_QUOTED = 80  # Of what an agent takes for the description, so much is shown.


def signs_of_use(answer: Answer) -> dict[str, str]:
    """For each agent that has a config folder or file in this project, the path of one."""
    cwd = answer.context.cwd
    found = {}
    for agent in agents.every():
        for folder in answer.config.up_to_root(cwd) or [cwd]:
            paths = [diskpath.join(folder, sign) for sign in agent.signs or agent.markers[:1]]
            for path in filter(os.path.exists, paths):
                found[agent.name] = path
    return found


def of_files(scope: Scope) -> Iterator[Problem]:
    """Files that some agent loads, and that another skips or reads otherwise."""
    used = signs_of_use(scope.everyone[0]).keys()
    asked = set(scope.asked[0].agents)
    for real, path in scope.files.items():
        views = scope.views.get(real, {})
        if not any(skill.faults or skill.file.lenient for skill in views.values()):
            continue
        loaders = [agent for agent, skill in views.items() if _loads_unaided(skill)]
        rejecters: dict[StoredProblem, list[str]] = {}
        for agent, skill in views.items():
            if skill.faults & faults.OUT_OF_REACH:
                is_used = agent in used or asked == {agent} or skill.source != "project"
                if is_used and _is_own(agent, skill) and not _is_bundled(skill):
                    yield problem("out-of-reach", path, 0, agent)
            elif loaders and agent not in loaders and (agent in used or not skill.is_single_file):
                for fault in _faults_against(scope, agent, skill):
                    rejecters.setdefault(fault._replace(path=""), []).append(agent)
        for fault, names in rejecters.items():
            own = problem(fault.code, path, fault.line, fault.detail)
            cause = f"loaded by {', '.join(loaders)}, but rejected by {', '.join(names)}"
            yield own._replace(
                code="agents-disagree", severity="warning", cause=f"{cause}: {own.cause}"
            )
        if "claude" in loaders:
            yield from _misread(scope, views["claude"], path)


def _loads_unaided(skill: Skill) -> bool:
    return skill.state == "loaded"


def _is_own(agent: str, skill: Skill) -> bool:
    """Whether the folder is this agent's own, or one that it reads like any other."""
    own = os.path.dirname(agents.named(agent).skills_folder)
    return skill.origin.label.endswith((own, ".agents", ".codex"))


def _is_bundled(skill: Skill) -> bool:
    """A SKILL.md inside another skill is most often a template or a copy."""
    above = [each for each in upward(skill.directory)[1:] if within(each, skill.origin.path)]
    return any(os.path.exists(diskpath.join(folder, SKILL_FILE)) for folder in above[:-1])


def _answer_with(scope: Scope, skill: Skill) -> Answer:
    return next(each for each in scope.everyone if skill.origin.key in each.synced.contents)


def _faults_against(scope: Scope, name: str, skill: Skill) -> list[StoredProblem]:
    agent = agents.named(name)
    return file_faults(_answer_with(scope, skill).synced, skill, agent.skips | agent.repairs)


def _misread(scope: Scope, skill: Skill, path: str) -> Iterator[Problem]:
    """Claude Code loads almost any file, so a header that it cannot read fails in silence."""
    if skill.file.lenient is None:
        return
    files = _answer_with(scope, skill).synced.contents[skill.origin.key].files
    written = next(file for file in files if file.folder == skill.folder)
    yield from misread(
        path, skill.whole_text, written.description, written.faults, skill.file.lenient
    )


def misread(
    path: str, text: str, description: str | None, bits: int, lenient: str
) -> Iterator[Problem]:
    """How the `lenient` reading of a header departs from its `description` and its switches."""
    from skilldb.agents.claude.skills import first_line_of
    from skilldb.parse.lenient import fields_of, split

    _, taken, switches = json.loads(lenient)
    header, _ = split(text)
    fix = "put each value that has a sign in it in single quotes"
    if header is None:
        what, fix = "finds no header", "start the file with ---, and end the header with ---"
    elif fields_of(text) is None:
        what = "drops the whole header, with any restriction in it"
    elif (taken or "").split() == (
        description or ""
    ).split() and switches == bits & faults.SWITCHES:
        return
    elif not header.endswith("\n"):
        what, fix = "ends the header at a --- within a line", "write something else for ---"
    else:
        what = "reads the header otherwise"
    taken = " ".join((taken or first_line_of(text)).split())[:_QUOTED]
    cause = f"claude {what}, and takes '{taken}' for the description"
    yield problem("header-misread", path, 1, cause)._replace(fix=fix)


def of_unserved_agents(scope: Scope) -> Iterator[Problem]:
    """Agents that have a config folder here, and see none of the repository's skills."""
    here = scope.everyone[0]
    root = scope.root or here.context.cwd
    seen: dict[str, Skill] = {}
    for by_agent in scope.views.values():
        for agent, skill in by_agent.items():
            is_ours = within(skill.found_at, root) and not skill.is_single_file
            if is_ours and skill.status != SKIPPED:
                seen.setdefault(agent, skill)
    working = [skill for skill in seen.values() if skill.status in (ACTIVE, DEFERRED)]
    if not working or here.context.dirs:
        return
    # An agent whose config is broken has a finding of its own.
    searching = {each.plan.agent.name for each in here.resolutions if each.plan.sources}
    asked = scope.asked[0].agents
    signs = signs_of_use(here)
    if (
        len(asked) == 1 and scope.asked[0].context.agent_is_chosen
    ):  # Naming an agent is a sign of use too.
        signs.setdefault(asked[0], root)
    for agent, path in signs.items():
        if agent not in seen and agent in searching and agent in asked:
            source = diskpath.relpath(working[0].origin.path, root)
            own = agents.named(agent).skills_folder
            fix = f"link {own} to {source}" if own != source else "run `skilldb why NAME` for one"
            yield problem("sees-no-skill", path, 0, agent)._replace(fix=fix)
