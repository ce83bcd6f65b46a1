"""An inventory as CSV, in which no text of a skill can become a formula."""

import csv
import io
import re

from skilldb.export.inventory import Inventory
from skilldb.text import one_line

_COLUMNS = (
    *("name", "description", "location", "scope", "source", "status", "agents", "sha256", "files"),
    *("capabilities", "origin", "origin_revision", "origin_state", "licence", "uses", "last_used"),
)
# In some languages a spreadsheet splits at semicolons, so a cell may also begin after one.
_FORMULA_START = re.compile('(?:^|(?<=;))(?=[\\s"]*[-=+@\uff1d\uff0b\uff0d\uff20])')
_LONGEST_CELL = 32_000


def csv_text(inventory: Inventory) -> str:
    text = io.StringIO()
    text.write("\ufeff")  # Without it, Excel does not take the file for UTF-8.
    writer = csv.writer(text)
    writer.writerow(("machine", "time", *_COLUMNS))
    for skill in inventory.skills:
        origin = skill["origin"] or {}
        row = skill | {
            "agents": " ".join(skill["agents"]),
            "files": ", ".join(f"{path} {digest}" for path, digest in skill["files"].items()),
            "capabilities": ", ".join(skill["capabilities"]),
            "origin": origin.get("source"),
            "origin_revision": origin.get("revision"),
            "origin_state": origin.get("state"),
            "uses": "unknown" if skill["uses"] is None else str(skill["uses"]),
        }
        cells = (inventory.machine, inventory.time, *(row[column] for column in _COLUMNS))
        writer.writerow(map(_as_text, cells))
    return text.getvalue()


def _as_text(cell: str | None) -> str:
    return _FORMULA_START.sub("'", one_line(cell or "")[:_LONGEST_CELL])
