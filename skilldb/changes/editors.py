"""Recognising the swap, lock and backup files of editors, which `watch` does not report."""

import os
import re

_SCRATCH_NAME = re.compile(
    r"""
      \.(.*\.)?sw([a-p]|p?x)        # Swap files of vim and nano.
    | 4913 | 5036 | 5159 | 5282     # Vim tests a folder with the first of these that is free.
    | .+~                           # Backups of vim, emacs, gedit and others.
    | \#.+\# | \.\#.+               # Auto-saves and locks of emacs.
    | .+___jb_(tmp|old|bak)___      # JetBrains.
    | .+\.(kate-swp|crswap)         # Kate, and editors that run in Chrome.
    | \.goutputstream-\w+           # GNOME.
    | \.subl\w+\.tmp                # Sublime Text.
    | \.~lock\..+\#                 # LibreOffice.
    """,
    re.VERBOSE | re.DOTALL,
)


def is_editor_file(path: str) -> bool:
    """Whether the file is named like an editor's swap, lock or backup file."""
    return _SCRATCH_NAME.fullmatch(os.path.basename(path)) is not None
