"""The piece of a skill's text that shows why it matches."""

from skilldb.serve.terms import SHORTEST_STEM

_SNIPPET_LENGTH = 160
_MOST_WORDS = 48


def snippet(description: str, body: str, words: list[str]) -> str:
    """A piece of the line with most of the query's words; the description if no line has more."""
    # A word less its last three letters stands in for its stem.
    stems = {word[: max(SHORTEST_STEM, len(word) - 3)] for word in words[:_MOST_WORDS]}
    text = " ".join(description.split()) + "\n" + body
    lines = text.split("\n")
    lowered_lines = text.lower().split("\n")

    stem_counts = [0] * len(lines)
    for stem in stems:
        for number, line in enumerate(lowered_lines):
            if stem in line:
                stem_counts[number] += 1
    best = stem_counts.index(max(stem_counts))

    lowered = lowered_lines[best]
    positions = [lowered.index(stem) for stem in stems if stem in lowered]
    return _excerpt(lines[best], min(positions, default=0))


def _excerpt(line: str, position: int) -> str:
    """A piece of the line that has `position` in its first half, with an ellipsis at each cut."""
    start = 0
    earliest = position - _SNIPPET_LENGTH // 2
    if earliest > 0:
        word_start = line.rfind(" ", 0, position - _SNIPPET_LENGTH // 4) + 1
        start = max(word_start, earliest)
    end = start + _SNIPPET_LENGTH

    excerpt = " ".join(line[start:end].split())
    if start > 0:
        excerpt = "…" + excerpt
    if end < len(line):
        excerpt += "…"
    return excerpt
