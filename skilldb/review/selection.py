"""Which files of two commits discovery must see to tell how their skills differ."""

import os
import re

from skilldb import agents, limits
from skilldb.git.blobs import read_blobs
from skilldb.git.runner import Git
from skilldb.model.layout import SKILL_FILE
from skilldb.parse.formats import PLACEHOLDER
from skilldb.parse.header import parse
from skilldb.paths import upward
from skilldb.review.commit import LINK, CommitTree
from skilldb.text import decode

_NAMES_WORTH_A_SEARCH = 100
_MARKERS = "|".join(map(re.escape, sorted(agents.markers())))
# A config file, a config folder, or what lies directly in one.
is_config = re.compile(rf"(?:^|/)(?:{_MARKERS})(?:/[^/]+)?$").search


def files_that_matter(git: Git, old: CommitTree, new: CommitTree, changed: set[str]) -> set[str]:
    """Config files, the SKILL.md of each skill that is touched, and those of its namesakes."""
    paths = old.blobs.keys() | new.blobs.keys()
    skills = {path for path in paths if path.endswith(SKILL_FILE)}
    marked = filter(re.compile(_MARKERS).search, paths)  # Much quicker than `is_config` on all.
    configs = {path for path in marked if path not in skills and is_config(path)}
    touched = {folder for path in changed for folder in upward(path)}
    wanted = {path for path in skills if os.path.dirname(path) in touched}

    for tree in (old, new):
        for link in tree.links:
            target = tree.resolve(link)
            if target is None:
                continue
            if link.endswith(SKILL_FILE):
                skills.add(target)
                wanted.add(target)
            elif link in configs:  # A config file or folder, or a source, by another name.
                configs.add(target)
                configs.update(p for p in tree.below(target) if "/" not in p[len(target) + 1 :])
            if target in touched or link in touched:
                wanted.update(os.path.join(folder, SKILL_FILE) for folder in upward(link)[1:])
        configs |= _included(git, tree, configs)
    relinked = any(
        tree.blobs[p].mode == LINK for tree in (old, new) for p in changed & tree.blobs.keys()
    )
    if relinked or changed & configs:
        return configs | skills
    return configs | wanted | _namesakes(git, (old, new), wanted & skills, skills)


def _namesakes(
    git: Git, trees: tuple[CommitTree, CommitTree], touched: set[str], skills: set[str]
) -> set[str]:
    """At least the skills that share a name with a touched one, found without parsing them all."""
    own = {tree.blobs[path].id for tree in trees for path in touched if path in tree.blobs}
    names = {parse(data).name or "" for _, data in read_blobs(git, own, limits.SKILL_BYTES)}
    names |= {os.path.basename(os.path.dirname(path)) for path in touched}
    if not touched or len(names) > _NAMES_WORTH_A_SEARCH:
        return skills if touched else set()
    # However a header spells a name, its words are there in order, unless they are escaped.
    words = [
        re.findall(rb"[A-Za-z0-9\x80-\xff]+", os.fsencode(n.replace("\ufffd", " ")))
        for n in names
        if n
    ]
    spellings = (
        rb"(?:\\[a-zA-Z0]|[^A-Za-z0-9])+?".join(each) + rb"(?![A-Za-z0-9])" for each in words
    )
    patterns = [re.compile(pattern) for pattern in (rb"\\[xuU\r\n]", rb"\0", *spellings)]
    others = {trees[1].blobs[path].id for path in skills - touched if path in trees[1].blobs}
    matching = set()
    for blob, data in read_blobs(git, others, limits.SKILL_BYTES):
        end = data.find(b"\n---", data.find(b"---") + 3)
        head = data[:end] if end > 0 else data
        if any(pattern.search(head) for pattern in patterns):
            matching.add(blob)
    linked = {tree.resolve(link) for tree in trees for link in tree.links}
    return {
        path
        for path in skills & trees[1].blobs.keys()
        if trees[1].blobs[path].id in matching
        or os.path.basename(os.path.dirname(path)) in names
        or os.path.dirname(path) in linked  # Named by its link, where the folder gives the name.
    }


def _included(git: Git, tree: CommitTree, configs: set[str]) -> set[str]:
    """The files that `{file:}` placeholders name."""
    real = {path: tree.resolve(path) for path in configs}
    ids = {path: tree.blobs[to].id for path, to in real.items() if to and to in tree.blobs}
    texts = dict(read_blobs(git, set(ids.values()), limits.CONFIG_BYTES))
    return {
        tree.resolve(os.path.normpath(os.path.join(os.path.dirname(path), name))) or ""
        for path, blob in ids.items()
        for kind, name in re.findall(PLACEHOLDER, decode(texts[blob])[0])
        if kind == "file"
    }
