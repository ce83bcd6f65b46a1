"""Filling in the report's template. The script in the page draws the long lists, as text only."""

import base64
import hashlib
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2

from skilldb import __version__, agents
from skilldb.text import inert

_SEVERITIES = ("unseen", "error", "warning")
_MOST_BARS = 14
_MOST_COUNTS = 12
# What a skill may be filtered by. The first few also open the page, if any skill has them.
_FLAGS = {
    "acts": "run a command or a hook unasked",
    "skipped": "are skipped by every agent that finds them",
    "edited": "were edited since they were installed",
    "drifted": "have a copy that says something else",
    "unused": "have no recorded use",
}


class Finding(NamedTuple):
    severity: str  # error, warning, or unseen for what could not be looked at.
    code: str
    place: str
    text: str


class Kin(NamedTuple):
    """A family of copies: each skill by its position, with its similarity to the first."""

    kind: str
    members: list[tuple[int, float]]


class Report(NamedTuple):
    title: str
    about: str
    time: str
    skills: list[dict[str, Any]]  # As in an export. A fleet's also have `machines` and `places`.
    costs: list[dict[str, Any]]
    findings: list[Finding]
    families: list[Kin]
    machines: Sequence[dict[str, Any]] = ()  # Only for a fleet.


def render(report: Report) -> str:
    drifted = {n for kin in report.families if kin.kind == "edited" for n, _ in kin.members}
    skills = [_shown(skill, number in drifted) for number, skill in enumerate(report.skills)]
    findings = sorted(report.findings, key=lambda each: _SEVERITIES.index(each.severity))
    families = sorted(report.families, key=lambda kin: (kin.kind != "edited", -len(kin.members)))
    costs = sorted(report.costs, key=lambda each: -each["needed"] / (each["budget"] or 1e18))
    having = {agent for skill in skills for agent in skill["agents"]}
    data = {
        "agents": [agent for agent in sorted(agents.NAMES) if agent in having],
        "skills": skills,
        "findings": findings,
        "families": families,
        "machines": report.machines,
    }
    script, style = (
        files(__package__).joinpath(name).read_text("utf-8") for name in ("report.js", "report.css")
    )
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": "{:,}".format, "inert": inert}
    return environment.get_template("report.html").render(
        report=report,
        version=__version__,
        data=_inert(data),
        attention=_attention(skills, findings, costs, report.machines),
        flags=_FLAGS,
        active=sum(skill["status"] == "active" for skill in skills),
        costs=costs[:_MOST_BARS],
        origins=Counter(_source(skill) for skill in skills).most_common(_MOST_COUNTS),
        capabilities=_capabilities(skills),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=style,
    )


def _shown(skill: dict[str, Any], has_drifted: bool) -> dict[str, Any]:
    is_active = skill["status"] == "active"
    flags = {
        "acts": is_active
        and any(c == "shell" or c.startswith("hook:") for c in skill["capabilities"]),
        "skipped": skill["status"] == "skipped",
        "edited": bool(skill["origin"]) and skill["origin"]["state"] == "edited",
        "drifted": has_drifted,
        "unused": is_active and skill["uses"] == 0,
    }
    shown = {key: value for key, value in skill.items() if key not in ("type", "signature")}
    return shown | {"flags": [flag for flag, applies in flags.items() if applies]}


def _inert(value: Any) -> Any:
    """Invisible characters are spelled out in the page, as in a terminal."""
    if isinstance(value, str):
        return inert(value)
    if isinstance(value, dict):
        return {inert(key): _inert(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_inert(each) for each in value]
    return value


def _source(skill: dict[str, Any]) -> str:
    return str(skill["origin"]["source"]) if skill["origin"] else "no record"


def _capabilities(skills: list[dict[str, Any]]) -> list[tuple[str, int]]:
    """How many skills have each. Scripts have no names in common, so they count as one."""
    counts: Counter[str] = Counter()
    for skill in skills:
        counts.update({"script" if c.startswith("script:") else c for c in skill["capabilities"]})
    return counts.most_common(_MOST_COUNTS)


def _attention(
    skills: list[dict[str, Any]],
    findings: list[Finding],
    costs: list[dict[str, Any]],
    machines: Sequence[dict[str, Any]],
) -> list[dict[str, Any]]:
    """A card for each thing to look at: its level, count and words, and where it leads."""
    severities = Counter(finding.severity for finding in findings)
    flagged = Counter(flag for skill in skills for flag in skill["flags"])
    over = sum(each["needed"] > (each["budget"] or each["needed"]) for each in costs)
    silent = sum(machine["is_silent"] for machine in machines)
    cards = [
        ("high", severities["unseen"], "Places that could not be seen", "problems", ""),
        ("high", severities["error"], "Errors", "problems", ""),
        ("high", silent, "Machines that have not reported for two weeks", "machines", ""),
        ("medium", over, "Lists that an agent cuts to fit its budget", "cost", ""),
    ]
    for flag, words in _FLAGS.items():
        level = "low" if flag == "unused" else "medium"
        cards.append((level, flagged[flag], f"Skills that {words}", "skills", flag))
    cards.append(("low", severities["warning"], "Warnings", "problems", ""))
    keys = ("level", "count", "words", "section", "flag")
    return [dict(zip(keys, card, strict=True)) for card in cards if card[1]]
