"""Random changes to a repository. As a program, it makes one for each line that it is sent."""

import os
import random
import shutil
import sys
from contextlib import suppress
from pathlib import Path

PLACES = [".zeroxzero/skills", ".zeroxzero/skill", "pkg/.zeroxzero/skills", "pkg/vendor", "library"]
FOLDERS = [f"{place}/{name}" for place in PLACES for name in ("a", "b", "a/inner", "g/c")]


def text(dice):
    header = dice.choice(["description: Text"] * 8 + ["description: *bad", "descriptiox: Text"])
    return f"---\nname: n{dice.randrange(5)}\n{header}\n---\n{dice.randrange(10**6):06}\n"


def change(repo, dice):
    def some(paths):
        return repo / dice.choice(paths)

    def existing():
        return dice.choice(
            [f for p in FOLDERS if (f := repo / p / "SKILL.md").exists()] or [repo / "x/y"]
        )

    def create():
        folder = some(FOLDERS)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "SKILL.md").write_text(text(dice))

    def edit_in_disguise(file=None):
        file = file or existing()
        before = file.stat()
        file.write_text(text(dice))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    def edit_through_hard_link():
        twin = repo.parent / "twin"
        if twin.exists():
            edit_in_disguise(twin)
        if not twin.exists() or dice.random() < 0.3:
            twin.unlink(missing_ok=True)
            os.link(existing().resolve(), twin)

    def link():
        path, target = some(FOLDERS + PLACES[:2]), some(FOLDERS + PLACES)
        if dice.random() < 0.3:
            path, target = path / "SKILL.md", target / "SKILL.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink() or path.is_file():
            path.unlink()
        path.symlink_to(target)

    def swap_parents():
        one, other = dice.choice(
            [(".zeroxzero", "pkg/.zeroxzero"), ("pkg", "spare"), ("library", "pkg/vendor")]
        )
        for name in (one, other):
            (repo / name).mkdir(parents=True, exist_ok=True)
        (repo / one).rename(repo / "swapping")
        (repo / other).rename(repo / one)
        (repo / "swapping").rename(repo / other)

    def configure():
        file = some([".zeroxzero", "pkg/.0x0"]) / "config.yaml"
        file.parent.mkdir(parents=True, exist_ok=True)
        paths = dice.sample(["vendor", "../library", "../.zeroxzero/skills"], dice.randrange(3))
        file.write_text(f"skills: {{paths: {paths}}}")

    def toggle_git():
        marker = repo / "pkg/.git"
        marker.rmdir() if marker.exists() else marker.mkdir()

    action = dice.choice(
        [
            *[create] * 5,
            *[edit_in_disguise, edit_through_hard_link, link] * 2,
            lambda: (file := existing()).rename(file.with_name("OLD.md")),
            lambda: existing().rename(some(FOLDERS) / "SKILL.md"),
            lambda: existing().unlink(),
            lambda: existing().parent.rename(some(FOLDERS)),
            lambda: shutil.rmtree(some(FOLDERS + PLACES)),
            swap_parents,
            configure,
            toggle_git,
        ]
    )
    with suppress(OSError, RuntimeError):  # Many random changes do not apply to the tree as it is.
        action()
    (repo / "pkg").mkdir(exist_ok=True)


if __name__ == "__main__":
    chance = random.Random(int(sys.argv[2]))
    for _ in sys.stdin:
        change(Path(sys.argv[1]), chance)
        print(flush=True)
