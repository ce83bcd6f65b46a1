"""list, show, debug skill and permissions."""

import os
import sys
from collections.abc import Iterator
from itertools import batched
from json.encoder import encode_basestring_ascii as quoted

import click

from skilldb.agents import REFERENCE
from skilldb.cli.app import FINDINGS, App, complete_name, json_option
from skilldb.cli.output import NEXT_ITEM, note, print_array, print_json, print_text, short, table
from skilldb.model.skill import ACTIVE, Skill, SkillText, texts_of


def _status(skill: Skill) -> str:
    if skill.status != ACTIVE:
        return skill.status
    if skill.permission == "deny":
        return "denied"
    return "repaired" if skill.state == "repaired" else ACTIVE


def _as_json(skills: list[Skill], batch: int = 100) -> Iterator[bytes]:
    """Skills in effect, as `print_json` gives them, but without a dictionary for each."""
    for some in batched(skills, batch):
        objects = [skill.json_text() for skill in some]
        yield NEXT_ITEM.join(objects).encode()


@click.command("list")
@click.option("--all", "everything", is_flag=True, help="Add the files that are not in effect.")
@json_option
@click.pass_obj
def list_(app: App, everything: bool, as_json: bool) -> None:
    """List the skills in effect here, by name.

    A pipe gets the name, source, status, location and description, separated by tabs.

    \b
    Example:
      skilldb list --all
    """
    skills = app.index.list(app.cwd, all=everything)
    if as_json and (everything or sys.stdout.isatty()):
        print_json(skills)
    elif as_json:
        print_array(_as_json(skills))
    elif not sys.stdout.isatty():
        table((), ((s.name, s.source, _status(s), s.location, s.description) for s in skills))
    else:
        _print_for_terminal(app, skills, everything)


def _print_for_terminal(app: App, skills: list[Skill], everything: bool) -> None:
    # A column that says the same in every row is left out.
    shows_agents = len({skill.agents for skill in skills}) > 1
    headings = ["name", "source", "status", *["agents"] * shows_agents]
    rows = []
    for skill in skills:
        row = [skill.name, skill.source, _status(skill) + _restrictions(skill)]
        if shows_agents:
            row.append(",".join(skill.agents))
        rows.append([*row, short(skill.location, app.cwd) if everything else skill.description])
    table([*headings, "location" if everything else "description"], rows, clip=not everything)

    if not skills:
        note("No skills are in effect here. `skilldb why NAME` says why one is not.")
        note("To list a folder that no agent reads, such as skills/, add --dir FOLDER.")
    elif not shows_agents and not app.agent and skills[0].agents != (REFERENCE,):
        note(f"All of these are for {', '.join(skills[0].agents)}.")
    if skills and (more := app.index.more_for_others(app.cwd)):
        counts = ", ".join(f"{agent} {count}" for agent, count in more.items())
        note(f"Other agents have more here ({counts}); add --agent all to see them.")


def _restrictions(skill: Skill) -> str:
    words = ""
    if skill.status == ACTIVE and skill.permission == "ask":
        words += ", asks"
    if skill.status == ACTIVE and skill.invoked_by != "both":
        words += f", {skill.invoked_by} only"
    return words


@click.command()
@click.argument("name", shell_complete=complete_name)
@json_option
@click.pass_obj
def show(app: App, name: str, as_json: bool) -> None:
    """Print one skill's body.

    Control characters are spelled out; --json has the exact text.

    \b
    Example:
      skilldb show deploy
    """
    skill = app.index.require(name, app.cwd)
    if as_json:
        print_json(skill.to_json() | {"metadata": skill.metadata, "content": skill.content})
    else:
        print_text(skill.content)


@click.group()
def debug() -> None:
    """Print what the agent's own debug commands print.

    \b
    Example:
      skilldb debug skill
    """


@debug.command("skill")
@json_option
@click.pass_obj
def debug_skill(app: App, as_json: bool) -> None:
    """Print every skill with its content, as 0x0 does. Always JSON.

    \b
    Example:
      skilldb debug skill
    """
    app.agent = app.agent or os.environ.get("SKILLDB_AGENT") or REFERENCE
    skills = app.index.list(app.cwd)
    print_array(map(_with_content, skills, texts_of(skills), strict=True))


def _with_content(skill: Skill, text: SkillText) -> bytes:
    """The body is stored as JSON, and decoding it only to encode it again would triple the time."""
    start = (
        f'{{"name": {quoted(skill.name)}, "description": {quoted(skill.description)}, '
        f'"location": {quoted(skill.location)}, "content": '
    )
    return b"".join((start.encode(), text.body, b"}"))


@click.command()
@click.option(
    "--check",
    metavar="PATH",
    type=click.Path(readable=False),
    help="Say whether a skill opens PATH; exit 1 if none does.",
)
@json_option
@click.pass_obj
def permissions(app: App, check: str | None, as_json: bool) -> int:
    """Print the folder rules that the agent adds for its skills.

    \b
    Example:
      skilldb permissions --json
    """
    if check is None:
        rules = app.index.permissions(app.cwd)
        if as_json:
            print_json(rules)
        else:
            table(("permission", "pattern", "action"), (list(rule.values()) for rule in rules))
        return 0
    skill = app.index.check_permission(check, app.cwd)
    if as_json:
        print_json({"path": check, "allowed": skill is not None, "skill": skill})
    else:
        verdict = ("allowed", check, skill.name) if skill else ("denied", check, "in no skill")
        table((), [verdict])
    return 0 if skill else FINDINGS
