"""Printing. A terminal gets aligned colour, a pipe plain lines, and skill text stays text."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

import click

from skilldb.text import inert, one_line, trim_cut

NEXT_ITEM = ",\n"

_COLOURS = {
    "green": ("active", "added", "wins", "fresh", "allowed", "present", "alias", "first-seen"),
    "yellow": ("shadowed", "changed", "moved", "warning", "repaired", "due", "identical", "config"),
    "red": ("skipped", "removed", "error", "winner", "conflict", "denied", "stale", "failed"),
}
_COLOUR_OF = {word: colour for colour, words in _COLOURS.items() for word in words}


def styled(text: str, stream: TextIO | None = None, **style: Any) -> str:
    plain = not (stream or sys.stdout).isatty() or os.environ.get("NO_COLOR")
    return text if plain or os.environ.get("TERM") == "dumb" else click.style(text, **style)


def status_word(word: str, stream: TextIO | None = None) -> str:
    colour = _COLOUR_OF.get(word.strip())
    return styled(word, stream, fg=colour) if colour else word


def error_line(label: str, message: str) -> None:
    # A warning starts with its place, as editors expect of `path:line: cause`.
    prefix = (
        f"{status_word(label, sys.stderr)}: " if label == "error" or sys.stderr.isatty() else ""
    )
    print(prefix + one_line(message), file=sys.stderr, flush=True)


def note(message: str) -> None:
    """For a person only: a pipe gets nothing but data."""
    if sys.stdout.isatty():
        print(one_line(message))


def print_text(text: str) -> None:
    sys.stdout.write(inert(text))


def print_diff(diff: str) -> None:
    colours = {"+": "green", "-": "red", "@": "cyan"}
    for line in inert(diff.replace("\r", "\\r")).removesuffix("\n").split("\n"):
        print(styled(line, fg=colours[line[0]]) if line[:1] in colours else line)


def short(path: str | None, cwd: str | None) -> str:
    """A path as a person at a terminal would write it. A pipe gets it whole."""
    if not path or not sys.stdout.isatty() or not os.path.isabs(path):
        return path or ""
    home = os.path.expanduser("~")
    forms = [path, os.path.relpath(path, os.path.realpath(cwd or "."))]
    forms += ["~" + path[len(home) :]] if path.startswith(home + os.sep) else []
    return min(forms, key=len)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], clip: bool = False) -> None:
    """With `clip`, a terminal's last column ends at the window's edge."""
    cells = [[one_line("" if cell is None else str(cell)) for cell in row] for row in rows]
    if not sys.stdout.isatty():
        sys.stdout.write("".join("\t".join(row) + "\n" for row in cells))
        return
    if not cells:
        return
    import shutil

    from rich.cells import cell_len, set_cell_size

    lines = [[one_line(heading).upper() for heading in headings], *cells] if headings else cells
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)][:-1]
    room = max(20, shutil.get_terminal_size().columns - sum(widths) - 2 * len(widths))
    for number, (*first, last) in enumerate(lines):
        if clip and cell_len(last) > room:
            last = trim_cut(set_cell_size(last, room - 1)) + "…"
        padded = [*map(set_cell_size, first, widths), last]
        if headings and number == 0:
            print(styled("  ".join(padded).rstrip(), bold=True))
        else:
            print("  ".join(map(status_word, padded)).rstrip())


def plain(value: Any) -> Any:
    """A result as JSON values. A record about one skill gets that skill's fields as its own."""
    if hasattr(value, "to_json"):
        return value.to_json()
    if hasattr(value, "_asdict"):
        fields = {name: plain(field) for name, field in zip(value._fields, value, strict=True)}
        return fields.pop("skill") | fields if "skill" in fields else fields
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def print_json(value: Any) -> None:
    """ASCII only, so that no character of it can act on a terminal."""
    print(json.dumps(plain(value), indent=2 if sys.stdout.isatty() else None))


def print_array(batches: Iterable[bytes]) -> None:
    """Batches of items that are JSON already, with NEXT_ITEM between those of a batch."""
    with open(sys.stdout.fileno(), "wb", buffering=1 << 18, closefd=False) as stream:
        stream.write(b"[")
        separator, between = b"", NEXT_ITEM.encode()
        for batch in batches:
            stream.write(separator)
            stream.write(batch)
            separator = between
        stream.write(b"]\n")


@contextmanager
def working(what: str, quiet: bool) -> Iterator[Any]:
    """A spinner on a terminal, with a callback for the progress of downloads."""
    if quiet or not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console

    with Console(stderr=True).status(what) as status:
        yield lambda done, total, size: status.update(
            f"{what}: {done} of {total} skills, {size / 1e6:.1f} MB"
        )
