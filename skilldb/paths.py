"""Paths as the system takes them, and as they are stored, locked and written in config files.

Python decodes file names by the locale, so under Latin-1 the folder `café` is called `cafÃ©`.
Paths inside skilldb are in that native form. Whatever outlives the process is in the portable
form: the name's bytes read as UTF-8. Under a UTF-8 locale the two are the same.
"""

import os
import sys

LOCALE_IS_UTF8 = sys.getfilesystemencoding() == "utf-8"


def portable(path: str) -> str:
    """A native path as it reads under UTF-8."""
    if LOCALE_IS_UTF8:
        return path
    return os.fsencode(path).decode(errors="surrogateescape")


def native(path: str) -> str:
    """A portable path, or one from a config file, as this process must pass it to the system."""
    if LOCALE_IS_UTF8:
        return path
    return os.fsdecode(path.encode(errors="surrogateescape"))
