"""Cursor, by the loader in @cursor/sdk 1.5.3.

Cursor searches the whole repository. So that a lookup does not cost what that does, only the
folders from the root down to the working directory count, unless `search_repository` is set.
"""

import os
import re

from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import Agent, SearchPlan
from skilldb.model import faults
from skilldb.model.context import Context
from skilldb.model.fix import Reason
from skilldb.model.layout import folder_name
from skilldb.model.skill import DISABLED, Skill, SkillFile
from skilldb.model.source import HIDDEN, Keys, Reach, Source, SourceKind
from skilldb.text import decode

_FOLDERS = (".cursor", ".claude", ".codex", ".grok", ".agents")  # The strongest first.
_NOT_PACKAGES = frozenset({"node_modules", "dist", "build"})
_REACH = Reach((0, 10), enters_hidden=False, skipped_folders=_NOT_PACKAGES | {"__pycache__"})
_BUNDLED_WITH_CODEX = {
    *("imagegen", "openai-docs", "plugin-creator", "skill-creator", "skill-installer")
}
_CODEX_REACH = _REACH._replace(skipped_folders=_REACH.skipped_folders | _BUNDLED_WITH_CODEX)
_UNDESCRIBED = faults.mask(
    "no-description", "null-description", "blank-description", "description-case"
)
_USER_ONLY = faults.mask("user-only")
_LONGEST_DESCRIPTION = 1536


def _source(kind: SourceKind, folder: str) -> Source:
    reach = _CODEX_REACH if folder.endswith("/.codex") else None
    return Source(kind, f"{folder}/skills", folder, walk=HIDDEN, reach=reach)


def _plan(config: ConfigReader, context: Context) -> SearchPlan:
    repository = config.worktree(context.cwd)
    root = repository or context.cwd
    sources = [Source("project", f"{root}/.cursor/rules", f"{root}/.cursor")]
    sources += [_source("project", f"{root}/{name}") for name in _FOLDERS]
    if not context.no_home and root != context.home:
        sources += [_source("home", f"{context.home}/{name}") for name in _FOLDERS]
    if repository and root != context.home:
        sources += [_source("project", folder) for folder in _below(config, context, root)]
    return SearchPlan(AGENT, context, sources[::-1])


def _below(config: ConfigReader, context: Context, root: str) -> list[str]:
    """The agents' folders that lie below the root, less those that git ignores."""
    if context.search_repository:
        packages = config.folders_holding(root, _FOLDERS, _NOT_PACKAGES)
    else:
        packages = config.up_to_root(context.cwd)[::-1]
    folders = []
    for package in packages:
        if package != root and _NOT_PACKAGES.isdisjoint(package[len(root) :].split("/")):
            folders += [f"{package}/{name}" for name in _FOLDERS]
    folders = [folder for folder in folders if config.may_be_folder(f"{folder}/skills")]
    if context.fence:
        return folders  # The review gate sees no ignored file anyway.
    if context.search_repository:
        suspects = folders
    else:
        suspects = [folder for folder in folders if _may_be_ignored(config, root, folder)]
    ignored = config.ignored_by_git(root, suspects)
    return [folder for folder in folders if folder not in ignored]


def _read_ignore_file(path: str, data: bytes) -> Keys:
    """For each pattern, the longest run of letters that any path it matches must have."""
    runs = set()
    for line in decode(data)[0].splitlines():
        if line.strip() and not line.startswith(("#", "!")):
            runs.add(max(re.split(r"\[.*\]|[*?/\\]", line.strip()), key=len))
    return {"_runs": sorted(runs)}


def _may_be_ignored(config: ConfigReader, root: str, folder: str) -> bool:
    """Whether git is worth asking. Starting it would make a lookup a quarter slower."""
    above = config.up_to_root(os.path.dirname(folder))
    relative = folder[len(root) :]
    for file in (f"{root}/.git/info/exclude", *(f"{each}/.gitignore" for each in above)):
        runs = (config.keys(file, _read_ignore_file) or {}).get("_runs", ())
        if any(run in relative for run in runs):
            return True
    return False


def _reread(file: SkillFile) -> SkillFile:
    """A skill that only the user invokes needs no description."""
    if file.faults & _USER_ONLY:
        return file._replace(faults=file.faults & ~_UNDESCRIBED)
    return file


def _name_of(source: Source, file: SkillFile) -> str:
    return folder_name(source, file.folder)


def _finish(skill: Skill) -> None:
    skill.description = skill.description[:_LONGEST_DESCRIPTION]
    if not skill.real.endswith((".md", ".mdc", ".markdown")):
        cause = "its SKILL.md is a link to a file that is not Markdown"
        skill.status, skill.reason = DISABLED, Reason("linked-file", cause)


AGENT: Agent = Agent(
    name="cursor",
    plan=_plan,
    markers=_FOLDERS,
    skills_folder=".cursor/skills",
    skips=faults.NO_HEADER
    | faults.AMBIGUOUS
    | (faults.REPAIRABLE & ~faults.mask("name-case", "scalar-not-text"))
    | _UNDESCRIBED
    | faults.mask("bare-colon", "always-apply"),
    withholds=_USER_ONLY,
    reach=_REACH,
    reread=_reread,
    name_of=_name_of,
    named_by_folder=True,
    finish=_finish,
    duplicates="siblings",
    one_per_file=True,
)
