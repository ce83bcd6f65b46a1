"""The one query that decides which skill wins."""

import json
from collections.abc import Collection
from typing import Any

from skilldb.agents.declaration import Agent
from skilldb.model import faults
from skilldb.paths import LOCALE_IS_UTF8, native
from skilldb.store.database import Database
from skilldb.text import well_formed

# A window function could mark the winners, and would make the query half as slow again.
# LIMIT -1 keeps SQLite from reading the JSON again for every skill.
_QUERY = """
WITH place AS (
    SELECT json_extract(value, '$[0]') AS position, json_extract(value, '$[1]') AS source_id,
           json_extract(value, '$[2]') AS prefix, json_extract(value, '$[3]') AS faults
    FROM json_each(:places) LIMIT -1
), candidate AS (
    SELECT prefix || {name} AS name, description, sha256, folder, position, rank, skills.id,
           skills.name AS header_name,
           skills.faults | place.faults
             | (depth NOT BETWEEN :shallowest AND :deepest OR folder_name IS :skips_folder)
               * :out_of_reach AS faults
    FROM {tables}
)
SELECT name, description, sha256, folder, faults, position, id, header_name
FROM candidate {where}
ORDER BY name,                               -- The first row of each name wins, unless skipped.
         faults & :skips != 0,               -- A skipped file shadows nothing.
         faults & :weak != 0,                -- One that the agent cannot load yields to one it can.
         position DESC,                      -- The later place wins,
         rank DESC,                          -- then the later entry of a remote index,
         replace(folder, '/', char(1)) DESC  -- then the later folder of the walk.
"""
_EVERY_SKILL = "place CROSS JOIN skills ON skills.source_id = place.source_id"
_CHOSEN_SKILLS = (
    "json_each(:ids) AS chosen CROSS JOIN skills ON skills.id = chosen.value"
    " CROSS JOIN place ON skills.source_id = place.source_id"
)


def candidates(
    database: Database,
    agent: Agent,
    places: list[tuple[int, int, str, int]],
    name: str | None = None,
    ids: Collection[int] | None = None,
) -> list[Any]:
    """The files in `places` (position, source id, prefix, faults), by name, the strongest first."""
    naming = "iif(skills.name IS NULL OR skills.faults & :unnamed, folder_name, skills.name)"
    if agent.named_by_folder:
        naming = "folder_name"
    if agent.rename:
        database.raw.create_function("renamed", 1, agent.rename, deterministic=True)
        naming = f"renamed({naming})"
    query = _QUERY.format(
        name=naming,
        tables=_EVERY_SKILL if ids is None else _CHOSEN_SKILLS,
        where="" if name is None else "WHERE name = :name",
    )
    parameters = {
        "places": json.dumps(places),
        "ids": ids is not None and json.dumps(list(ids)),
        "name": name and well_formed(name),
        "unnamed": agent.unnamed,
        "shallowest": agent.depths[0],
        "deepest": agent.depths[1],
        "skips_folder": agent.skips_folder,
        "out_of_reach": faults.OUT_OF_REACH,
        "skips": agent.skips | faults.UNUSABLE,
        "weak": agent.repairs | faults.FOREIGN,
    }
    rows = database.rows(query, parameters)
    if LOCALE_IS_UTF8:
        return rows
    return [(*row[:3], native(row[3]), *row[4:]) for row in rows]


def same_text(
    database: Database, places: list[tuple[int, int, str, int]], hashes: list[str | None]
) -> list[int]:
    """The ids of the files in `places` that have one of these hashes."""
    query = (
        "SELECT id FROM skills WHERE source_id IN (SELECT value FROM json_each(?))"
        " AND sha256 IN (SELECT value FROM json_each(?))"
    )
    sources = [source_id for _, source_id, _, _ in places]
    return [row[0] for row in database.rows(query, (json.dumps(sources), json.dumps(hashes)))]
