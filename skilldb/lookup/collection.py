"""Every skill of a repository and of the home, whether or not an agent has it in effect."""

import os
from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from skilldb import agents
from skilldb.fs.crawl import crawl
from skilldb.fs.skill_files import DEPENDENCY_FOLDERS
from skilldb.lookup.answer import Answer
from skilldb.lookup.merge import rows_of
from skilldb.lookup.packages import look_up_packages
from skilldb.lookup.query import Query, look_up
from skilldb.lookup.repo_layout import walk_layout
from skilldb.lookup.sync import sync
from skilldb.lookup.texts import StoredTexts
from skilldb.model import faults
from skilldb.model.layout import SKILL_FILE, folder_name, location
from skilldb.model.problems import Problem, problem
from skilldb.model.skill import UNREAD, Skill
from skilldb.model.source import SHALLOW, Source
from skilldb.paths import worktree_of
from skilldb.store.database import Database


class Collection(NamedTuple):
    """`skills` has a row for each real file, by name, with its best status in any package."""

    answer: Answer
    skills: list[Skill]
    unseen: list[Problem]


def collect(database: Database, query: Query, plugins: Iterable[str] = ()) -> Collection:
    """What agents find from any package. For all agents, also what none of them reads.

    That is each other SKILL.md that git does not ignore, and those in the folders of `plugins`.
    """
    context = query.context
    root = None if context.dirs else worktree_of(context.cwd)
    folders: list[str] = []
    if root:
        layout = walk_layout(root, agents.markers())
        answer = look_up_packages(database, query, layout)
        folders = layout.holding[SKILL_FILE]
    else:
        answer = look_up(database, query)
    skills = rows_of(answer.resolutions)
    unseen = [each for each in answer.problems if each.unseen or each.code == "package-skipped"]
    collection = Collection(answer, skills, unseen)
    if len(query.agents) == 1:
        return collection

    known = {skill.real for skill in skills}
    if root:
        files = [file for folder in folders if (file := location(folder, "")) not in known]
        files = [file for file in files if _is_own(file, root)]
        ignored = answer.config.ignored_by_git(root, files)
        _add_unread(database, query, collection, set(files) - ignored, root, plugin=None)
    for plugin in plugins:
        files = []
        for listing in crawl(plugin, SKILL_FILE.__eq__, skip=DEPENDENCY_FOLDERS):
            files += [location(folder, "") for folder, _ in listing.hits]
            unseen += [problem("unreadable", path, 0, why) for path, why in listing.unreadable]
        _add_unread(database, query, collection, set(files), plugin, plugin)
    skills.sort(key=attrgetter("name"))
    return collection


def unread_skill(database: Database, query: Query, answer: Answer, file: str) -> Skill | None:
    """The skill at a path that no source leads to."""
    collection = Collection(answer, [], [])
    top = worktree_of(file) or os.sep
    _add_unread(database, query, collection, {file}, top, plugin=None)
    query.warn(collection.unseen)
    return next(iter(collection.skills), None)


def _is_own(file: str, root: str) -> bool:
    return DEPENDENCY_FOLDERS.isdisjoint(file[len(root) :].split(os.sep))


def _add_unread(
    database: Database,
    query: Query,
    collection: Collection,
    files: set[str],
    top: str,
    plugin: str | None,
) -> None:
    """Index the files, each through the folder above its own, so that neighbours share a source."""
    if not files:
        return
    config = collection.answer.config
    parents = set()
    for folder in map(os.path.dirname, files):
        parents.add(folder if folder == top else os.path.dirname(folder))
    sources = [
        Source("plugin" if plugin else "project", path, path, walk=SHALLOW, plugin=plugin)
        for path in sorted(parents)
    ]
    synced = sync(database, config, query.context, sources)
    texts = StoredTexts(query.store, database)
    known = {skill.real for skill in collection.skills}
    for source in sources:
        contents = synced.contents[source.key]
        for file in contents.files:
            path = location(source.path, file.folder)
            if path not in files or (real := config.real(path)) in known:
                continue
            known.add(real)
            if file.faults & faults.LINKED and faults.is_anonymous(file.faults):
                file = file._replace(faults=file.faults | faults.PRIVATE)
            name = file.name or folder_name(source, file.folder)
            skill = Skill(name, file.description or "", path, (), file, source, texts)
            collection.skills.append(skill.replace(status=UNREAD, real=real))
            for each in contents.problems.get(file.folder, ()):
                if (found := problem(each.code, path, each.line, each.detail)).unseen:
                    collection.unseen.append(found)
