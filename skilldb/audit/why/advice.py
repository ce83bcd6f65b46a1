"""The steps that bring one file into effect for one agent.

Advice deletes nothing but links, and never takes a name that another skill has.
`tests/audit/test_advice.py` carries it out on random broken layouts.
"""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import count

from skilldb import diskpath, limits
from skilldb.audit.why.waiting import clashing
from skilldb.fs.reading import is_dangling, names_in, read_bytes
from skilldb.lookup.answer import Answer
from skilldb.lookup.precedence import ALIAS
from skilldb.lookup.query import Query
from skilldb.lookup.resolve import Resolution
from skilldb.model import faults
from skilldb.model.fix import Fix, Reason, by_hand
from skilldb.model.layout import SKILL_FILE
from skilldb.model.problems import StoredProblem, problem
from skilldb.model.skill import ACTIVE, DEFERRED, SHADOWED, SKIPPED, Skill, SkillFile
from skilldb.model.source import Source
from skilldb.paths import upward, within


class Neighbours:
    """What every agent has here. Advice for one agent must not cost another a skill."""

    def __init__(self, query: Query, known: Answer) -> None:
        self._query = query
        self._known = known

    @cached_property
    def skills(self) -> list[Skill]:
        from skilldb.audit.comparison import for_every_agent

        everyone = for_every_agent(self._query).offline().answer()
        return [skill for each in everyone.resolutions for skill in each.candidates]

    def has_other(self, name: str, file: str) -> bool:
        """Whether another file goes by this name."""
        answer = self._known
        has_looked = answer.is_merged and any(skill.name == name for skill in answer.files)
        skills = answer.files if has_looked else self.skills
        real = diskpath.realpath(file)
        return any(s.name == name and s.real != real and s.status != SKIPPED for s in skills)

    def free_name(self, name: str, source: str, given: Collection[str] = ()) -> str:
        """A plain name like this one that no skill has, and no folder in the source."""
        plain = "".join(c if c.isascii() and c.isalnum() else " " for c in name.lower())
        plain = "-".join(plain.split())[:60].strip("-") or "skill"
        taken = {skill.name for skill in self.skills} | {name.lower(), *given}
        for number in count(1):
            free = plain if number == 1 else f"{plain}-{number}"
            if free not in taken and not os.path.lexists(diskpath.join(source, free)):
                return free
        raise AssertionError

    def move(self, folder: str, target: str) -> list[Fix]:
        """Move a skill, and mend the links that lead to it."""
        steps = [Fix("move", folder, target)]
        if not diskpath.islink(folder):
            for link in self.links_to(folder):
                steps += [Fix("unlink", link), Fix("link", link, target)]
        return steps

    def links_to(self, folder: str) -> list[str]:
        real = diskpath.realpath(folder)
        links = {skill.whole for skill in self.skills if diskpath.islink(skill.whole)}
        return sorted(link for link in links if diskpath.realpath(link) == real)


class Adviser:
    """Advice for the agent of one resolution."""

    def __init__(self, answer: Answer, resolution: Resolution, neighbours: Neighbours) -> None:
        self._answer = answer
        self._resolution = resolution
        self._agent = resolution.plan.agent
        self._neighbours = neighbours

    def for_candidate(self, skill: Skill) -> list[Fix]:
        """For a file that the agent finds, but does not have in effect."""
        if skill.faults & faults.UNREADABLE:
            if skill.origin.remote:
                return [Fix("run", value="skilldb remote refresh")]
            return [by_hand("check its permissions", skill.location)]
        if skill.reason and skill.reason.fix:
            if skill.status == DEFERRED:
                return self._end_wait(skill.reason, asked=skill)
            return [skill.reason.fix]
        if skill.reason and skill.reason.code == ALIAS:
            return _other_name(skill, self._resolution.candidates)
        if skill.origin.remote or skill.origin.plugin:
            return [by_hand("ask its publisher to correct it, or keep a copy of your own")]
        if skill.faults & faults.OUT_OF_REACH:
            own = [each for each in self._neighbours.skills if self._agent.name in each.agents]
            return _other_name(skill, own) or self.relocate(skill.found_at, "move", skill.origin)
        code = skill.reason.code if skill.reason else None
        if code == "linked-file" or skill.faults & self._agent.skips & faults.LINKED_FILE:
            return [Fix("unlink", skill.found_at), Fix("copy", skill.real, skill.found_at)]
        if skill.status == SKIPPED:
            steps = self._mend(skill.found_at, skill.found_at, skill.name)
            return steps + self._end_wait(skill.origin.deferred)
        if code == "folder-cap":
            return [by_hand("move it to a skills folder that has fewer folders", skill.location)]
        return self._rename(skill, in_header=code == "refused-header-name")

    def _end_wait(self, reason: Reason | None, asked: Skill | None = None) -> list[Fix]:
        """The fix for which skills wait, such as trusting a folder. It lets all of them load."""
        if not (reason and reason.fix):
            return []
        steps = [reason.fix]
        for skill in clashing(self._resolution, self._answer.synced, reason, asked):
            if skill.real == skill.found_at or (asked and skill.real == asked.real):
                steps += self._rename(skill, in_header=False, besides=steps)
            else:  # Its header is that of a skill elsewhere, which must keep its name.
                words = f"remove or repoint the link to {skill.real}, which would displace your own"
                steps.append(by_hand(f"{words} '{skill.name}'", skill.found_at))
        return steps

    def _rename(self, skill: Skill, in_header: bool, besides: Sequence[Fix] = ()) -> list[Fix]:
        """`besides` are earlier steps, whose new names are taken."""
        parent = os.path.dirname(skill.whole)
        given = {str(step.value) for step in besides if step.key == ("name",)}
        name = self._neighbours.free_name(skill.name, parent, given)
        goes_by_header = in_header or not self._agent.named_by_folder
        if goes_by_header and not skill.faults & faults.NO_HEADER:
            return [Fix("header", skill.found_at, key=("name",), value=name)]
        target = diskpath.join(parent, f"{name}.md" if skill.is_single_file else name)
        return self._neighbours.move(skill.whole, target)

    def relocate(self, file: str, how: str, source: Source | None = None) -> list[Fix]:
        """Put a file where the agent reads it. `how` is to `move` its folder, or to `link` it."""
        source = source or self._source_for(file)
        if source is None:
            return [by_hand(f"put it in {self._agent.skills_folder}")]
        folder, file_name = os.path.split(file)
        is_alone = self._is_alone(file, source)
        own_name = os.path.splitext(file_name)[0] if is_alone else os.path.basename(folder)
        header_name = self._parsed(file)[0].name
        if is_alone and own_name.lower().startswith("skill"):
            own_name = header_name or "skill"
        name = own_name.lstrip(".")
        if header_name and not self._agent.named_by_folder:
            name = header_name

        target = diskpath.join(source.path, own_name.lstrip("."))
        is_taken = self._neighbours.has_other(name, file)
        is_just_below = os.path.dirname(folder) == target and not (is_taken or is_alone)
        is_doubled = is_just_below and self._is_doubled(folder)
        steps = [Fix("unlink", each) for each in upward(source.path)[:2] if is_dangling(each)]
        if not is_taken and is_dangling(target):
            steps.append(Fix("unlink", target))
        elif is_taken or (os.path.lexists(target) and target != folder and not is_doubled):
            target = diskpath.join(source.path, self._neighbours.free_name(name, source.path))
        placed = diskpath.join(target, SKILL_FILE)

        # A copy that needs another name, or that others read where it is, must stay as it is.
        if is_alone:
            steps.append(Fix("move" if how == "move" else "copy", file, placed))
        elif is_taken:
            steps.append(Fix("copy", folder, target))
        elif is_doubled:
            steps += _move_up(folder)
        elif target != folder:
            steps += self._move_or_link(file, how, target)
        if not is_alone and file_name != SKILL_FILE:
            steps.append(Fix("move", diskpath.join(target, file_name), placed))

        steps += self._mend(file, placed, os.path.basename(target))
        if is_taken and header_name:
            steps.append(Fix("header", placed, key=("name",), value=os.path.basename(target)))
        return steps + self._end_wait(source.deferred)

    def _move_or_link(self, file: str, how: str, target: str) -> list[Fix]:
        folder = os.path.dirname(file)
        if how == "move" and not self._is_read_by_others(file):
            return self._neighbours.move(folder, target)
        if self._is_doubled(folder):
            # The advice for the agent whose folder it is would leave a link to it empty.
            return [*_move_up(folder), Fix("link", target, os.path.dirname(folder))]
        return [Fix("link", target, folder)]

    def _is_alone(self, file: str, source: Source) -> bool:
        """Whether the file is all there is of the skill, so that it needs a folder."""
        folder, name = os.path.split(file)
        return folder == source.path or not name.strip().lower().startswith(("skill.", "skills."))

    def _is_doubled(self, folder: str) -> bool:
        """Whether the skill lies in NAME/NAME, as after unpacking, and its files can move up."""
        outer, name = os.path.split(folder)
        if not outer.endswith(f"/skills/{name}") or diskpath.islink(folder):
            return False
        names = names_in(folder)
        is_free = bool(names) and set(names_in(outer)).isdisjoint([*names, SKILL_FILE])
        has_links = any(diskpath.islink(f"{folder}/{name}") for name in names)
        return is_free and not has_links and not self._neighbours.links_to(folder)

    def _is_read_by_others(self, file: str) -> bool:
        return any(
            s.found_at == file and s.status in (ACTIVE, SHADOWED) for s in self._neighbours.skills
        )

    def _source_for(self, file: str) -> Source | None:
        """The agent's usual folder: the user's for the user's file, and otherwise the project's."""
        context = self._answer.context
        root = self._answer.repository or context.cwd
        is_personal = within(file, context.home) and not within(file, root)
        sources = []
        for source in self._resolution.plan.sources:
            if not source.path.endswith("/skills"):
                continue
            if source.kind == "home" if is_personal else within(source.path, root):
                sources.append(source)
        # One link in the folder that most agents share serves them all.
        for ending in ("/.agents/skills", self._agent.skills_folder):
            if usual := [each for each in sources if each.path.endswith(ending)]:
                return min(usual, key=lambda each: len(each.path))
        return sources[-1] if sources else None

    def _mend(self, file: str, placed: str, name: str) -> list[Fix]:
        """The edits without which the agent skips a file. They are made once it is at `placed`."""
        parsed, found = self._parsed(file)
        fatal = parsed.faults & (self._agent.skips | faults.UNUSABLE)
        steps = []
        for fault in found:
            if faults.BITS[fault.code] & fatal:
                steps.append(_step_for(fault, placed, name))
        # One mending covers every fault of its kind, and must come before any other edit.
        mends = [step for step in steps if step.action == "mend"]
        return mends[:1] + [step for step in steps if step.action != "mend"]

    def _parsed(self, file: str) -> tuple[SkillFile, list[StoredProblem]]:
        """The file as the agent reads it, with its faults."""
        for skill in self._answer.files:
            if skill.found_at == file:
                contents = self._answer.synced.contents[skill.origin.key]
                stored = next(each for each in contents.files if each.folder == skill.folder)
                return self._reread(stored), contents.problems.get(skill.folder, [])

        from skilldb.parse.header import parse

        data = b""
        with suppress(OSError):
            data = read_bytes(file, limits.SKILL_BYTES)
        parsed = parse(data)
        bits = faults.mask(*(fault.code for fault in parsed.faults))
        return self._reread(SkillFile("", parsed.name, None, None, bits, 0)), parsed.faults

    def _reread(self, file: SkillFile) -> SkillFile:
        return self._agent.reread(file) if self._agent.reread else file


def _other_name(alias: Skill, among: list[Skill]) -> list[Fix]:
    for skill in among:
        if skill.real == alias.real and skill.status == ACTIVE and skill.name != alias.name:
            return [Fix("ask-for", value=skill.name)]
    return []


def _move_up(folder: str) -> list[Fix]:
    outer = os.path.dirname(folder)
    return [Fix("move", f"{folder}/{name}", f"{outer}/{name}") for name in names_in(folder)]


def _step_for(fault: StoredProblem, file: str, name: str) -> Fix:
    words = problem(fault.code, file, fault.line, fault.detail).fix
    if faults.BITS[fault.code] & faults.MENDABLE:
        return Fix("mend", file, value=words)
    if fault.code in ("no-name", "null-name", "long-name"):
        return Fix("header", file, key=("name",), value=name)
    if fault.code == "always-apply":
        return Fix("header", file, key=("alwaysApply",))
    return by_hand(words, file)
