"""Files and folders whose names are nearly those that an agent looks for."""

import os
from collections.abc import Container, Iterator
from contextlib import suppress

from skilldb import agents, limits
from skilldb.audit.search import skill_files
from skilldb.fs.reading import read_bytes
from skilldb.lookup.answer import Answer
from skilldb.model.layout import SKILL_FILE
from skilldb.model.problems import Problem, problem
from skilldb.model.source import COMMANDS
from skilldb.paths import within

# Other programs own these, so they are no slips: Antigravity's folder, and what Codex unpacks.
_NOT_SLIPS = (".agent", ".system", ".git")


def of_files(answer: Answer, found: Container[str]) -> Iterator[Problem]:
    """Files in the sources whose real paths are not among those that agents have `found`."""
    folders: dict[str, str] = {}
    for source in answer.sources:
        is_for_skills = source.walk != COMMANDS and not source.path.endswith("/.cursor/rules")
        exists = answer.synced.contents[source.key].id is not None
        if exists and is_for_skills and not (source.remote or source.plugin):
            folders.setdefault(answer.config.real(source.path), source.path)
    for real, folder in folders.items():
        for file in skill_files(folder):
            if real + file[len(folder) :] not in found and os.path.realpath(file) not in found:
                yield from _of_file(folder, file)
        for name in _names(folder):
            if name.endswith(".md") and name.lower() != SKILL_FILE.lower():
                yield from _of_loose_file(os.path.join(folder, name))


def _of_file(source: str, file: str) -> Iterator[Problem]:
    folder, name = os.path.split(file)
    hidden = next((part for part in file[len(source) :].split(os.sep) if part[:1] == "."), None)
    if hidden and name == SKILL_FILE and hidden not in _NOT_SLIPS:
        # A hidden folder inside a skill holds a bundled copy, which is not meant to load.
        if not _is_inside_skill(file.partition(f"/{hidden}/")[0], source):
            yield problem("hidden-folder", file, 0, hidden)
    elif not hidden and name != SKILL_FILE and not _is_inside_skill(folder, source):
        yield problem("near-miss-name", file, 0, SKILL_FILE)


def _of_loose_file(file: str) -> Iterator[Problem]:
    """NAME.md directly in a source, with a header such as a skill has."""
    with suppress(OSError):
        data = read_bytes(file, limits.SKILL_BYTES)
        is_alone = not _is_inside_skill(os.path.dirname(file), os.path.dirname(file))
        if is_alone and data.startswith(b"---") and b"\ndescription:" in data:
            name = os.path.basename(file).removesuffix(".md")
            yield problem("near-miss-name", file, 0, f"{name}/{SKILL_FILE}")


def _is_inside_skill(folder: str, source: str) -> bool:
    """There, a file such as references/skills.md is just a supporting file."""
    while within(folder, source):
        if SKILL_FILE in _names(folder):
            return True
        folder = os.path.dirname(folder)
    return False


def _names(folder: str) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)
    return []


def _plain(name: str) -> str:
    """A name without the slips that people make: case, an added or lost s, and the ending."""
    name = name.strip().casefold().removesuffix(".txt")
    if name.endswith(".yml"):
        name = name.removesuffix(".yml") + ".yaml"
    return name.rstrip("s")


def of_folders(answer: Answer) -> Iterator[Problem]:
    """Names that resemble a folder or a config file that an agent looked for."""
    markers = agents.markers()
    wanted: dict[str, set[str]] = {}
    for path in (*answer.config.consulted, *(source.path for source in answer.sources)):
        for _ in range(2):  # The name, and that of its folder.
            path, name = os.path.split(path)
            if name in markers or os.path.basename(path) in markers or name.startswith("config."):
                wanted.setdefault(path, set()).add(name)

    for folder, names in wanted.items():
        likes = {_plain(name): name for name in sorted(names)}
        marker = os.path.basename(folder)
        for name in set(_names(folder)).difference(names, markers, _NOT_SLIPS):
            path = os.path.join(folder, name)
            if marker == ".0x0" and _plain(name) == "skill":  # That folder is for config alone.
                yield problem("near-miss-name", path, 0, ".zeroxzero/skills")
            elif _plain(name) in likes:
                yield problem("near-miss-name", path, 0, likes[_plain(name)])
