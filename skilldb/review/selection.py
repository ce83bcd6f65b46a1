"""Choosing the files of two commits that discovery must see to tell how their skills differ.

Copying out and parsing every skill of a large repository twice is slow, and a commit usually
touches few. Choosing too many files only costs time, so every test here errs on that side.
"""

import os
import re

from skilldb import limits
from skilldb.git.blobs import read_blobs
from skilldb.git.runner import Git
from skilldb.model.layout import SKILL_FILE, folder_of
from skilldb.parse.formats import PLACEHOLDER
from skilldb.parse.header import parse
from skilldb.paths import upward
from skilldb.review.commit import CommitTree
from skilldb.review.config_paths import is_config
from skilldb.text import decode

_NAMES_WORTH_A_SEARCH = 100  # With more touched names than this, every skill is taken.
# A header with a numeric escape, an escaped line end or a NUL (as in UTF-16) could spell any name.
_COULD_SPELL_ANY_NAME = (re.compile(rb"\\[xuU\r\n]"), re.compile(rb"\0"))
_WORD = re.compile(rb"[A-Za-z0-9\x80-\xff]+")
_BETWEEN_WORDS = rb"(?:\\[a-zA-Z0]|[^A-Za-z0-9])+?"
_END_OF_WORD = rb"(?![A-Za-z0-9])"


def files_that_matter(git: Git, old: CommitTree, new: CommitTree, changed: set[str]) -> set[str]:
    """Config files, the SKILL.md of each skill that is touched, and those of its namesakes."""
    paths = old.blobs.keys() | new.blobs.keys()
    skills = {path for path in paths if path.endswith(SKILL_FILE)}
    configs = {path for path in paths - skills if is_config(path)}
    touched = set()  # The changed paths, and every folder above them.
    for path in changed:
        touched.update(upward(path))
    wanted = {path for path in skills if folder_of(path) in touched}

    for tree in (old, new):
        for link in tree.links:
            target = tree.resolve(link)
            if target is None:
                continue
            if link.endswith(SKILL_FILE):
                skills.add(target)
                wanted.add(target)
            elif link in configs:
                # The target is a config file, a config folder or a source, under another name.
                configs.add(target)
                configs.update(path for path in tree.below(target) if folder_of(path) == target)
            if target in touched or link in touched:
                # The change reaches any skill that holds this link.
                above = upward(folder_of(link))
                wanted.update(os.path.join(folder, SKILL_FILE) for folder in above)
        configs |= _included_files(git, tree, configs)

    # A change to a config file or a link can alter where any skill is found.
    if changed & (configs | old.links.keys() | new.links.keys()):
        return configs | skills
    return configs | wanted | _namesakes(git, old, new, wanted & skills, skills)


def _namesakes(
    git: Git, old: CommitTree, new: CommitTree, touched: set[str], skills: set[str]
) -> set[str]:
    """At least the skills that share a name with a touched one, found without parsing them all."""
    if not touched:
        return set()
    names = {_folder_name(path) for path in touched}
    touched_ids = _ids(old, touched) | _ids(new, touched)
    for _, data in read_blobs(git, touched_ids, limits.SKILL_BYTES):
        names.add(parse(data).name or "")
    if len(names) > _NAMES_WORTH_A_SEARCH:
        return skills

    matching = _headers_that_mention(git, names, _ids(new, skills - touched))
    # Some agents name a skill after its folder, and a link can give a folder any name.
    linked = {old.resolve(link) for link in old.links} | {new.resolve(link) for link in new.links}
    found = set()
    for path in skills & new.blobs.keys():
        is_named_alike = new.blobs[path].id in matching or _folder_name(path) in names
        if is_named_alike or folder_of(path) in linked:
            found.add(path)
    return found


def _folder_name(path: str) -> str:
    return os.path.basename(folder_of(path))


def _ids(tree: CommitTree, paths: set[str]) -> set[str]:
    """The object ids of those of the paths that the commit has."""
    return {tree.blobs[path].id for path in paths if path in tree.blobs}


def _headers_that_mention(git: Git, names: set[str], ids: set[str]) -> set[str]:
    """The ids of the skill files whose header could hold one of the names."""
    patterns = list(_COULD_SPELL_ANY_NAME)
    patterns += [_any_spelling(name) for name in names if name]
    matching = set()
    for blob, data in read_blobs(git, ids, limits.SKILL_BYTES):
        opening = data.find(b"---")
        closing = data.find(b"\n---", opening + 3)
        header = data[:closing] if closing > 0 else data
        if any(pattern.search(header) for pattern in patterns):
            matching.add(blob)
    return matching


def _any_spelling(name: str) -> re.Pattern[bytes]:
    """However YAML quotes or folds a name, its words are still there in order."""
    readable = name.replace("\ufffd", " ")  # That character stands for bytes that were not text.
    words = _WORD.findall(os.fsencode(readable))
    return re.compile(_BETWEEN_WORDS.join(words) + _END_OF_WORD)


def _included_files(git: Git, tree: CommitTree, configs: set[str]) -> set[str]:
    """The files that the `{file:}` placeholders of these config files name."""
    ids = {}
    for config in configs:
        real = tree.resolve(config)
        if real and real in tree.blobs:
            ids[config] = tree.blobs[real].id
    contents = dict(read_blobs(git, set(ids.values()), limits.CONFIG_BYTES))

    included = set()
    for config, blob in ids.items():
        text, _ = decode(contents[blob])
        for kind, name in re.findall(PLACEHOLDER, text):
            if kind == "file":
                path = os.path.normpath(os.path.join(folder_of(config), name))
                included.add(tree.resolve(path) or "")
    return included
