"""Replacing a file whole."""

import os
from contextlib import suppress


def replace_file(path: str, data: bytes, mode: int | None = None) -> None:
    """Write by renaming, so that a crash leaves the old file, and a link is not followed."""
    draft = f"{path}.{os.getpid()}.tmp"
    try:
        with open(draft, "xb") as file:
            if mode is not None:
                os.chmod(draft, mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise
