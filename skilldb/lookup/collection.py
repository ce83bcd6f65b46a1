"""Every skill of a repository and of the home, whether or not an agent has it in effect."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from skilldb import agents, diskpath
from skilldb.agents.installs import InstalledPlugin, RecordReader, installed_plugins
from skilldb.fs.crawl import crawl
from skilldb.fs.skill_files import DEPENDENCY_FOLDERS
from skilldb.git.log import absent_submodules
from skilldb.git.runner import Git
from skilldb.lookup.answer import Answer
from skilldb.lookup.merge import rows_of
from skilldb.lookup.packages import look_up_packages
from skilldb.lookup.query import Query, look_up
from skilldb.lookup.repo_layout import walk_layout
from skilldb.lookup.sync import sync
from skilldb.lookup.texts import StoredTexts
from skilldb.lookup.warnings import problem_in
from skilldb.model import faults
from skilldb.model.context import Context
from skilldb.model.layout import SKILL_FILE, folder_name, location
from skilldb.model.problems import Problem, problem
from skilldb.model.skill import UNREAD, Skill
from skilldb.model.source import SHALLOW, Source
from skilldb.paths import within, worktree_of
from skilldb.store.database import Database
from skilldb.store.sources import SourceContents

_CHECK_OUT = "run `git submodule update --init`"


class Collection(NamedTuple):
    """`skills` has a row for each real file, by name, with its best status in any package."""

    answer: Answer
    skills: list[Skill]
    unseen: list[Problem]
    plugins: Sequence[InstalledPlugin] = ()
    repositories: Sequence[str] = ()  # Others that lie within this one, such as submodules.
    holding: Mapping[str, list[str]] | None = None  # As in the layout, if that left nothing out.


def collect(
    database: Database, query: Query, thorough: bool = False, old_plugins: bool = False
) -> Collection:
    """What agents find from any package. For all agents, also what none of them reads.

    That is each other SKILL.md outside dependency folders, and those of plugins that are off.
    Only a `thorough` look includes those that git ignores or that a link leads out to, and tells
    of missing submodules.
    `old_plugins` adds the versions that are only left in a cache.
    """
    context = query.context
    root = None if context.dirs else worktree_of(context.cwd)
    top = root or plain_folder(context)
    files: list[str] = []
    nested: list[str] = []
    holding = None
    if top:
        layout = walk_layout(top, agents.markers())
        answer = look_up_packages(database, query, layout)
        files = [location(folder, "") for folder in layout.holding[SKILL_FILE]]
        if thorough:
            files += behind_links(layout.links, top)
        nested = [each for each in layout.repositories if _is_own(each, top)]
        holding = None if layout.repositories or layout.problems else layout.holding
    else:
        answer = look_up(database, query)
    skills = rows_of(answer.resolutions)
    unseen = [each for each in answer.problems if each.unseen or each.code == "package-skipped"]
    if root and thorough:
        absent = absent_submodules(Git(root, context.env))
        unseen += [problem("not-checked-out", folder, 0, _CHECK_OUT) for folder in absent]
    collection = Collection(answer, skills, unseen, repositories=nested, holding=holding)
    if len(query.agents) == 1:
        return collection

    known = {skill.real for skill in skills}
    if top:
        files = [file for file in files if file not in known and _is_own(file, top)]
        ignored = answer.config.ignored_by_git(root, files) if root and not thorough else set()
        _add_unread(database, query, collection, set(files) - ignored, top, plugin=None)
    records = RecordReader()
    plugins = [
        each for each in installed_plugins(context, records) if each.is_current or old_plugins
    ]
    unseen += records.problems
    for plugin in plugins:
        files = []
        for listing in crawl(plugin.folder, SKILL_FILE.__eq__, skip=DEPENDENCY_FOLDERS):
            files += [location(folder, "") for folder, _ in listing.hits]
            files += behind_links(listing.links, plugin.folder)
            unseen += [problem("unreadable", path, 0, why) for path, why in listing.unreadable]
        _add_unread(database, query, collection, set(files), plugin.folder, plugin)
    skills.sort(key=attrgetter("name"))
    return collection._replace(plugins=plugins)


def collect_files(database: Database, query: Query, answer: Answer, files: set[str]) -> Collection:
    """The skills at some paths that no source leads to."""
    collection = Collection(answer, [], [])
    _add_unread(database, query, collection, files, top=None, plugin=None)
    return collection


def plain_folder(context: Context) -> str | None:
    """The working directory, if it stands in for a repository, as an unpacked download does.

    The home and what lies above it are no project, and would take long to search.
    """
    cwd = context.cwd
    is_too_wide = os.path.dirname(cwd) == cwd or within(diskpath.realpath(context.home), cwd)
    return None if context.dirs or is_too_wide or worktree_of(cwd) else cwd


def behind_links(links: Iterable[str], top: str) -> Iterator[str]:
    """The SKILL.md of each link to a skill's folder that lies outside `top`."""
    for link in links:
        file = location(link, "")
        is_skill = _is_own(link, top) and os.path.isfile(file)
        if is_skill and not within(diskpath.realpath(link), diskpath.realpath(top)):
            yield file


def _is_own(file: str, root: str) -> bool:
    return DEPENDENCY_FOLDERS.isdisjoint(file[len(root) :].split("/"))


def _add_unread(
    database: Database,
    query: Query,
    collection: Collection,
    files: set[str],
    top: str | None,
    plugin: InstalledPlugin | None,
) -> None:
    """Below `top`, each is indexed through the folder above, so that neighbours share a source."""
    if not files:
        return
    config = collection.answer.config
    parents = set()
    for folder in map(os.path.dirname, files):
        parents.add(folder if top in (folder, None) else os.path.dirname(folder))
    sources = [Source("project", path, path, walk=SHALLOW) for path in sorted(parents)]
    if plugin:
        sources = [s._replace(kind="plugin", label=plugin.name, plugin=top) for s in sources]
    synced = sync(database, config, query.context, sources)
    texts = StoredTexts(query.store, database)
    known = {skill.real for skill in collection.skills}
    for source in sources:
        contents = synced.contents[source.key]
        collection.unseen.extend(_obstacles(source, contents, files))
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


def _obstacles(source: Source, contents: SourceContents, files: set[str]) -> Iterator[Problem]:
    """What kept the walk of a source from reading any of the files."""
    for met in contents.problems.get(None, ()):
        found = problem_in(source, met)
        if found.unseen and any(within(file, found.path) for file in files):
            yield found
