"""Files and folders whose names are nearly those that an agent looks for."""

import os
from collections.abc import Container, Iterator
from contextlib import suppress

from skilldb import agents, diskpath, limits
from skilldb.audit.search import skill_files
from skilldb.fs.reading import is_dangling, names_in, read_bytes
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
            if real + file[len(folder) :] not in found and diskpath.realpath(file) not in found:
                yield from _of_file(folder, file)
        for name in names_in(folder):
            if name.endswith(".md") and name.lower() != SKILL_FILE.lower():
                yield from _of_loose_file(folder, name, f"{name[:-3]}/{SKILL_FILE}")
            elif f"{real}/{name}/{SKILL_FILE}" not in found:
                yield from _of_loose_file(folder, f"{name}/{name}.md", SKILL_FILE)


def _of_file(source: str, file: str) -> Iterator[Problem]:
    folder, name = os.path.split(file)
    hidden = next((part for part in file[len(source) :].split("/") if part[:1] == "."), None)
    if hidden and name == SKILL_FILE and hidden not in _NOT_SLIPS:
        # A hidden folder inside a skill holds a bundled copy, which is not meant to load.
        if not _is_inside_skill(file.partition(f"/{hidden}/")[0], source):
            yield problem("hidden-folder", file, 0, hidden)
    elif not hidden and name != SKILL_FILE and not _is_inside_skill(folder, source):
        yield problem("near-miss-name", file, 0, SKILL_FILE)


def _of_loose_file(source: str, path: str, right_name: str) -> Iterator[Problem]:
    """NAME.md, with a header such as a skill has."""
    file = f"{source}/{path}"
    with suppress(OSError):
        data = read_bytes(file, limits.SKILL_BYTES)
        is_alone = not _is_inside_skill(os.path.dirname(file), source)
        if is_alone and data.startswith(b"---") and b"\ndescription:" in data:
            yield problem("near-miss-name", file, 0, right_name)


def of_stray_file(file: str) -> Iterator[Problem]:
    """A SKILL.md that no agent finds, in an agent's folder but not in its `skills`."""
    *_, third, second, name, _ = ["", "", *file.split("/")]
    if second in agents.markers():
        yield problem("near-miss-name", file, 0, f"{second}/skills/{name}/{SKILL_FILE}")
    elif (third, second) == (".copilot", "skills"):  # That name counts only in the home folder.
        yield problem("near-miss-name", file, 0, f".github/skills/{name}/{SKILL_FILE}")


def _is_inside_skill(folder: str, source: str) -> bool:
    """There, a file such as references/skills.md is just a supporting file."""
    while within(folder, source):
        if SKILL_FILE in names_in(folder):
            return True
        folder = os.path.dirname(folder)
    return False


def _plain(name: str) -> str:
    """A name without the slips that people make: case, an added or lost s, and the ending."""
    name = name.strip().casefold().removesuffix(".txt")
    if name.endswith(".yml"):
        name = name.removesuffix(".yml") + ".yaml"
    return name.rstrip("s")


def of_folders(answer: Answer) -> Iterator[Problem]:
    """Names that resemble a folder or a config file that an agent looked for."""
    for source in answer.sources:
        if answer.synced.contents[source.key].id is None and source.walk != COMMANDS:
            yield from _of_missing_source(source.path)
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
        for name in set(names_in(folder)).difference(names, markers, _NOT_SLIPS):
            path = diskpath.join(folder, name)
            if marker == ".0x0" and _plain(name) == "skill":  # That folder is for config alone.
                yield problem("near-miss-name", path, 0, ".zeroxzero/skills")
            elif _plain(name) in likes:
                yield problem("near-miss-name", path, 0, likes[_plain(name)])


def _of_missing_source(path: str) -> Iterator[Problem]:
    for each in (path, os.path.dirname(path)):
        if is_dangling(each):
            yield problem("dangling-link", each)
    if os.path.isfile(path) and os.path.basename(path) == "skills":
        yield problem("source-is-file", path)
