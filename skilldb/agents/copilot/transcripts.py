"""Copilot CLI's transcripts, which have an event for each use."""

from collections.abc import Iterator
from typing import Any

from skilldb import diskpath
from skilldb.agents.copilot import home_of
from skilldb.agents.transcripts import LineReader, Use, UseKind, required, time_of
from skilldb.model.context import Context
from skilldb.parse.formats import dig

_KINDS: dict[object, UseKind] = {"agent-invoked": "model", "user-invoked": "user"}


def places(context: Context) -> list[tuple[str, str]]:
    folder = diskpath.join(home_of(context), "session-state")
    return [(folder, "*/events.jsonl"), (folder, "*.jsonl")]


class Reader(LineReader):
    needles = (b'"skill.invoked"', b'"session.start"')

    def is_known(self, record: dict[str, Any]) -> bool:
        return record.keys() >= {"type", "data", "timestamp"}

    def uses_in(self, record: dict[str, Any]) -> Iterator[Use]:
        if record.get("type") == "session.start":
            self.memory["cwd"] = dig(record, "data", "context", "cwd", of=str)
        elif record.get("type") == "skill.invoked":
            name, path, trigger = (
                dig(record, "data", k, of=str) for k in ("name", "path", "trigger")
            )
            at, kind = required(time_of(record)), _KINDS.get(trigger, "unknown")
            ids = (record.get("id"), at, name)
            yield Use(ids, at, self.memory.get("cwd"), required(name), path or None, kind)
