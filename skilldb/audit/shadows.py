"""`shadows`: the names that are defined more than once, and whether their copies differ."""

from collections.abc import Callable
from functools import cache, partial
from typing import Literal, NamedTuple

from skilldb import diskpath
from skilldb.agents import REFERENCE
from skilldb.fs.skill_files import links_not_followed, list_files
from skilldb.lookup.answer import Answer
from skilldb.lookup.packages import survey
from skilldb.lookup.precedence import same_file
from skilldb.lookup.query import Query
from skilldb.model.layout import ROOT
from skilldb.model.problems import problem
from skilldb.model.skill import ACTIVE, SKIPPED, Skill
from skilldb.paths import within

# One file by two paths, two folders with equal files, or two folders that differ.
Likeness = Literal["alias", "identical", "conflict"]
_MILDEST_FIRST = ("alias", "identical", "conflict")
_Contents = dict[str, tuple[str, bool]]


class Copy(NamedTuple):
    """One of the skills that share a name."""

    skill: Skill
    kind: Likeness | None  # How it compares with the first copy.
    wins_in: list[str]  # Packages, each standing for those below it too. Empty: it wins nowhere.


class Repeat(NamedTuple):
    """A name that more than one skill has."""

    name: str
    kind: Likeness  # The worst of its copies': alias, identical or conflict.
    copies: list[Copy]


def shadows(query: Query, whole_repository: bool) -> list[Repeat]:
    """The repeated names in the working directory, or in every package of its repository."""
    answer = query.store.lookup(lambda database: survey(database, query, whole_repository))
    query.warn(each for each in answer.problems if each.unseen or each.code == "package-skipped")
    repeats = []
    for name, by_folder in sorted(_copies_by_name(answer).items()):
        first, *others = by_folder.values()
        if not others:
            continue
        copies = [first]
        kinds: list[Likeness] = []
        contents = cache(partial(_contents, query))  # The first is compared with every other.
        for other in others:
            kind = _likeness(first.skill, other.skill, contents)
            kinds.append(kind)
            copies.append(other._replace(kind=kind))
        worst = max(kinds, key=_MILDEST_FIRST.index)
        repeats.append(Repeat(name, worst, copies))
    return repeats


def _copies_by_name(answer: Answer) -> dict[str, dict[str, Copy]]:
    """Every skill that is not skipped, by name and then by path, with where it wins."""
    copies: dict[str, dict[str, Copy]] = {}
    for resolution in answer.resolutions:
        package = resolution.plan.context.cwd
        for skill in resolution.candidates:
            if skill.status == SKIPPED:
                continue
            by_folder = copies.setdefault(skill.name, {})
            # Links between agents' folders are made on purpose, and are no second definition.
            key = skill.found_at
            if answer.is_merged and resolution.plan.agent.name != REFERENCE:
                same = (path for path, copy in by_folder.items() if copy.skill.real == skill.real)
                key = next(same, key)
            copy = by_folder.setdefault(key, Copy(skill, kind=None, wins_in=[]))
            wins_above = any(within(package, above) for above in copy.wins_in)
            if skill.status == ACTIVE and not wins_above:
                copy.wins_in.append(package)
    return copies


def _likeness(one: Skill, other: Skill, contents: Callable[[Skill], _Contents]) -> Likeness:
    if one.sha256 != other.sha256:
        return "conflict"
    if same_file(one, other):
        return "alias"
    # Equal instructions can still run different scripts.
    if contents(one) == contents(other):
        return "identical"
    return "conflict"


def _contents(query: Query, skill: Skill) -> _Contents:
    """Each file's hash and executable bit. Whether it is a link does not matter here.

    What was not read has its real path for a hash, and so equals nothing but itself.
    """
    if skill.is_single_file:
        return {}
    listed = list_files(skill.directory)
    contents = {}
    for name, state in listed.files.items():
        if name != ROOT:
            contents[name] = (state.sha256 or "", state.executable)
    unread = links_not_followed(skill.directory, listed.files)
    for name, cause in listed.unreadable.items():
        path = diskpath.join(skill.directory, name)
        query.warn([problem("unreadable", path, 0, cause)])
        unread[name] = diskpath.realpath(path)
    return contents | {name: (real, False) for name, real in unread.items()}
