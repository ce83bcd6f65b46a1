"""Running the docs' examples in a copy of the example repository, as on a terminal."""

import os
import pty
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
SHOWN_HOME, SHOWN_TIME = "/home/you", "2027-01-02T09:00:00Z"


class Shop:
    def __init__(self, home: Path) -> None:
        self.home, self.repo = home, home / "shop"
        self.env = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(home),
            "COLUMNS": "100",
            "NO_COLOR": "1",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        for role in ("AUTHOR", "COMMITTER"):
            self.env[f"GIT_{role}_NAME"] = "Example"
            self.env[f"GIT_{role}_EMAIL"] = "dev@example.com"
            self.env[f"GIT_{role}_DATE"] = "2027-01-01T12:00:00+01:00"
        shutil.copytree(DOCS / "example", self.repo)
        self.run("git init -q -b main && git add -A && git commit -qm Start")

    def run(self, command: str, **env: str) -> str:
        """The output, with the scratch folder and the time made constant."""
        ours, theirs = pty.openpty()
        with tempfile.TemporaryFile() as errors:
            shell = subprocess.Popen(
                command, shell=True, cwd=self.repo, env=self.env | env, stdout=theirs, stderr=errors
            )
            os.close(theirs)
            output = b""
            with suppress(OSError):  # How Linux says that the other end has closed.
                while chunk := os.read(ours, 65536):
                    output += chunk
            os.close(ours)
            status = shell.wait()
            errors.seek(0)
            text = (output + errors.read()).decode().replace("\r\n", "\n")
        if status not in (0, 1):
            raise RuntimeError(f"`{command}` exited with {status}: {text}")
        text = text.replace(str(self.home), SHOWN_HOME)
        return re.sub(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", SHOWN_TIME, text)


@contextmanager
def shop() -> Iterator[Shop]:
    # The folder's name has a fixed length, as columns and budgets depend on it.
    with tempfile.TemporaryDirectory(dir=os.path.realpath("/tmp")) as home:
        yield Shop(Path(home))


def with_output(page: str) -> str:
    """The page with each `console` block's output made afresh. A page is one shell session."""
    with shop() as place:

        def fill(block: re.Match[str]) -> str:
            commands = re.findall(r"(?m)^\$ (.*)", block[1])
            return "```console\n" + "".join(f"$ {c}\n{place.run(c)}" for c in commands) + "```"

        return re.sub(r"(?s)```console\n(.*?)```", fill, page)
