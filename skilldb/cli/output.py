"""Printing for people and for programs.

A terminal gets aligned columns, colour and short paths. A pipe gets plain tab-separated lines or
JSON. Text from a skill is untrusted, so its control and invisible characters are spelled out.

Every command loads this module, so `rich` is imported only when there is a terminal to draw on.
"""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TextIO

import click

from skilldb import diskpath
from skilldb.text import inert, one_line, trim_cut

NEXT_ITEM = ",\n"  # What stands between the items of a JSON array from `print_array`.

_WORDS_BY_COLOUR = {
    "green": (
        "active",
        "in effect",
        "added",
        "wins",
        "fresh",
        "allowed",
        "present",
        "alias",
        "first-seen",
        "unchanged",
    ),
    "yellow": (
        "shadowed",
        "changed",
        "moved",
        "warning",
        "repaired",
        "due",
        "identical",
        "config",
        "edited",
        "reformatted",
    ),
    "red": ("skipped", "removed", "error", "winner", "conflict", "denied", "stale", "failed"),
}
_COLOUR_OF = {word: colour for colour, words in _WORDS_BY_COLOUR.items() for word in words}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def styled(text: str, stream: TextIO | None = None, **style: Any) -> str:
    """The text in a `click.style`, if the stream (by default stdout) should show colour."""
    if not (stream or sys.stdout).isatty():
        return text
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return click.style(text, **style)


def status_word(word: str, stream: TextIO | None = None) -> str:
    """A word such as `active` or `error` in its colour. Any other text is left as it is."""
    colour = _COLOUR_OF.get(word.partition(",")[0].strip())
    if colour is None:
        return word
    return styled(word, stream, fg=colour)


def error_line(label: str, message: str) -> None:
    """Print an error or a warning to stderr."""
    line = one_line(message)
    # In a pipe a warning has no label, since editors expect a line to start with `path:line:`.
    if label == "error" or sys.stderr.isatty():
        line = f"{status_word(label, sys.stderr)}: {line}"
    print(line, file=sys.stderr, flush=True)


def note(message: str) -> None:
    """Print a remark for a person at a terminal. A pipe gets nothing but data."""
    if sys.stdout.isatty():
        print(one_line(message))


def print_text(text: str) -> None:
    sys.stdout.write(inert(text))


def visible_diff(diff: str) -> str:
    """A diff that is safe to show, and in which a change of line ends can be seen."""
    return inert(diff.replace("\r", "\\r"))


def print_diff(diff: str) -> None:
    for line in visible_diff(diff).removesuffix("\n").split("\n"):
        colour = _DIFF_COLOURS.get(line[:1])
        print(styled(line, fg=colour) if colour else line)


def short(path: str | None, cwd: str | None) -> str:
    """The shortest way to write a path: whole, relative, or from `~`. A pipe gets it whole."""
    if not path:
        return ""
    if not sys.stdout.isatty() or not os.path.isabs(path):
        return path
    forms = [path, diskpath.relpath(path, diskpath.realpath(cwd or "."))]
    home = diskpath.expanduser("~")
    if path.startswith(home + "/"):
        forms.append("~" + path.removeprefix(home))
    return min(forms, key=len)


def short_within(text: str, cwd: str | None) -> str:
    """A sentence with the paths in it shortened, for a terminal."""
    if not sys.stdout.isatty():
        return text
    for folder, written in ((diskpath.realpath(cwd or "."), ""), (diskpath.expanduser("~"), "~/")):
        if folder != "/":
            text = f" {text}".replace(f" {folder}/", f" {written}")[1:]
    return text


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], clip: bool = False) -> None:
    """Print aligned columns to a terminal, or tab-separated rows with no headings to a pipe.

    With `clip`, a terminal's last column ends at the window's edge.
    """
    text_rows = [[_cell_text(cell) for cell in row] for row in rows]
    if not sys.stdout.isatty():
        sys.stdout.write("".join("\t".join(row) + "\n" for row in text_rows))
    elif text_rows:
        _print_aligned(headings, text_rows, clip)


def _cell_text(cell: object) -> str:
    return "" if cell is None else one_line(str(cell))


def _print_aligned(headings: Sequence[str], rows: list[list[str]], clip: bool) -> None:
    import shutil

    from rich.cells import cell_len, set_cell_size

    if headings:
        rows = [[one_line(heading).upper() for heading in headings], *rows]
    # The last column is not padded. It gets the room that the others leave.
    columns = list(zip(*rows, strict=True))
    widths = [max(map(cell_len, column)) for column in columns[:-1]]
    gap = "  "
    used = sum(widths) + len(gap) * len(widths)
    room = max(20, shutil.get_terminal_size().columns - used)

    for number, row in enumerate(rows):
        *leading, last = row
        if clip and cell_len(last) > room:
            last = trim_cut(set_cell_size(last, room - 1)) + "…"
        cells = [*map(set_cell_size, leading, widths, strict=True), last]
        if headings and number == 0:
            print(styled(gap.join(cells).rstrip(), bold=True))
        else:
            print(gap.join(map(status_word, cells)).rstrip())


def plain(value: Any) -> Any:
    """A result as JSON values. A record about one skill gets that skill's fields as its own."""
    if value is None or isinstance(value, str | int | float):
        return value
    if hasattr(value, "to_json"):
        return value.to_json()
    if hasattr(value, "_asdict"):
        fields = plain(value._asdict())
        if "skill" in fields:
            skill_fields = fields.pop("skill")
            return skill_fields | fields
        return fields
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value


def print_json(value: Any) -> None:
    """Print a result as JSON. It is all ASCII, so no character of it can act on a terminal."""
    indent = 2 if sys.stdout.isatty() else None
    print(json.dumps(plain(value), indent=indent))


def print_array(batches: Iterable[bytes]) -> None:
    """Print one JSON array. Each batch has items that are JSON already, joined by NEXT_ITEM."""
    with open(sys.stdout.fileno(), "wb", buffering=1 << 18, closefd=False) as stream:
        stream.write(b"[")
        for number, batch in enumerate(batches):
            if number > 0:
                stream.write(NEXT_ITEM.encode())
            stream.write(batch)
        stream.write(b"]\n")


@contextmanager
def working(what: str, quiet: bool, things: str = "skills") -> Iterator[Any]:
    """Show a spinner on a terminal. Yields a callback for how many things are done, or None."""
    if quiet or not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console

    with Console(stderr=True).status(what) as status:

        def show_progress(done: int, total: int, size: int | None = None) -> None:
            downloaded = "" if size is None else f", {size / 1e6:.1f} MB"
            status.update(f"{what}: {done:,} of {total:,} {things}{downloaded}")

        yield show_progress


@contextmanager
def when_long(what: str, quiet: bool) -> Iterator[Callable[[int, int], None]]:
    """The same for work that is mostly quicker than a spinner. It starts at the first progress."""
    with ExitStack() as stack:
        spinner = cache(lambda: stack.enter_context(working(what, quiet)))

        def show_progress(done: int, total: int) -> None:
            if update := spinner():
                update(done, total)

        yield show_progress
