"""Ranked search over the skills that an agent may be given: by words, and if set up by meaning."""

import re
from collections.abc import Callable
from operator import itemgetter
from typing import NamedTuple

from skilldb.model.problems import problem
from skilldb.model.skill import Skill
from skilldb.serve import lexical, model_files
from skilldb.serve.snippets import snippet
from skilldb.store.database import Database
from skilldb.store.store import Store
from skilldb.text import well_formed

_SHARE_OF_WORDS, _SHARE_OF_MEANING = 0.6, 0.4
_LEAST_COSINE = 0.35  # For a skill that has none of the query's words.


class Hit(NamedTuple):
    """A skill that matches a query, with a piece of its text that shows why. Higher is better."""

    skill: Skill
    score: float
    snippet: str


class Searcher(NamedTuple):
    """How to search."""

    store: Store
    model_folder: str | None  # Where the model would be. None is for words alone.
    # A skill whose permission is `ask` then counts as having no body, so that neither a snippet
    # nor the fact of a match tells what the body says.
    seal_ask: bool = False
    progress: Callable[[int, int], object] | None = None

    def search(self, skills: list[Skill], query: str, limit: int) -> list[Hit]:
        """The best matches, each with a snippet."""
        best = self.rank(skills, query)[:limit]
        bodies = lexical.bodies([skill for skill, _ in best], self.seal_ask)
        words = lexical.keywords(well_formed(query))
        hits = []
        for (skill, score), body in zip(best, bodies, strict=True):
            hits.append(Hit(skill, round(score, 3), snippet(skill.description, body, words)))
        return hits

    def rank(self, skills: list[Skill], query: str) -> list[tuple[Skill, float]]:
        """The skills that match, the best first. One whose name is the query comes before all."""
        query = well_formed(query)
        scores = self.store.lookup(lambda database: self._scores(database, skills, query))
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

    def _scores(self, database: Database, skills: list[Skill], query: str) -> list[float]:
        by_words = lexical.scores(database, skills, query, self.seal_ask)
        folder = self.model_folder
        # The model reads only the start of a whole task, and ranks worse there than words do.
        suits_model = 0 < len(lexical.keywords(query)) <= lexical.MOST_WORDS
        if not (folder and skills and suits_model and model_files.is_set_up(folder)):
            return by_words
        try:
            from skilldb.serve.semantic import model_in
        except ImportError:
            self.store.warn(problem("no-semantic-extra", folder))
            return by_words
        return _fused(by_words, model_in(folder).cosines(database, skills, query, self.progress))


def _fused(by_words: list[float], cosines: list[float]) -> list[float]:
    """Scores are fused, and not ranks, so that a clear winner of either kind stays one."""
    mean = sum(cosines) / len(cosines)
    best_words, best_lead = max(by_words) or 1.0, max(cosines) - mean
    fused = []
    for words, cosine in zip(by_words, cosines, strict=True):
        meaning = max(0.0, cosine - mean) / best_lead if best_lead > 0 else 1.0
        is_match = words > 0 or cosine >= _LEAST_COSINE
        fused.append(
            is_match * (_SHARE_OF_WORDS * words / best_words + _SHARE_OF_MEANING * meaning)
        )
    return fused
