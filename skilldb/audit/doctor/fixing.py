"""`doctor --fix`: mending the headers that have one plain meaning, where that is safe."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from skilldb import limits
from skilldb.audit.comparison import for_every_agent
from skilldb.audit.doctor.project_rules import ProjectRules
from skilldb.audit.doctor.scope import Scope
from skilldb.audit.provenance.origins import Origins
from skilldb.audit.provenance.records import keys_of_gh
from skilldb.changes.text_diff import text_diff
from skilldb.fs.reading import read_bytes, reason
from skilldb.fs.writing import replace_file
from skilldb.git.ignore import ignored_paths
from skilldb.git.runner import GitError
from skilldb.lookup.precedence import strength
from skilldb.lookup.query import Query
from skilldb.lookup.resolve import Resolution
from skilldb.model import faults
from skilldb.model.skill import ACTIVE, SKIPPED, Skill
from skilldb.parse import lenient
from skilldb.parse.header import Parsed, parse
from skilldb.parse.mend import mend
from skilldb.paths import within, worktree_of
from skilldb.text import decode

_POWERS = ("allowed-tools", "hooks")  # The keys with which a header lets a skill act unasked.
_SYMPTOMS = ("agents-disagree", "header-misread", "comment-cuts-text")  # Of a faulty header.


class Mending(NamedTuple):
    """An edit to one file."""

    path: str
    diff: str
    applied: bool
    held_back: str | None  # Why it must not be made, if there is a reason.


class _Edit(NamedTuple):
    real: str
    old: bytes
    new: bytes


def fix(query: Query, whole_repository: bool, dry_run: bool) -> list[Mending]:
    """Make each safe edit, unless this is a `dry_run`, and report the unsafe ones too."""
    scope = Scope(query, whole_repository)
    edits = list(_edits(scope))
    if not edits:
        return []
    # A winner may change in any package, and for any agent.
    is_in_git = scope.root is not None and not query.context.dirs
    guard = _Guard(query, Scope(for_every_agent(query).offline(), is_in_git), edits)

    mendings = []
    for edit in edits:
        path = scope.files[edit.real]
        held_back = guard.objection_to(edit)
        if not (held_back or dry_run):
            held_back = _write(edit)
        diff = text_diff(_as_shown(edit.old), _as_shown(edit.new), path, path)
        mendings.append(Mending(path, diff, not (held_back or dry_run), held_back))
    return mendings


def _as_shown(data: bytes) -> str:
    text, encoding = decode(data)
    has_mark = encoding != "utf-8" or data.startswith(b"\xef\xbb\xbf")
    return "\ufeff" * has_mark + text


def _edits(scope: Scope) -> Iterator[_Edit]:
    """The edit for each file that needs one. One whose fault is waived is broken on purpose."""
    rules = ProjectRules(scope.root)
    for real, path in sorted(scope.files.items()):
        views = scope.views.get(real, {}).values()
        if any(skill.origin.remote or skill.faults & faults.PRIVATE for skill in views):
            continue
        with suppress(OSError):  # It has a finding already.
            old = read_bytes(real, limits.SKILL_BYTES)
            new = mend(old)
            if new is None:
                continue
            codes = [*_SYMPTOMS, *(fault.code for fault in parse(old).faults)]
            if not any(rules.has_waiver(code, path) for code in codes):
                yield _Edit(real, old, new)


def _write(edit: _Edit) -> str | None:
    """Returns why the file was not written, if it was not."""
    try:
        mode = stat.S_IMODE(os.stat(edit.real).st_mode)
        if not mode & stat.S_IWUSR:
            return "the file is read-only"
        if read_bytes(edit.real, limits.SKILL_BYTES) != edit.old:
            return "the file has just changed"
        replace_file(edit.real, edit.new, mode)
    except OSError as error:
        return f"it cannot be written ({reason(error)})"
    return None


class _Guard:
    """Knows which edits would do more than mend a header, or are not skilldb's to make."""

    def __init__(self, query: Query, scope: Scope, edits: list[_Edit]) -> None:
        self._scope = scope
        self._context = query.context
        self._origins = Origins(query.context)
        self._repositories = {edit.real: worktree_of(edit.real) for edit in edits}
        self._ignored: set[str] = set()
        for root in filter(None, set(self._repositories.values())):
            own = [real for real, repository in self._repositories.items() if repository == root]
            try:
                self._ignored |= ignored_paths(root, own, query.context.env)
            except GitError:
                self._ignored.update(own)

    def objection_to(self, edit: _Edit) -> str | None:
        after = parse(edit.new)
        root = self._scope.root
        is_in_repository = root is not None and self._repositories[edit.real] == root
        if not (is_in_repository or any(within(edit.real, each) for each in self._context.dirs)):
            return "the real file lies outside the repository"
        if edit.real in self._ignored:
            return "git ignores it, or cannot say"
        for origin in self._origins.of_file(edit.real, keys_of_gh(after.metadata)):
            record = "its header" if origin.record == edit.real else origin.record
            return f"an installer has recorded it in {record}, and would undo the edit"
        if self._wakes_powers(edit, after):
            return "it would bring its tools or hooks to life; read them, then mend it by hand"
        for answer in self._scope.everyone:
            for resolution in answer.resolutions:
                if loser := _displaced(resolution, edit.real, after):
                    agent = resolution.plan.agent.name
                    return f"for {agent} it would then win over {loser.location}"
        return None

    def _wakes_powers(self, edit: _Edit, after: Parsed) -> bool:
        """Claude Code and Copilot act on these keys, but not in a header that they cannot read."""
        if not any(after.metadata.get(key) for key in _POWERS):
            return False
        before = lenient.fields_of(decode(edit.old)[0]) or {}
        if any(before.get(key) != after.metadata.get(key) for key in _POWERS):
            return True
        views = self._scope.views.get(edit.real, {})
        is_live = "claude" in views and views["claude"].status != SKIPPED
        return not is_live and "copilot" in views and views["copilot"].status == SKIPPED


def _displaced(resolution: Resolution, real: str, after: Parsed) -> Skill | None:
    """The skill that would lose its name to the mended file."""
    plan = resolution.plan
    for skill in resolution.candidates:
        if skill.real != real or plan.agent.duplicates == "kept":
            continue
        file = skill.file._replace(name=after.name, faults=skill.faults & ~faults.MENDABLE)
        name = skill.origin.prefix + plan.agent.name_of(skill.origin, file)
        if (skill.state == "loaded" and name == skill.name) or file.faults & faults.UNUSABLE:
            continue
        mended = skill.replace(file=file, status=ACTIVE)
        for rival in resolution.candidates:
            if rival.name != name or rival.status != ACTIVE or rival.sha256 == skill.sha256:
                continue
            is_race = plan.agent.duplicates == "race"
            if is_race or (
                plan.agent.has_winners and strength(plan, mended) > strength(plan, rival)
            ):
                return rival
    return None
