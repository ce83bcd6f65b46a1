"""How near in meaning a query is to each skill's name and description."""

import base64
from collections.abc import Callable
from functools import cache

import numpy
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from skilldb import diskpath
from skilldb.errors import SkilldbError
from skilldb.fs.reading import sha256
from skilldb.model.skill import Skill
from skilldb.serve.model_files import NETWORK, TOKENIZER
from skilldb.store import derived
from skilldb.store.database import Database

Vector = NDArray[numpy.float32]
Progress = Callable[[int, int], object]

_MOST_TOKENS = 256  # The model was trained on no more.
_MOST_CHARACTERS = 4000
_STORED_AT_ONCE = 100  # So a first search that is interrupted keeps most of its work.
_MOST_REMEMBERED = 50_000


class Model:
    def __init__(self, folder: str) -> None:
        try:
            network = diskpath.join(folder, NETWORK)
            self._session = onnxruntime.InferenceSession(network, None, ["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(diskpath.join(folder, TOKENIZER)).compile()
        except Exception:  # Neither library has a type of its own for this.
            raise SkilldbError(
                f"{folder}: the model is damaged; run `skilldb search --setup`"
            ) from None
        self._vectors: dict[str, Vector] = {}  # By text, for a process that searches again.

    def embed(self, text: str) -> Vector:
        """One text at a time: a quantised model's results depend on the rest of a batch."""
        tokens = self._tokenizer.encode(text[:_MOST_CHARACTERS], padding=None, truncation=None).ids
        *words, end_mark = tokens
        ids = numpy.array([[*words[: _MOST_TOKENS - 1], end_mark]], numpy.int64)
        inputs = {"input_ids": ids, "attention_mask": numpy.ones_like(ids)}
        (states,) = self._session.run(None, inputs | {"token_type_ids": numpy.zeros_like(ids)})
        mean: Vector = states[0].mean(axis=0)
        return mean / numpy.linalg.norm(mean)

    def cosines(
        self, database: Database, skills: list[Skill], query: str, progress: Progress | None
    ) -> list[float]:
        texts = [f"{skill.name.replace('-', ' ')}: {skill.description}" for skill in skills]
        if len(self._vectors) > _MOST_REMEMBERED:
            self._vectors = {}
        vectors = self._vectors
        by_hash = {sha256(text.encode()): text for text in texts if text not in vectors}
        for digest, stored in self._stored(database, by_hash, progress).items():
            half = numpy.frombuffer(base64.b64decode(stored), "<f2")
            vectors[by_hash[digest]] = half.astype(numpy.float32)
        cosines: list[float] = (
            numpy.array([vectors[text] for text in texts]) @ self.embed(query)
        ).tolist()
        return cosines

    def _stored(
        self, database: Database, by_hash: dict[str, str], progress: Progress | None
    ) -> dict[str, str]:
        found: dict[str, str] = {}

        def compute(missing: list[str]) -> dict[str, str]:
            if progress and len(missing) > _STORED_AT_ONCE:
                progress(len(found), len(by_hash))
            vectors = {digest: self.embed(by_hash[digest]) for digest in missing[:_STORED_AT_ONCE]}
            return {
                key: base64.b64encode(v.astype("<f2").tobytes()).decode()
                for key, v in vectors.items()
            }

        while waiting := by_hash.keys() - found.keys():
            found |= derived.values(database, "vector-1", waiting, compute)
        return found


@cache
def model_in(folder: str) -> Model:
    return Model(folder)
