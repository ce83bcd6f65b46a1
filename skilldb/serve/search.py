"""Ranked search over the skills that an agent may be given."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from skilldb.lookup.skill import Skill, Texts
from skilldb.serve import terms
from skilldb.serve.terms import prepared
from skilldb.store import fulltext
from skilldb.store.database import Database
from skilldb.store.fulltext import HEAD, WHOLE
from skilldb.store.store import Store
from skilldb.text import well_formed

# The weights of name, description and body in each table, and each table's share of a score.
_HEAD_WEIGHTS, _WHOLE_WEIGHTS = (2.0, 1.0), (6.0, 4.0, 1.0)
_HEAD_SHARE = 0.4
_PAIR_SHARE = 0.3  # For words that stand together as in the query.
_MOST_WORDS = 48
_INDEXING_BATCH = 500
_SNIPPET = 160


class Hit(NamedTuple):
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
    bodies = _bodies(Texts(store), [skill for skill, _ in best], seal_ask)
    words = _subject(terms.words(well_formed(query)))
    return [
        Hit(skill, round(score, 3), _snippet(skill.description, body, words))
        for (skill, score), body in zip(best, bodies, strict=True)
    ]


def _bodies(texts: Texts, skills: list[Skill], seal_ask: bool) -> Iterator[str]:
    for skill, body in zip(skills, texts.values("body", skills), strict=True):
        yield "" if seal_ask and skill.permission == "ask" else body


def _key(skill: Skill, seal_ask: bool) -> str:
    """The skill's key in the search index, where a copy without the body has a key of its own."""
    if seal_ask and skill.permission == "ask":
        return fulltext.key(skill.sha256, skill.name + "\n(sealed)")
    return fulltext.key(skill.sha256, skill.name)


def rank(
    store: Store, skills: list[Skill], query: str, seal_ask: bool = False
) -> list[tuple[Skill, float]]:
    """The skills that match, the best first. One whose name is the query comes before all."""
    query = well_formed(query)
    scores = store.lookup(partial(_scores, store, skills, query, seal_ask))
    top, typed = max(scores, default=0.0), query.strip().strip("\"'")
    loose = re.sub(r"[\s_]+", "-", typed.casefold())
    for n, skill in enumerate(skills):
        if skill.name == typed or skill.name.casefold() in (loose, typed.casefold()):
            scores[n] = top + 1 + (skill.name == typed)
    order = sorted((n for n, score in enumerate(scores) if score), key=lambda n: -scores[n])
    return [(skills[n], scores[n]) for n in order]


def _subject(words: list[str]) -> list[str]:
    return ([word for word in words if word not in terms.STOP_WORDS] or words)[:_MOST_WORDS]


def _scores(
    store: Store, skills: list[Skill], query: str, seal_ask: bool, database: Database
) -> list[float]:
    keys = [_key(skill, seal_ask) for skill in skills]
    words = _subject(terms.words(query))
    fulltext.require_sound(database)
    while words:
        with database.reading():
            ids = fulltext.ids(database, keys)
            if None not in ids:
                totals = _totals(database, ids, words, re.findall(r'"([^"]+)"', query))
                return [totals.get(row, 0.0) for row in ids]
        missing = [skill for skill, row in zip(skills, ids, strict=True) if not row]
        _index(database, Texts(store), missing, seal_ask)
    return [0.0] * len(skills)


def _index(database: Database, texts: Texts, skills: list[Skill], seal_ask: bool) -> None:
    for start in range(0, len(skills), _INDEXING_BATCH):
        batch = skills[start : start + _INDEXING_BATCH]
        documents = [
            (
                _key(skill, seal_ask),
                prepared(skill.name),
                prepared(skill.description),
                prepared(body),
            )
            for skill, body in zip(batch, _bodies(texts, batch, seal_ask), strict=True)
        ]
        fulltext.add(database, documents)


def _totals(
    database: Database, ids: list[int | None], words: list[str], quoted: list[str]
) -> dict[int | None, float]:
    present, among = frozenset(ids), json.dumps(ids)
    singles = [term for word in dict.fromkeys(words) for term in _forms(database, word, present)]
    pairs = [f'"{one} {two}"' for one, two in pairwise(words)]
    phrases = [f'"{" ".join(terms.words(text))}"' for text in quoted[:_MOST_WORDS]]
    last = f'"{words[-1]}"'
    # The last word may be unfinished even if some body has it as it stands.
    is_rare = len(words[-1]) >= 3 and not fulltext.occurs(database, HEAD, last, present)
    unfinished = [last + "*"] if last in singles and is_rare else []
    totals: dict[int | None, float] = {}
    for table, weights, share, searched in (
        (HEAD, _HEAD_WEIGHTS, _HEAD_SHARE, singles + unfinished),
        (WHOLE, _WHOLE_WEIGHTS, 1.0, singles + phrases * 2),
        (WHOLE, _WHOLE_WEIGHTS, _PAIR_SHARE, pairs),
    ):
        for row, score in fulltext.scores(database, table, searched, weights, among):
            totals[row] = totals.get(row, 0.0) + share * score
    return totals


def _forms(database: Database, word: str, present: frozenset[int | None]) -> list[str]:
    """What to search for: the word; if no skill has it, words it begins; or else near ones."""
    exact = f'"{word}"'
    # One character of a script without spaces begins the pairs that were indexed.
    for form in [exact + "*"] if len(word) == 1 and word >= "\u3040" else [exact, exact + "*"]:
        if fulltext.occurs(database, WHOLE, form, present):
            return [form]
    if len(word) < 4 or not word.isalpha():
        return []
    for table, start in ((HEAD, word[0]), (WHOLE, word[:2]), (HEAD, "")):
        if near := _nearest(word, fulltext.vocabulary(database, table, start)):
            return [f'"{stem}"*' for stem in near]
    return []


def _nearest(word: str, stems: Sequence[str]) -> list[str]:
    import difflib

    # A stem lacks the word's ending, so it is also compared with the word's beginning.
    likeness: dict[str, float] = {}
    for cut in range(len(word), max(4, len(word) - 4) - 1, -1):
        typed = word[:cut]
        fitting = [stem for stem in stems if abs(len(stem) - cut) <= 1 and len(stem) >= 4]
        for stem in difflib.get_close_matches(typed, fitting, n=2, cutoff=0.8):
            ratio = difflib.SequenceMatcher(None, stem, typed).ratio()
            likeness[stem] = max(likeness.get(stem, 0.0), ratio - 0.02 * (len(word) - cut))
    best = max(likeness.values(), default=0.0)
    return [stem for stem, value in likeness.items() if value >= max(best - 0.03, 0.78)][:2]


def _snippet(description: str, body: str, words: list[str]) -> str:
    """The line with most of the query's words in it; the description if none has more."""
    stems = {word[: max(4, len(word) - 3)] for word in words}
    text = f"{' '.join(description.split())}\n{body}"
    lines, lowered = text.split("\n"), text.lower().split("\n")
    found = [0] * len(lines)
    for stem in stems:
        for number in (n for n, line in enumerate(lowered) if stem in line):
            found[number] += 1
    best = found.index(max(found))
    first = min((at for stem in stems if (at := lowered[best].find(stem)) >= 0), default=0)
    start = lines[best].rfind(" ", 0, first - _SNIPPET // 4) + 1 if first > _SNIPPET // 2 else 0
    start = max(start, first - _SNIPPET // 2)
    piece = " ".join(lines[best][start : start + _SNIPPET].split())
    return ("…" if start else "") + piece + ("…" if len(lines[best]) > start + _SNIPPET else "")
