"""Unified diffs of two texts, with work that grows about in step with their length.

Lines that occur once in each text are paired first, as in `git diff --patience`. The gaps between
them get Myers' search, which looks only a few edits ahead. So a diff is always correct and
complete, though for a hard input it may not be the shortest. `difflib` only groups the hunks: its
own search takes cubic time on a list with every other line edited.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from difflib import Match, SequenceMatcher
from typing import NamedTuple

_CONTEXT_LINES = 3
# The search looks _CAREFUL_EDITS ahead until it has taken _CAREFUL_STEPS, and then _HASTY_EDITS.
_CAREFUL_EDITS = 100
_HASTY_EDITS = 2
_CAREFUL_STEPS = 300_000

Pair = tuple[int, int]  # The positions of one line in the old text and in the new.


class _Route(NamedTuple):
    """A series of edits and matching lines that gets to a position in each text."""

    old: int
    new: int
    equal: int = 0  # How many lines match between the last edit and this position.
    earlier: _Route | None = None  # The route up to the last edit.


def text_diff(old: str, new: str, old_label: str, new_label: str) -> str:
    """The unified diff, or an empty string if the texts are equal."""
    if old == new:
        return ""
    before, after = _lines(old), _lines(new)
    lines = [f"--- {old_label}", f"+++ {new_label}"]
    for hunk in _Matcher(before, after).get_grouped_opcodes(_CONTEXT_LINES):
        _, old_start, _, new_start, _ = hunk[0]
        _, _, old_end, _, new_end = hunk[-1]
        lines.append(f"@@ -{_span(old_start, old_end)} +{_span(new_start, new_end)} @@")
        for kind, old_start, old_end, new_start, new_end in hunk:
            if kind == "equal":
                lines += [" " + line for line in before[old_start:old_end]]
            else:
                lines += ["-" + line for line in before[old_start:old_end]]
                lines += ["+" + line for line in after[new_start:new_end]]
    return "\n".join(lines) + "\n"


def _lines(text: str) -> list[str]:
    """The lines of a text. A last line with no line end carries diff's note about that."""
    *lines, rest = text.split("\n")
    if rest:
        lines.append(f"{rest}\n\\ No newline at end of file")
    return lines


def _span(start: int, end: int) -> str:
    """A range of lines as a hunk's header writes it."""
    if end == start:
        return f"{start},0"
    if end == start + 1:
        return str(end)
    return f"{start + 1},{end - start}"


class _Matcher(SequenceMatcher[str]):
    """difflib's matcher, with our search in place of its own."""

    def __init__(self, before: list[str], after: list[str]) -> None:
        super().__init__()
        self._before, self._after = before, after
        self._steps = 0

    def get_matching_blocks(self) -> list[Match]:
        blocks: list[Match] = []
        next_in_block = None
        for old, new in self._pairs():
            if (old, new) == next_in_block:
                last = blocks.pop()
                blocks.append(Match(last.a, last.b, last.size + 1))
            else:
                blocks.append(Match(old, new, size=1))
            next_in_block = (old + 1, new + 1)
        blocks.append(Match(len(self._before), len(self._after), size=0))  # difflib's end marker.
        return blocks

    def _pairs(self) -> Iterator[Pair]:
        """Every unchanged line, in order."""
        old_start = new_start = 0
        for old, new in _longest_in_order(_unique_pairs(self._before, self._after)):
            yield from self._pairs_in_gap(range(old_start, old), range(new_start, new))
            yield old, new
            old_start, new_start = old + 1, new + 1
        old_rest = range(old_start, len(self._before))
        new_rest = range(new_start, len(self._after))
        yield from self._pairs_in_gap(old_rest, new_rest)

    def _pairs_in_gap(self, old_gap: range, new_gap: range) -> Iterator[Pair]:
        # A line that only one side has cannot match, so the search need not see it.
        shared = {self._before[n] for n in old_gap} & {self._after[n] for n in new_gap}
        old_positions = [n for n in old_gap if self._before[n] in shared]
        new_positions = [n for n in new_gap if self._after[n] in shared]
        before = [self._before[n] for n in old_positions]
        after = [self._after[n] for n in new_positions]

        old = new = 0
        while old < len(before) and new < len(after):
            route = self._furthest_route(before, after, old, new)
            for old_match, new_match in _matches_on(route):
                yield old_positions[old_match], new_positions[new_match]
            old, new = route.old, route.new

    def _furthest_route(self, before: list[str], after: list[str], old: int, new: int) -> _Route:
        """The route from here that gets furthest with a limited number of edits."""
        edits = _CAREFUL_EDITS
        if self._steps > _CAREFUL_STEPS:
            edits = _HASTY_EDITS
        routes = [_follow_equal_lines(before, after, _Route(old, new))]
        for _ in range(edits):
            # Of the routes with the same shift between the texts, only the furthest matters.
            by_shift: dict[int, _Route] = {}
            for route in routes:
                if route.old == len(before) and route.new == len(after):
                    return route
                # The next edit either deletes a line or inserts one.
                for old, new in ((route.old + 1, route.new), (route.old, route.new + 1)):
                    rival = by_shift.get(old - new)
                    fits = old <= len(before) and new <= len(after)
                    if fits and (rival is None or old > rival.old):
                        by_shift[old - new] = _Route(old, new, earlier=route)
            routes = [_follow_equal_lines(before, after, route) for route in by_shift.values()]
            self._steps += sum(1 + route.equal for route in routes)
        return max(routes, key=lambda route: route.old + route.new)


def _follow_equal_lines(before: list[str], after: list[str], route: _Route) -> _Route:
    """The route, carried on over the matching lines that come next."""
    old, new = route.old, route.new
    while old < len(before) and new < len(after) and before[old] == after[new]:
        old += 1
        new += 1
    return _Route(old, new, old - route.old, route.earlier)


def _matches_on(route: _Route | None) -> list[Pair]:
    """The matching lines along a route, in order."""
    backward = []
    while route:
        backward += [(route.old - n, route.new - n) for n in range(1, route.equal + 1)]
        route = route.earlier
    return backward[::-1]


def _unique_pairs(before: list[str], after: list[str]) -> list[Pair]:
    """The lines that occur exactly once in each text, in the order of the old one."""
    old_counts, new_counts = Counter(before), Counter(after)
    new_positions = {line: n for n, line in enumerate(after)}
    return [
        (n, new_positions[line])
        for n, line in enumerate(before)
        if old_counts[line] == 1 and new_counts[line] == 1
    ]


def _longest_in_order(pairs: list[Pair]) -> list[Pair]:
    """The most pairs that are in the order of the new text too, found by patience sorting."""
    ends: list[Pair] = []  # For each length, the last pair of the chain that ends earliest.
    new_positions: list[int] = []  # Where each of those pairs is in the new text.
    previous: dict[Pair, Pair] = {}
    for pair in pairs:
        _, new = pair
        length = bisect_left(new_positions, new)
        if length:
            previous[pair] = ends[length - 1]
        if length == len(ends):
            ends.append(pair)
            new_positions.append(new)
        else:
            ends[length] = pair
            new_positions[length] = new
    chain = ends[-1:]
    while chain and chain[-1] in previous:
        chain.append(previous[chain[-1]])
    return chain[::-1]
