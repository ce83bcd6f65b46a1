"""Starting git with a predictable environment, and turning its failures into GitError."""

import os
import re
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import IO

from skilldb.errors import SkilldbError

# Inside a git hook these name one repository, and would send every command there.
_REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_FIXED_ENV = {"GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C"}
_SETTINGS = ("core.fsmonitor=false", "safe.bareRepository=explicit", "log.showSignature=false")
# Git passes over what it may not read, with only one of these lines to show for it.
_PASSED_OVER = re.compile(
    r"(?m)^warning: could not open directory '(.+)/': (?!No such|Not a)(.+)$"
    r"|^(?!warning: |error: )(.+): (Permission denied)$"
)

Process = subprocess.Popen[bytes]


class GitError(SkilldbError):
    """Git is missing, or a command failed."""


class Git:
    """Runs git in one folder. Each method's `env` holds extra variables for that one command."""

    def __init__(self, folder: str, env: Mapping[str, str]) -> None:
        self.folder = folder
        self.env = {name: value for name, value in env.items() if name not in _REDIRECTING}
        self.env.update(_FIXED_ENV)
        # What finished commands could not read, by its path from the worktree's top, and why.
        self.unreadable: dict[str, str] = {}

    def start(
        self, *arguments: str, stdin: IO[bytes] | None = None, env: dict[str, str] | None = None
    ) -> Process:
        """Start a command, and do not wait for it. Its input is a pipe unless `stdin` is given."""
        try:
            return subprocess.Popen(
                ["git", *config_options(_SETTINGS), *arguments],
                cwd=self.folder,
                env=self.env | (env or {}),
                stdin=stdin or subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except OSError as error:
            raise GitError(f"git cannot be started ({error.strerror}); install it") from None

    def finish(
        self, process: Process, feed: bytes | None = None, allowed: tuple[int, ...] = (0,)
    ) -> bytes:
        """The output, once git has read `feed` and ended with one of the `allowed` statuses."""
        output, errors = process.communicate(feed)
        if process.returncode not in allowed:
            message = errors.decode(errors="replace").strip()
            first_line = message.partition("\n")[0]
            raise GitError(f"{self.folder}: git failed: {first_line}")
        for match in _PASSED_OVER.finditer(os.fsdecode(errors)):
            path, cause = filter(None, match.groups())
            self.unreadable[path] = cause.lower()
        return output

    @contextmanager
    def meanwhile(self, *arguments: str) -> Iterator[Callable[[], bytes]]:
        """Run a command that changes nothing beside the block. Call what this gives, as `run`."""
        try:
            process = self.start(*arguments)
        except GitError:
            process = None
        if process is None:
            yield partial(self.run, *arguments)  # So that the error comes at the same place.
            return
        with process:
            try:
                yield partial(self.finish, process)
            finally:
                process.kill()  # In case its output was not wanted.

    def run(self, *arguments: str, feed: bytes = b"", **env: str) -> bytes:
        """Run a command to its end, and return the output."""
        return self.finish(self.start(*arguments, env=env), feed)

    def text(self, *arguments: str, feed: bytes = b"", **env: str) -> str:
        """Like `run`, with the output decoded as file names are."""
        return os.fsdecode(self.run(*arguments, feed=feed, **env))

    def attempt(self, *arguments: str) -> str:
        """The output, trimmed. Empty if git fails."""
        try:
            return self.text(*arguments).strip()
        except GitError:
            return ""


def config_options(settings: Iterable[str]) -> list[str]:
    """The arguments that apply these `name=value` settings to one command."""
    options = []
    for setting in settings:
        options += ["-c", setting]
    return options


def join_paths(paths: Iterable[str]) -> bytes:
    """Paths as a command with `-z --stdin` reads them."""
    return os.fsencode("".join(path + "\0" for path in paths))


def split_paths(output: bytes) -> list[str]:
    """The fields that a command with `-z` wrote."""
    return os.fsdecode(output).split("\0")[:-1]
