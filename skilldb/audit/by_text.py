"""A value for each of many texts. Only the texts that have none stored yet are loaded."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import batched
from typing import Any

from skilldb.fs.parallel import share
from skilldb.store import derived
from skilldb.store.database import Database


def values_by_text[T](
    database: Database,
    kind: str,
    hashes: Collection[str],
    load: Callable[[Sequence[str]], Iterable[T]],
    compute: Callable[[T], Any],
    at_once: int = 1000,
    batch_size: int = 10,
) -> dict[str, Any]:
    """By hash. `load` gives the texts of some hashes, and `compute` the JSON value of one.

    Only `at_once` are loaded together, to bound memory. `batch_size` is as for `share`.
    """

    def of_batch(batch: Sequence[tuple[str, T]]) -> dict[str, Any]:
        return {digest: compute(text) for digest, text in batch}

    def of_missing(missing: list[str]) -> dict[str, Any]:
        found = {}
        for some in batched(missing, at_once):
            loaded = list(zip(some, load(some), strict=True))
            for _, values in share(of_batch, loaded, batch_size):
                found.update(values)
        return found

    return derived.values(database, kind, hashes, of_missing)
