"""An inventory, and its form as JSON Lines. docs/fleet.md describes each field."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

FORMAT, VERSION = "skilldb-export", 1
HOME = "home:"  # Starts the scope of a folder of the user's own skills, and of no project.
EVERYTHING = "*"

Record = dict[str, Any]


class Inventory(NamedTuple):
    """All that one machine's export says. A repeated part is a list of JSON objects."""

    machine: str
    time: str
    scopes: list[str]  # The folders that were searched.
    usage_since: str | None
    skills: list[Record]
    costs: list[Record]
    unseen: list[Record]


def json_lines(inventory: Inventory, program: str) -> Iterator[str]:
    machine, time, scopes, usage_since, skills, costs, unseen = inventory
    header = {"type": "header", "format": FORMAT, "version": VERSION, "skilldb": program}
    header |= {"machine": machine, "time": time, "scopes": scopes, "usage_since": usage_since}
    end = {"type": "end", "complete": True, "skills": len(skills), "unseen": unseen}
    for record in (header, *skills, *costs, end):
        yield json.dumps(record) + "\n"
