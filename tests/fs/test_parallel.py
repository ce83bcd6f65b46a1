import subprocess
import sys

import pytest
from world import ROOT, skill_text

PROGRAM = """
import os, pickle, sys, time
from skilldb.fs import parallel as sharing

fate, parent, dumps = sys.argv[1], os.getpid(), pickle.dumps
waiting, told = os.pipe()

def work(batch):
    if os.getpid() == parent:
        os.read(waiting, 1) if batch[-1] == 999 and fate != "unborn" else None
    elif batch[0] == 30:  # Three batches are sent by now.
        os.write(told, b".")
        if fate == "killed":
            os.kill(os.getpid(), 9)
        elif fate == "failing":
            raise MemoryError
        elif fate == "cut off":
            pickle.dumps = lambda result: (ended.append(1), dumps(result)[:-9])[1]
    elif ended:
        os._exit(0)
    return os.getpid() != parent, list(batch)

def refuse():
    raise BlockingIOError

ended, sharing.may_fork = [], True
os.fork = refuse if fate == "unborn" else os.fork
results = [result for _, result in sorted(sharing.share(work, range(1000), 10))]
print([n for _, batch in results for n in batch] == [*range(1000)], results[0][0])
"""


@pytest.mark.parametrize("fate", ["lives", "killed", "failing", "cut off", "unborn"])
def test_the_result_is_whole_whatever_happens_to_the_child(fate):
    done = subprocess.run([sys.executable, "-c", PROGRAM, fate], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (f"True {fate != 'unborn'}\n", "")


def test_a_shared_pass_records_what_the_library_alone_finds(world):
    for number in range(400):
        text = skill_text(f"s{number}", body=f"Body {number}\n")
        odd = {1: "no header", 2: text.replace("name:", "Name:"), 3: "x" * (5 << 20)}
        world.write(f"{ROOT}/s{number}/SKILL.md", odd.get(number % 200, text))
    alone = world.index(db=world.home / "alone.db")
    assert world.json("list", "--all") == [s.to_json() for s in alone.list(world.repo, all=True)]
    assert world.json("list") == [skill.to_json() for skill in alone.list(world.repo)]
    bodies = [skill.content for skill in alone.list(world.repo)]
    assert [each["content"] for each in world.json("debug", "skill")] == bodies
    world.run("db", "check")


def test_a_shared_search_for_an_absent_skill_misses_no_package(world):
    for number in range(1700):
        world.skill(f"other/{number}", "lost" if number % 800 == 0 else None)
    found = [
        world.short(each["location"]) for each in world.json("why", "lost", status=1)["absent"]
    ]
    assert found == ["other/0", "other/1600", "other/800"]


def test_a_ranking_made_during_the_check_is_dropped_after_a_change(world, settle):
    world.skill(f"{ROOT}/a")
    for number in range(8000):
        world.path(f"{ROOT}/{number}").mkdir()
    changes = {
        ("a",): lambda: None,
        ("b",): lambda: world.skill(f"{ROOT}/a", "b"),
        ("b", "c"): lambda: world.skill(f"{ROOT}/7999", "c"),
        ("b", "c", "d"): lambda: world.skill(f"~/{ROOT}/d"),
        ("c", "d"): world.path(f"{ROOT}/a/SKILL.md").unlink,
    }
    for names, change in changes.items():
        settle()
        world.names()  # Records settled stamps, without which nothing is ranked early.
        change()
        assert tuple(skill["name"] for skill in world.json("list")) == names
