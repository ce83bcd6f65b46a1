"""A skill file as it lies on the disk, and a skill: that file with an agent's verdict on it."""

import json
import os
from collections.abc import Iterator, Sequence
from json.encoder import encode_basestring_ascii as quoted
from typing import Any, Final, Literal, NamedTuple

from skilldb.errors import SkilldbError
from skilldb.model.fix import Reason
from skilldb.model.layout import SINGLE_FILE, location
from skilldb.model.source import Source, SourceKind

SkillState = Literal["loaded", "repaired", "skipped"]
SkillStatus = Literal["active", "shadowed", "skipped", "disabled", "deferred", "unread", "removed"]
Invoker = Literal["both", "model", "user"]
Permission = Literal["allow", "ask", "deny"]

ACTIVE: Final = "active"
SHADOWED: Final = "shadowed"
SKIPPED: Final = "skipped"
DISABLED: Final = "disabled"
DEFERRED: Final = "deferred"
# Only audits give these two.
UNREAD: Final = "unread"  # It lies where no agent looks.
REMOVED: Final = "removed"


class SkillFile(NamedTuple):
    """One SKILL.md in a source. It is the same for every agent."""

    folder: str  # Relative to the source.
    name: str | None  # The header's.
    description: str | None
    sha256: str | None  # None if the file was never read.
    faults: int  # Bits from `model.faults`.
    rank: int  # For a remote source, the position of its entry in the index.
    # Where `parse.lenient` reads the header otherwise: its name, description and switches, as JSON.
    lenient: str | None = None


class SkillText(NamedTuple):
    """A file's text in three parts, each as JSON: that is safe for NUL, and ready to print."""

    metadata: bytes
    head: bytes
    body: bytes


class TextStore:
    """Where the texts of skills are fetched from when they are asked for."""

    def load(self, skills: Sequence[Skill]) -> Iterator[SkillText]:
        """The text that each skill had when it was looked up."""
        raise NotImplementedError


class Skill:
    """One SKILL.md or command, as an agent sees it from one folder, or as several do.

    It is a value: compare, hash, copy and pickle it, but do not change it. `content` and
    `metadata` are fetched when first used, and are always those of `sha256`.
    """

    # Most skills keep these, and a lookup can make tens of thousands.
    state: SkillState = "loaded"
    status: SkillStatus = ACTIVE
    permission: Permission = "allow"
    invoked_by: Invoker = "both"
    also_at: tuple[str, ...] = ()  # The other paths by which agents find this file.
    reason: Reason | None = None  # Why it is not in effect, or not in full.
    _content: str | None = None

    def __init__(
        self,
        name: str,
        description: str,
        location: str,
        agents: tuple[str, ...],
        file: SkillFile,
        origin: Source,
        texts: TextStore,
    ) -> None:
        self.name = name
        self.description = description
        self.location = location
        self.agents = agents  # Those for which it has this status.
        # The rest is not part of the public interface.
        self.file = file
        self.origin = origin
        self.real = location  # The file's path with no link in it.
        self._texts = texts

    @property
    def sha256(self) -> str | None:
        """The hash of the file. None only for a skipped file that could not be read."""
        return self.file.sha256

    @property
    def source(self) -> SourceKind:
        """The kind of source, such as `project` or `url`."""
        return self.origin.kind

    @property
    def content(self) -> str:
        """The body: all that follows the header."""
        if self._content is None:
            self._content = json.loads(self._text().body)
        return self._content

    @property
    def metadata(self) -> dict[str, Any]:
        """The header's other keys."""
        metadata: dict[str, Any] = json.loads(self._text().metadata)
        return metadata

    @property
    def whole_text(self) -> str:
        """The header and the body."""
        text = self._text()
        return str(json.loads(text.head) + json.loads(text.body))

    @property
    def faults(self) -> int:
        return self.file.faults

    @property
    def folder(self) -> str:
        return self.file.folder

    @property
    def is_single_file(self) -> bool:
        """Whether it is a command: the folder that it lies in is no part of it."""
        return self.file.folder.startswith(SINGLE_FILE)

    @property
    def directory(self) -> str:
        """The skill's folder, by the path that it was found under."""
        if self.is_single_file:
            return os.path.dirname(self.found_at)
        if not self.file.folder:
            return self.origin.path
        return f"{self.origin.path}/{self.file.folder}"

    @property
    def found_at(self) -> str:
        """The file by that path. `location` differs for an agent that reports real paths."""
        return location(self.origin.path, self.file.folder)

    @property
    def whole(self) -> str:
        """All that the skill consists of: its folder, or the single file."""
        return self.found_at if self.is_single_file else self.directory

    def _text(self) -> SkillText:
        return next(self._texts.load([self]))

    def replace(self, **changes: Any) -> Skill:
        """A copy with some attributes changed."""
        copy = object.__new__(Skill)
        copy.__dict__ = self.__dict__ | changes
        return copy

    def to_json(self) -> dict[str, Any]:
        """The fields that `--json` prints."""
        return {
            "name": self.name,
            "description": self.description,
            "location": self.location,
            "source": self.source,
            "sha256": self.sha256,
            "state": self.state,
            "status": self.status,
            "permission": self.permission,
            "invoked_by": self.invoked_by,
            "agents": list(self.agents),
            "also_at": list(self.also_at),
        }

    def json_text(self) -> str:
        """`json.dumps(self.to_json())` for a file that was read, in a third of the time."""
        agents = '", "'.join(self.agents)
        also_at = ", ".join(map(quoted, self.also_at)) if self.also_at else ""
        return (
            f'{{"name": {quoted(self.name)}, "description": {quoted(self.description)}, '
            f'"location": {quoted(self.location)}, "source": "{self.origin.kind}", '
            f'"sha256": "{self.file.sha256}", "state": "{self.state}", '
            f'"status": "{self.status}", "permission": "{self.permission}", '
            f'"invoked_by": "{self.invoked_by}", "agents": ["{agents}"], "also_at": [{also_at}]}}'
        )

    def __getstate__(self) -> dict[str, Any]:
        """A pickle or a copy carries its text, and neither the database nor a URL's secrets."""
        state = dict(self.__dict__)
        state["_texts"] = _CarriedText(self)
        state["_content"] = None
        state["origin"] = self.origin.without_secrets()
        return state

    def __repr__(self) -> str:
        return f"Skill({self.name!r}, location={self.location!r}, status={self.status!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Skill) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash((self.name, self.location, self.sha256))


class _CarriedText(TextStore):
    """One skill's text, or else the reason why it could not be had."""

    def __init__(self, skill: Skill) -> None:
        self._text: SkillText | None = None
        try:
            self._text = skill._text()
        except SkilldbError as error:
            self._failure = str(error)

    def load(self, skills: Sequence[Skill]) -> Iterator[SkillText]:
        if self._text is None:
            raise SkilldbError(self._failure)
        yield self._text


class GivenText(TextStore):
    """The text of a skill that is no longer on the disk."""

    def __init__(self, text: SkillText) -> None:
        self._text = text

    def load(self, skills: Sequence[Skill]) -> Iterator[SkillText]:
        yield self._text


def texts_of(skills: Sequence[Skill]) -> Iterator[SkillText]:
    """The texts of skills from one lookup. It is much quicker than asking each."""
    if not skills:
        return iter(())
    return skills[0]._texts.load(skills)
