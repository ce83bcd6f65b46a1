"""The manifest of a Tree: what every agent finds in every package, by ordinary discovery."""

import os
from collections.abc import Container
from contextlib import closing
from functools import partial
from tempfile import TemporaryDirectory

from skilldb import agents
from skilldb.changes.manifest import Manifest, SkillRecord, add_winners, item_of, key_of
from skilldb.fs.reading import sha256
from skilldb.fs.skill_files import Files, FileState, list_files
from skilldb.lookup.answer import Answer
from skilldb.lookup.packages import look_up_packages
from skilldb.lookup.query import Query
from skilldb.lookup.remotes import Refresh
from skilldb.lookup.repo_layout import listed_layout
from skilldb.model import faults
from skilldb.model.context import Context
from skilldb.model.layout import ROOT, SKILL_FILE
from skilldb.model.skill import Skill
from skilldb.paths import upward
from skilldb.review.tree import OUTSIDE, Tree
from skilldb.store.store import Store


def collect(
    tree: Tree, contactable: Container[str] | None, offline: bool = False, netrc: str | None = None
) -> Manifest:
    """Remote sources are downloaded afresh. What could not be seen is added to `tree.problems`.

    The user's home and environment play no part, so that every machine gets the same manifest.
    The exception is the file `netrc`, without which private servers could not be reached.
    """
    env = {"NETRC": netrc} if netrc else {}
    layout = listed_layout(tree.root, tree.own, agents.markers())
    present = [a for a in agents.every() if any(layout.holding[marker] for marker in a.markers)]
    manifest = Manifest({}, {}, {})
    with TemporaryDirectory(prefix="skilldb-") as home, closing(Store()) as store:
        context = Context(tree.root, home, env, no_home=True, offline=offline, fence=tree.root)
        context = context._replace(committable=tree, contactable=contactable)
        query = Query(store, tuple(present), context)
        answer = store.lookup(
            partial(look_up_packages, query=query, layout=layout, refresh=Refresh())
        )
        tree.problems += [each._replace(path=tree.relative(each.path)) for each in answer.problems]
        _add_configs(tree, manifest, answer)
        add_winners(manifest.winners, answer.resolutions, tree.relative)
        skills: dict[str, Skill] = {}
        for skill in answer.files:
            if not skill.faults & faults.UNREADABLE:
                skills.setdefault(tree.relative(key_of(skill)), skill)
        _add_skills(tree, manifest, skills)
    _add_loose_links(tree, manifest, answer)
    tree.problems = list(dict.fromkeys(tree.problems))
    return manifest


def _add_configs(tree: Tree, manifest: Manifest, answer: Answer) -> None:
    for file, keys in answer.config.settings.items():
        if keys:
            manifest.configs[tree.relative(file)] = dict(keys)
    # A URL is locked without its secrets, so a hash of the whole must show that they changed.
    for source in answer.sources:
        if source.entry and source.remote:
            keys = manifest.configs[tree.relative(source.entry.file)]
            keys["url_ids"] = sorted({*keys.get("url_ids", ()), source.remote.identity})


def _add_skills(tree: Tree, manifest: Manifest, skills: dict[str, Skill]) -> None:
    folders = {key: tree.resolve(key) for key, skill in skills.items() if not skill.origin.remote}
    members = {key: list(tree.members(real or "")) for key, real in folders.items()}
    hashed = {
        f"{key}/{SKILL_FILE}": (skill.sha256, bool(skill.faults & faults.HAS_CR))
        for key, skill in skills.items()
        if skill.sha256 and folders.get(key) == key
    }
    wanted = dict.fromkeys(real for each in members.values() for _, real, _ in each if real)
    states = tree.states(wanted, hashed)
    files: Files
    for key, skill in skills.items():
        if skill.origin.remote:
            files = list_files(skill.directory).files
            files.pop(ROOT, None)
        else:
            files = {
                name: _linked(states.get(real or ""), link) if link else states[real or ""]
                for name, real, link in members[key]
                if link or real in states
            }
            if (folders[key] or ROOT) != key:
                files[ROOT] = FileState(None, False, folders[key] or ROOT)
        manifest.items[key] = item_of(skill, files)._replace(location=f"{key}/{SKILL_FILE}")


def _add_loose_links(tree: Tree, manifest: Manifest, answer: Answer) -> None:
    """Lock the links in sources that lead to nothing git has.

    What may appear there cannot be locked, but the link can.
    """
    sources = {tree.relative(source.path) for source in answer.sources if not source.remote}
    paths = {each.path for each in tree.problems if each.code == "leaves-repository"}
    for source in sources:
        real = tree.resolve(source)
        paths.add(source)
        if not tree.is_unseen(source) and real is not None and real != OUTSIDE:
            paths.update(path for path in tree.below(real) if tree.link(path))
    for path in sorted(paths):
        parent, _, name = path.rpartition("/")
        own = "/".join(filter(None, (tree.resolve(parent), name)))
        link = tree.link(own) if tree.has(own) else None
        if not link or tree.is_unseen(path) or tree.has(tree.resolve(path)):
            continue
        if not any(folder in manifest.items for folder in upward(path)):
            files = {ROOT: _linked(None, link)}
            manifest.items[path] = SkillRecord(name, "", path, "project", None, files)


def _linked(target: FileState | None, link: str) -> FileState:
    # An absolute target says too much about one machine to be written down.
    shown = f"absolute path {sha256(os.fsencode(link))[:16]}" if os.path.isabs(link) else link
    return (target or FileState(None))._replace(link=shown)
