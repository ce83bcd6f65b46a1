"""Time an open Index and the MCP server in the working directory. bench.py runs this."""

import asyncio
import os
import statistics
import sys
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from mcp import Client, StdioServerParameters

import skilldb

GET_MS = 0.02
FOLDERS = 1000
OTHERS = ("doctor", "lock", "verify", "remote_status", "remote_refresh")
OTHERS += ("db_status", "db_upgrade", "db_check", "db_gc", "db_rebuild")


def enough(times: list[float]) -> bool:
    return len(times) >= 9 and sum(times[2:]) > 3


def median_ms(call: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs + 2):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        if enough(times):
            break
    return statistics.median(times[2:]) * 1000


async def mcp_load_ms(name: str) -> float:
    program = str(Path(sys.executable).with_name("skilldb"))
    server = StdioServerParameters(command=program, args=["-q", "mcp"], env=dict(os.environ))
    times = []
    async with Client(server) as client:
        for _ in range(200):
            start = time.perf_counter()
            result = await client.call_tool("load_skill", {"name": name})
            times.append(time.perf_counter() - start)
            assert not result.is_error
            if enough(times):
                break
    return statistics.median(times) * 1000


def backup(index: skilldb.Index) -> None:
    with TemporaryDirectory() as folder:
        index.db_backup(f"{folder}/copy.db")


def get_in_turn_ms(index: skilldb.Index) -> float:
    """`get` over many folders in turn, once the index has been asked from each."""
    root = next(up for up in (Path.cwd(), *Path.cwd().parents) if (up / ".git").exists())
    name = index.list(root)[0].name
    # The packages first. A small repository has too few folders, and so repeats them.
    folders = [folder.parent for folder in root.glob("*/*/*/.*")]
    folders += [Path(folder) for folder, _, _ in islice(os.walk(root), FOLDERS)]
    turns = [str(folder) for folder in islice(cycle(folders), FOLDERS)]
    return median_ms(lambda: [index.get(name, folder) for folder in turns], 7) / FOLDERS


def main(name: str, everything: bool) -> int:
    with skilldb.Index() as index:
        assert index.get(name)
        get_ms = get_in_turn_ms(index)
        calls: dict[str, Callable[[], object]] = {
            **{method: getattr(index, method) for method in ("list", "permissions", "prompt")},
            **{method: getattr(index, method) for method in ("scan", "log", "shadows", "agents")},
            "check_permission": lambda: index.check_permission("README.md"),
            "search": lambda: index.search("review a pull request"),
            "why": lambda: index.why(name),
            "why (absent)": lambda: index.why("no-such-skill"),
            "provenance": lambda: index.provenance(name),
            "provenance (all)": index.provenance,
            **{method: getattr(index, method) for method in ("copies", "cost", "usage", "export")},
            "where": lambda: index.where("0" * 64),
            "sql": lambda: index.sql("SELECT count(*) FROM effective_skills"),
            "require": lambda: index.require(name),
            "watch (start)": index.watch,
            "diff": lambda: index.diff("HEAD~1"),
            "db_backup": lambda: backup(index),
            **{method: getattr(index, method) for method in OTHERS},
        }
        for method, call in calls.items() if everything else ():
            print(f"{'.' + method:<18}{median_ms(call, 1):8.2f}", flush=True)
    verdict = "  MISSED" * (get_ms > GET_MS)
    print(f"{'Index.get':<16}{get_ms:8.4f}{GET_MS:22.2f}{get_ms / GET_MS:7.2f}{verdict}")
    print(f"{'MCP load':<16}{asyncio.run(mcp_load_ms(name)):8.3f}")
    return int(get_ms > GET_MS)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], "--everything" in sys.argv))
