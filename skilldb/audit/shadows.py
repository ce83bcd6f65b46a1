"""Names that are defined more than once."""

from typing import Literal, NamedTuple

from skilldb.fs.skill_files import list_files
from skilldb.lookup.packages import survey
from skilldb.lookup.precedence import same_file
from skilldb.lookup.query import Query
from skilldb.model.skill import ACTIVE, SKIPPED, Skill

Likeness = Literal["alias", "identical", "conflict"]
_KINDS = ("alias", "identical", "conflict")


class Copy(NamedTuple):
    skill: Skill
    kind: Likeness | None  # How it compares with the first copy.
    wins_in: list[str]  # Packages, each standing for those below it too. Empty: it wins nowhere.


class Repeat(NamedTuple):
    name: str
    kind: Likeness  # The worst of its copies': alias, identical or conflict.
    copies: list[Copy]


def shadows(query: Query, whole_repository: bool) -> list[Repeat]:
    found = query.store.lookup(lambda database: survey(database, query, whole_repository))
    query.warn(p for p in found.problems if p.unseen or p.code == "package-skipped")
    copies: dict[str, dict[str, Copy]] = {}
    for plan, ruling, _ in found.resolutions:
        package = plan.context.cwd
        for skill in ruling:
            if skill.status != SKIPPED:
                named = copies.setdefault(skill.name, {})
                copy = named.setdefault(skill.directory, Copy(skill, None, []))
                inherited = any(package.startswith(above + "/") for above in copy.wins_in)
                if skill.status == ACTIVE and not inherited:
                    copy.wins_in.append(package)

    repeats = []
    for name, named in sorted(copies.items()):
        first, *others = named.values()
        if others:
            kinds = [_kind(first.skill, other.skill) for other in others]
            compared = [
                other._replace(kind=kind) for other, kind in zip(others, kinds, strict=True)
            ]
            repeats.append(Repeat(name, max(kinds, key=_KINDS.index), [first, *compared]))
    return repeats


def _kind(one: Skill, other: Skill) -> Likeness:
    if one.sha256 != other.sha256:
        return "conflict"
    if same_file(one, other):
        return "alias"
    # Equal instructions can still run different scripts.
    first, second = (
        {path: state[:2] for path, state in list_files(s.directory).files.items() if path != "."}
        for s in (one, other)
    )
    return "identical" if first == second else "conflict"
