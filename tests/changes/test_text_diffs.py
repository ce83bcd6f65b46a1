import difflib
import random
import subprocess
import sys

import pytest
from world import ROOT

from skilldb.changes.text_diff import text_diff


def text_of(lines):
    return "".join(f"{line}\n" for line in lines)


def applied(folder, old, patch):
    (folder / "file").write_bytes(old.encode())
    subprocess.run(
        ["git", "apply", "--whitespace=nowarn"], input=patch.encode(), cwd=folder, check=True
    )
    return (folder / "file").read_bytes().decode()


@pytest.mark.parametrize("seed", range(60))
def test_a_diff_applies(world, seed):
    dice = random.Random(seed)
    kinds = dice.choice([2, 5, 50, 5000])
    before = [dice.randrange(kinds) for _ in range(dice.choice([0, 1, 8, 60, 900]))]
    after = list(before)
    for _ in range(dice.choice([1, 3, 200])):
        start = dice.randrange(len(after) + 1)
        after[start : start + dice.randrange(4)] = dice.choices(range(kinds), k=dice.randrange(4))
    old, new = (text_of(side) + dice.choice(["", "", "end", "\r"]) for side in (before, after))
    patch = text_diff(old, new, "a/file", "b/file")
    assert bool(patch) == (old != new)
    assert not patch or applied(world.repo, old, patch) == new


def hard_input(shape, size):
    dice, numbers = random.Random(1), list(range(size))
    return {
        "every other": (numbers, [n if n % 2 else f"{n}!" for n in numbers]),
        "repeated": (["x"] * size, ["x", "y"] * (size // 2)),
        "two kinds": (dice.choices("ab", k=size), dice.choices("ab", k=size)),
        "each twice": (numbers * 2, dice.sample(numbers * 2, size)),
        "reversed": (numbers, numbers[::-1]),
    }[shape]


@pytest.mark.parametrize(
    "shape", ["every other", "repeated", "two kinds", "each twice", "reversed"]
)
def test_the_work_is_bounded_whatever_the_input(world, shape):
    old, new = map(text_of, hard_input(shape, 6000))
    calls = 0

    def count(*_):
        nonlocal calls
        calls += 1
        assert calls < 10_000_000

    sys.setprofile(count)
    try:
        patch = text_diff(old, new, "a/file", "b/file")
    finally:
        sys.setprofile(None)
    assert applied(world.repo, old, patch) == new


def test_the_format_is_difflibs():
    before = [f"{n}\n" for n in range(30)]
    after = ["first\n", *before[:9], *before[11:20], "new\n", *before[21:]]
    expected = "".join(difflib.unified_diff(before, after, "a", "b"))
    assert text_diff("".join(before), "".join(after), "a", "b") == expected


def test_a_small_edit_among_many_repeated_lines_is_shown_small(world):
    lines = ["a", "b", "c"] * 10_000
    world.skill(f"{ROOT}/a", body=text_of(lines))
    world.names()
    world.skill(f"{ROOT}/a", body=text_of([*lines[:15_000], "run this", *lines[15_001:]]))
    patch = world.ask("log", patch=True)[0].diff
    assert "\n-a\n+run this\n" in patch and patch.count("\n") == 11
