"""The lock's records of what a Tree's coverage holds: each skill, and each other file."""

import os
from collections.abc import Collection, Container, Sequence

from skilldb.changes.manifest import Manifest, SkillRecord
from skilldb.fs.parallel import share
from skilldb.fs.reading import sha256
from skilldb.fs.skill_files import DEPENDENCY_FOLDERS, Files, FileState
from skilldb.lookup.answer import Answer
from skilldb.model import faults
from skilldb.model.layout import ROOT, as_text, is_skill_file, skill_path
from skilldb.model.skill import SkillFile
from skilldb.parse.capabilities import of_file
from skilldb.review.coverage import Coverage
from skilldb.review.path_shapes import is_command
from skilldb.review.tree import Member, Tree

_BATCH = 50


def of_skills(
    tree: Tree, coverage: Coverage, answer: Answer, only: Container[str] | None
) -> dict[str, SkillRecord]:
    """Each skill by its real folder, with all its files."""
    main_files = {}
    for folder, name in coverage.skills.items():
        path = f"{folder}/{name}" if folder else name
        if only is None or path in only:
            main_files[folder] = path
    members = {folder: list(tree.members(folder)) for folder in main_files}

    # The files of all the skills are hashed in one go. The lookup has just read most SKILL.md.
    read = _files_read(tree, answer)
    hashed = {}
    for path, file in read.items():
        if file.sha256 and not file.faults & faults.LINKED:
            hashed[path] = (file.sha256, bool(file.faults & faults.HAS_CR))
    wanted = [member.real for own in members.values() for member in own if member.real]
    states = tree.states(dict.fromkeys(wanted), hashed)
    headers = {path: (file.name, file.description) for path, file in read.items()}
    headers |= _headers(tree, [path for path in main_files.values() if path not in read])

    records = {}
    for folder, path in main_files.items():
        header_name, description = headers.get(path, (None, None))
        name = header_name or as_text(os.path.basename(folder)) or ROOT
        files = _files_of(members[folder], states)
        main = files.get(os.path.basename(path), FileState(None))
        digest = hashed[path][0] if path in hashed else main.sha256
        records[folder or ROOT] = SkillRecord(
            name, description or "", path, "project", digest, files
        )
    return records


def _files_read(tree: Tree, answer: Answer) -> dict[str, SkillFile]:
    """The files of the lookup's sources, by their paths."""
    read: dict[str, SkillFile] = {}
    for (source, _), contents in answer.synced.contents.items():
        real = tree.resolve(tree.relative(source)) if contents.files else None
        if real is not None and not os.path.isabs(tree.relative(source)):
            prefix = f"{real}/" if real else ""
            read.update((prefix + skill_path(file.folder), file) for file in contents.files)
    return read


def _headers(tree: Tree, paths: list[str]) -> dict[str, tuple[str | None, str | None]]:
    """The name and the description in files that no agent has read."""
    from skilldb.parse.header import parse

    return {path: parse(data)[:2] for path, data in tree.read(paths)}


def _files_of(members: list[Member], states: Files) -> Files:
    """One skill's files by name, from the states of the real files."""
    files = {}
    for member in members:
        state = states.get(member.real or "")
        if member.link:
            files[member.name] = _linked(state, member.link)
        elif state:
            files[member.name] = state
    return files


def _linked(target: FileState | None, link: str) -> FileState:
    """The state of a link: that of the file it leads to, if any, with the link's text."""
    if os.path.isabs(link):
        # An absolute path reveals too much about one machine, so only its hash is locked.
        digest = sha256(os.fsencode(link))
        link = f"absolute path {digest[:16]}"
    if target is None:
        return FileState(None, link=link)
    return target._replace(link=link)


def of_other_files(tree: Tree, paths: list[str]) -> dict[str, SkillRecord]:
    """A record for each file or link on its own, such as a command. Its one file is ROOT."""
    links = {path: link for path in paths if (link := tree.link(path))}
    states = tree.states([path for path in paths if path not in links], {})
    states |= {path: _linked(None, link) for path, link in links.items()}
    return {path: single_file(path, state) for path, state in states.items()}


def single_file(path: str, state: FileState) -> SkillRecord:
    name = as_text(os.path.basename(path))
    if is_command(path):
        name = name[: -len(".md")]
    return SkillRecord(name, "", path, "project", state.sha256, {ROOT: state})


def path_of(key: str, name: str) -> str:
    """The path in the tree of one of a record's files."""
    if name == ROOT:
        return key
    return name if key == ROOT else f"{key}/{name}"


def add_capabilities(tree: Tree, manifest: Manifest, keys: Collection[str]) -> None:
    """Work out the capabilities of these records, which takes reading all their files."""
    local = [key for key in keys if key in manifest.items and "://" not in key]

    def of_batch(batch: Sequence[str]) -> list[tuple[str, ...] | None]:
        paths = [path_of(key, name) for key in batch for name in _read_of(manifest.items[key])]
        contents = dict(tree.read(paths))
        return [_capabilities(tree, key, manifest.items[key], contents) for key in batch]

    batches = share(of_batch, local, _BATCH) if tree.is_on_disk else [(0, of_batch(local))]
    for start, batch in batches:
        for key, facts in zip(local[start:], batch, strict=False):
            manifest.items[key] = manifest.items[key]._replace(capabilities=facts)


def _read_of(record: SkillRecord) -> list[str]:
    """The files that bear on capabilities. Other people's packages would bury a skill's own."""
    names = (name for name, state in record.files.items() if state.sha256)
    return [name for name in names if DEPENDENCY_FOLDERS.isdisjoint(name.split("/"))]


def _capabilities(
    tree: Tree, key: str, record: SkillRecord, contents: dict[str, bytes]
) -> tuple[str, ...] | None:
    facts: set[str] = set()
    for name in _read_of(record):
        path = path_of(key, name)
        if path not in contents and not tree.is_on_disk:
            return None  # A partial clone lacks the file.
        has_header = path == record.location and (name != ROOT or path.lower().endswith(".md"))
        shown = os.path.basename(key) if name == ROOT else name
        data, executable = contents.get(path, b""), record.files[name].executable
        facts |= of_file(shown, data, executable, has_header)
    return tuple(sorted(facts))


def is_skill(record: SkillRecord) -> bool:
    """Whether the record is of a skill, and not of a file on its own."""
    return is_skill_file(record.location)
