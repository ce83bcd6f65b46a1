"""Where an administrator puts an agent's files for all users, on each system."""

import os
import sys

from skilldb.diskpath import slashed

PROGRAM_DATA = slashed(os.environ.get("PROGRAMDATA", "C:/ProgramData"))


def on_this_system(*, linux: str, macos: str, windows: str) -> str:
    return {"darwin": macos, "win32": windows}.get(sys.platform, linux)
