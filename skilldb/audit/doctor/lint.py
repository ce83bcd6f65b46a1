"""`doctor`'s checks on the text of a skill."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from skilldb.audit.by_text import values_by_text
from skilldb.audit.doctor.links import Link, file_links, is_dead
from skilldb.audit.doctor.text_facts import TextFacts
from skilldb.model.layout import as_text
from skilldb.model.problems import Problem, problem
from skilldb.store.database import Database

# The limits of the Agent Skills specification.
_LONGEST_NAME = 64
_LONGEST_DESCRIPTION = 1024


class Text(NamedTuple):
    """A SKILL.md or a command."""

    path: str
    sha256: str
    facts: TextFacts


def of_links(
    database: Database, texts: list[Text], bodies: Callable[[Sequence[str]], Iterable[str]]
) -> list[Problem]:
    """The links that lead to no file. `bodies` gives those of the texts with some hashes.

    Parsing is slow, so a text in which every possible target exists is not parsed.
    """
    suspects = []
    for text in texts:
        if any(is_dead(text.path, target) for target in text.facts.possible_targets):
            suspects.append(text)
    hashes = {text.sha256 for text in suspects}
    links = values_by_text(database, "links-2", hashes, bodies, file_links)
    found = []
    for text in suspects:
        for link in map(Link._make, links[text.sha256]):
            if is_dead(text.path, link.target):
                line = text.facts.body_line + link.line
                found.append(problem("missing-link-target", text.path, line, link.target))
    return found


def of_command(text: Text, description: str | None) -> Iterator[Problem]:
    """A command has no folder for links to lead into, and the specification is not about it."""
    yield from invisible_character(text)
    yield from _cut_values(text, name=None, description=description)


def of_header(
    text: Text, name: str | None, description: str | None, is_download: bool = False
) -> Iterator[Problem]:
    """The specification's rules for the name and the description."""
    path, _, facts = text
    folder = as_text(os.path.basename(os.path.dirname(path)))
    length = len(description or "")
    if not is_specified_name(name or folder):
        yield problem("spec-name", path, facts.name_line)
    if name not in (None, folder) and not is_download:
        yield problem("spec-folder", path, facts.name_line, folder)
    if not 1 <= length <= _LONGEST_DESCRIPTION:
        yield problem("spec-description", path, facts.description_line, f"{length:,}")
    yield from _cut_values(text, name, description)


def _cut_values(text: Text, name: str | None, description: str | None) -> Iterator[Problem]:
    fields = (
        ("name", name, text.facts.cut_name_lines),
        ("description", description, text.facts.cut_description_lines),
    )
    for key, value, lines in fields:
        if value is None or "#" in value:
            continue  # The agent kept the text after it.
        for line in lines:
            yield problem("comment-cuts-text", text.path, line, key)


def is_specified_name(name: str) -> bool:
    """Whether the Agent Skills specification allows this name."""
    if len(name) > _LONGEST_NAME or name != name.lower():
        return False
    return all(word.isalnum() for word in name.split("-"))


def invisible_character(text: Text) -> Iterator[Problem]:
    if text.facts.invisible:
        yield problem("invisible-character", text.path, *text.facts.invisible)
