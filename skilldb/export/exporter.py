"""`export`: naming the machine, taking its inventory, and writing that in the format asked for."""

import getpass
import os
import secrets
import socket
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple, get_args

from skilldb import __version__, diskpath, limits
from skilldb.audit.comparison import for_every_agent
from skilldb.errors import SkilldbError
from skilldb.export.gathering import gather
from skilldb.export.inventory import json_lines
from skilldb.fs.reading import read_bytes, reason
from skilldb.lookup.query import Query
from skilldb.model.context import Context
from skilldb.store.database import Database

ExportFormat = Literal["jsonl", "csv", "cyclonedx", "html"]


class Export(NamedTuple):
    """An inventory's text, ready to be saved as UTF-8."""

    text: str
    machine: str
    skills: int
    projects: int


def export(query: Query, folders: Sequence[str], machine: str | None, form: str) -> Export:
    if form not in get_args(ExportFormat):
        raise SkilldbError(
            f"unknown format {form!r}; choose from {', '.join(get_args(ExportFormat))}"
        )
    name = _default_name(query.context) if machine is None else machine.strip()
    if not (name.isprintable() and 0 < len(name) <= limits.MACHINE_NAME):
        raise SkilldbError(f"a machine's name has 1 to {limits.MACHINE_NAME} printable characters")

    query = for_every_agent(query)  # A fleet would take the other agents' skills for gone.

    def work(database: Database) -> Export:
        gathered = gather(database, query, folders, name)
        inventory = gathered.inventory
        if form == "jsonl":
            text = "".join(json_lines(inventory, __version__))
        elif form == "csv":
            from skilldb.export.spreadsheet import csv_text

            text = csv_text(inventory)
        elif form == "cyclonedx":
            from skilldb.export.cyclonedx import cyclonedx_text

            text = cyclonedx_text(inventory, __version__)
        else:
            from skilldb.export.machine_report import html_text

            text = html_text(database, query, gathered)
        return Export(text, name, len(inventory.skills), len(gathered.projects))

    return query.store.audit(work)


def _default_name(context: Context) -> str:
    """Host names repeat, so a random id is made once and kept."""
    user = context.env.get("USER") or context.env.get("USERNAME")
    with suppress(KeyError, OSError):  # A container's user may have no name.
        user = user or getpass.getuser()
    file = diskpath.join(context.state_folder(), "machine-id")
    try:
        os.makedirs(os.path.dirname(file), mode=0o700, exist_ok=True)
        with open(
            file, "a"
        ) as stream:  # Of two first runs at once, the first line counts for both.
            if stream.tell() == 0:
                stream.write(f"{secrets.token_hex(4)}\n")
        own_id = read_bytes(file, limits.CONFIG_BYTES)[:8].decode(errors="replace").strip()
    except OSError as error:
        raise SkilldbError(f"{file}: {reason(error)}; name the machine with --machine") from None
    return f"{user or 'user'}@{socket.gethostname()}+{own_id}"
