"""The process entry point."""

import gc
import os


def main() -> None:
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
