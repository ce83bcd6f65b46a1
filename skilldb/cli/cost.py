"""cost and usage."""

import sys
from collections import Counter
from typing import TYPE_CHECKING

import click

from skilldb.cli.app import App, json_option
from skilldb.cli.output import error_line, note, print_json, short, styled, table, working
from skilldb.text import counted, one_line

if TYPE_CHECKING:
    from skilldb import AgentCost, Usage

_BAR_WIDTH = 24
_COSTLIEST = 10
_VERDICT_WORDS = {
    "unused": "not in this period",
    "too-new": "too new to judge",
    "unknown": "unknown",
}


@click.command()
@click.option(
    "--context-window",
    type=click.IntRange(1, 10**9),
    metavar="TOKENS",
    help="Your model's, in place of each agent's default.",
)
@click.option(
    "--max-tokens",
    type=click.IntRange(0),
    metavar="N",
    help="Exit 1 if the skills here take more in any agent's list.",
)
@json_option
@click.pass_obj
def cost(app: App, context_window: int | None, max_tokens: int | None, as_json: bool) -> int:
    """Show what each agent tells its model, against its budget.

    A pipe gets the agent, name, how it is listed, its tokens there and when used, and location.

    \b
    Example:
      skilldb cost --max-tokens 5000
    """
    costs = app.index.cost(app.cwd, context_window=context_window)
    if as_json:
        print_json(costs)
    elif sys.stdout.isatty():
        _print_budgets(costs)
        _print_costliest(costs)
    else:
        for agent in costs:
            rows = (
                (agent.agent, each.skill.name, *each[1:4], each.skill.location)
                for each in agent.skills
            )
            table((), rows)
    if not costs and max_tokens is not None and not app.quiet:
        click.echo("No agent has a skill in effect here, so nothing was measured.", err=True)
    if max_tokens is None:
        return 0
    over = [each for each in costs if each.tokens > max_tokens]
    sys.stdout.flush()
    for each in over:
        error_line("error", f"the skills take about {each.tokens:,} tokens of {each.agent}'s list")
    return app.audit_status(bool(over))


def _print_budgets(costs: list[AgentCost]) -> None:
    for each in costs:
        name = f"{each.agent} {each.checked_against or ''}".ljust(17)
        if each.budget is None:
            rule = "it has no budget" if each.checked_against else "its rule is not known"
            print(f"{name}{'':{_BAR_WIDTH}}  ~{each.used:,} {each.unit}; {rule}")
        else:
            filled = min(_BAR_WIDTH, -(-_BAR_WIDTH * each.used // max(1, each.budget)))
            is_over = each.needed > each.budget
            bar = styled("█" * filled, fg="red" if is_over else "green") + "░" * (
                _BAR_WIDTH - filled
            )
            needs = f", and it needs {each.needed:,}" if is_over else ""
            print(f"{name}{bar}  {each.used:,} of {each.budget:,} {each.unit}{needs}")
        counts = Counter(skill.listed for skill in each.skills)
        listed = ", ".join(f"{count:,} {word}" for word, count in counts.most_common())
        print(styled(f"{'':{17 + _BAR_WIDTH}}  {listed}; ~{each.tokens:,} tokens", dim=True))
    if not costs:
        note("No agent has a skill here.")


def _print_costliest(costs: list[AgentCost]) -> None:
    """Each skill and plugin, as the agent for which it costs most has it."""
    skills: dict[str, tuple[int, int, str]] = {}
    plugins: Counter[str] = Counter()
    for agent in costs:
        own: Counter[str] = Counter()
        for each in agent.skills:
            row = (each.listing_tokens, each.body_tokens, each.skill.name)
            skills[each.skill.real] = max(row, skills.get(each.skill.real, row))
            if each.plugin:
                own[each.plugin] += each.listing_tokens
        plugins |= own
    if skills:
        print()
        costliest = sorted(skills.values(), reverse=True)[:_COSTLIEST]
        rows = ((name, f"~{listing:,}", f"~{body:,}") for listing, body, name in costliest)
        table(("costliest skills", "tokens in the list", "when used"), rows)
    if plugins:
        print()
        plugin_rows = ((name, f"~{tokens:,}") for name, tokens in plugins.most_common(_COSTLIEST))
        table(("costliest plugins", "tokens in the list"), plugin_rows)
    if costs:
        note("")
        note("~ marks an estimate. The bars include each agent's own built-in skills.")
        note("The table has each skill's highest cost among the agents.")


@click.command()
@click.option("--since", metavar="WHEN", help="From an age (2h, 7d) or a date (2027-01-31).")
@json_option
@click.pass_obj
def usage(app: App, since: str | None, as_json: bool) -> int:
    """Count the uses of each skill in the agents' transcripts.

    Only the time, agent, folder, skill and kind of each use are stored. A pipe gets the name,
    uses, last use or else the verdict, who invoked it, tokens and location.

    \b
    Example:
      skilldb usage --since 30d
    """
    app.rest_listed_by = "skilldb usage --json"
    with working("Reading the transcripts", app.quiet):
        found = app.index.usage(app.cwd, since=since)
    if as_json:
        print_json(found)
    else:
        _print_usage(app, found)
    return app.audit_status()


def _print_usage(app: App, found: Usage) -> None:
    is_terminal = sys.stdout.isatty()
    repeated = {
        name for name, n in Counter(row.skill.name for row in found.skills).items() if n > 1
    }
    rows = []
    for row in found.skills:
        skill = row.skill
        by = ", ".join(f"{who} {count}" for who, count in row.by.items() if count)
        if is_terminal:
            name = short(skill.whole, app.cwd) if skill.name in repeated else skill.name
            last = (row.last_used or "")[:10] or _VERDICT_WORDS[row.verdict]
            rows.append([name, row.uses, last, by, f"~{row.listing_tokens:,}"])
        else:
            last = row.last_used or row.verdict
            rows.append([skill.name, row.uses, last, by, row.listing_tokens, skill.location])
    table(("name", "uses", "last used", "invoked by", "tokens in the list"), rows)

    periods = ", ".join(f"{agent} since {at[:10]}" for agent, at in found.agents.items() if at)
    words = f"Observed: {periods}." if periods else "No transcript was found, so no use is known."
    if periods and (others := [agent for agent, at in found.agents.items() if not at]):
        words += f" Not observed: {', '.join(others)}."
    if found.elsewhere:
        words += f" {counted(len(found.elsewhere), 'other skill')} had uses; --json lists them."
    if not app.quiet:
        sys.stdout.flush()
        print(one_line(words), file=sys.stderr)
