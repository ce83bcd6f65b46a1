"""The process entry point."""

import gc
import os
import sys
from typing import NoReturn

from skilldb.paths import LOCALE_IS_UTF8


def _raise_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops what a signal raises in a finaliser, and each import runs one."""
    if isinstance(error := lost.exc_value, KeyboardInterrupt | SystemExit):

        def at_next_call(*_: object) -> NoReturn:
            raise error

        sys.settrace(at_next_call)  # Raising unsets it.
    else:
        sys.__unraisablehook__(lost)


def main() -> None:
    if not LOCALE_IS_UTF8 and not sys.flags.utf8_mode:
        # Output is UTF-8 under every locale, so arguments and file names must be read so too.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    sys.unraisablehook = _raise_again
    # A lookup is so short that collecting garbage and tearing down the interpreter would be a
    # sixth of it. Commands that run for long switch the collector back on.
    gc.disable()
    try:
        from skilldb.cli.startup import import_click

        import_click()
        from skilldb.cli.main import run

        os._exit(run())
    except KeyboardInterrupt:
        os._exit(130)


if __name__ == "__main__":
    main()
