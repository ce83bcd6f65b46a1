"""Checks on the text of a skill that loads, and of its supporting files."""

import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from urllib.parse import unquote

from skilldb import limits
from skilldb.fs.reading import read_bytes
from skilldb.git.ignore import IgnoreRules, walk_skills
from skilldb.lookup.skill import Skill
from skilldb.model.problems import Problem, problem
from skilldb.parse.repair import FIELDS, line_of
from skilldb.paths import within
from skilldb.text import first_invisible

_CUT = re.compile(r"""(?m)^(name|description)[ \t]*:[ \t]++(?!["'|>#])[^\n]*?[ \t]#(?=\S)""")
_CUT_DESCRIPTION = re.compile(r"""(?m)^(description)[ \t]*:[ \t]++(?!["'|>#])[^\n]*?[ \t]#""")
_CODE = re.compile(r"(?ms)^[ \t]*(```+|~~~+).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`")
_LINK = re.compile(
    r"\](?:\((?:<([^<>\n]{1,500})>|([^()\s]{1,500}))(?:\s+\"[^\"\n]{0,500}\")?\)"
    r"|: +([\w./-]{1,500}\.\w+)(?=\r?\n|\Z))"  # The definition of a reference.
)
_NOT_A_FILE = re.compile(r"^(?:[A-Za-z][\w+.-]*:|[#/~$])|[{}*<>]")


def check(skill: Skill, head: str, body: str) -> Iterator[Problem]:
    def at(code: str, line: int, detail: str = "") -> Problem:
        return problem(code, skill.location, line, detail)

    name, description = skill.name.removeprefix(skill.origin.prefix), skill.description
    name_line, description_line = (line_of(head, key) for key in FIELDS)
    folder = os.path.basename(skill.directory)
    if not is_specified_name(name):
        yield at("spec-name", name_line)
    if name != folder and not skill.origin.remote:
        yield at("spec-folder", name_line, folder)
    if not 1 <= len(description) <= 1024:
        yield at("spec-description", description_line, f"{len(description):,}")
    for match in (*_CUT.finditer(head), *_CUT_DESCRIPTION.finditer(head)):
        if "#" not in (name if match[1] == "name" else description):
            yield at("comment-cuts-text", head.count("\n", 0, match.start()) + 1, match[1])

    text = head + body
    if "\n" not in text:  # Carriage returns as line ends have a finding of their own.
        text = text.replace("\r", "\n")
    yield from _invisible(skill.location, text)
    # Taking the code out is slow, and most skills have no such link even with it.
    if any(_dead_links(skill, body)):
        line, position = head.count("\n") + 1, 0
        prose = _CODE.sub(lambda code: "\n" * code[0].count("\n"), body)
        for start, target in _dead_links(skill, prose):
            line, position = line + prose.count("\n", position, start), start
            yield at("missing-link-target", line, target)


def _invisible(path: str, text: str) -> Iterator[Problem]:
    """The first invisible character of a file, if it has any."""
    position = first_invisible(text)
    if position is not None:
        letter = text[position]
        detail = f"character U+{ord(letter):04X} {unicodedata.name(letter, '')}".strip()
        yield problem("invisible-character", path, text.count("\n", 0, position) + 1, detail)


def check_supporting_files(skills: list[Skill], env: Mapping[str, str]) -> Iterator[Problem]:
    """Invisible characters in the text files beside each SKILL.md."""
    for path in _supporting_files(skills, env):
        try:
            text = read_bytes(path, limits.CHECKED_FILE_BYTES).decode("utf-8-sig")
        except (OSError, UnicodeDecodeError):
            continue
        if "\0" not in text:
            yield from _invisible(path, text)


def _supporting_files(skills: list[Skill], env: Mapping[str, str]) -> Iterator[str]:
    """Those that git does not ignore, and those that links lead to in the same repository."""
    # If git cannot answer, checking too many files is better than checking none.
    rules = IgnoreRules(env, fail_closed=False)
    found_as = {os.path.realpath(skill.directory): skill.directory for skill in skills}
    linked = set()
    for folder, contents in walk_skills(found_as, rules, _skip_nothing).items():
        repository = rules.repository(folder)
        for path in contents.files:
            if not os.path.islink(path):
                yield found_as[folder] + path[len(folder) :]
                continue
            target = os.path.realpath(path)
            # A target inside the skill is checked under its own path, and one above it is a loop.
            elsewhere = not (within(target, folder) or within(folder, target))
            if elsewhere and repository and within(target, repository):
                linked.add((folder, target))
    targets = {target for _, target in linked - rules.ignored(linked)}
    yield from targets
    for contents in walk_skills(filter(os.path.isdir, targets), rules, _skip_nothing).values():
        yield from (path for path in contents.files if not os.path.islink(path))


def _skip_nothing(folder: str, path: str) -> bool:
    return False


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
