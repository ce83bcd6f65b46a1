"""A skill as users get it, and the loading of its text."""

import json
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from skilldb import limits
from skilldb.agents.declaration import Off
from skilldb.errors import SkilldbError
from skilldb.fs.reading import read_bytes, reason, sha256
from skilldb.model.source import Source
from skilldb.store import reads
from skilldb.store.store import Store

ACTIVE, SHADOWED, SKIPPED, DISABLED = "active", "shadowed", "skipped", "disabled"
_JSON_FIELDS = (
    *("name", "description", "location", "source"),
    *("sha256", "state", "status", "permission"),
)
_BATCH = 64


class Skill(NamedTuple):
    """One SKILL.md, as one agent sees it from one folder."""

    name: str
    description: str
    location: str
    sha256: str | None  # None only for a skipped file that could not be read.
    state: str  # loaded, repaired or skipped
    status: str  # active, shadowed, skipped or disabled
    permission: str  # allow, ask or deny
    # The rest is not part of the public interface.
    origin: Source
    folder: str
    faults: int
    id: int
    off_because: Off | None
    texts: "Texts"

    @property
    def source(self) -> str:
        """The kind of source, such as `project` or `url`."""
        return self.origin.kind

    @property
    def content(self) -> str:
        """The body: all that follows the header."""
        content: str = self.texts.value("body", self)
        return content

    @property
    def metadata(self) -> dict[str, Any]:
        """The header's other keys."""
        metadata: dict[str, Any] = self.texts.value("metadata", self)
        return metadata

    @property
    def directory(self) -> str:
        """The skill's folder, by the path that it was found under."""
        return f"{self.origin.path}{os.sep}{self.folder}" if self.folder else self.origin.path

    def to_json(self) -> dict[str, Any]:
        return {field: getattr(self, field) for field in _JSON_FIELDS}

    def __repr__(self) -> str:
        return f"Skill({self.name!r}, location={self.location!r}, status={self.status!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Skill) and self[:7] == other[:7]

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self[:7])


class Texts:
    """Loads texts by hash, so that a skill keeps the text it had when it was looked up."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._bodies: dict[str | None, str] = {}

    def encoded(self, part: str, skills: Sequence[Skill]) -> Iterator[bytes]:
        """The `head`, `body` or `metadata` of each as JSON. No lock is held between batches."""
        for start in range(0, len(skills), _BATCH):
            batch = skills[start : start + _BATCH]
            for skill, stored in zip(batch, self._stored(part, batch), strict=True):
                yield stored or _from_disk(part, skill)

    def _stored(self, part: str, skills: Sequence[Skill]) -> list[bytes | None]:
        hashes = [skill.sha256 for skill in skills]
        return self._store.lookup(lambda database: reads.text_parts(database, part, hashes))

    def values(self, part: str, skills: Sequence[Skill]) -> Iterator[Any]:
        return map(json.loads, self.encoded(part, skills))

    def value(self, part: str, skill: Skill) -> Any:
        if part != "body":
            return next(self.values(part, [skill]))
        if skill.sha256 not in self._bodies:
            self._bodies[skill.sha256] = next(self.values(part, [skill]))
        return self._bodies[skill.sha256]


def _from_disk(part: str, skill: Skill) -> bytes:
    """For a text that is not stored: it has no header, or its database is gone."""
    from skilldb.parse.header import parse

    try:
        data = read_bytes(skill.location, limits.SKILL_BYTES)
    except OSError as error:
        raise SkilldbError(f"{skill.location}: cannot be read ({reason(error)})") from None
    if sha256(data) != skill.sha256:
        raise SkilldbError(f"{skill.location}: it has changed since it was looked up; ask again")
    return json.dumps(getattr(parse(data), part)).encode()
