"""One line of history."""

from typing import NamedTuple


class Event(NamedTuple):
    """Something that happened to a skill, one of its files, or a config file.

    docs/schema.md lists the kinds of event. Folders are relative to the source.
    """

    event: str
    folder: str
    name: str | None = None
    sha256: str | None = None
    previous_folder: str | None = None
    previous_name: str | None = None
    previous_sha256: str | None = None
    file: str | None = None  # The supporting file, if the event is about one.
    detail: str | None = None
