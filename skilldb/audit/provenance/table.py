"""`provenance` with no name: a row for each skill of the repository and the home."""

from typing import NamedTuple

from skilldb import clock
from skilldb.audit.provenance.facts import Added, SkillFacts
from skilldb.audit.provenance.origins import Origin
from skilldb.audit.provenance.upstream import Upstream, upstreams_of
from skilldb.lookup.collection import collect
from skilldb.lookup.query import Query
from skilldb.model.skill import Skill
from skilldb.store.database import Database


class ProvenanceRow(NamedTuple):
    """Where one skill came from, in short."""

    skill: Skill
    origin: Origin | None
    licence: str | None
    added: Added | None
    last_changed: str | None
    capabilities: tuple[str, ...]
    upstream: Upstream | None


def table(query: Query, repository: str | None, patch: bool) -> list[ProvenanceRow]:
    def work(database: Database) -> list[ProvenanceRow]:
        collection = collect(database, query.offline())
        facts = SkillFacts(database, collection.answer, collection.skills)
        rows = []
        upstreams = upstreams_of(query, facts, repository, patch) if repository else {}
        for skill in facts.skills:
            nearest = upstreams.get(skill.real)
            changed = clock.iso(facts.last_change(skill))
            own = (facts.origin(skill), facts.licence(skill), facts.added(skill), changed)
            rows.append(ProvenanceRow(skill, *own, facts.capabilities[skill.real], nearest))
        query.warn([*collection.unseen, *facts.problems])
        return rows

    return query.store.audit(work)
