"""Reading one SKILL.md in a pass. All that goes in and out can be sent to another process."""

import json
from typing import NamedTuple

from skilldb import limits
from skilldb.fs.reading import TooLargeError, read_bytes, reason, sha256
from skilldb.model import faults


class Known(NamedTuple):
    """A SKILL.md as last recorded. `sha256` is None if it was never read."""

    name: str | None
    sha256: str | None
    faults: int
    rank: int


class Reading(NamedTuple):
    """What parsing a SKILL.md gave. `notes` has the code, line and detail of each fault."""

    name: str | None
    sha256: str | None
    faults: int
    description: str | None = None
    notes: tuple[tuple[str, int, str], ...] = ()


# A file's location, its record unless it must be parsed anyway, and the link faults it has now.
Request = tuple[str, Known | None, int]
Outcome = Reading | OSError | None  # None if the file is as recorded.
Text = tuple[str, str, str, str]  # The hash, then the metadata, head and body as JSON.


def read(request: Request, texts: list[Text] | None) -> Outcome:
    """`texts` gets the file's text, if it is new and may be stored."""
    location, before, links = request
    try:
        data = read_bytes(location, limits.SKILL_BYTES)
    except TooLargeError as error:
        if before and before.sha256 is None and not before.faults & faults.UNREADABLE:
            return None
        bits = faults.BITS["too-large"] | links
        return Reading(None, None, bits, None, (("too-large", 0, reason(error)),))
    except OSError as error:
        return error
    digest = sha256(data)
    if (
        before
        and before.sha256 == digest
        and before.faults & (faults.UNREADABLE | faults.LINKED) == links
    ):
        return None

    from skilldb.parse.header import parse  # PyYAML loads only for something new.

    text = parse(data)
    bits = links | faults.mask(*(fault.code for fault in text.faults))
    bits |= faults.HAS_CR * (b"\r" in data)  # Git may store such a file otherwise.
    if texts is not None and text.head and not faults.may_be_private(bits):
        texts.append(
            (digest, json.dumps(text.metadata), json.dumps(text.head), json.dumps(text.body))
        )
    return Reading(text.name, digest, bits, text.description, tuple(text.faults))
