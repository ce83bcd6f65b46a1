"""`provenance` with no name: a row for each skill of the repository and the home."""

from typing import NamedTuple

from skilldb import clock
from skilldb.audit.provenance.facts import Added, facts_of_all
from skilldb.audit.provenance.origins import Origin
from skilldb.audit.provenance.upstream import Upstream, upstreams_of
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
        rows = []
        with facts_of_all(database, query) as facts:
            upstreams = upstreams_of(query, facts, repository, patch) if repository else {}
            for skill in facts.skills:
                nearest = upstreams.get(skill.real)
                own = (facts.origin(skill), facts.licence(skill), facts.added(skill))
                can = facts.capabilities[skill.real]
                changed = clock.iso(facts.last_change(skill))  # Last, as it waits for git.
                rows.append(ProvenanceRow(skill, *own, changed, can, nearest))
        return rows

    return query.store.audit(work)
