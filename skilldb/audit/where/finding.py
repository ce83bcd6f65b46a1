"""Finding what fits all that was asked for, each file once."""

import os
from collections.abc import Callable, Iterable
from typing import NamedTuple

from skilldb import clock, diskpath
from skilldb.audit.where import criteria
from skilldb.audit.where.places import Places, Sighting
from skilldb.errors import SkilldbError
from skilldb.fs.reading import hash_file
from skilldb.lookup.query import Query
from skilldb.model.layout import name_by_path
from skilldb.parse import likeness
from skilldb.parse.capabilities import is_binary
from skilldb.parse.header import parse
from skilldb.store.database import Database
from skilldb.store.uses import last_uses
from skilldb.text import counted, decode
from skilldb.urls import without_secrets


class Wanted(NamedTuple):
    """What to look for. A skill must fit all that is given."""

    content: str | None = None
    name: str | None = None
    text: str | None = None
    origin: str | None = None
    like: str | None = None


class Sightings(list[Sighting]):
    """The newest first. `searched` says in words where skilldb looked."""

    searched = ""


def where(query: Query, wanted: Wanted) -> Sightings:
    if not any(wanted):
        raise SkilldbError("give a file or a hash, or one of --name, --text, --origin and --like")
    hashes = criteria.hashes_of(query.context, wanted.content) if wanted.content else None
    sample = criteria.sample_at(query.context, wanted.like) if wanted.like else None

    def work(database: Database) -> Sightings:
        places = Places(database, query.offline())
        real = places.collections[0].answer.config.real
        by_criterion: list[Iterable[Sighting]] = []
        if hashes:
            by_criterion.append(places.sightings(hashes))
        if wanted.text:
            by_criterion.append(places.sightings(_holding(places, wanted.text)))
        if sample:
            by_criterion.append(places.sightings(_like(places, sample)))
        if wanted.name:
            by_criterion.append(_named(places, wanted.name))
        if wanted.origin:
            by_criterion.append(_from(places, criteria.repository_in(wanted.origin)))

        rows, *others = (_merged(each, real) for each in by_criterion)
        for other in others:
            skills = {real(row.location) for row in other}
            rows = [row for row in rows if real(row.location) in skills]
        uses = last_uses(database)
        for position, row in enumerate(rows):
            if real(row.location) in uses:
                rows[position] = row._replace(last_used=clock.iso(uses[real(row.location)][1]))
        found = Sightings(sorted(rows, key=lambda row: row.time or "", reverse=True))
        found.searched = _searched(places, wanted)
        query.warn(places.problems)
        if wanted.content or wanted.text or wanted.like:
            query.warn(each for facts in places.collections for each in facts.links_not_followed())
        return found

    return query.store.audit(work)


def _holding(places: Places, text: str) -> set[str]:
    """The hashes of the text files that have these letters, in any case."""
    wanted = text.casefold()
    found = set()
    for digest, data in places.contents(main_files_only=False):
        content = data.decode() if data.isascii() else decode(data)[0]
        if wanted in content.casefold().replace("\r\n", "\n") and not is_binary(data):
            found.add(digest)
    return found


def _like(places: Places, sample: criteria.Sample) -> set[str]:
    own = likeness.unpack(likeness.signature_of(sample.shingles))
    unlike = set()  # The signatures rule out nearly all of today's skills, unread.
    for facts in places.collections:
        for digest, signature in facts.signatures.items():
            if likeness.estimate(own, likeness.unpack(signature)) < likeness.MAY_BE_COPY:
                unlike.add(digest)
    found = set(sample.hashes)
    for digest, data in places.contents(main_files_only=True, skip=unlike):
        parsed = parse(data)
        shingles = likeness.shingles(parsed.body, parsed.description)
        if likeness.similarity(sample.shingles, shingles) >= likeness.COPY:
            found.add(digest)
    return found


def _named(places: Places, pattern: str) -> Iterable[Sighting]:
    for row in places.sightings(None):
        names = (row.name or "", name_by_path(row.location))
        if any(criteria.name_fits(name, pattern) for name in names):
            yield row


def _from(places: Places, pattern: str) -> Iterable[Sighting]:
    """Records tell only of today's folders, but the log has the URL of every past download."""
    real = places.collections[0].answer.config.real
    current = set()
    for facts in places.collections:
        for skill in facts.skills:
            if any(criteria.source_fits(o.source, pattern) for o in facts.claimed_origins(skill)):
                current.add((skill.real, skill.sha256))
    for plugin in places.plugins:
        if plugin.source and criteria.source_fits(without_secrets(plugin.source), pattern):
            yield from places.of_plugin(plugin, None)
    for row in places.sightings(None):
        is_download = row.url is not None and criteria.source_fits(row.url, pattern)
        if is_download or (current and (real(row.location), row.sha256) in current):
            yield row


def _merged(sightings: Iterable[Sighting], real: Callable[[str], str]) -> list[Sighting]:
    rows: dict[tuple[str, str, str], Sighting] = {}
    for each in sightings:
        key = (real(each.location), each.file, each.sha256)
        row = rows.setdefault(key, each)
        paths = dict.fromkeys((row.location, *row.also_at, each.location))
        rows[key] = row._replace(
            time=min(filter(None, (row.time, each.time)), default=None),
            repository=row.repository or each.repository,
            also_at=tuple(paths)[1:],
            commit=row.commit or each.commit,
        )
    return [row if row.present else row._replace(present=_is_present(row)) for row in rows.values()]


def _is_present(sighting: Sighting) -> bool:
    path = diskpath.join(os.path.dirname(sighting.location), sighting.file)
    try:
        return hash_file(path)[0] == sighting.sha256
    except OSError:
        return False


def _searched(places: Places, wanted: Wanted) -> str:
    skills = sum(len(facts.skills) for facts in places.collections)
    commits = sum(len(history.commits) for history in places.histories)
    context = places.collections[0].answer.context
    scope = counted(len(places.histories), "repository", "repositories")
    if places.folders:
        scope += f", {counted(len(places.folders), 'folder')} outside git"
    scope += "" if context.no_home else " and the home"
    words = f"Searched {counted(skills, 'skill')} in {scope}, "
    words += f"{counted(commits, 'commit')} to skills, and the log."
    if wanted.text and places.only_hashed:
        words += f" Of {counted(places.only_hashed, 'past file')}, the log has no text to search."
    if places.gone:
        gone = counted(len(places.gone), "repository", "repositories")
        words += f" For {gone} no longer there, there is only the log."
    if wanted.origin:
        words += " The origin of a removed skill is known only if it was a download."
    return words
