"""Ranked search over the skills that an agent may be given.

Skills are indexed in two SQLite FTS5 tables when they are first searched: HEAD has the name and
description, and WHOLE has the body too. A skill's score is a weighted sum of BM25 scores from both.
A word that no skill has is tried as the start of a word, and then as a misspelling.

A "term" here is a piece of an FTS5 query: `"word"`, `"two words"` or the prefix `"wor"*`.
"""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from skilldb.model.skill import Skill, SkillText, texts_of
from skilldb.serve import terms
from skilldb.serve.terms import prepared
from skilldb.store import fulltext
from skilldb.store.database import Database
from skilldb.store.fulltext import HEAD, WHOLE
from skilldb.store.store import Store
from skilldb.text import well_formed

_HEAD_WEIGHTS = (2.0, 1.0)  # Of the name and description.
_WHOLE_WEIGHTS = (6.0, 4.0, 1.0)  # Of the name, description and body.
# How much these add to a score, where the words' matches in WHOLE count as 1.
_HEAD_SHARE = 0.4
_PAIR_SHARE = 0.3  # For two words that stand together as in the query.

_MOST_WORDS = 48
_INDEXING_BATCH = 500
_SNIPPET_LENGTH = 160
_SHORTEST_STEM = 4  # Anything shorter is like too many words.
_FIRST_CJK_CHARACTER = "\u3040"


class Hit(NamedTuple):
    """A skill that matches a query, with a piece of its text that shows why. Higher is better."""

    skill: Skill
    score: float
    snippet: str


def search(
    store: Store, skills: list[Skill], query: str, limit: int, seal_ask: bool = False
) -> list[Hit]:
    """The best matches, each with a snippet.

    With `seal_ask`, a skill whose permission is `ask` counts as having no body, so that neither a
    snippet nor the fact of a match tells what the body says.
    """
    best = rank(store, skills, query, seal_ask)[:limit]
    bodies = _bodies([skill for skill, _ in best], seal_ask)
    words = _keywords(well_formed(query))
    hits = []
    for (skill, score), body in zip(best, bodies, strict=True):
        snippet = _snippet(skill.description, body, words)
        hits.append(Hit(skill, round(score, 3), snippet))
    return hits


def rank(
    store: Store, skills: list[Skill], query: str, seal_ask: bool = False
) -> list[tuple[Skill, float]]:
    """The skills that match, the best first. One whose name is the query comes before all."""
    query = well_formed(query)
    scores = store.lookup(partial(_scores, store, skills, query, seal_ask))
    top_score = max(scores, default=0.0)

    exact_name = query.strip().strip("\"'")
    folded_name = exact_name.casefold()
    hyphenated_name = re.sub(r"[\s_]+", "-", folded_name)
    matches = []
    for skill, score in zip(skills, scores, strict=True):
        if skill.name.casefold() in (folded_name, hyphenated_name):
            score = top_score + 1
            if skill.name == exact_name:
                score += 1
        if score:
            matches.append((skill, score))
    return sorted(matches, key=itemgetter(1), reverse=True)


def _keywords(query: str) -> list[str]:
    """The query's words. Stop words are left out, unless it has no others."""
    words = terms.words(query)
    keywords = [word for word in words if word not in terms.STOP_WORDS]
    return (keywords or words)[:_MOST_WORDS]


def _is_sealed(skill: Skill, seal_ask: bool) -> bool:
    return seal_ask and skill.permission == "ask"


def _body(text: SkillText) -> str:
    return str(json.loads(text.body))


def _bodies(skills: list[Skill], seal_ask: bool) -> Iterator[str]:
    for skill, body in zip(skills, map(_body, texts_of(skills)), strict=True):
        yield "" if _is_sealed(skill, seal_ask) else body


def _key(skill: Skill, seal_ask: bool) -> str:
    """The skill's key in the search index, where a copy without the body has a key of its own."""
    if _is_sealed(skill, seal_ask):
        return fulltext.key(skill.sha256, skill.name + "\n(sealed)")
    return fulltext.key(skill.sha256, skill.name)


def _scores(
    store: Store, skills: list[Skill], query: str, seal_ask: bool, database: Database
) -> list[float]:
    """Each skill's score, which is 0 for no match. Skills not yet in the search index are added."""
    fulltext.require_sound(database)
    words = _keywords(query)
    if not words:
        return [0.0] * len(skills)
    quotations = re.findall(r'"([^"]+)"', query)
    keys = [_key(skill, seal_ask) for skill in skills]
    # This is a loop because another process may drop rows between our write and our read.
    while True:
        with database.reading():
            rows = fulltext.ids(database, keys)
            if None not in rows:
                scores = _scores_by_row(database, rows, words, quotations)
                return [scores.get(row, 0.0) for row in rows]
        missing = [skill for skill, row in zip(skills, rows, strict=True) if not row]
        _add_to_index(database, missing, seal_ask)


def _add_to_index(database: Database, skills: list[Skill], seal_ask: bool) -> None:
    for start in range(0, len(skills), _INDEXING_BATCH):
        batch = skills[start : start + _INDEXING_BATCH]
        documents = []
        for skill, body in zip(batch, _bodies(batch, seal_ask), strict=True):
            key = _key(skill, seal_ask)
            name = prepared(skill.name)
            description = prepared(skill.description)
            documents.append((key, name, description, prepared(body)))
        fulltext.add(database, documents)


def _scores_by_row(
    database: Database, rows: list[int | None], words: list[str], quotations: list[str]
) -> dict[int | None, float]:
    """The scores of those `rows` of the search index that match."""
    row_set = frozenset(rows)
    word_terms = []
    for word in dict.fromkeys(words):
        word_terms += _terms_for(database, word, row_set)
    pair_terms = [_term(first, second) for first, second in pairwise(words)]
    phrase_terms = [_term(*terms.words(text)) for text in quotations[:_MOST_WORDS]]

    # The user may not have finished the last word, even if some body has it as it stands.
    head_terms = list(word_terms)
    last = _term(words[-1])
    could_be_prefix = len(words[-1]) >= 3 and last in word_terms
    if could_be_prefix and not fulltext.occurs(database, HEAD, last, row_set):
        head_terms.append(last + "*")

    searches = [
        (HEAD, _HEAD_WEIGHTS, _HEAD_SHARE, head_terms),
        (WHOLE, _WHOLE_WEIGHTS, 1.0, word_terms + phrase_terms * 2),  # A quotation counts twice.
        (WHOLE, _WHOLE_WEIGHTS, _PAIR_SHARE, pair_terms),
    ]
    rows_json = json.dumps(rows)
    totals: dict[int | None, float] = {}
    for table, weights, share, wanted in searches:
        for row, score in fulltext.scores(database, table, wanted, weights, rows_json):
            totals[row] = totals.get(row, 0.0) + share * score
    return totals


def _term(*words: str) -> str:
    """The term that matches these words in a row."""
    return '"' + " ".join(words) + '"'


def _terms_for(database: Database, word: str, rows: frozenset[int | None]) -> list[str]:
    """What to search for: the word, or else the words that it begins, or else words like it."""
    exact = _term(word)
    prefix = exact + "*"
    # Scripts without spaces are indexed in pairs, so one character of them is always a prefix.
    is_half_a_pair = len(word) == 1 and word >= _FIRST_CJK_CHARACTER
    if not is_half_a_pair and fulltext.occurs(database, WHOLE, exact, rows):
        return [exact]
    if fulltext.occurs(database, WHOLE, prefix, rows):
        return [prefix]

    if len(word) < _SHORTEST_STEM or not word.isalpha():
        return []
    # A misspelling seldom changes the first letters, so look first at the stems that share them.
    for table, first_letters in ((HEAD, word[:1]), (WHOLE, word[:2]), (HEAD, "")):
        nearest = _nearest_stems(word, fulltext.vocabulary(database, table, first_letters))
        if nearest:
            return [_term(stem) + "*" for stem in nearest]
    return []


def _nearest_stems(word: str, stems: Sequence[str]) -> list[str]:
    """Up to two of the indexed stems that `word` may be a misspelling of."""
    import difflib

    # A stem lacks its word's ending, so up to four letters are dropped from ours, at a small cost.
    likeness: dict[str, float] = {}
    for dropped in range(5):
        length = len(word) - dropped
        if length < _SHORTEST_STEM:
            break
        start = word[:length]
        shortest = max(length - 1, _SHORTEST_STEM)
        candidates = [stem for stem in stems if shortest <= len(stem) <= length + 1]
        for stem in difflib.get_close_matches(start, candidates, n=2, cutoff=0.8):
            ratio = difflib.SequenceMatcher(None, stem, start).ratio()
            likeness[stem] = max(likeness.get(stem, 0.0), ratio - 0.02 * dropped)

    best = max(likeness.values(), default=0.0)
    good_enough = max(best - 0.03, 0.78)
    return [stem for stem, value in likeness.items() if value >= good_enough][:2]


def _snippet(description: str, body: str, words: list[str]) -> str:
    """A piece of the line with most of the query's words; the description if no line has more."""
    # A word less its last three letters stands in for its stem.
    stems = {word[: max(_SHORTEST_STEM, len(word) - 3)] for word in words}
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
