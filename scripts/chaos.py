"""Run readers, scanners, refreshers and an editor at once, and kill them at random.

The editor only ever raises the version number in a skill's body. So an answer is right if each
version in it is at least what was complete when the lookup began, and at most what had been begun
when it ended. History is whole if every version that any lookup returned is in the log, once and
in order. Each use in a growing transcript must be stored exactly once.

Between rounds one block of the database is zeroed. The next round's processes then recover it, and
are killed as they do. Every log row that could still be read must be there at the end.
"""

import argparse
import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from skill_server import SkillServer

import skilldb
from skilldb.lookup.remotes import NEVER_FETCHED

SKILLDB = str(Path(sys.executable).with_name("skilldb"))
NAMES = [f"s{number}" for number in range(20)]
MAKE_NO_REQUEST = ("usage", "log", "provenance", "export")


@dataclass
class Report:
    kills: int = 0
    lookups: int = 0
    damages: int = 0
    faults: list[str] = field(default_factory=list)


def text(name: str, version: int) -> bytes:
    return f"---\nname: {name}\ndescription: About {name}\n---\n{version:09}\n".encode()


class Chaos:
    def __init__(self, root: Path, seed: int) -> None:
        self.repo, self.seed, self.goal = root / "repo", seed, (0, 0)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(root)}
        self.report, self.lock, self.over = Report(), threading.Lock(), threading.Event()
        self.begun = dict.fromkeys([*NAMES, "remote"], 0)
        self.complete = dict(self.begun)
        self.returned: set[tuple[str, int]] = set()
        self.database = root / ".local/state/skilldb/index.db"
        self.readable: set[tuple] = set()  # The log rows that the last damage left.
        self.server = SkillServer()
        self.server.publish({"remote": {"SKILL.md": text("remote", 0), "run.sh": b"true\n"}})
        for name in NAMES:
            (self.repo / ".zeroxzero/skills" / name).mkdir(parents=True)
            self.write(name, 0)
        self.git("init", "-q")
        self.git("add", "-A")
        self.git("commit", "-qm", "Add the skills")
        self.transcript = root / ".copilot/session-state/s/events.jsonl"
        self.transcript.parent.mkdir(parents=True)
        self.uses = 0
        self.record("session.start", context={"cwd": str(self.repo)})
        (self.repo / ".zeroxzero/config.yaml").write_text(
            f"skills: {{urls: ['{self.server.url}']}}"
        )

    def git(self, *arguments: str) -> None:
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *author, *arguments], cwd=self.repo, env=self.env, check=True)

    def record(self, kind: str, **data: object) -> None:
        event = {"type": kind, "id": str(self.uses), "timestamp": "2026-03-01T10:00:00Z"}
        with self.transcript.open("a") as file:
            file.write(json.dumps(event | {"data": data}) + "\n")

    def write(self, name: str, version: int) -> None:
        (self.repo / "draft").write_bytes(text(name, version))
        (self.repo / "draft").replace(self.repo / ".zeroxzero/skills" / name / "SKILL.md")

    def edit(self, dice: random.Random) -> None:
        while not self.over.wait(dice.random() * 0.4):
            name = dice.choice([*NAMES, "remote", "remote"])
            version = self.begun[name] = self.begun[name] + 1
            if name == "remote":  # Complete only once a refresh has fetched it.
                self.server.files["remote/SKILL.md"] = text(name, version)
            else:
                self.write(name, version)
                self.complete[name] = version

    def command(self, dice: random.Random, *arguments: str) -> bytes | None:
        """The output, or None if the process was killed or had no whole answer to give."""
        is_too_early = arguments[0] in MAKE_NO_REQUEST and not self.report.lookups
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen([SKILLDB, *arguments], cwd=self.repo, env=self.env, **pipes)
        doomed = self.report.kills < self.goal[0] and dice.random() < 0.5
        try:
            out, errors = process.communicate(timeout=dice.random() * 0.9 if doomed else 120)
        except subprocess.TimeoutExpired:
            process.kill()
            process.communicate()
            with self.lock:
                self.report.kills += 1
                self.report.faults += [] if doomed else [f"{arguments} hung"]
            return None
        if self.report.damages and b"changed since it was looked up" in errors:
            return None  # The damage took a text, and the editor the file: no answer is right.
        warnings = [line for line in errors.decode().splitlines() if "is damaged; " not in line]
        lacks_remote = len(warnings) == 1 and NEVER_FETCHED in warnings[0]
        if is_too_early and lacks_remote and process.returncode in (0, 3):
            return None  # Until a lookup has fetched the remote skill, saying so is right.
        if process.returncode or warnings:
            self.report.faults.append(f"{arguments}: exit {process.returncode}: {warnings[-3:]}")
            return None
        return out

    def judge(self, floor: dict[str, int], versions: dict[str, int]) -> None:
        right = all(floor[n] <= versions.get(n, -1) <= self.begun[n] for n in floor)
        with self.lock:
            self.report.lookups += 1
            self.returned.update(versions.items())
            if not right or len(versions) != len(floor):
                self.report.faults.append(f"wrong answer: {versions}, after {floor}")
            done = self.report.kills >= self.goal[0] and self.report.lookups >= self.goal[1]
        if done or self.report.faults:
            self.over.set()

    def read(self, dice: random.Random) -> None:
        while not self.over.is_set():
            floor = dict(self.complete)
            if out := self.command(dice, "debug", "skill"):
                self.judge(floor, {s["name"]: int(s["content"]) for s in json.loads(out)})

    def read_in_process(self, dice: random.Random) -> None:
        def warn(problem: skilldb.Problem) -> None:
            if problem.code != "database-damaged":
                self.report.faults.append(str(problem))

        with skilldb.Index(env=self.env, on_warning=warn) as index:
            while not self.over.wait(dice.random() * 0.08):
                floor = dict(self.complete)
                try:
                    self.judge(floor, {s.name: int(s.content) for s in index.list(self.repo)})
                except skilldb.SkilldbError as error:
                    if not (self.report.damages and "changed since" in str(error)):
                        raise

    def scan(self, dice: random.Random) -> None:
        while not self.over.is_set():
            self.command(dice, *dice.choice([["scan"], ["scan", "--all"], ["search", "about"]]))

    def trace(self, dice: random.Random) -> None:
        """The commands that store uses, git's history and a fleet, with new work for each."""
        export = str(self.repo.parent / "export.jsonl")
        while not self.over.is_set():
            self.uses += 1
            self.record("skill.invoked", name="s0")
            self.git("commit", "-qam", "Edit", "--allow-empty")
            self.command(dice, *dice.choice([["usage", "--json"], ["log"], ["provenance"]]))
            if self.command(dice, "export", "-o", export) is not None:
                self.command(dice, "fleet", "add", export)

    def refresh(self, dice: random.Random) -> None:
        while not self.over.is_set():
            published = int(self.server.files["remote/SKILL.md"].split()[-1])
            if self.command(dice, "remote", "refresh") is not None:
                with self.lock:
                    self.complete["remote"] = max(self.complete["remote"], published)

    def log_rows(self, numbers: range) -> set[tuple]:
        """The rows of the log that SQLite can read, each tried alone."""
        query = "SELECT id, event, name, sha256 FROM changes WHERE id = ? AND event LIKE '%_'"
        rows = set()
        with closing(sqlite3.connect(self.database)) as connection:
            for number in numbers:
                with suppress(sqlite3.Error):
                    rows.update(connection.execute(query, (number,)))
        return rows

    def damage(self, dice: random.Random) -> None:
        """Zero the first or last block of a page of the log, its passes, texts or their indexes."""
        with closing(sqlite3.connect(self.database)) as connection:
            (size,) = connection.execute("PRAGMA page_size").fetchone()
            (last,) = connection.execute("SELECT max(id) FROM changes").fetchone()
            tables = "'changes', 'passes', 'texts', 'sources', 'skills'"
            query = f"SELECT rootpage FROM sqlite_master WHERE tbl_name IN ({tables})"
            (page,) = dice.choice(connection.execute(query).fetchall())
        whole = self.log_rows(range(last + 1))
        with self.database.open("r+b") as file:
            file.seek((page - 1) * size + dice.choice([0, size - 4096]))
            file.write(bytes(4096))
        self.readable = whole & self.log_rows(range(last + 1))
        self.report.damages += 1

    def audit_recovery(self) -> None:
        with skilldb.Index(env=self.env) as index:
            index.db_rebuild()  # Damage where no command has looked is mended only now.
            self.report.faults += index.db_check()
        kept = self.log_rows(range(max(self.readable, default=(0,))[0] + 1))
        self.report.faults += [f"lost in a recovery: {row}" for row in self.readable - kept]

    def audit(self) -> None:
        query = (
            "SELECT name, content, previous_sha256, sha256"
            " FROM changes LEFT JOIN texts USING (sha256)"
            " WHERE name IS NOT NULL AND file IS NULL ORDER BY id"
        )
        with skilldb.Index(env=self.env) as index:
            rows = index.sql(query, self.repo).rows
            self.report.faults += index.db_check()
            index.usage(self.repo)
            (uses,) = index.sql("SELECT count(*) FROM uses", self.repo).rows[0]
        if uses != self.uses:
            self.report.faults.append(f"{uses} uses are stored, of {self.uses}")
        logged = {(name, int(content or -1)) for name, content, _, _ in rows}
        self.report.faults += [f"not in the log: {each}" for each in self.returned - logged]
        for name in self.begun:
            for before, after in pairwise(row for row in rows if row[0] == name):
                if after[2] != before[3] or int(after[1] or -1) <= int(before[1] or -1):
                    self.report.faults.append(f"the history breaks from {before} to {after}")

    def round(self, number: int, kills: int, lookups: int) -> None:
        """Run every role at once, until so many more kills and lookups are done."""
        self.goal = (self.report.kills + kills, self.report.lookups + lookups)
        self.over.clear()
        roles = [self.edit, self.read, self.read, self.read_in_process, self.scan]
        roles += [self.refresh, self.refresh, self.trace]
        with ThreadPoolExecutor(len(roles)) as pool:
            running = [
                pool.submit(role, random.Random(f"{self.seed} {number} {position}"))
                for position, role in enumerate(roles)
            ]
            for role in running:
                role.add_done_callback(lambda _: self.over.set())
            for role in running:
                role.result()


def run_chaos(root: Path, seed: int, kills: int, lookups: int, damages: int = 0) -> Report:
    chaos = Chaos(root, seed)
    chaos.round(0, kills, lookups)
    chaos.audit()
    dice = random.Random(seed)
    for number in range(1, damages + 1):
        chaos.damage(dice)
        chaos.round(number, kills=3, lookups=10)
        chaos.audit_recovery()
    chaos.server.stop()
    return chaos.report


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    defaults = {"--seed": 1, "--kills": 500, "--lookups": 10_000, "--damages": 50}
    for option, default in defaults.items():
        parser.add_argument(option, type=int, default=default)
    with tempfile.TemporaryDirectory() as scratch:
        result = run_chaos(Path(scratch), **vars(parser.parse_args()))
    done = f"{result.kills} kills, {result.lookups} lookups, {result.damages} damaged blocks"
    print(f"{done}, {len(result.faults)} faults")
    print(*result.faults[:20], sep="\n", end="\n" * bool(result.faults))
    sys.exit(bool(result.faults))
