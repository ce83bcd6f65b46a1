"""Checks on the text of a skill that loads."""

import os
import re
import unicodedata
from collections.abc import Iterator
from urllib.parse import unquote

from skilldb.discovery.repair import FIELDS, line_of
from skilldb.lookup.skill import Skill
from skilldb.problems import Problem, problem

_CUT = re.compile(r"""(?m)^(name|description)[ \t]*:[ \t]++(?!["'|>#])[^\n]*?[ \t]#(?=\S)""")
_CUT_DESCRIPTION = re.compile(r"""(?m)^(description)[ \t]*:[ \t]++(?!["'|>#])[^\n]*?[ \t]#""")
_CODE = re.compile(r"(?ms)^[ \t]*(```+|~~~+).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`")
_LINK = re.compile(
    r"\](?:\((?:<([^<>\n]{1,500})>|([^()\s]{1,500}))(?:\s+\"[^\"\n]{0,500}\")?\)"
    r"|: +([\w./-]{1,500}\.\w+)(?=\r?\n|\Z))"  # The definition of a reference.
)
_NOT_A_FILE = re.compile(r"^(?:[A-Za-z][\w+.-]*:|[#/~$])|[{}*<>]")
_JOINERS, _SELECTORS = "\u200c\u200d", "\ufe00-\ufe0f\U000e0100-\U000e01ef"
_NEVER_SEEN = (
    "\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\xad\u061c\u180e\u200b\u200e\u200f\u202a-\u202e"
    "\u2060-\u2064\u2066-\u2069\u3164\ufeff\U000e0000-\U000e007f"
)
# Scripts and emoji need joiners and variation selectors, but not after ASCII, nor two in a row.
# The pattern starts with one set of characters, which is what makes a search fast.
_INVISIBLE = re.compile(
    f"[{_NEVER_SEEN}{_JOINERS}{_SELECTORS}]"
    f"(?:(?<=[{_NEVER_SEEN}])|(?<=[\x00-\x7f][{_JOINERS}])|(?<=[{_SELECTORS}])[{_SELECTORS}])"
)


def check(skill: Skill, head: str, body: str) -> Iterator[Problem]:
    def at(code: str, line: int, detail: str = "") -> Problem:
        return problem(code, skill.location, line, detail)

    name, description = skill.name.removeprefix(skill.place.prefix), skill.description
    name_line, description_line = (line_of(head, key) for key in FIELDS)
    folder = os.path.basename(skill.directory)
    if not is_specified_name(name):
        yield at("spec-name", name_line)
    if name != folder and not skill.place.remote:
        yield at("spec-folder", name_line, folder)
    if not 1 <= len(description) <= 1024:
        yield at("spec-description", description_line, f"{len(description):,}")
    for match in (*_CUT.finditer(head), *_CUT_DESCRIPTION.finditer(head)):
        if "#" not in (name if match[1] == "name" else description):
            yield at("comment-cuts-text", head.count("\n", 0, match.start()) + 1, match[1])

    text = head + body
    if hidden := _INVISIBLE.search(text):
        letter = hidden[0][0]
        detail = f"character U+{ord(letter):04X} {unicodedata.name(letter, '')}".strip()
        yield at("invisible-character", text.count("\n", 0, hidden.start()) + 1, detail)
    # Taking the code out is slow, and most skills have no such link even with it.
    if any(_dead_links(skill, body)):
        line, position = head.count("\n") + 1, 0
        prose = _CODE.sub(lambda code: "\n" * code[0].count("\n"), body)
        for start, target in _dead_links(skill, prose):
            line, position = line + prose.count("\n", position, start), start
            yield at("missing-link-target", line, target)


def _dead_links(skill: Skill, text: str) -> Iterator[tuple[int, str]]:
    for link in _LINK.finditer(text):
        target = link[1] or link[2] or link[3]
        if not _NOT_A_FILE.search(target):
            path = unquote(target.partition("#")[0].partition("?")[0])
            if not os.path.exists(f"{skill.directory}/{path}"):
                yield link.start(), target


def is_specified_name(name: str) -> bool:
    """Whether the Agent Skills specification allows it."""
    words = name.split("-")
    return len(name) <= 64 and name == name.lower() and all(word.isalnum() for word in words)
