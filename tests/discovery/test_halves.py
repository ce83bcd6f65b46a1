import subprocess
import sys

import pytest

PROGRAM = """
import os, sys
from skilldb.discovery import halves

parent, done_here = os.getpid(), []

def work(items):
    if os.getpid() != parent and sys.argv[1] == "killed":
        os.kill(os.getpid(), 9)
    done_here.extend(items)
    return b"".join(items)

halves.may_fork = True
items = [b"%09d" % number for number in range(20_000)]
print(halves.in_halves(work, items) == b"".join(items), len(done_here))
"""


@pytest.mark.parametrize(("fate", "done_here"), [("lives", 10_000), ("killed", 20_000)])
def test_the_result_is_whole_whatever_happens_to_the_child(fate, done_here):
    done = subprocess.run([sys.executable, "-c", PROGRAM, fate], capture_output=True, text=True)
    assert done.stdout == f"True {done_here}\n"
