"""Time `fleet add` and `fleet where` on SQLite and PostgreSQL. See docs/performance.md.

Each machine has 200 skills, drawn unevenly from a corpus, and one of them is its own.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import postgres_server
from evaluate_search import lay_out

import skilldb

SKILLDB = str(Path(sys.executable).with_name("skilldb"))
SKILLS_EACH = 200


def write_exports(corpus: Path, scratch: Path, machines: int, seed: int) -> list[Path]:
    lay_out(corpus, scratch / "repo")
    with skilldb.Index(env={"HOME": str(scratch)}) as index:
        header, *records, end = map(
            json.loads, index.export(cwd=scratch / "repo").text.splitlines()
        )
    skills = [record for record in records if record["type"] == "skill"]
    lines = [json.dumps(skill) for skill in skills]
    dice = random.Random(seed)
    (scratch / "exports").mkdir()
    for number in range(machines):
        popular_first = sorted(range(len(lines)), key=lambda n: dice.random() * (n + 50))
        digest = f"{dice.getrandbits(256):064x}"
        own = dice.choice(skills) | {"name": f"own-{number}", "location": "/own/SKILL.md"}
        own |= {"sha256": digest, "files": {"SKILL.md": digest}}
        text = [json.dumps(header | {"machine": f"m{number}"}), json.dumps(own)]
        text += [lines[position] for position in popular_first[: SKILLS_EACH - 1]]
        text.append(json.dumps(end | {"skills": SKILLS_EACH}))
        (scratch / f"exports/{number:05}.jsonl").write_text("\n".join(text) + "\n")
    return sorted(scratch.glob("exports/*"))


def seconds(work: Callable[[], object], runs: int = 1) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def parse_all(files: list[Path]) -> None:
    for file in files:
        for line in file.read_text().splitlines():
            json.loads(line)


def command(url: str, *arguments: object) -> Callable[[], object]:
    words = [SKILLDB, "-q", "fleet", "--url", url, *map(str, arguments)]
    return lambda: subprocess.run(words, check=True, stdout=subprocess.DEVNULL)


def bench(name: str, small: str, large: str, files: list[Path]) -> None:
    command(small, "add", *files[:10])()
    parsing = seconds(lambda: parse_all(files))
    adding = seconds(command(large, "add", files[0].parent))
    print(f"{name}: add {adding:.1f} s, json.loads {parsing:.1f} s, ratio {adding / parsing:.1f}")
    digest = json.loads(files[3].read_text().splitlines()[1])["sha256"]
    for what, arguments, keywords in (
        ("hash", [digest], {"sha256_or_file": digest}),
        ("name", ["--name", "own-3"], {"name": "own-3"}),
    ):
        few, many = (seconds(command(url, "where", *arguments), 9) for url in (small, large))
        line = f"  where, {what}: {few * 1000:.0f} ms and {many * 1000:.0f} ms"
        for url in (small, large):
            with skilldb.Fleet(url) as fleet:
                assert len(fleet.where(**keywords)) == 1
                line += f"; library {seconds(lambda: fleet.where(**keywords), 99) * 1000:.1f} ms"  # noqa: B023
        print(line)
    print(f"  report: {seconds(command(large, 'report')):.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--machines", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        files = write_exports(
            options.corpus, Path(folder).resolve(), options.machines, options.seed
        )
        os.sync()
        bench("SQLite", f"{folder}/small.db", f"{folder}/large.db", files)
        print(f"  size: {os.path.getsize(f'{folder}/large.db') / 1e6:.0f} MB")
        with postgres_server.server() as server:
            urls = [postgres_server.new_database(server, name) for name in ("small", "large")]
            bench("PostgreSQL", *urls, files)


if __name__ == "__main__":
    main()
