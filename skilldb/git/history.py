"""Who last changed a file, whether it is committed, and where its repository came from."""

from typing import Literal, NamedTuple

from skilldb.git.revisions import CommitRange
from skilldb.git.runner import Git, split_paths
from skilldb.urls import redact

FolderStatus = Literal["clean", "modified", "untracked", "ignored", "removed"]

# How `git status --porcelain` marks a path.
_UNTRACKED = "??"
_IGNORED = "!!"


class LastChange(NamedTuple):
    """The newest commit that changed a path. Of several, `min` gives the most recent."""

    age: int  # The position in the log, which starts with the newest commit.
    commit: str
    author: str


def last_changes(git: Git, commits: CommitRange) -> dict[str, LastChange]:
    """The last change to each path that any commit in the range changed."""
    form = "--format=%x00/%H %an <%ae>"  # The slash marks a commit, as no path starts with one.
    span = f"{commits.old}..{commits.new}"
    log = git.text("log", "-z", "--name-only", "--no-renames", "-c", form, span, "--")
    changes: dict[str, LastChange] = {}
    commit = author = ""
    for age, field in enumerate(log.split("\0")):
        if field.startswith("/"):
            commit, _, author = field.removeprefix("/").partition(" ")
        elif field.strip():
            path = field.removeprefix("\n")
            changes.setdefault(path, LastChange(age, commit, author))
    return changes


def folder_status(git: Git, main_file: str, path: str = ".") -> FolderStatus:
    """The state of a `path` in `git.folder`. It is untracked or ignored if its `main_file` is.

    `main_file` is relative to the top of the repository. Raises GitError if git cannot answer.
    """
    listed = git.run(
        "status", "--porcelain", "-z", "-uall", "--ignored", "--no-renames", "--", path
    )
    marks = {line[3:]: line[:2] for line in split_paths(listed)}  # Each line is "XY path".
    main_mark = marks.get(main_file)
    if main_mark == _UNTRACKED:
        return "untracked"
    if main_mark == _IGNORED:
        return "ignored"
    if any(mark != _IGNORED for mark in marks.values()):
        return "modified"
    return "clean"


def remote_url(git: Git) -> str | None:
    """The URL of `origin`, or else of the first remote, with any credentials taken out."""
    urls = {}
    for line in git.attempt("config", "--get-regexp", r"^remote\..*\.url$").splitlines():
        key, _, value = line.partition(" ")
        urls[key] = value
    url = urls.get("remote.origin.url") or next(iter(urls.values()), None)
    if url and "://" in url:
        return redact(url)
    return url
