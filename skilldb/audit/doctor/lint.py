"""`doctor`'s checks on the text of a skill, and on its supporting files."""

import errno
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from skilldb import diskpath, limits
from skilldb.audit.doctor.links import dead_links
from skilldb.fs.parallel import share
from skilldb.fs.reading import read_bytes, reason
from skilldb.fs.skill_files import Entry, lies_apart, target_in_repository
from skilldb.git.ignore import IgnoreRules
from skilldb.git.unignored import unignored_files
from skilldb.model.layout import as_text
from skilldb.model.problems import Problem, problem
from skilldb.model.skill import Skill
from skilldb.parse.fields import line_of
from skilldb.paths import within
from skilldb.store.database import Database
from skilldb.text import first_invisible

# The limits of the Agent Skills specification.
_LONGEST_NAME = 64
_LONGEST_DESCRIPTION = 1024
# No text goes unchecked in these, however large they are.
_MEDIA = (".png", ".jpg", ".jpeg", ".gif", ".mp3", ".mp4", ".pdf", ".ttf", ".zip", ".gz")

# In a value without quotes, YAML takes ` #` for the start of a comment. After a name that is
# probably meant, unless the text goes straight on, as in `#12`.
_UNQUOTED_UP_TO_HASH = r"""[ \t]*:[ \t]++(?!["'|>#])[^\n]*?[ \t]#"""
_CUT_NAME = re.compile(rf"(?m)^name{_UNQUOTED_UP_TO_HASH}(?=\S)")
_CUT_DESCRIPTION = re.compile(rf"(?m)^description{_UNQUOTED_UP_TO_HASH}")


class Text(NamedTuple):
    """A SKILL.md. `head` is all of it up to the start of the body."""

    path: str
    head: str
    body: str


def of_links(database: Database, texts: list[Text]) -> list[Problem]:
    found = []
    bodies = [(os.path.dirname(text.path), text.body) for text in texts]
    for text, links in zip(texts, dead_links(database, bodies), strict=True):
        first_line = text.head.count("\n") + 1
        for link in links:
            line = first_line + link.line
            found.append(problem("missing-link-target", text.path, line, link.target))
    return found


def of_command(path: str, description: str | None, head: str, body: str) -> Iterator[Problem]:
    """A command has no folder for links to lead into, and the specification is not about it."""
    yield from invisible_character(path, head + body)
    yield from _cut_values(path, head, name=None, description=description)


def of_header(
    path: str, name: str | None, description: str | None, head: str, is_download: bool = False
) -> Iterator[Problem]:
    """The specification's rules for the name and the description."""
    folder = as_text(os.path.basename(os.path.dirname(path)))
    length = len(description or "")
    if not is_specified_name(name or folder):
        yield problem("spec-name", path, line_of(head, "name"))
    if name not in (None, folder) and not is_download:
        yield problem("spec-folder", path, line_of(head, "name"), folder)
    if not 1 <= length <= _LONGEST_DESCRIPTION:
        yield problem("spec-description", path, line_of(head, "description"), f"{length:,}")
    yield from _cut_values(path, head, name, description)


def _cut_values(
    path: str, head: str, name: str | None, description: str | None
) -> Iterator[Problem]:
    fields = (("name", name, _CUT_NAME), ("description", description, _CUT_DESCRIPTION))
    for key, value, pattern in fields:
        if value is None or "#" in value:
            continue  # The agent kept the text after it.
        for match in pattern.finditer(head):
            yield problem("comment-cuts-text", path, _line_at(head, match.start()), key)


def is_specified_name(name: str) -> bool:
    """Whether the Agent Skills specification allows this name."""
    if len(name) > _LONGEST_NAME or name != name.lower():
        return False
    return all(word.isalnum() for word in name.split("-"))


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def invisible_character(path: str, text: str) -> Iterator[Problem]:
    """The first invisible character of a file, if it has any."""
    if "\n" not in text:  # Carriage returns as line ends have a finding of their own.
        text = text.replace("\r", "\n")
    position = first_invisible(text)
    if position is not None:
        letter = text[position]
        detail = f"character U+{ord(letter):04X} {unicodedata.name(letter, '')}".strip()
        yield problem("invisible-character", path, _line_at(text, position), detail)


def of_supporting_files(skills: list[Skill], env: Mapping[str, str]) -> Iterator[Problem]:
    """Invisible characters in the text files beside each SKILL.md."""
    files, cut_short = _supporting_files(skills, env)
    for folder in cut_short:
        yield problem("not-checked", folder, 0, f"it holds over {limits.WALKED_NAMES:,} names")
    for _, found in share(_of_files, files, 30):
        yield from found


def _of_files(paths: Sequence[str]) -> list[Problem]:
    found: list[Problem] = []
    for path in paths:
        try:
            text = read_bytes(path, limits.CHECKED_FILE_BYTES).decode("utf-8-sig")
        except UnicodeDecodeError:
            continue
        except OSError as error:
            if error.errno in (errno.EFBIG, errno.EACCES) and not path.lower().endswith(_MEDIA):
                found.append(problem("not-checked", path, 0, reason(error)))
            continue
        if "\0" not in text:
            found += invisible_character(path, text)
    return found


def _supporting_files(skills: list[Skill], env: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """The files that git does not ignore, and the skills that have too many to list.

    What a link leads to is given by its real path.
    """
    # If git cannot answer, checking too many files is better than checking none.
    rules = IgnoreRules(env, fail_closed=False)
    directories = {diskpath.realpath(skill.directory): skill.directory for skill in skills}
    shared: set[str] = set()

    def is_repeat(entry: Entry) -> bool:
        """Many skills may link to one folder, which needs checking only once."""
        if within(entry.path, entry.skill):
            return False
        seen_before = entry.path in shared
        shared.add(entry.path)
        return seen_before

    files = []
    linked_files = set()
    found = unignored_files(directories, rules, follow_links=True, skip=is_repeat)
    for folder, supporting in found.items():
        for entry in supporting.files:
            if entry.is_link:
                target = target_in_repository(entry)
                if target and lies_apart(target, folder) and os.path.isfile(target):
                    linked_files.add((folder, target))
            elif within(entry.path, folder):
                files.append(directories[folder] + entry.path.removeprefix(folder))
            else:
                files.append(entry.path)
    files += {target for _, target in linked_files - rules.ignored(linked_files)}
    return files, [directories[folder] for folder in found if found[folder].cut_short]
