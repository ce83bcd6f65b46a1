"""Makes the output folder equal to a built site, and touches only what an earlier run wrote."""

import os
from pathlib import Path

from skilldb.errors import SkilldbError
from skilldb.fs.reading import hash_file
from skilldb.fs.skill_files import Disk, Entry, walk
from skilldb.fs.writing import replace_file
from skilldb.paths import portable, upward
from skilldb.publish import record
from skilldb.publish.site import INDEX_FILE, plain_mode
from skilldb.remote.cache import on_disk

# A branch for GitHub Pages has these at its top. They are never read, written or removed.
HOST_FILES = (".git", ".nojekyll", "CNAME")

Hashes = dict[str, str]  # By portable path in the site.


def update(out: str, draft: str) -> tuple[list[str], list[str]]:
    """Copy the site from `draft`. Returns the paths that were written, and those removed."""
    wanted = _hashes(_entries(draft))
    entries = _entries(out) if os.path.lexists(out) else []
    present = _hashes(entries)
    _require_own(out, present, wanted)
    _require_no_folder_in_the_way(out, entries, wanted)

    removed = sorted(present.keys() - wanted.keys())
    written = []
    for path, digest in sorted(wanted.items()):
        mode = plain_mode(on_disk(draft, path))
        if present.get(path) != digest or plain_mode(on_disk(out, path)) != mode:
            written.append(path)

    # With both versions on record, a run that is cut short can simply be run again.
    both = {path: [digest] for path, digest in present.items()}
    for path in written:
        both.setdefault(path, []).append(wanted[path])
    os.makedirs(out, exist_ok=True)
    record.write(out, both)

    # Removing comes first, as a file may have become a folder. The index comes last, so that it
    # lists no file that is yet to be written.
    for path in removed:
        _remove(out, path)
    for path in sorted(written, key=lambda path: path == INDEX_FILE):
        source, target = on_disk(draft, path), on_disk(out, path)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        replace_file(target, Path(source).read_bytes(), plain_mode(source))
    record.write(out, {path: [digest] for path, digest in wanted.items()})
    return written, removed


def _entries(site: str) -> list[Entry]:
    def without_host_files(level: list[Entry]) -> list[Entry]:
        return [entry for entry in level if entry.name not in HOST_FILES]

    def fail(folder: Entry, error: OSError) -> None:
        raise error

    disk = Disk(keep_git=True)
    return list(walk(disk, [site], follow_links=False, prune=without_host_files, on_error=fail))


def _hashes(entries: list[Entry]) -> Hashes:
    hashes = {}
    for entry in entries:
        if entry.is_folder:
            continue
        if entry.is_link or not os.path.isfile(entry.path):
            raise _foreign(entry.path, "link or special file")
        if entry.name != record.RECORD_FILE:
            hashes[portable(entry.name)], _ = hash_file(entry.path)
    return hashes


def _require_own(out: str, present: Hashes, wanted: Hashes) -> None:
    recorded = record.read(out)
    for path, digest in present.items():
        if path not in recorded:
            raise _foreign(on_disk(out, path), "file")
        # An edit that the skill has too is not lost.
        if digest not in recorded[path] and digest != wanted.get(path):
            raise SkilldbError(
                f"{on_disk(out, path)}: changed since it was published; "
                "move the change to the skill, or delete this file"
            )


def _require_no_folder_in_the_way(out: str, entries: list[Entry], wanted: Hashes) -> None:
    """Empty folders are left alone, so none may lie where a file is to go."""
    targets = {on_disk(out, path) for path in [*wanted, record.RECORD_FILE]}
    parents = {os.path.dirname(entry.path) for entry in entries}
    for entry in entries:
        is_empty_folder = entry.is_folder and entry.path not in parents
        if is_empty_folder and not targets.isdisjoint(upward(entry.path)):
            raise _foreign(entry.path, "folder")


def _foreign(path: str, kind: str) -> SkilldbError:
    return SkilldbError(
        f"{path}: skilldb did not write this {kind}; move it, or publish to an empty folder"
    )


def _remove(out: str, path: str) -> None:
    """Remove a file, and the folders that this leaves empty."""
    file = on_disk(out, path)
    os.unlink(file)
    folder = os.path.dirname(file)
    while folder != out and not os.listdir(folder):
        os.rmdir(folder)
        folder = os.path.dirname(folder)
