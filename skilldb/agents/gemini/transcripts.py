"""Gemini CLI's transcripts. One call is written several times, as its status changes."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from skilldb import diskpath, limits
from skilldb.agents.gemini import home_of
from skilldb.agents.transcripts import LineReader, Use, required, time_of
from skilldb.fs.reading import read_bytes
from skilldb.model.context import Context
from skilldb.model.layout import SKILL_FILE
from skilldb.parse.formats import dig

_FOLDER = re.compile(r"`((?:/|[A-Za-z]:\\)[^`\n]+)`")


def places(context: Context) -> list[tuple[str, str]]:
    """Earlier versions wrote a session as one JSON value."""
    folder = diskpath.join(home_of(context), "tmp")
    return [(folder, "*/chats/**/*.jsonl"), (folder, "*/chats/session-*.json")]


class Reader(LineReader):
    needles = (b'"activate_skill"',)

    def is_known(self, record: dict[str, Any]) -> bool:
        return "sessionId" in record or record.get("type") in ("user", "gemini")

    def uses_in(self, record: dict[str, Any]) -> Iterator[Use]:
        messages = dig(record, "messages", of=list) or dig(record, "$set", "messages", of=list)
        for message in messages or [record]:
            for call in dig(message, "toolCalls", of=list) or ():
                if (
                    dig(call, "name", of=str) == "activate_skill"
                    and call.get("status") == "success"
                ):
                    name = required(dig(call, "args", "name", of=str))
                    folder = _FOLDER.search(dig(call, "resultDisplay", of=str) or "")
                    location = diskpath.join(folder[1], SKILL_FILE) if folder else None
                    at = required(time_of(call) or time_of(message))
                    ids = (self._project, required(call.get("id")), name)
                    yield Use(ids, at, self._project, name, location, "model")

    @cached_property
    def _project(self) -> str | None:
        own_folder, _, _ = self.path.rpartition("/chats/")
        with suppress(OSError):
            data = read_bytes(diskpath.join(own_folder, ".project_root"), limits.CONFIG_BYTES)
            return os.fsdecode(data).strip()
        return None
