"""Reading one SKILL.md in a pass. All that goes in and out can be sent to another process."""

import json
from typing import NamedTuple

from skilldb import limits
from skilldb.fs.reading import TooLargeError, read_bytes, reason, sha256
from skilldb.model import faults
from skilldb.model.problems import StoredProblem
from skilldb.model.skill import SkillFile, SkillText


class Request(NamedTuple):
    """A file that may have changed."""

    location: str
    blank: SkillFile  # What the walk knows of it: its folder, its rank and the faults of links.
    before: SkillFile | None  # Its record, unless it must be parsed whatever its hash.


# The file and its problems, or why it cannot be read, or None if it is as recorded.
Outcome = tuple[SkillFile, list[StoredProblem]] | OSError | None


def read_skill(request: Request, texts: dict[str, SkillText] | None) -> Outcome:
    """Read, hash and parse a file. `texts` gets its text, if that is new and may be stored."""
    location, blank, before = request
    if before and before.faults & (faults.UNREADABLE | faults.LINKED) != blank.faults:
        before = None  # Whether the text may be stored depends on these.
    try:
        data = read_bytes(location, limits.SKILL_BYTES)
    except TooLargeError as error:
        if before and before.sha256 is None:
            return None
        file = blank._replace(faults=blank.faults | faults.TOO_LARGE)
        return file, [StoredProblem("too-large", 0, reason(error))]
    except OSError as error:
        return error
    digest = sha256(data)
    if before and before.sha256 == digest:
        return None

    from skilldb.parse.header import parse  # PyYAML loads only for something new.

    parsed = parse(data)
    bits = blank.faults | parsed.traits | faults.mask(*(fault.code for fault in parsed.faults))
    if b"\r" in data:
        bits |= faults.HAS_CR
    may_be_private = bits & faults.LINKED_FILE and faults.is_anonymous(bits)
    if texts is not None and parsed.head and not may_be_private:
        texts[digest] = encode_text(parsed.metadata, parsed.head, parsed.body)
    file = SkillFile(
        blank.folder, parsed.name, parsed.description, digest, bits, blank.rank, parsed.lenient
    )
    return file, [StoredProblem(f.code, f.line, f.detail) for f in parsed.faults]


def encode_text(metadata: object, head: str, body: str) -> SkillText:
    return SkillText(*(json.dumps(part).encode() for part in (metadata, head, body)))
