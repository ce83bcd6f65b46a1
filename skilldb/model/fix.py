"""Advice as data: one action, with the paths or the edit that it needs. Its words follow."""

import json
from collections.abc import Iterable
from typing import Literal, NamedTuple

# docs/why.md says what each action means, for programs that carry one out.
Action = Literal[
    "move", "copy", "link", "unlink", "set", "add", "drop", "header", "mend",
    "work-in", "ask-for", "run", "by-hand",
]  # fmt: skip


class Fix(NamedTuple):
    """One step that brings a skill into effect."""

    action: Action
    path: str = ""  # The file or folder that is acted on.
    target: str = ""  # Where it moves to, or what the link leads to.
    key: tuple[str | int, ...] = ()  # A place in a config file or a header, from the top down.
    value: str | bool | None = None

    def words(self) -> str:
        """The step as a person reads it."""
        key = ""
        for part in self.key:
            is_plain = isinstance(part, str) and not (key and "/" in part)
            key += f".{part}" if is_plain else f"[{json.dumps(part, ensure_ascii=False)}]"
        template = _WORDS[self.action]
        if self.action == "header" and self.value is None:
            template = "remove the {key} entry from the header of {path}"
        return template.format(
            path=self.path,
            target=self.target,
            key=key.removeprefix("."),
            value=json.dumps(self.value, ensure_ascii=False),
            text=self.value,
        )


_WORDS: dict[Action, str] = {
    "move": "move {path} to {target}",
    "copy": "copy {path} to {target}",
    "link": "make {path} a link to {target}",
    "unlink": "remove the link {path}",
    "set": "set {key} to {value} in {path}",
    "add": "add {value} to {key} in {path}",
    "drop": "remove {value} from {key} in {path}",
    "header": "set {key} to {value} in the header of {path}",
    "mend": "mend the header of {path}: {text}",
    "work-in": "start the agent in {path}",
    "ask-for": "ask for it as {value}",
    "run": "run `{text}`",
    "by-hand": "{text}",
}


def in_words(steps: Iterable[Fix]) -> str:
    return ", then ".join(step.words() for step in steps)


def by_hand(words: str, path: str = "") -> Fix:
    """A step that takes a person's judgement, such as writing a description."""
    return Fix("by-hand", path, value=words)


class Reason(NamedTuple):
    """Why a file that could load is not in effect, or is kept from the model."""

    code: str
    cause: str
    fix: Fix | None = None  # Given where the agent's settings alone decide what would help.


USER_ONLY = "user-only"  # The code of a reason that leaves a skill in effect for the user.
