"""What the HTML report shows of a fleet: each distinct skill that some machine has now."""

import json
import time
from collections.abc import Iterator
from typing import Any

from skilldb import clock
from skilldb.export.inventory import Record
from skilldb.fleet.contents import CAPABILITY, FILE
from skilldb.parse import likeness
from skilldb.report.page import Finding, Kin, Report
from skilldb.store.fleet import reading
from skilldb.store.fleet.connection import Connection
from skilldb.text import counted

_MOST_PLACES = 20
_SILENT_SECONDS = 14 * 86_400


def report_of(connection: Connection) -> Report:
    machines, costs, findings = [], [], []
    long_ago = clock.iso(time.time() - _SILENT_SECONDS) or ""
    for name, last_report, skills, _, text in reading.machines(connection, with_summaries=True):
        own = {"machine": name, "last_report": last_report, "skills": skills}
        machines.append(own | {"is_silent": last_report < long_ago})
        summary = json.loads(text)
        costs += [each | {"folder": f"{name}: {each['folder']}"} for each in summary["costs"]]
        for each in summary["unseen"]:
            findings.append(
                Finding("unseen", each["code"], f"{name}: {each['path']}", each["cause"])
            )
    machines.sort(key=lambda machine: machine["last_report"])

    skills = _skills(connection)
    title = f"A fleet of {counted(len(machines), 'machine')}"
    about = "These are the skills present now, and equal copies count as one"
    now = clock.iso(time.time()) or ""
    return Report(title, about, now, skills, costs, findings, list(_families(skills)), machines)


def _skills(connection: Connection) -> list[Record]:
    groups: dict[str, list[Any]] = {}
    for group in reading.present_in_groups(connection):
        groups.setdefault(group.content_id, []).append(group)
    counts = reading.machine_counts(connection)
    skills: dict[str, Record] = {}
    for row in reading.contents(connection, groups):
        skill = row._asdict() | _across_machines(groups[row.id], row.origin)
        places = reading.some_places(connection, skill.pop("id"), _MOST_PLACES + 1)
        if len(places) > _MOST_PLACES:
            places[-1] = "and more; `skilldb fleet where` lists them all"
        skills[row.id] = skill | {
            "machines": counts.get(row.id, 0),
            "places": places,
            "files": {},
            "capabilities": [],
        }
    for term in reading.terms_of(connection, skills, (FILE, CAPABILITY)):
        if term.kind == FILE:
            skills[term.content_id]["files"][term.detail] = term.value
        else:
            skills[term.content_id]["capabilities"].append(term.detail)
    return sorted(skills.values(), key=lambda skill: (-skill["machines"], skill["name"]))


def _across_machines(groups: list[Any], source: str | None) -> Record:
    """It is in effect if it is so anywhere, and unused only if every machine knows that."""
    statuses = {group.status for group in groups}
    status = "active" if "active" in statuses else min(statuses)
    agents = {agent for group in groups if group.status == status for agent in group.agents.split()}
    states = {group.origin_state for group in groups}
    state = "edited" if "edited" in states else min(filter(None, states), default="unchecked")
    uses = sum(group.uses or 0 for group in groups)
    return {
        "status": status,
        "agents": sorted(agents),
        "origin": source and {"source": source, "state": state},
        "uses": None if not uses and any(group.unknown for group in groups) else uses,
        "last_used": max((group.last_used for group in groups if group.last_used), default=None),
    }


def _families(skills: list[Record]) -> Iterator[Kin]:
    """There are no texts to compare, so the similarities are estimates, against the most common."""
    signatures = [likeness.unpack(skill["signature"] or "") for skill in skills]
    for group in likeness.rough_groups(signatures):
        while group:
            lead = group[0]
            estimates = [
                (each, likeness.estimate(signatures[lead], signatures[each])) for each in group
            ]
            members = [
                (each, estimate) for each, estimate in estimates if estimate >= likeness.COPY
            ]
            group = [each for each, estimate in estimates[1:] if estimate < likeness.COPY]
            if len(members) > 1:
                are_equal = all(
                    skills[each]["files"] == skills[lead]["files"] for each, _ in members
                )
                yield Kin("identical" if are_equal else "edited", members)
