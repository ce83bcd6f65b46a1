"""Choosing the files of two commits that discovery must see to tell how their skills differ.

Copying out and parsing every skill of a large repository twice is slow, and a commit usually
touches few. Choosing too many files only costs time, so every test here errs on that side.
"""

import os
import re
from typing import NamedTuple

from skilldb import diskpath, limits
from skilldb.git.trees import LINK, SUBMODULE, Blob
from skilldb.model.layout import PROJECT_FILE, SKILL_FILE, folder_of, is_skill_file, name_by_path
from skilldb.parse.formats import PLACEHOLDER
from skilldb.parse.header import parse
from skilldb.paths import upward
from skilldb.review import LOCK_FILE
from skilldb.review.commit import CommitTree
from skilldb.review.path_shapes import Shapes, is_command, is_config
from skilldb.text import decode

_MANIFESTS = ("plugin.json", "marketplace.json")
_READ_ENDINGS = (".md", ".MD", ".Md", ".mD", ".json", ".jsonc", ".yaml", ".yml", ".toml", "ignore")
# Looking for rivals reads every header. In a larger repository, only an edit to one calls for it.
_SKILLS_ALWAYS_SEARCHED = 1000
_NAMES_WORTH_A_SEARCH = 100  # With more touched names than this, every skill is taken.
# A header with a numeric escape, an escaped line end or a NUL (as in UTF-16) could spell any name.
_COULD_SPELL_ANY_NAME = (re.compile(rb"\\[xuU\r\n]"), re.compile(rb"\0"))
_WORD = re.compile(rb"[A-Za-z0-9\x80-\xff]+")
_BETWEEN_WORDS = rb"(?:\\[a-zA-Z0]|[^A-Za-z0-9])+?"
_END_OF_WORD = rb"(?![A-Za-z0-9])"


class Selection(NamedTuple):
    """What a comparison looks at."""

    changed: set[str]
    files: set[str]  # Those to copy out: config files, touched skills and their namesakes.
    landmarks: set[str] | None  # The paths from which to look for sources. None for all.
    has_rivals: bool = True  # If not, who wins a name is unknown, though it cannot have changed.


def select(old: CommitTree, new: CommitTree, changed: set[str]) -> Selection:
    paths = [path for path in (*new.blobs, *changed) if path.endswith(_READ_ENDINGS)]
    paths += [*old.links, *new.links]
    skills = {path for path in paths if is_skill_file(path)}
    others = set(paths) - skills
    configs = {path for path in others if _steers_discovery(path)}
    # A command competes by its path alone, so it is always looked at.
    commands = {path for path in others if "ommand" in path and is_command(path)}
    touched = {""}  # The changed paths, and every folder above them.
    for path in changed:
        touched.update(upward(path))
    wanted = {path for path in skills if folder_of(path) in touched}

    for tree in (old, new):
        for link in tree.links:
            target = tree.resolve(link)
            if target is None:
                continue
            if is_skill_file(link) or link in commands:
                skills.add(target)
                wanted.add(target)
            elif link in configs:
                # The target is a config file, a config folder or a source, under another name.
                configs.add(target)
                configs.update(path for path in tree.below(target) if folder_of(path) == target)
            if (target and target in touched) or link in touched:
                # The change reaches any skill that holds this link.
                above = {*upward(folder_of(link)), ""}
                wanted.update(path for path in skills if folder_of(path) in above)
        configs |= _included_files(tree, configs)

    # A change to a config file or a link can alter where any skill is found.
    if changed & (configs | old.links.keys() | new.links.keys()):
        return Selection(changed, configs | commands | skills, landmarks=None)
    edited = wanted & skills | changed & commands
    has_rivals = len(skills) <= _SKILLS_ALWAYS_SEARCHED or not _only_bodies_differ(old, new, edited)
    files = configs | commands | wanted
    if has_rivals:
        files |= _namesakes(old, new, edited, skills)
    # Outside an agent's folder, a skill may be what makes a relative `paths` entry a source.
    loose = {path for path in skills if path[0] != "." and "/." not in path}
    landmarks = {*files, *changed, *loose, *old.links, *new.links}
    return Selection(changed, files, landmarks, has_rivals)


def _only_bodies_differ(old: CommitTree, new: CommitTree, paths: set[str]) -> bool:
    """Then every agent makes the same of these files as before."""
    before, after = (
        {path: parse(data)._replace(body="") for path, data in tree.read(paths)}
        for tree in (old, new)
    )
    return before == after


def _steers_discovery(path: str) -> bool:
    return is_config(path) or path.endswith(_MANIFESTS)


def may_matter(tree: CommitTree, path: str) -> bool:
    """Whether an edit to this path could be a change to a skill."""
    if is_skill_file(path) or _steers_discovery(path) or path == PROJECT_FILE:
        return True
    shapes = Shapes([path])
    if shapes.loaded_folders or shapes.plugin_folders:
        return True
    above = {*upward(folder_of(path)), ""}
    signs = [diskpath.join(folder, SKILL_FILE) for folder in above]
    signs += [f"{folder}/.claude-plugin/plugin.json" for folder in above]
    targets = {tree.resolve(link) for link in tree.links if is_config(folder_of(folder_of(link)))}
    return any(map(tree.has_file, signs)) or not targets.isdisjoint({path, *above} - {""})


def worth_fetching(blobs: dict[str, Blob], changed: set[str]) -> set[str]:
    """The objects of a commit that a comparison is likely to read, going by paths alone."""
    touched = {folder for path in changed for folder in upward(folder_of(path))}
    homes = {folder_of(path) for path in blobs if is_skill_file(path)}
    edited_skills = tuple(f"{folder}/" for folder in homes & touched)
    shapes = Shapes(blobs)
    covered = tuple(f"{folder}/" for folder in shapes.loaded_folders)
    covered += tuple(f"{folder_of(each)}/" for each in shapes.plugin_folders)
    paths = {*shapes.agent_files, *(path for path in changed if path.startswith(covered))}
    paths |= changed & {LOCK_FILE, PROJECT_FILE}
    for path, blob in blobs.items():
        is_read = blob.mode == LINK or is_skill_file(path) or is_command(path)
        if is_read or _steers_discovery(path) or path.startswith(edited_skills):
            paths.add(path)
    return {blobs[path].id for path in paths if path in blobs and blobs[path].mode != SUBMODULE}


def _namesakes(old: CommitTree, new: CommitTree, touched: set[str], skills: set[str]) -> set[str]:
    """At least the skills that share a name with a touched one, found without parsing them all."""
    if not touched:
        return set()
    names = {name_by_path(path) for path in touched}
    for tree in (old, new):
        names.update(parse(data).name or "" for _, data in tree.read(touched))
    if len(names) > _NAMES_WORTH_A_SEARCH:
        return skills

    matching = _headers_that_mention(new, names, skills - touched)
    # Some agents name a skill after its folder, and a link can give a folder any name.
    linked = {old.resolve(link) for link in old.links} | {new.resolve(link) for link in new.links}
    found = set()
    for path in skills & new.blobs.keys():
        is_named_alike = path in matching or name_by_path(path) in names
        if is_named_alike or folder_of(path) in linked:
            found.add(path)
    return found


def _headers_that_mention(tree: CommitTree, names: set[str], paths: set[str]) -> set[str]:
    """Those of the skill files whose header could hold one of the names."""
    patterns = list(_COULD_SPELL_ANY_NAME)
    patterns += [_any_spelling(name) for name in names if name]
    matching = set()
    for path, data in tree.read_exact(paths, limits.SKILL_BYTES):
        opening = data.find(b"---")
        closing = data.find(b"\n---", opening + 3)
        header = data[:closing] if closing > 0 else data
        if any(pattern.search(header) for pattern in patterns):
            matching.add(path)
    return matching


def _any_spelling(name: str) -> re.Pattern[bytes]:
    """However YAML quotes or folds a name, its words are still there in order."""
    readable = name.replace("\ufffd", " ")  # That character stands for bytes that were not text.
    words = _WORD.findall(os.fsencode(readable))
    return re.compile(_BETWEEN_WORDS.join(words) + _END_OF_WORD)


def _included_files(tree: CommitTree, configs: set[str]) -> set[str]:
    """The files that the `{file:}` placeholders of these config files name."""
    included = set()
    for config, data in tree.read(configs):
        text, _ = decode(data)
        for kind, name in re.findall(PLACEHOLDER, text):
            if kind == "file":
                path = diskpath.normpath(diskpath.join(folder_of(config), name))
                included.add(tree.resolve(path) or "")
    return included
