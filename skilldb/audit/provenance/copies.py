"""`copies`: the skills of a repository and the home in families, whatever their names."""

import os
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from skilldb import clock, diskpath
from skilldb.audit.by_text import values_by_text
from skilldb.audit.provenance import versions
from skilldb.audit.provenance.facts import SkillFacts, facts_of_all, has_text, names_of, shingles_of
from skilldb.errors import NotFoundError
from skilldb.fs.reading import sha256
from skilldb.lookup.query import Query
from skilldb.model.skill import Skill, SkillText, texts_of
from skilldb.parse import likeness
from skilldb.store import derived
from skilldb.store.database import Database

Kinship = Literal["identical", "reformatted", "edited"]
_CLOSEST_FIRST = ("identical", "reformatted", "edited")
_GROUPS_AT_ONCE = 100

# Texts by their positions in a group, each with its similarity to the first.
_Kin = list[tuple[int, float]]


class Relative(NamedTuple):
    """One skill of a family, as it compares with the family's first."""

    skill: Skill
    kind: Kinship
    similarity: float
    last_changed: bool  # Whether no other was changed later. The first always was not.
    changed_at: str | None
    diff: str | None = None  # From this copy to the first.


class Family(NamedTuple):
    """Skills that are copies of each other, the last changed first."""

    kind: Kinship  # That of the most distant copy.
    copies: list[Relative]


def copies(query: Query, name: str | None, patch: bool) -> list[Family]:
    """Every family, or those of the skills that have this name or path."""

    def work(database: Database) -> list[Family]:
        with facts_of_all(database, query) as facts:
            wanted = None if name is None else _called(query, facts.skills, name)
            return families(facts, wanted, patch)

    return query.store.audit(work)


def _called(query: Query, skills: Sequence[Skill], name: str) -> set[str]:
    path = diskpath.realpath(query.context.typed_path(name))
    found = set()
    for skill in skills:
        if name in names_of(skill) or path in (skill.real, os.path.dirname(skill.real)):
            found.add(skill.real)
    if not found:
        raise NotFoundError(f"no skill of this repository or the home is called '{name}'")
    return found


def families(facts: SkillFacts, wanted: set[str] | None, patch: bool) -> list[Family]:
    """Signatures give rough groups, and only within those are whole texts compared."""
    by_hash: dict[str, list[Skill]] = {}
    for skill in filter(has_text, facts.skills):
        by_hash.setdefault(skill.sha256 or "", []).append(skill)
    groups = _rough_groups(facts, sorted(by_hash))
    grouped = {digest for group in groups for digest in group}
    groups += [[each] for each, same in by_hash.items() if len(same) > 1 and each not in grouped]

    times: dict[str, float | None] = {}

    def newest_first(skill: Skill) -> tuple[float, str]:
        if skill.real not in times:
            times[skill.real] = facts.last_change(skill)
        return -(times[skill.real] or 0), skill.location

    leads = []  # For each group, one skill for each of its texts.
    for group in groups:
        if wanted is None or any(s.real in wanted for each in group for s in by_hash[each]):
            own = [min(by_hash[digest], key=newest_first) for digest in group]
            leads.append(sorted(own, key=newest_first))

    found = []
    for own, kins in zip(leads, _split(facts.database, leads), strict=True):
        for kin in kins:
            members = [(s, share) for n, share in kin for s in by_hash[own[n].sha256 or ""]]
            if len(members) > 1 and (wanted is None or any(s.real in wanted for s, _ in members)):
                members.sort(key=lambda member: newest_first(member[0]))
                found.append(_family(facts, members, times, patch))
    return sorted(found, key=lambda family: family.copies[0].skill.name)


def _key_of(hashes: Sequence[str | None]) -> str:
    return sha256(" ".join(map(str, hashes)).encode())


def _rough_groups(facts: SkillFacts, hashes: list[str]) -> list[list[str]]:
    def compute(keys: list[str]) -> dict[str, list[list[int]]]:
        signatures = [likeness.unpack(facts.signatures[digest]) for digest in hashes]
        return {keys[0]: likeness.rough_groups(signatures)}

    (groups,) = derived.values(facts.database, "groups-1", [_key_of(hashes)], compute).values()
    return [[hashes[position] for position in group] for group in groups]


def _split(database: Database, groups: list[list[Skill]]) -> list[list[_Kin]]:
    """The families within each group."""
    keys = [_key_of([skill.sha256 for skill in group]) for group in groups]
    by_key = dict(zip(keys, groups, strict=True))

    def load(some: Sequence[str]) -> Iterator[list[tuple[Skill, SkillText]]]:
        for key in some:
            yield list(zip(by_key[key], texts_of(by_key[key]), strict=True))

    def compute(group: list[tuple[Skill, SkillText]]) -> list[_Kin]:
        return _kins([shingles_of(skill, text) for skill, text in group])

    found = values_by_text(
        database, "families-1", keys, load, compute, at_once=_GROUPS_AT_ONCE, batch_size=1
    )
    return [found[key] for key in keys]


def _kins(texts: list[set[int]]) -> list[_Kin]:
    """A text joins a family if it is a copy of any member, as copies are made from copies."""
    kins = []
    left = list(range(len(texts)))
    while left:
        lead, *left = left
        to_lead = {position: likeness.similarity(texts[lead], texts[position]) for position in left}
        members = [position for position in left if to_lead[position] >= likeness.COPY]
        left = [position for position in left if to_lead[position] < likeness.COPY]
        for member in members:  # The list grows meanwhile.
            for position in list(left):
                if likeness.similarity(texts[member], texts[position]) >= likeness.COPY:
                    members.append(position)
                    left.remove(position)
        kins.append([(lead, 1.0), *((position, to_lead[position]) for position in members)])
    return kins


def _family(
    facts: SkillFacts,
    members: list[tuple[Skill, float]],
    times: dict[str, float | None],
    patch: bool,
) -> Family:
    (lead, _), *_ = members
    relatives = []
    for skill, similarity in members:
        kind, diff = _compare(facts, skill, lead, similarity, patch)
        changed_at = clock.iso(times[skill.real])
        # Only equal words may show as 1.
        shown = similarity if similarity == 1 else min(round(similarity, 3), 0.999)
        relatives.append(Relative(skill, kind, shown, skill is lead, changed_at, diff))
    return Family(max((each.kind for each in relatives), key=_CLOSEST_FIRST.index), relatives)


def _compare(
    facts: SkillFacts, skill: Skill, lead: Skill, similarity: float, patch: bool
) -> tuple[Kinship, str | None]:
    is_edited = similarity < 1 or skill.file.name != lead.file.name
    if is_edited and not patch:
        return "edited", None
    own_files, lead_files = facts.files[skill.real], facts.files[lead.real]
    if versions.hashes_of(skill, own_files) == versions.hashes_of(lead, lead_files):
        return "identical", None
    own, newest = versions.on_disk(skill, own_files), versions.on_disk(lead, lead_files)
    edited = versions.edited_files(own, newest)
    diff = None
    if patch:
        paths = edited or [path for path in own if own[path] != newest[path]]
        env = facts.answer.context.env
        private = versions.private_files(skill, paths, env) | versions.private_files(
            lead, paths, env
        )
        diff = versions.diff_of(own, newest, paths, (skill.whole, lead.whole), private) or None
    return "edited" if edited else "reformatted", diff
