"""Finding what a folder holds in a sorted list of relative paths, without reading all of it."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence


def below(folder: str, paths: Sequence[str]) -> list[str]:
    start = bisect_left(paths, folder + "/")
    end = bisect_left(paths, folder + "0")  # "0" is the character after "/".
    return list(paths[start:end])


def at_or_below(path: str, paths: Sequence[str]) -> list[str]:
    itself = paths[bisect_left(paths, path) : bisect_right(paths, path)]
    return [*itself, *below(path, paths)]
