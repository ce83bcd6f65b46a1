"""The answer of `why`, as a person reads it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from skilldb.cli.output import short, short_within, status_word, styled, table
from skilldb.model.fix import Fix, in_words
from skilldb.text import one_line

if TYPE_CHECKING:
    from skilldb.audit.why.explanation import Explanation

Shorten = Callable[[str], str]
_CUT_WORDS = {
    "shortened": "gets only the start of the description",
    "name-only": "gets only the name",
    "left-out": "is not told of it",
}


def print_explanation(answer: Explanation, cwd: str | None, verbose: bool) -> None:
    """With several agents, a line for each. With one, or if `verbose`, each file too."""

    def shorten(text: str) -> str:
        return one_line(short_within(text, cwd))

    by_agent = list(answer.agents.values())
    if len(by_agent) > 1:
        _print_agents(answer, shorten)
    else:
        _print_heading(answer, shorten)
    if answer.suggestions:
        print(one_line(f"Did you mean {', '.join(answer.suggestions)}?"))
    for each in by_agent:
        if len(by_agent) == 1:
            _print_files(each, shorten)
        elif verbose or (each is answer.agents[answer.agent] and _has_rivals(each)):
            print(f"\n{styled(f'For {each.agent}', bold=True)}", end="")
            _print_files(each, shorten)
        if verbose:
            _print_sources(each, cwd)
    cuts = [each for each in by_agent if each.listed]
    if cuts:
        print()
    for each in cuts:
        print(shorten(f"{each.agent}'s model {_CUT_WORDS[each.listed or '']}: {each.remedy}"))


def _has_rivals(answer: Explanation) -> bool:
    files = {verdict.skill.real for verdict in answer.candidates}
    return len(files) + len(answer.absent) > 1


def _print_heading(answer: Explanation, shorten: Shorten) -> None:
    name = styled(one_line(answer.name), bold=True)
    if answer.in_effect and len(answer.candidates) == 1:
        print(f"{name} is in effect")
    elif answer.in_effect:
        print(f"{name} is in effect: {shorten(answer.rule or '')}")
    elif answer.status == "active" and not answer.winner:
        print(f"{name} is in effect under another name")
    else:
        print(f"{'this ' if answer.winner else ''}{name} is not in effect here")
        if not answer.location:
            print(f"\n  {shorten(answer.cause)}")


def _print_agents(answer: Explanation, shorten: Shorten) -> None:
    rows = []
    for agent, each in answer.agents.items():
        word = "in effect" if each.in_effect else each.status.replace("active", "other name")
        about = each.cause
        if each.location:
            about = f"{each.location}: {about}" if about else each.location
        rows.append((agent, word, shorten(about)))
    table((), rows)

    # Agents that read the same folder often need the same thing.
    fixes: dict[str, list[str]] = {}
    for agent, each in answer.agents.items():
        if each.steps:
            fixes.setdefault(shorten(in_words(each.steps)), []).append(agent)
    if fixes:
        print()
    for fix, agents in fixes.items():
        print(f"fix for {', '.join(agents)}: {fix}")


def _print_files(answer: Explanation, shorten: Shorten) -> None:
    def detail(word: str, path: str, reason: str, steps: list[Fix]) -> None:
        print(f"  {status_word(word.ljust(8))}  {shorten(path)}")
        print(f"            {styled(shorten(reason), dim=True)}")
        if steps:
            print(f"            {styled('fix: ' + shorten(in_words(steps)), dim=True)}")

    print()
    for verdict in answer.candidates:
        word = "wins" if verdict.skill.status == "active" else verdict.skill.status
        detail(word, verdict.skill.location, verdict.reason, verdict.steps)
    for absent in answer.absent:
        detail("not read", absent.location, absent.cause, absent.steps)


def _print_sources(answer: Explanation, cwd: str | None) -> None:
    print(f"\n{styled('Sources, the weakest first', bold=True)}")
    strongest = {each.order: each.skill.status for each in reversed(answer.candidates)}
    rows = []
    for number, line in enumerate(answer.sources, 1):
        source = short(line.source, cwd)
        if line.config:
            source = f"{line.source} (from {short(line.config, cwd)})"
        count = f"{line.files} skill{'s' * (line.files != 1)}" if line.files else "-"
        status = strongest.get(number, "").replace("active", "wins")
        rows.append((f"  {number}", line.kind, source, count, status))
    table((), rows)
