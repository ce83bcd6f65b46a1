"""Which of the files that a walk found an agent gets to. One walk serves all agents."""

from collections.abc import Container

from skilldb.fs.stamps import Snapshot
from skilldb.model import faults
from skilldb.model.layout import depth_of, folder_of, skill_path
from skilldb.model.skill import SkillFile
from skilldb.model.source import Reach

_EVERYTHING = Reach()


def within_reach(files: list[SkillFile], reach: Reach, keep_missed: bool) -> list[SkillFile]:
    """The files that the agent gets to, and with `keep_missed` the others too, marked.

    A hidden file that it does not look for is never kept: nobody expects it to load.
    """
    if reach == _EVERYTHING:
        return files
    folders = {file.folder for file in files}
    # Nearly every skill lies one plain folder down, and needs no closer look.
    reaches_children = obstacle("child", reach, folders) is None
    kept = []
    for file in files:
        folder = file.folder
        is_plain_child = folder and "/" not in folder and folder[0] != "."
        if (
            reaches_children and is_plain_child and folder not in reach.skipped_folders
        ) or obstacle(folder, reach, folders) is None:
            kept.append(file)
        elif keep_missed and not hidden_part(skill_path(folder), reach):
            kept.append(file._replace(faults=file.faults | faults.OUT_OF_REACH))
    return kept


def hidden_part(path: str, reach: Reach) -> str | None:
    """The name whose dot keeps the agent from a path below a source."""
    if reach.enters_hidden:
        return None
    return next((part for part in path.split("/") if part.startswith(".")), None)


def obstacle(folder: str, reach: Reach, skill_folders: Container[str]) -> str | None:
    """What keeps the agent from the skill in a folder, in words."""
    shallowest, deepest = reach.depths
    depth = depth_of(folder)
    if reach.only not in (None, folder):
        return "it is not listed"
    if hidden := hidden_part(skill_path(folder), reach):
        return f"it is in a hidden folder, {hidden}"
    if depth < shallowest:
        return "it lies directly in the skills folder, and needs a folder of its own"
    if depth > deepest:
        return f"it lies {depth} folders down, and the agent looks no deeper than {deepest}"
    for part in folder.split("/"):
        if part in reach.skipped_folders:
            return f"the agent skips folders called {part}"
    while folder and not reach.enters_skills:
        folder = folder_of(folder)
        if folder in skill_folders:
            return f"the agent looks no further once it finds {skill_path(folder)}"
    return None


def level_order(folder: str) -> tuple[int, list[str]]:
    return folder.count("/"), folder.split("/")


def last_folder_read(snapshot: Snapshot, cap: int, reach: Reach) -> tuple[int, list[str]] | None:
    """For an agent that reads only so many folders, level by level: where it stops."""
    kinds = snapshot.kinds.decode().lower()
    if kinds.count("d") <= cap:
        return None
    paths = snapshot.path_list()
    folders = [path for path, kind in zip(paths, kinds, strict=True) if kind == "d"]
    below_root = [path for path in folders[1:] if not hidden_part(path, reach)]
    if len(below_root) < cap:
        return None
    return sorted(map(level_order, below_root))[cap - 2]  # The source's own folder counts as one.
