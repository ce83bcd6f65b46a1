"""Claude Code's transcripts. A skill is called in one record, and its text follows in another."""

import os
import re
from collections.abc import Iterator
from typing import Any

from skilldb import diskpath
from skilldb.agents.claude import home_of
from skilldb.agents.transcripts import LineReader, Use, required, time_of
from skilldb.model.context import Context
from skilldb.model.layout import SKILL_FILE
from skilldb.parse.formats import dig

_COMMAND = re.compile(r"<command-name>/?([^<\s]{1,200})</command-name>")
_BASE_FOLDER = re.compile(r"Base directory([^:\n]*): ([^\n]+)")
_PATIENCE = 200  # A call with no answer within so many records was interrupted.


def places(context: Context) -> list[tuple[str, str]]:
    return [(diskpath.join(home_of(context), "projects"), "**/*.jsonl*")]


def _blocks(record: dict[str, Any]) -> list[Any]:
    content = dig(record, "message", "content", of=(str, list)) or []
    return [{"text": content}] if isinstance(content, str) else content


def _text(record: dict[str, Any]) -> str:
    return "\n".join(dig(block, "text", of=str) or "" for block in _blocks(record))


class Reader(LineReader):
    needles = (b'"Skill"', b"<command-name>")

    def __init__(self, path: str, memory: dict[str, Any]) -> None:
        super().__init__(path, memory)
        self._calls: dict[str, Use] = {}  # The model's, by id, until their text has come.
        self._command: Use | None = None  # What the user has just typed.
        self._waited = 0

    def is_known(self, record: dict[str, Any]) -> bool:
        return "type" in record and not record.keys().isdisjoint(
            ("sessionId", "leafUuid", "messageId")
        )

    def is_waiting(self) -> bool:
        return bool(self._calls or self._command)

    def uses_in(self, record: dict[str, Any]) -> Iterator[Use]:
        self._waited += 1
        if self._waited > _PATIENCE:
            self._calls.clear()
        if record.get("type") not in ("user", "assistant"):
            return
        command, self._command = self._command, None
        if record["type"] == "assistant":
            self._note_calls(record)
        elif record.get("isMeta"):
            call = self._calls.pop(str(record.get("sourceToolUseID")), command)
            # A built-in command looks like a skill's, but no text of its own follows.
            if call and not _text(record).startswith("<local-command"):
                yield self._located(call, _BASE_FOLDER.match(_text(record)))
        elif _text(record).lstrip().startswith("<command-"):
            if typed := _COMMAND.search(_text(record)):
                self._command = self._use(record, record.get("uuid"), typed[1])._replace(
                    kind="user"
                )
        else:
            yield from self._answered(record)

    def _use(self, record: dict[str, Any], own_id: object, name: str) -> Use:
        at = required(time_of(record))
        return Use((own_id, at, name), at, dig(record, "cwd", of=str), name, None, "model")

    def _note_calls(self, record: dict[str, Any]) -> None:
        for block in _blocks(record):
            if dig(block, "name", of=str) == "Skill":
                name = dig(block, "input", "skill", of=str) or dig(
                    block, "input", "command", of=str
                )
                call_id = required(dig(block, "id", of=str))
                self._calls[call_id] = self._use(record, call_id, required(name).removeprefix("/"))
                self._waited = 0

    def _answered(self, record: dict[str, Any]) -> Iterator[Use]:
        """A skill that runs in an agent of its own has an answer, but no text in this file."""
        for block in _blocks(record):
            call_id = dig(block, "tool_use_id", of=str)
            if call_id in self._calls and block.get("is_error"):
                del self._calls[call_id]
            elif call_id in self._calls:
                yield self._calls[call_id]

    def _located(self, use: Use, base_folder: re.Match[str] | None) -> Use:
        """A skill that is loaded again is not named by its folder a second time."""
        loaded = self.memory.setdefault("loaded", {})
        if base_folder:
            words, folder = base_folder[1], base_folder[2].strip()
            file = diskpath.join(folder, SKILL_FILE)
            # A command's own text may begin alike, and must not be stored.
            is_skill = words == " for this skill" or os.path.isfile(file)
            if is_skill and os.path.isabs(folder):
                loaded[use.name] = file
        return use._replace(location=loaded.get(use.name))
