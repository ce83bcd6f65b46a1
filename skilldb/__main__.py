"""The process entry point."""

import gc
import os
import sys
from typing import NoReturn


def _raise_again(lost: "sys.UnraisableHookArgs") -> None:
    """Pass on a Ctrl-C that lands in a finaliser, where Python would drop it. Imports run many."""
    error = lost.exc_value
    if not isinstance(error, KeyboardInterrupt | SystemExit):
        sys.__unraisablehook__(lost)
        return

    def at_next_call(*_: object) -> NoReturn:
        raise error

    sys.settrace(at_next_call)  # Raising unsets it.


def _restart_in_utf8_mode() -> NoReturn:
    """Output is UTF-8 under every locale, so arguments and file names must be read so too."""
    arguments = []
    for argument in sys.orig_argv[1:]:
        is_file = os.path.lexists(argument)
        is_utf8 = "\ufffd" not in os.fsencode(argument).decode(errors="replace")
        if is_file or is_utf8:
            arguments.append(os.fsencode(argument))
        else:  # It was typed in the locale's own encoding.
            arguments.append(argument.encode(errors="surrogateescape"))
    os.execv(sys.executable, [os.fsencode(sys.executable), b"-X", b"utf8", *arguments])


def main() -> NoReturn:
    if sys.getfilesystemencoding() != "utf-8" and not sys.flags.utf8_mode:
        _restart_in_utf8_mode()
    sys.unraisablehook = _raise_again
    # A lookup is so short that collecting garbage would be a sixth of it. Commands that run for
    # long switch the collector back on.
    gc.disable()
    try:
        from skilldb.cli.main import run

        sys.exit(run())
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # Spares the collection that Python makes as it exits.


if __name__ == "__main__":
    main()
