"""Codex's transcripts. The model has no tool for skills: it only reads their files."""

import os
import re
from collections.abc import Iterator
from typing import Any

from skilldb import diskpath
from skilldb.agents.codex import home_of
from skilldb.agents.transcripts import LineReader, Use, required, time_of
from skilldb.model.context import Context
from skilldb.model.layout import SKILL_FILE, name_by_path
from skilldb.parse.formats import dig

_INVOKED = re.compile(r"<skill>\s*<name>([^<\n]{1,200})</name>\s*<path>([^\n]+?SKILL\.md)</path>")


def places(context: Context) -> list[tuple[str, str]]:
    folders = ("sessions", "archived_sessions")
    return [(diskpath.join(home_of(context), folder), "**/rollout-*") for folder in folders]


class Reader(LineReader):
    needles = (b"<skill>", b'"SKILL.md"', b'"session_meta"')

    def is_known(self, record: dict[str, Any]) -> bool:
        return (
            record.get("type") in ("session_meta", "event_msg", "response_item")
            and "payload" in record
        )

    def uses_in(self, record: dict[str, Any]) -> Iterator[Use]:
        payload = dig(record, "payload") or {}
        if record.get("type") == "session_meta":
            self.memory["cwd"] = dig(payload, "cwd", of=str)
        elif payload.get("role") == "user":
            for part in dig(payload, "content", of=list) or ():
                if invoked := _INVOKED.match(dig(part, "text", of=str) or ""):
                    name, path = invoked.groups()
                    at = required(time_of(record))
                    ids = (payload.get("id") or at, path)
                    yield Use(ids, at, self.memory.get("cwd"), name, path, "user")
        elif payload.get("type") == "item_completed":
            yield from self._reads(record, payload)

    def _reads(self, record: dict[str, Any], payload: dict[str, Any]) -> Iterator[Use]:
        item = dig(payload, "item") or {}
        if item.get("status") in ("failed", "declined") and not _may_have_read(item):
            return
        cwd = _folder(dig(item, "cwd", of=str)) or self.memory.get("cwd")
        for command in dig(item, "parsed_cmd", of=list) or ():
            if dig(command, "type", of=str) == "read" and command.get("name") == SKILL_FILE:
                path = diskpath.join(cwd or "", required(dig(command, "path", of=str)))
                path, at = diskpath.normpath(path), required(time_of(record))
                if item.get("status") != "failed" or os.path.exists(path):
                    ids = (payload.get("turn_id") or at, item.get("id"), path)
                    yield Use(ids, at, cwd, name_by_path(path), path, "model")


def _may_have_read(item: dict[str, Any]) -> bool:
    """Of several commands in a row, a later one may be the one that failed."""
    return item["status"] == "failed" and len(dig(item, "parsed_cmd", of=list) or ()) > 1


def _folder(cwd: str | None) -> str | None:
    if cwd and cwd.startswith("file://"):
        from urllib.request import url2pathname

        return url2pathname(cwd.removeprefix("file://"))
    return cwd
