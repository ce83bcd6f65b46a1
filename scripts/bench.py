"""Time skilldb beside its peers, and compare with the targets. See docs/performance.md.

Run it with the Python of an environment into which skilldb[mcp] was installed from a wheel.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from peers import OFFLINE, QUIET_OPENCODE
from skill_server import SkillServer

SHAPES = ("team", "monorepo", "flat")
SKILLDB = str(Path(sys.executable).with_name("skilldb"))
PEERS = ("opencode-1@npm:opencode-linux-x64@1.1.65", "openskills@1.5.0")
FOLDERS = {"0x0": ".zeroxzero", "opencode": ".opencode", "claude": ".claude"}
SETTLED = 3.2
WHOLE = ("scan --all", "doctor --all", "provenance", "copies", "export")
QUERY = "set up a deployment pipeline for my python service"

# For each shape, the most that a job may take: a multiple of the floor F, or of the peer O, or of
# L, the faster of the two listers.
TARGETS = {
    "show": ("1.3 F", "1.5 F", "2.5 F"),
    "list --json": ("1.3 F", "L / 2", "L / 4.5"),
    "no flag": ("1.5 F", "L / 1.6", "L / 3"),
    "debug skill": ("O / 12", "O / 10", "O / 15"),
    "after one edit": ("1.8 F", "L / 1.4", "L / 3"),
    "no database": ("O / 2", "O / 2", "O / 2.5"),
    **dict.fromkeys(
        ("search", "prompt", "prompt --for", "why", "cost"), ("2 F", "2.5 F", "O / 15")
    ),
    **dict.fromkeys(
        ("why, absent", "provenance NAME", "log", "where", "usage"), ("O / 2", "O / 3", "O / 6")
    ),
    **dict.fromkeys(WHOLE, ("O / 2", "1 O", "O / 4")),
    **{f"first {name}": ("1 O", "6 O", "2 O") for name in WHOLE},
    **dict.fromkeys(("lock", "verify"), ("O / 2", "1.3 O", "O / 2")),
    "diff": ("O / 3", "O / 2", "O / 8"),
}
MEMORY_MB = {"show": 60, "list --json": 60, "no flag": 60, "debug skill": 60}


class Job(NamedTuple):
    command: list[str]
    cwd: Path
    env: dict[str, str]
    before: Callable[[], object] | None = None
    status: int = 0


class Tree:
    def __init__(self, options: argparse.Namespace, shape: str, folder: str) -> None:
        self.root = options.work / f"{shape}-{options.seed}-x{options.scale}{folder}"
        if not (self.root / "facts.json").exists():
            shutil.rmtree(self.root, ignore_errors=True)
            more = ["--seed", str(options.seed), "--scale", str(options.scale)]
            maker = [sys.executable, options.make_tree, shape, self.root, "--config-dir", folder]
            subprocess.run([*maker, *more], check=True, stdout=subprocess.DEVNULL)
        facts = json.loads((self.root / "facts.json").read_text())
        self.cwd, self.name, self.count = Path(facts["cwd"]), facts["name"], facts["in_effect"]
        self.repo = self.root / "repo"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.root / "home")}
        self.env |= QUIET_OPENCODE

    def git(self, *arguments: str) -> None:
        identity = [
            "-c",
            "user.name=bench",
            "-c",
            "user.email=bench@example.com",
            "-c",
            "gc.auto=0",
        ]
        command = ["git", *identity, *arguments]
        subprocess.run(command, cwd=self.repo, check=True, stdout=subprocess.DEVNULL)


def _remove(file: Path) -> None:
    file.unlink(missing_ok=True)


def run(job: Job, output: Path) -> tuple[float, float]:
    """Milliseconds and peak megabytes of one whole process."""
    if job.before:
        job.before()
    with output.open("wb") as out, output.with_suffix(".err").open("wb") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(job.command, cwd=job.cwd, env=job.env, stdout=out, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        elapsed = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != job.status:
        sys.exit(f"{job.command} failed: {output.with_suffix('.err').read_text()[-500:]}")
    return elapsed * 1000, usage.ru_maxrss / 1024


def measure(jobs: dict[str, Job], options: argparse.Namespace) -> dict[str, tuple[float, float]]:
    """Medians. The jobs take turns, so that drift in the machine's speed falls on all alike."""
    output = options.work / "output"
    for _ in range(min(2, options.runs)):
        for job in jobs.values():
            run(job, output)
    rounds = [{name: run(job, output) for name, job in jobs.items()} for _ in range(options.runs)]
    return {
        name: (statistics.median(r[name][0] for r in rounds), max(r[name][1] for r in rounds))
        for name in jobs
    }


def allowed(target: str, times: dict[str, tuple[float, float]]) -> float | None:
    words = target.split()
    base, factor = (words[0], 1 / float(words[2])) if "/" in words else (words[1], float(words[0]))
    return times[base][0] * factor if base in times else None


def peer_jobs(options: argparse.Namespace, shape: str) -> dict[str, Job]:
    floor = [sys.executable, "-c", "import click, sqlite3, json"]
    jobs = {"F": Job(floor, options.work, {})}
    if options.no_peers:
        return jobs
    modules = options.work / "peers/node_modules"
    if not modules.exists():
        subprocess.run(
            ["npm", "install", "--silent", "--prefix", modules.parent, *PEERS], check=True
        )
    opencode, claude = Tree(options, shape, ".opencode"), Tree(options, shape, ".claude")
    debug = [*OFFLINE, str(modules / "opencode-1/bin/opencode"), "debug", "skill"]
    listing = [*OFFLINE, str(modules / ".bin/openskills"), "list"]
    gh = [*OFFLINE, options.gh, "skill", "list", "--agent", "claude-code"]
    return jobs | {
        "openskills": Job(listing, claude.repo, claude.env),
        "gh": Job([*gh, "--json", "skillName,path"], claude.repo, claude.env),
        "O": Job(debug, opencode.cwd, opencode.env),
    }


def crowd(options: argparse.Namespace, env: dict[str, str]) -> None:
    """Put twenty other repositories and a long history into the database."""
    small = argparse.Namespace(**vars(options) | {"scale": 1})
    model = Tree(small, "monorepo", ".zeroxzero").repo / ".zeroxzero"
    for number in range(20):
        repo = options.work / "crowd" / str(number)
        if not repo.exists():
            shutil.copytree(model, repo / ".zeroxzero")
            (repo / ".git").mkdir()
        for _ in range(3):
            for file in repo.glob(".zeroxzero/skills/*/SKILL.md"):
                with file.open("a") as stream:
                    stream.write(f"{number}\n")
            for command in (["scan"], ["search", "deploy"]):
                run(Job([SKILLDB, *command], repo, env), options.work / "output")


def bench_shape(options: argparse.Namespace, shape: str, server: SkillServer) -> int:
    tree = Tree(options, shape, FOLDERS[options.agent])
    database, fresh = options.work / "index.db", options.work / "fresh.db"
    database.unlink(missing_ok=True)
    env = tree.env | {"SKILLDB_DB": str(database), "SKILLDB_AGENT": options.agent}
    if options.remote:
        env["ZEROXZERO_CONFIG"] = str(options.work / "remote.yaml")
        Path(env["ZEROXZERO_CONFIG"]).write_text(f"skills:\n  urls: [{server.url}]\n")
    if options.crowd:
        crowd(options, env)

    def job(*arguments: str, before: Callable[[], object] | None = None) -> Job:
        return Job([SKILLDB, *arguments], tree.cwd, env, before)

    run(job("list", "--json"), options.work / "output")
    # Read as lines: a child's peak memory counts from this process's, which must stay small.
    with (options.work / "output").open() as lines:
        count = sum(1 for _ in lines)
    assert count == tree.count + 100 * options.remote, "skilldb gave a wrong answer"
    skills = tree.repo / FOLDERS[options.agent] / "skills"
    edited = skills / min(os.listdir(skills)) / "SKILL.md"

    def edit() -> None:
        with edited.open("a") as stream:
            stream.write("An edit.\n")

    claude = Tree(options, shape, FOLDERS["claude"])  # With no choice, all agents answer there.
    unchanged = {
        "show": job("show", tree.name),
        "list --json": job("list", "--json"),
        "no flag": Job(
            [SKILLDB, "list", "--json"], claude.cwd, claude.env | {"SKILLDB_DB": str(database)}
        ),
        "debug skill": job("debug", "skill"),
        "search": job("search", QUERY),
        "prompt": job("prompt"),
        "prompt --for": job("prompt", "--budget", "16000", "--for", QUERY),
        "why": job("why", tree.name),
        "why, absent": job("why", "no-such-skill")._replace(status=1),
        "cost": job("cost", "--json"),
        "provenance NAME": job("provenance", tree.name),
        "usage": job("usage"),
        "log": job("log"),
        "where": job("where", str(edited)),
        **{name: job(*name.split()) for name in WHOLE},
        "lock": job("lock"),
        "verify": job("verify"),
        "diff": job("diff", "HEAD~1"),
    }
    if options.everything:
        more = ["list", "permissions", "shadows --all", "agents", "scan", "remote status"]
        more += ["remote refresh", "db upgrade"]
        more += ["export --format=csv", "export --format=cyclonedx", "export --format=html"]
        more += ["where --text=kubernetes", "where --name=skill-1", f"where --like={edited}"]
        more += ["db status", "db check", "db gc", f"log {tree.name} -p"]
        unchanged |= {
            " ".join(text.split()[:2]).split("=/")[0]: job(*text.split()) for text in more
        }
        unchanged["sql"] = job("sql", "SELECT source, count(*) FROM effective_skills GROUP BY 1")
        copy = options.work / "copy.db"
        unchanged["db backup"] = job("db", "backup", str(copy), before=partial(_remove, copy))
    last = {}  # These are slow, or clear the search index, and so come after the rest.
    changing = {
        "after one edit": job("list", "--json", before=edit),
        "no database": job("--db", str(fresh), "list", "--json", before=partial(_remove, fresh)),
    }
    for name in WHOLE:
        last[f"first {name}"] = job(
            "--db", str(fresh), *name.split(), before=partial(_remove, fresh)
        )
    if options.everything:
        last["db rebuild"] = job("db", "rebuild")
    if options.remote:
        del changing["no database"]  # That would be a first fetch, which has a line of its own.
    if not (tree.repo / ".git/index").exists():
        tree.git("add", "-A")
        tree.git("commit", "-qm", "Start")
        edit()
        tree.git("commit", "-qam", "Edit one skill")
        tree.git("repack", "-adq")
    peers = peer_jobs(options, shape)
    os.sync()
    time.sleep(SETTLED)

    print(f"\n{shape}: {tree.count:,} skills in effect")
    print(f"{'job':<20}{'ms':>8}{'MB':>6}{'target':>9}{'ms':>7}{'ratio':>7}")
    missed = 0
    for group in (unchanged, changing, last):
        chosen = {name: each for name, each in group.items() if name in (options.only or group)}
        times = measure(peers | chosen, options) if chosen else {}
        if "gh" in times:
            times["L"] = min(times["gh"], times["openskills"])
        for name, (elapsed, memory) in times.items():
            target = TARGETS.get(name, (None,) * 3)[SHAPES.index(shape)]
            limit = allowed(target, times) if target else None
            line = f"{name:<20}{elapsed:8.1f}{memory:6.0f}"
            if limit and options.scale == 1:
                miss = elapsed > limit or memory > MEMORY_MB.get(name, 250)
                line += f"{target:>9}{limit:7.0f}{elapsed / limit:7.2f}{'  MISSED' * miss}"
                missed += miss
            print(line, flush=True)
    if "library" in (options.only or ["library"]):
        time.sleep(SETTLED)
        script = [sys.executable, Path(__file__).with_name("bench_library.py"), tree.name]
        script += ["--everything"] * options.everything
        missed += subprocess.run(script, cwd=tree.cwd, env=env).returncode
    print(f"database: {database.stat().st_size / 1e6:.1f} MB")
    return missed


def bench_first_fetch(options: argparse.Namespace, server: SkillServer) -> int:
    """What a first fetch adds to a run: 100 skills of 3 files, at 50 ms a request."""
    jobs = {}
    config = json.dumps({"skills": {"urls": [server.url]}})
    tools = [("skilldb", ".zeroxzero", "ZEROXZERO", [SKILLDB])]
    if not options.no_peers:
        tools.append(
            ("opencode", ".opencode", "OPENCODE", peer_jobs(options, "team")["O"].command[:3])
        )
    for name, folder, prefix, program in tools:
        tree, scratch = Tree(options, "team", folder), options.work / "fetched"
        command = [*program[-1:], "debug", "skill"]
        if name == "opencode":
            # It needs loopback here, so its other requests go to a proxy that is our own server.
            tree.env |= {"HTTPS_PROXY": server.url, "NO_PROXY": "127.0.0.1"}
        cache = tree.root / "home/.cache" / folder[1:] / "skills"
        env = tree.env | {"SKILLDB_DB": str(scratch / "index.db")}

        def forget(folders: tuple[Path, ...] = (cache, scratch)) -> None:
            for each in folders:
                shutil.rmtree(each, ignore_errors=True)

        jobs[name] = Job(command, tree.cwd, env, forget)
        with_url = env | {f"{prefix}_CONFIG_CONTENT": config}
        jobs[f"{name} + url"] = Job(command, tree.cwd, with_url, forget)
    times = measure(jobs, options)
    added = {name: times[f"{name} + url"][0] - times[name][0] for name, *_ in tools}
    missed = added["skilldb"] > added.get("opencode", 1500)
    figures = ", ".join(f"{name} {extra:.0f} ms" for name, extra in added.items())
    print(f"\nA first fetch adds: {figures}{'  MISSED' * missed}")
    return missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("make_tree", type=Path, help="the script that builds the workloads")
    parser.add_argument("work", type=Path, help="a folder for workloads and peers; it is reused")
    parser.add_argument("--shapes", nargs="*", choices=SHAPES, default=SHAPES)
    parser.add_argument("--only", nargs="+", help="these jobs, `library` or `fetch`")
    parser.add_argument("--agent", choices=FOLDERS, default="0x0")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=int, default=1)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--gh", default="gh", help="GitHub's CLI, 2.102 or later")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--remote", action="store_true", help="add a fresh remote source")
    parser.add_argument("--crowd", action="store_true", help=crowd.__doc__)
    parser.add_argument("--everything", action="store_true", help="also jobs without a target")
    options = parser.parse_args()
    options.work = options.work.resolve()
    options.work.mkdir(parents=True, exist_ok=True)

    server = SkillServer(delay=0.05)
    header = "---\nname: remote-{0}\ndescription: Remote skill {0}\n---\n"
    notes = {"notes.md": b"Notes.\n" * 500, "run.sh": b"true\n"}
    server.publish(
        {f"remote-{n}": {"SKILL.md": header.format(n).encode()} | notes for n in range(100)}
    )
    missed = sum(bench_shape(options, shape, server) for shape in options.shapes)
    if "fetch" in (options.only or ["fetch"]):
        missed += bench_first_fetch(options, server)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
