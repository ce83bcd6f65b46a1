"""Fetching the text that a skill had when it was looked up."""

from collections.abc import Iterator, Sequence
from itertools import batched

from skilldb import limits
from skilldb.errors import SkilldbError
from skilldb.fs.reading import read_bytes, reason, sha256
from skilldb.model import faults
from skilldb.model.skill import Skill, SkillText, TextStore
from skilldb.store import texts
from skilldb.store.database import Database
from skilldb.store.store import Store
from skilldb.text import decode

_BATCH = 64  # No lock is held between batches, so a slow reader of the output blocks nobody.
_NO_TEXT = SkillText(metadata=b"{}", head=b'""', body=b'""')


class StoredTexts(TextStore):
    """The texts in the database that a lookup ran on."""

    def __init__(self, store: Store, database: Database) -> None:
        self._store = store
        # The store drops a database in memory when it closes, but skills still need theirs.
        self._memory = None if database.keeps_history else database

    def load(self, skills: Sequence[Skill]) -> Iterator[SkillText]:
        for batch in batched(skills, _BATCH):
            stored = self._stored([skill.sha256 for skill in batch])
            for skill, text in zip(batch, stored, strict=True):
                if skill.file.faults & faults.PRIVATE:
                    yield _NO_TEXT
                else:
                    yield text or _from_disk(skill)

    def _stored(self, hashes: list[str | None]) -> list[SkillText | None]:
        if self._memory:
            with self._store.lock:
                return texts.load(self._memory, hashes)
        found = self._store.read(lambda database: texts.load(database, hashes))
        return found or [None] * len(hashes)


def _from_disk(skill: Skill) -> SkillText:
    """For a text that is not stored: it has no header, or its database is gone."""
    from skilldb.lookup.read_skill import encode_text

    try:
        data = read_bytes(skill.location, limits.SKILL_BYTES)
    except OSError as error:
        raise SkilldbError(f"{skill.location}: cannot be read ({reason(error)})") from None
    if sha256(data) != skill.sha256:
        raise SkilldbError(f"{skill.location}: it has changed since it was looked up; ask again")
    if skill.faults & faults.NO_HEADER:  # Commands are often so, and need no YAML.
        return encode_text({}, "", decode(data)[0].removeprefix("\ufeff"))
    from skilldb.parse.header import parse

    parsed = parse(data)
    return encode_text(parsed.metadata, parsed.head, parsed.body)
