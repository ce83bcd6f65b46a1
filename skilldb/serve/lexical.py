"""Scoring skills by the words of a query.

Skills are indexed in two SQLite FTS5 tables when they are first searched: HEAD has the name and
description, and WHOLE has the body too. A skill's score is a weighted sum of BM25 scores from both.
A word that no skill has is tried as the start of a word, and then as a misspelling.

A "term" here is a piece of an FTS5 query: `"word"`, `"two words"` or the prefix `"wor"*`.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import batched, pairwise
from typing import NamedTuple

from skilldb.model.skill import Skill, SkillText, texts_of
from skilldb.serve import terms
from skilldb.serve.terms import SHORTEST_STEM, prepared
from skilldb.store import fulltext
from skilldb.store.database import Database
from skilldb.store.fulltext import HEAD, WHOLE

_HEAD_WEIGHTS = (2.0, 1.0)  # Of the name and description.
_WHOLE_WEIGHTS = (6.0, 4.0, 1.0)  # Of the name, description and body.
# How much these add to a score, where the words' matches in WHOLE count as 1.
_HEAD_SHARE = 0.4
_PAIR_SHARE = 0.3  # For two words that stand together as in the query.

# Agents search with a whole task. Of one that is longer than this, the most telling words count.
MOST_WORDS = 64
_TASK_HEAD_SHARE = 0.8
_MOST_CHARACTERS = 20_000
# In a query of so few words, one of so many letters also finds the words that it begins.
_FEW_WORDS, _SHORTEST_PREFIX = 6, 8
_LONGEST_ENDING = 4
_INDEXING_BATCH = 500
_FIRST_CJK_CHARACTER = "\u3040"


def keywords(query: str) -> list[str]:
    """The query's words. Stop words are left out, unless it has no others."""
    words = terms.words(query[:_MOST_CHARACTERS])
    return [word for word in words if word not in terms.STOP_WORDS] or words


def _is_sealed(skill: Skill, seal_ask: bool) -> bool:
    return seal_ask and skill.permission == "ask"


def _body(text: SkillText) -> str:
    return str(json.loads(text.body))


def bodies(skills: Sequence[Skill], seal_ask: bool) -> Iterator[str]:
    for skill, body in zip(skills, map(_body, texts_of(skills)), strict=True):
        yield "" if _is_sealed(skill, seal_ask) else body


def _key(skill: Skill, seal_ask: bool) -> str:
    """The skill's key in the search index, where a copy without the body has a key of its own."""
    if _is_sealed(skill, seal_ask):
        return fulltext.key(skill.sha256, skill.name + "\n(sealed)")
    return fulltext.key(skill.sha256, skill.name)


def scores(database: Database, skills: list[Skill], query: str, seal_ask: bool) -> list[float]:
    """Each skill's score, which is 0 for no match. Skills not yet in the search index are added."""
    fulltext.require_sound(database)
    words = keywords(query)
    if not words:
        return [0.0] * len(skills)
    quotations = re.findall(r'"([^"]+)"', query)
    keys = [_key(skill, seal_ask) for skill in skills]
    # This is a loop because another process may drop rows between our write and our read.
    while True:
        with database.reading():
            rows = fulltext.ids(database, keys)
            if None not in rows:
                by_row = _scores_by_row(database, rows, words, quotations)
                return [by_row.get(row, 0.0) for row in rows]
        missing = [skill for skill, row in zip(skills, rows, strict=True) if not row]
        _add_to_index(database, missing, seal_ask)


def _add_to_index(database: Database, skills: list[Skill], seal_ask: bool) -> None:
    for batch in batched(skills, _INDEXING_BATCH):
        documents = []
        for skill, body in zip(batch, bodies(batch, seal_ask), strict=True):
            key = _key(skill, seal_ask)
            name = prepared(skill.name)
            description = prepared(skill.description)
            documents.append((key, name, description, prepared(body)))
        fulltext.add(database, documents)


class _Search(NamedTuple):
    """One query of the index, and how much its scores add to the total."""

    table: str
    share: float
    terms: list[str]


def _scores_by_row(
    database: Database, rows: list[int | None], words: list[str], quotations: list[str]
) -> dict[int | None, float]:
    """The scores of those `rows` of the search index that match."""
    if len(words) > MOST_WORDS:
        searches = _for_task(database, words)
    else:
        searches = _for_words(database, frozenset(rows), words, quotations)
    rows_json = json.dumps(rows)
    totals: dict[int | None, float] = {}
    for table, share, wanted in searches:
        weights = _HEAD_WEIGHTS if table == HEAD else _WHOLE_WEIGHTS
        for row, score in fulltext.scores(database, table, wanted, weights, rows_json):
            totals[row] = totals.get(row, 0.0) + share * score
    return totals


def _for_words(
    database: Database, rows: frozenset[int | None], words: list[str], quotations: list[str]
) -> list[_Search]:
    word_terms = []
    for word in dict.fromkeys(words):
        # So "postgres" finds "postgresql". In a longer query, that adds more noise than matches.
        may_go_on = len(word) >= _SHORTEST_PREFIX and len(words) <= _FEW_WORDS
        own = _terms_for(database, word, rows)
        word_terms += [_term(word) + "*"] if may_go_on and own == [_term(word)] else own

    # The user may not have finished the last word, even if some body has it as it stands.
    head_terms = list(word_terms)
    last = _term(words[-1])
    could_be_prefix = len(words[-1]) >= 3 and last in word_terms
    if could_be_prefix and not fulltext.occurs(database, HEAD, last, rows):
        head_terms.append(last + "*")
    phrase_terms = [_term(*terms.words(text)) for text in quotations[:MOST_WORDS]]
    return [
        _Search(HEAD, _HEAD_SHARE, head_terms),
        _Search(WHOLE, 1.0, word_terms + phrase_terms * 2),  # A quotation counts twice.
        _Search(WHOLE, _PAIR_SHARE, [_term(first, second) for first, second in pairwise(words)]),
    ]


def _for_task(database: Database, words: list[str]) -> list[_Search]:
    """A word tells the more, the more often the task has it and the fewer skills do."""
    counts = Counter(words)
    total, holders = fulltext.frequencies(database, WHOLE, [_term(word) for word in counts])
    telling = {}
    for word, held in zip(counts, holders, strict=True):
        if held:
            telling[word] = counts[word] * math.log(1 + (total - held + 0.5) / (held + 0.5))
    kept = sorted(telling, key=telling.__getitem__, reverse=True)[:MOST_WORDS]

    searches = []
    for count in {counts[word] for word in kept}:
        weight, own = 1 + math.log(count), [_term(word) for word in kept if counts[word] == count]
        searches += [_Search(HEAD, _TASK_HEAD_SHARE * weight, own), _Search(WHOLE, weight, own)]
    pairs = (pair for pair in dict.fromkeys(pairwise(words)) if set(pair).issubset(kept))
    return [*searches, _Search(WHOLE, _PAIR_SHARE, [_term(*pair) for pair in pairs][:MOST_WORDS])]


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

    if len(word) < SHORTEST_STEM or not word.isalpha():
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
    for dropped in range(_LONGEST_ENDING + 1):
        length = len(word) - dropped
        if length < SHORTEST_STEM:
            break
        start = word[:length]
        shortest = max(length - 1, len(word) - _LONGEST_ENDING, SHORTEST_STEM)
        candidates = [stem for stem in stems if shortest <= len(stem) <= length + 1]
        for stem in difflib.get_close_matches(start, candidates, n=2, cutoff=0.8):
            ratio = difflib.SequenceMatcher(None, stem, start).ratio()
            likeness[stem] = max(likeness.get(stem, 0.0), ratio - 0.02 * dropped)

    best = max(likeness.values(), default=0.0)
    good_enough = max(best - 0.03, 0.78)
    return [stem for stem, value in likeness.items() if value >= good_enough][:2]
