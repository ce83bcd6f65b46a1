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
from skilldb.review import LOCKED_AGENTS, LOCKED_KEYS
from skilldb.review.config_paths import MARKERS
from skilldb.review.tree import OUTSIDE, Member, Tree
from skilldb.store.store import Store


def collect(
    tree: Tree, contactable: Container[str] | None, offline: bool = False, netrc: str | None = None
) -> Manifest:
    """The tree's manifest. What could not be seen is added to `tree.problems`.

    The URLs whose identities are `contactable`, or all if that is None, are downloaded afresh.
    The user's home and environment play no part, so that every machine gets the same manifest.
    The exception is the file `netrc`, without which private servers could not be reached.
    """
    env = {"NETRC": netrc} if netrc else {}
    layout = listed_layout(tree.root, tree.own, MARKERS)
    present = []
    for agent in map(agents.named, LOCKED_AGENTS):
        if any(layout.holding[marker] for marker in agent.markers):
            present.append(agent)
    manifest = Manifest(items={}, winners={}, configs={})
    with TemporaryDirectory(prefix="skilldb-") as home, closing(Store()) as store:
        context = Context(
            tree.root,
            home,
            env,
            no_home=True,
            offline=offline,
            fence=tree.root,
            committable=tree,
            contactable=contactable,
        )
        query = Query(store, tuple(present), context)
        work = partial(look_up_packages, query=query, layout=layout, refresh=Refresh())
        answer = store.lookup(work)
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
        if locked := {key: value for key, value in keys.items() if key in LOCKED_KEYS}:
            manifest.configs[tree.relative(file)] = locked
    # A URL is locked without its secrets, so a hash of the whole must show that they changed.
    for source in answer.sources:
        if source.entry and source.remote:
            keys = manifest.configs[tree.relative(source.entry.file)]
            keys["url_ids"] = sorted({*keys.get("url_ids", ()), source.remote.identity})


def _add_skills(tree: Tree, manifest: Manifest, skills: dict[str, Skill]) -> None:
    real_folders = {}
    members = {}
    already_hashed = {}  # The lookup has just read each SKILL.md.
    for key, skill in skills.items():
        if skill.origin.remote:
            continue
        real = tree.resolve(key)
        real_folders[key] = real or ROOT
        members[key] = list(tree.members(real or ""))
        if skill.sha256 and real == key:
            has_cr = bool(skill.faults & faults.HAS_CR)
            already_hashed[f"{key}/{SKILL_FILE}"] = (skill.sha256, has_cr)

    # The files of all the skills are hashed in one go.
    wanted = []
    for own in members.values():
        wanted += [member.real for member in own if member.real]
    states = tree.states(dict.fromkeys(wanted), already_hashed)

    for key, skill in skills.items():
        if skill.origin.remote:
            files = list_files(skill.directory).files
            files.pop(ROOT, None)
        else:
            files = _files_of(members[key], states)
            if real_folders[key] != key:  # The skill is reached through a link.
                files[ROOT] = FileState(None, link=real_folders[key])
        item = item_of(skill, files)
        manifest.items[key] = item._replace(location=f"{key}/{SKILL_FILE}")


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
        # Follow the links above the path, but not the one that it may be itself.
        own = "/".join(filter(None, (tree.resolve(parent), name)))
        if not tree.has(own):
            continue
        link = tree.link(own)
        if not link or tree.is_unseen(path) or tree.has(tree.resolve(path)):
            continue
        if not any(folder in manifest.items for folder in upward(path)):
            files = {ROOT: _linked(None, link)}
            manifest.items[path] = SkillRecord(
                name, description="", location=path, source="project", sha256=None, files=files
            )


def _linked(target: FileState | None, link: str) -> FileState:
    """The state of a link: that of the file it leads to, if any, with the link's text."""
    if os.path.isabs(link):
        # An absolute path reveals too much about one machine, so only its hash is locked.
        digest = sha256(os.fsencode(link))
        link = f"absolute path {digest[:16]}"
    if target is None:
        return FileState(None, link=link)
    return target._replace(link=link)
