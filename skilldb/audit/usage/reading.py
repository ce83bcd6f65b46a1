"""Reading what is new in one transcript, as a stream."""

import json
import os
from collections.abc import Iterator
from functools import partial
from typing import IO, Any, NamedTuple
from zlib import crc32

from skilldb import limits
from skilldb.agents.transcripts import LineReader, UnknownShapeError, Use, time_of
from skilldb.fs.reading import read_bytes
from skilldb.fs.stamps import UNSETTLED, stamp
from skilldb.store import foreign

_OPENING_LINES = 100  # So many are parsed in search of the format and the starting time.
_FINGERPRINT_BYTES = 256


class Progress(NamedTuple):
    """How far a transcript has been read. It holds nothing that was said."""

    stamps: list[int]  # Of the file, when it was last read.
    offset: int = 0  # Where to go on: a byte of a text file, or a database's own mark.
    fingerprint: int = 0  # Of the bytes before that, to tell a file that was written anew.
    broken_before: int = 0  # The records before the offset that were not understood.
    broken: int = 0  # All such records.
    is_known: bool = True  # Whether the format is.
    since: float | None = None  # The time of its first record.
    memory: dict[str, Any] | None = None
    until: float = 0  # When the file was last written.


def read(part: Any, path: str, before: Progress | None) -> tuple[list[Use], Progress]:
    """The new uses. `part` is the agent's module for transcripts. Raises OSError."""
    files = [path, *filter(os.path.exists, [f"{path}-wal"] if path.endswith(".db") else [])]
    statuses = list(map(os.stat, files))
    stamps = list(map(stamp, statuses))
    if before and before.stamps == stamps and UNSETTLED not in stamps:
        return [], before
    uses, now = _read(part, path, (before or Progress([]))._replace(stamps=stamps))
    return uses, now._replace(until=max(status.st_mtime for status in statuses))


def _read(part: Any, path: str, before: Progress) -> tuple[list[Use], Progress]:
    if os.path.isfile(path) and path.endswith(".db"):
        return _of_database(part, path, before)
    if os.path.isfile(path) and path.endswith(".jsonl"):
        with open(path, "rb", buffering=limits.MIB) as file:
            return _of_lines(part.Reader, file, before)
    if path.endswith(".json"):
        return _of_one_value(part.Reader(path, {}), before)
    return [], before._replace(is_known=False)


def _of_database(part: Any, path: str, before: Progress) -> tuple[list[Use], Progress]:
    try:
        with foreign.opened(path) as run:
            since, mark = part.period(run)
            # A row that was not understood is tried, and counted, again each time.
            found = list(part.uses_since(run, 0 if before.broken else before.offset))
    except ValueError, TypeError:
        return [], before._replace(stamps=[UNSETTLED], is_known=False)
    since = min(filter(None, (since, before.since)), default=None)
    now = Progress(before.stamps, mark, broken=found.count(None), since=since)
    return list(filter(None, found)), now


def _of_one_value(reader: LineReader, before: Progress) -> tuple[list[Use], Progress]:
    record = _parsed(read_bytes(reader.path, limits.TRANSCRIPT_RECORD_BYTES))
    if record is None or not reader.is_known(record):
        return [], before._replace(is_known=False)
    uses: list[Use] = []
    is_understood = _take(reader, record, uses)
    return uses, Progress(before.stamps, broken=int(not is_understood), since=time_of(record))


def _parsed(data: bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(data)
    except ValueError, RecursionError:
        return None
    return record if isinstance(record, dict) else None


def _take(reader: LineReader, record: dict[str, Any], uses: list[Use]) -> bool:
    try:
        uses.extend(reader.uses_in(record))
    except UnknownShapeError:
        return False
    return True


def _fingerprint(file: IO[bytes], offset: int) -> int:
    file.seek(max(0, offset - _FINGERPRINT_BYTES))
    return crc32(file.read(min(offset, _FINGERPRINT_BYTES)))


def _of_lines(
    kind: type[LineReader], file: IO[bytes], before: Progress
) -> tuple[list[Use], Progress]:
    """Most lines are only searched, and checked for their closing brace."""
    if _fingerprint(file, before.offset) != before.fingerprint or not before.is_known:
        before = Progress(before.stamps, since=before.since)
    file.seek(before.offset)
    reader = kind(file.name, dict(before.memory or {}))
    uses: list[Use] = []
    offset, since = before.offset, before.since
    broken = broken_before = before.broken_before
    is_known, has_records, is_waiting = offset > 0, False, False
    number = 0
    for number, (line, is_whole) in enumerate(_lines(file, reader.needles)):
        is_opening = number < _OPENING_LINES and not (is_known and since)
        if not is_whole:
            broken += 1
        elif is_opening or is_waiting or any(map(line.__contains__, reader.needles)):
            record = _parsed(line)
            if record is None:
                broken += not line.isspace()
            else:
                has_records = True
                is_known = is_known or reader.is_known(record)
                since = since or time_of(record)
                broken += not _take(reader, record, uses)
                is_waiting = reader.is_waiting()
        elif not line.endswith((b"}\n", b"}\r\n", b"}")):
            broken += not line.isspace()
        # A line with no end may yet be finished, and a use that has begun must be read again.
        if not is_waiting and line.endswith(b"\n"):
            offset, broken_before = file.tell(), broken

    is_known = is_known or not (has_records or number)
    fingerprint = _fingerprint(file, offset)
    own = (offset, fingerprint, broken_before, broken, is_known, since if is_known else None)
    return uses, Progress(before.stamps, *own, reader.memory)


def _lines(file: IO[bytes], needles: tuple[bytes, ...]) -> Iterator[tuple[bytes, bool]]:
    """Each line, and whether it is whole. Of one past the limit, only the end is given."""
    next_piece = partial(file.readline, limits.TRANSCRIPT_RECORD_BYTES)
    for piece in iter(next_piece, b""):
        if len(piece) < limits.TRANSCRIPT_RECORD_BYTES or piece.endswith(b"\n"):
            yield piece, True
            continue
        may_be_use = False
        while True:
            may_be_use = may_be_use or any(needle in piece for needle in needles)
            if piece.endswith(b"\n") or not (more := next_piece()):
                break
            piece = piece[-_FINGERPRINT_BYTES:] + more
        yield b"\n" if piece.endswith(b"\n") else b" ", not may_be_use
