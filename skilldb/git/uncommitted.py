"""What the working tree has that HEAD does not."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from skilldb import diskpath
from skilldb.git.runner import Git, split_paths
from skilldb.git.trees import quoted_object_folder


@contextmanager
def changed_paths(git: Git) -> Iterator[Callable[[], list[str]]]:
    """Git looks for edited, added and deleted files while the block runs. Call for the result."""
    arguments = ("status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules")
    with git.meanwhile(*arguments) as output:
        yield lambda: [line[3:] for line in split_paths(output())]


def write_tree(git: Git, scratch: str) -> str:
    """The id of the tree that `git add -A` would commit. Its objects go below `scratch` alone.

    From here on, `git` reads that folder as well as the repository's own.
    """
    index = diskpath.join(git.folder, git.text("rev-parse", "--git-path", "index").strip())
    objects = diskpath.join(scratch, "objects")
    os.mkdir(objects)
    env = {
        "GIT_INDEX_FILE": diskpath.join(scratch, "index"),
        "GIT_OBJECT_DIRECTORY": objects,
        "GIT_ALTERNATE_OBJECT_DIRECTORIES": quoted_object_folder(git),
    }
    if os.path.exists(index):
        shutil.copy2(index, env["GIT_INDEX_FILE"])  # With its time, by which git judges the files.
    settings = ("-c", "core.safecrlf=false", "-c", "core.splitIndex=false")
    git.run(*settings, "-c", f"core.excludesFile={os.devnull}", "add", "-A", feed=b"", **env)
    tree = git.text(*settings, "write-tree", "--missing-ok", feed=b"", **env).strip()
    git.env["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = f'"{objects}"'
    return tree
