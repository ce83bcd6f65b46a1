"""An inventory as CycloneDX 1.6: a `file` component for each skill, with its places."""

import json
import os
import uuid
from collections.abc import Iterable

from skilldb.export.inventory import Inventory, Record


def cyclonedx_text(inventory: Inventory, program: str) -> str:
    equal: dict[str, list[Record]] = {}
    for skill in inventory.skills:
        origin = skill["origin"] and skill["origin"]["source"]
        key = json.dumps([skill["name"], skill["files"] or skill["location"], origin])
        equal.setdefault(key, []).append(skill)
    about = [("skilldb:machine", inventory.machine)]
    about += [("skilldb:scope", scope) for scope in inventory.scopes]
    about += [("skilldb:unseen", f"{each['path']}: {each['cause']}") for each in inventory.unseen]
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": uuid.uuid4().urn,
        "version": 1,
        "metadata": {
            "timestamp": inventory.time,
            "tools": {
                "components": [{"type": "application", "name": "skilldb", "version": program}]
            },
            "properties": _properties(about),
        },
        "components": [_component(number, same) for number, same in enumerate(equal.values(), 1)],
        "compositions": [{"aggregate": "incomplete" if inventory.unseen else "complete"}],
    }
    return json.dumps(document, indent=1) + "\n"


def _component(number: int, copies: list[Record]) -> Record:
    skill = copies[0]
    tools = [
        fact.removeprefix("tool:") for fact in skill["capabilities"] if fact.startswith("tool:")
    ]
    facts = [("cdx:skill:name", skill["name"]), ("cdx:skill:allowedTools", ",".join(tools))]
    for copy in copies:
        facts += [("cdx:skill:agent", agent) for agent in copy["agents"]]
        facts += [("skilldb:status", copy["status"]), ("skilldb:lastUsed", copy["last_used"])]
    facts += [("skilldb:capability", fact) for fact in skill["capabilities"]]
    facts += [(f"skilldb:origin:{key}", value) for key, value in (skill["origin"] or {}).items()]
    facts += [
        ("skilldb:file", f"{digest} {path}") for path, digest in skill["files"].items() if digest
    ]
    facts.append(("skilldb:signature", skill["signature"]))

    component = {
        "type": "file",
        "bom-ref": f"skill-{number}",
        "name": skill["name"] or os.path.basename(skill["location"]),
        "description": skill["description"],
        "evidence": {"occurrences": [{"location": copy["location"]} for copy in copies]},
        "properties": _properties(facts),
    }
    if skill["sha256"]:
        component["hashes"] = [{"alg": "SHA-256", "content": skill["sha256"]}]
    if skill["licence"]:
        component["licenses"] = [{"license": {"name": skill["licence"]}}]
    return component


def _properties(facts: Iterable[tuple[str, str | None]]) -> list[Record]:
    return [{"name": name, "value": value} for name, value in dict.fromkeys(facts) if value]
