"""The process entry point."""

import gc
import os
import sys
from typing import NoReturn


def _raise_again(lost: sys.UnraisableHookArgs) -> None:
    """Pass on a Ctrl-C that lands in a finaliser, where Python would drop it. Imports run many."""
    error = lost.exc_value
    if not isinstance(error, KeyboardInterrupt | SystemExit):
        sys.__unraisablehook__(lost)
        return

    def at_next_call(*_: object) -> NoReturn:
        raise error

    sys.settrace(at_next_call)  # Raising unsets it.


def _in_utf8(argument: str) -> bytes:
    """One that is neither UTF-8 nor a file's name was typed in the locale's own encoding."""
    typed = os.fsencode(argument)
    if "\ufffd" not in typed.decode(errors="replace") or os.path.lexists(typed):
        return typed
    import locale

    return typed.decode(locale.getencoding(), "surrogateescape").encode(errors="surrogateescape")


def main() -> NoReturn:
    # Output is UTF-8 under every locale, so arguments and file names must be read so too.
    if sys.getfilesystemencoding() != "utf-8" and not sys.flags.utf8_mode:
        arguments = map(_in_utf8, sys.orig_argv[1:])
        os.execv(sys.executable, [os.fsencode(sys.executable), b"-X", b"utf8", *arguments])
    if sys.platform != "win32":
        sys.argv[1:] = [os.fsdecode(_in_utf8(argument)) for argument in sys.argv[1:]]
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
