"""Asking git which files it ignores."""

import os
from collections.abc import Collection, Mapping

from skilldb.audit.git import Git


def ignored_paths(repository: str, paths: Collection[str], env: Mapping[str, str]) -> set[str]:
    """Those of the paths that git ignores, found with one run of git.

    The paths are absolute, lie in the repository and pass through no link. A tracked file is
    never ignored. Raises GitError if git is missing or refuses the repository.
    """
    if not paths:
        return set()
    git = Git(repository, env)
    asked = os.fsencode("".join(path + "\0" for path in paths))
    process = git.start("check-ignore", "-z", "--stdin", GIT_LITERAL_PATHSPECS="0")
    listed = git.finish(process, asked, allowed=(0, 1))  # 1 means that none is ignored.
    return set(os.fsdecode(listed).split("\0")[:-1])
