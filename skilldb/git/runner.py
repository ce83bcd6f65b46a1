"""Running git, to read only."""

import os
import subprocess
from collections.abc import Mapping

from skilldb.errors import SkilldbError

# A hook's environment names one repository, and would send every command there.
_REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_FIXED = {"GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C"}
_OPTIONS = ("core.fsmonitor=false", "safe.bareRepository=explicit", "log.showSignature=false")


class GitError(SkilldbError):
    pass


class Git:
    def __init__(self, folder: str, env: Mapping[str, str]) -> None:
        self.folder = folder
        self.env = {name: value for name, value in env.items() if name not in _REDIRECTING} | _FIXED

    def start(
        self, *arguments: str, stdin: int | object = subprocess.PIPE, **env: str
    ) -> "subprocess.Popen[bytes]":
        options = [word for option in _OPTIONS for word in ("-c", option)]
        try:
            return subprocess.Popen(
                ["git", *options, *arguments],
                cwd=self.folder,
                env=self.env | env,
                stdin=stdin,  # type: ignore[arg-type]
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except OSError as error:
            raise GitError(f"git cannot be started ({error.strerror}); install it") from None

    def finish(
        self,
        process: "subprocess.Popen[bytes]",
        feed: bytes | None = None,
        allowed: tuple[int, ...] = (0,),
    ) -> bytes:
        """The output, once git has ended with one of the `allowed` statuses."""
        output, errors = process.communicate(feed)
        if process.returncode not in allowed:
            cause = errors.decode(errors="replace").strip().partition("\n")[0]
            raise GitError(f"{self.folder}: git failed: {cause}")
        return output

    def run(self, *arguments: str, feed: bytes = b"", **env: str) -> bytes:
        return self.finish(self.start(*arguments, **env), feed)

    def text(self, *arguments: str, feed: bytes = b"", **env: str) -> str:
        return os.fsdecode(self.run(*arguments, feed=feed, **env))

    def attempt(self, *arguments: str) -> str:
        """The output, trimmed. Empty if git fails."""
        try:
            return self.text(*arguments).strip()
        except GitError:
            return ""
