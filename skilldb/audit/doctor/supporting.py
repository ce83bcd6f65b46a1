"""`doctor`'s check of the files beside a SKILL.md."""

import errno
import os
from collections.abc import Iterator, Sequence

from skilldb import limits
from skilldb.audit.doctor.scope import Scope
from skilldb.audit.doctor.text_facts import invisible_in
from skilldb.fs.parallel import share
from skilldb.fs.reading import read_bytes, reason
from skilldb.fs.skill_files import Entry, lies_apart, target_in_repository
from skilldb.git.ignore import IgnoreRules
from skilldb.git.unignored import unignored_files
from skilldb.model.problems import Problem, problem
from skilldb.paths import within

# No text goes unchecked in these, however large they are.
_MEDIA = (".png", ".jpg", ".jpeg", ".gif", ".mp3", ".mp4", ".pdf", ".ttf", ".zip", ".gz")


def of_folders(scope: Scope, folders: list[str]) -> Iterator[Problem]:
    """Invisible characters in the text files beside each SKILL.md."""
    files, cut_short = _supporting_files(scope, folders)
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
        if "\0" not in text and (invisible := invisible_in(text)):
            found.append(problem("invisible-character", path, *invisible))
    return found


def _supporting_files(scope: Scope, folders: list[str]) -> tuple[list[str], list[str]]:
    """The files that git does not ignore, and the skills that have too many to list.

    What a link leads to is given by its real path.
    """
    # If git cannot answer, checking too many files is better than checking none.
    rules = IgnoreRules(scope.here.context.env, fail_closed=False, is_kept=scope.is_in_git)
    directories = {scope.asked[0].config.real(folder): folder for folder in folders}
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
