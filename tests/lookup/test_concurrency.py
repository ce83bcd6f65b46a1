"""An Index that several threads use, in a program that forks."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from world import ROOT, skill_text


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_during_another_threads_call_can_look_up(world):
    world.skill(f"{ROOT}/a")
    world.skill(f"busy/{ROOT}/b")
    over = threading.Event()

    def keep_writing():
        version = 0
        while not over.is_set():
            version += 1
            world.skill(f"busy/{ROOT}/b", body=str(version))
            index.list(world.path("busy"))

    def in_child(number):
        signal.alarm(20)
        world.skill(f"child{number}/{ROOT}/c")
        with world.index() as new:
            found = [each.get("c", world.path(f"child{number}")) for each in (index, new)]
        return all(found) and not world.warnings

    with world.index() as index, ThreadPoolExecutor(1) as pool:
        index.list(world.path("busy"))
        writer = pool.submit(keep_writing)
        statuses = []
        for number in range(12):
            if (child := os.fork()) == 0:
                try:
                    os._exit(0 if in_child(number) else 1)
                finally:
                    os._exit(2)
            statuses.append(os.waitpid(child, 0)[1])
        over.set()
        writer.result()
    assert statuses == [0] * 12


@pytest.mark.parametrize("closed_meanwhile", [False, True])
def test_a_wait_for_a_silent_server_blocks_no_other_thread(world, server, closed_meanwhile):
    asked, released = threading.Event(), threading.Event()
    server.publish({"far": {"SKILL.md": skill_text("far").encode()}})
    server.faults["index.json"] = lambda handler: (asked.set(), released.wait(), handler.serve())
    world.config("slow/.zeroxzero", urls=[server.url])
    world.skill(f"{ROOT}/near")
    with world.index() as index, ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(index.list, world.path("slow"))
        assert asked.wait(60)
        assert index.get("near", world.repo) and not waiting.done()
        if closed_meanwhile:
            index.close()
        released.set()
        assert [skill.name for skill in waiting.result()] == ["far", "near"]
    assert world.warnings == []
