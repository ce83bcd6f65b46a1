"""Reading exports that other machines wrote. Nothing in them is trusted."""

import json
import re
from datetime import UTC, datetime, timedelta
from types import NoneType
from typing import Any

from skilldb import limits
from skilldb.errors import ConfigError
from skilldb.export.inventory import FORMAT, VERSION, Inventory, Record
from skilldb.text import decode, well_formed

_TEXT, _NUMBER = (str,), (int,)
_OPTIONAL_TEXT, _OPTIONAL_NUMBER = (str, NoneType), (int, NoneType)
_Shape = dict[str, tuple[type, ...]]
_SHAPES: dict[str, _Shape] = {
    "header": {"machine": _TEXT, "time": _TEXT, "scopes": (list,), "usage_since": _OPTIONAL_TEXT},
    "skill": {
        **dict.fromkeys(("name", "description", "location", "scope", "status"), _TEXT),
        **dict.fromkeys(
            ("header_name", "sha256", "signature", "licence", "last_used"), _OPTIONAL_TEXT
        ),
        "agents": (list,),
        "capabilities": (list,),
        "files": (dict,),
        "origin": (dict, NoneType),
        "uses": _OPTIONAL_NUMBER,
    },
    "origin": {"source": _TEXT, "revision": _OPTIONAL_TEXT, "state": _TEXT},
    "cost": {
        "folder": _TEXT,
        "agent": _TEXT,
        "unit": _TEXT,
        "checked_against": _OPTIONAL_TEXT,
        "budget": _OPTIONAL_NUMBER,
        "used": _NUMBER,
        "needed": _NUMBER,
        "listed": (dict,),
    },
    "end": {"complete": (bool,), "skills": _NUMBER, "unseen": (list,)},
    "unseen": dict.fromkeys(("code", "path", "cause", "scope", "hides"), _TEXT),
}
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z")
# Neither database can store these as text: a NUL, and half of a surrogate pair.
_UNSTORABLE = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")
_LARGEST_NUMBER = 2**31 - 1


def read_exports(name: str, data: bytes) -> list[Inventory]:
    """The exports in a file, which may be several in a row. Raises ConfigError for any fault."""
    exports: list[Inventory] = []
    current = None
    for number, line in enumerate(decode(data)[0].split("\n"), 1):
        if not line or line.isspace():
            continue
        try:
            record = _parsed(line)
            if current is None:
                current = _begun(record)
            elif _take(current, record):
                exports.append(current)
                current = None
        except ValueError as error:
            raise ConfigError(name, number, str(error)) from None
    if current or not exports:
        raise ConfigError(name, 0, "it is cut short: it has no end record")
    return exports


def _parsed(line: str) -> Record:
    if len(line) > limits.EXPORT_LINE_BYTES:
        raise ValueError(f"the line is over the limit of {limits.EXPORT_LINE_BYTES >> 20} MiB")
    try:
        record = json.loads(line)
        if "\\u" in line and _UNSTORABLE.search(line):
            record = storable(record)
    except ValueError, RecursionError:
        raise ValueError("not a line of JSON; the file is cut short, or is no export") from None
    if not isinstance(record, dict):
        raise ValueError("not a JSON object, so this is no export")
    return record


def storable(value: Any) -> Any:
    if isinstance(value, str):
        return well_formed(value).replace("\0", "\ufffd")
    if isinstance(value, dict):
        return {storable(key): storable(each) for key, each in value.items()}
    return list(map(storable, value)) if isinstance(value, list) else value


def _require(record: Any, kind: str) -> None:
    if not isinstance(record, dict):
        raise ValueError(f"an {kind} record is no object")
    for key, types in _SHAPES[kind].items():
        if type(record.get(key, ...)) not in types:
            raise ValueError(f"the {kind} record has no valid '{key}'")


def _require_all(values: Any, types: set[type], what: str) -> None:
    if not types.issuperset(map(type, values)):
        raise ValueError(f"{what} has a value of the wrong type")


def _require_counts(values: Any) -> None:
    if not all(type(each) is int and 0 <= each <= _LARGEST_NUMBER for each in values):
        raise ValueError("a count is out of range")


def _begun(header: Record) -> Inventory:
    if header.get("format") != FORMAT:
        raise ValueError("this is not the header of what `skilldb export` writes as jsonl")
    if header.get("version") != VERSION:
        raise ValueError(f"only exports of version {VERSION} can be read; upgrade skilldb")
    _require(header, "header")
    _require_all(header["scopes"], {str}, "scopes")
    if not (header["machine"].isprintable() and 0 < len(header["machine"]) <= limits.MACHINE_NAME):
        raise ValueError(f"a machine's name has 1 to {limits.MACHINE_NAME} printable characters")
    if not _TIME.fullmatch(header["time"]):
        raise ValueError("the time is not in UTC with microseconds")
    # It would outrank every export that the machine makes until then.
    if datetime.fromisoformat(header["time"]) > datetime.now(UTC) + timedelta(days=2):
        raise ValueError("its time lies in the future; correct that machine's clock")
    return Inventory(
        header["machine"], header["time"], header["scopes"], header["usage_since"], [], [], []
    )


def _take(export: Inventory, record: Record) -> bool:
    """Add a record, and say whether it is the last. One of a kind not known yet is passed over."""
    kind = record.get("type")
    if kind == "skill":
        _check_skill(record)
        export.skills.append(record)
    elif kind == "cost":
        _require(record, "cost")
        sizes = (record["budget"] or 0, record["used"], record["needed"])
        _require_counts(
            (*(min(size, _LARGEST_NUMBER) for size in sizes), *record["listed"].values())
        )
        export.costs.append({key: record[key] for key in _SHAPES["cost"]})
    elif kind == "header":
        raise ValueError("the export before this line is cut short")
    elif kind == "end":
        _require(record, "end")
        if not record["complete"] or record["skills"] != len(export.skills):
            raise ValueError("it is not complete: skills are missing or repeated")
        for each in record["unseen"]:
            _require(each, "unseen")
            export.unseen.append({key: each[key] for key in _SHAPES["unseen"]})
    return kind == "end"


def _check_skill(skill: Record) -> None:
    _require(skill, "skill")
    _require_all((*skill["agents"], *skill["capabilities"]), {str}, "a list")
    _require_all(skill["files"].values(), {str, NoneType}, "files")
    if skill["origin"] is not None:
        _require(skill["origin"], "origin")
    if skill["uses"]:
        _require_counts([skill["uses"]])
    signature = skill["signature"]
    if signature and (len(signature) % 8 or len(bytes.fromhex(signature)) * 2 != len(signature)):
        raise ValueError("the signature is not hexadecimal, eight digits at a time")
