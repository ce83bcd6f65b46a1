"""Try each limit at its real size, just under and far over, with memory and time capped."""

import argparse
import gzip
import hashlib
import io
import json
import os
import resource
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from skill_server import SkillServer

from skilldb import limits
from skilldb.remote.listing import SCHEMA

SKILLDB = str(Path(sys.executable).with_name("skilldb"))
MEMORY_BYTES, SECONDS = 1 << 30, 120
HEAD = "---\nname: a\ndescription: b\n"
PLAIN = (HEAD + "---\n").encode()

Make = Callable[[Path, SkillServer, int], object]


def skill(repo: Path, text: str, depth: int = 1) -> Path:
    folder = repo.joinpath(".zeroxzero/skills", *"a" * depth)
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text(text)
    return folder


def header(extra: Callable[[int], str]) -> Make:
    return lambda repo, _, n: skill(repo, f"{HEAD}{extra(n)}\n---\n")


def padded_file(repo: Path, _: SkillServer, size: int) -> None:
    os.truncate(skill(repo, PLAIN.decode()) / "SKILL.md", size)


def config(repo: Path, _: SkillServer, size: int) -> None:
    skill(repo, PLAIN.decode())
    (repo / ".zeroxzero/config.yaml").write_text(
        "".join(f"k{n:07}: v\n" for n in range(size // 12))
    )


def folders(repo: Path, _: SkillServer, count: int) -> None:
    root = skill(repo, PLAIN.decode())
    for outer in range(count // 1000):
        os.mkdir(f"{root}/{outer}")
        for inner in range(999):
            os.mkdir(f"{root}/{outer}/{inner}")


def use(repo: Path, server: SkillServer) -> None:
    (repo / ".zeroxzero").mkdir()
    (repo / ".zeroxzero/config.yaml").write_text(f"skills: {{urls: ['{server.url}']}}")


def index(repo: Path, server: SkillServer, mebibytes: int) -> None:
    use(repo, server)
    server.publish({"a": {"SKILL.md": PLAIN}})
    body = gzip.compress(server.files["index.json"]) + gzip.compress(b" " * limits.MIB) * mebibytes
    server.faults["index.json"] = lambda reply: reply.reply(200, body, {"Content-Encoding": "gzip"})


def archive(repo: Path, server: SkillServer, sizes: list[int]) -> None:
    use(repo, server)
    packed = io.BytesIO()
    with (
        tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as tar,
        open("/dev/zero", "rb") as zeros,
    ):
        for name, size in [("SKILL.md", len(PLAIN)), *enumerate(sizes)]:
            member = tarfile.TarInfo(str(name))
            member.size = size
            tar.addfile(member, io.BytesIO(PLAIN) if name == "SKILL.md" else zeros)
    digest = "sha256:" + hashlib.sha256(packed.getvalue()).hexdigest()
    entry = {"name": "a", "type": "archive", "url": "a", "digest": digest}
    listed = json.dumps({"$schema": SCHEMA, "skills": [entry]}).encode()
    server.files = {"a": packed.getvalue(), "index.json": listed}


def slow(repo: Path, server: SkillServer, seconds: int) -> None:
    use(repo, server)
    server.publish({"a": {"SKILL.md": PLAIN}})
    server.faults["index.json"] = lambda reply: (server.stopped.wait(seconds), reply.serve())


# The words that name the limit, how to build the input, and the two sizes.
TRIALS: list[tuple[str, Make, int, int]] = [
    ("4 MiB", padded_file, limits.SKILL_BYTES, 1 << 36),
    ("128 KiB", header(lambda n: "x: " + "y" * n), limits.HEADER_BYTES - 40, 4_000_000),
    ("64 levels", header(lambda n: "x: " + "[" * n + "]" * n), 63, 60_000),
    ("10,000 nodes", header(lambda n: f"x: &a [{'1,' * 98}1]\ny: [{'*a,' * n}]"), 98, 40_000),
    ("config.yaml: cannot be read", config, limits.CONFIG_BYTES, 100_000_000),
    ("64 folders deep", lambda repo, _, n: skill(repo, PLAIN.decode(), n), 64, 500),
    ("32 MiB", index, 31, 10_000),
    ("256 MiB", lambda repo, server, n: archive(repo, server, [limits.MIB] * n), 255, 2000),
    ("10,000 files", lambda repo, server, n: archive(repo, server, [0] * n), 9999, 100_000),
    ("a lookup's wait", slow, 13, 1000),
]


def padded(path: str, start: str, end: str = "") -> Make:
    """A file below the home that is padded with spaces. Far over a limit, it is left sparse."""

    def make(repo: Path, _: SkillServer, size: int) -> None:
        skill(repo, PLAIN.decode())
        subprocess.run(["git", "init", "-q", repo], check=True)
        file = repo.parent / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if size < 1 << 30:
            file.write_text(start + end.rjust(size - len(start)))
        else:
            file.write_text(start)
            os.truncate(file, size)

    return make


def export(repo: Path, _: SkillServer, size: int) -> None:
    skill(repo, PLAIN.decode())
    subprocess.run(["git", "init", "-q", repo], check=True)
    env = {"HOME": str(repo.parent), "PATH": os.environ["PATH"]}
    subprocess.run([SKILLDB, "export", "-o", "../e.jsonl"], cwd=repo, env=env, capture_output=True)
    if size:
        os.truncate(repo.parent / "e.jsonl", size)


RECORD = padded("repo/skills-lock.json", '{"skills": {}', "}")
RULES = padded("repo/skilldb.toml", "[policy]\n")
MANIFEST = padded("repo/.claude/skills/p/.claude-plugin/plugin.json", '{"name": "p"', "}")
TRANSCRIPT = padded(
    ".claude/projects/r/s.jsonl",
    '{"type": "user", "sessionId": "s", "timestamp": "2026-01-01T00:00:00Z", "name": "Skill"',
    "}\n",
)
# The same for files that other commands read. Under the limit, the words must not appear.
OTHER_TRIALS: list[tuple[str, Make, int, int, str]] = [
    ("16 MiB", RECORD, limits.RECORD_BYTES, 1 << 36, "doctor"),
    ("4 MiB", RULES, limits.CONFIG_BYTES, 1 << 36, "doctor"),
    ("4 MiB", MANIFEST, limits.CONFIG_BYTES, 1 << 36, "doctor"),
    ("s.jsonl", TRANSCRIPT, limits.TRANSCRIPT_RECORD_BYTES - 1, 1 << 31, "usage"),
    ("256 MiB", export, 0, 1 << 36, "fleet add ../e.jsonl"),
]


def cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))


def attempt(words: str, make: Make, size: int, should_load: bool, command: str = "list") -> bool:
    server = SkillServer()
    with tempfile.TemporaryDirectory() as home:
        repo = Path(home, "repo")
        (repo / ".git").mkdir(parents=True)
        make(repo, server, size)
        start = time.perf_counter()
        done = subprocess.run(
            [SKILLDB, *command.split()],
            cwd=repo,
            env={"HOME": home, "PATH": os.environ["PATH"]},
            capture_output=True,
            text=True,
            timeout=SECONDS,
            preexec_fn=cap_memory,
        )
        elapsed = time.perf_counter() - start
    server.stop()
    loaded = done.stdout.startswith("a\t")
    right = loaded and not done.stderr if should_load else not loaded and words in done.stderr
    if command != "list":
        is_named = words in done.stdout + done.stderr
        right = done.returncode == 0 and not is_named if should_load else is_named
    verdict = "loads" if should_load else "is refused"
    fault = "" if right else f"  WRONG: {(done.stderr + done.stdout)[:300]}"
    print(f"{words:<28}{size:>16,} {verdict:<11}{elapsed:6.1f} s{fault}", flush=True)
    return right


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folders", action="store_true", help="also the million folders; slow")
    if parser.parse_args().folders:
        TRIALS.append(("1,000,000 folders", folders, 999_000, 1_500_000))
    results = [
        attempt(words, make, size, size == under, *command)
        for words, make, under, over, *command in [*OTHER_TRIALS, *TRIALS]
        for size in (under, over)
    ]
    sys.exit(not all(results))
