"""Spoil one file of a small real machine at a time, and run the commands that read it.

`fuzz.py` tries the readers alone. This follows a value through to the answer: each call must give
a result that can be printed, or one of skilldb's own errors.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from fuzz import mutated

import skilldb

SKILL = "---\nname: a\ndescription: About a\n---\nBody\n"
WRONG = [None, True, -1, 1e300, 2**70, "", "..", "/", "a\0b", "\ud800", "x" * 5000, [], [[]], {}]
TIME = "2026-03-01T10:00:00Z"
PLUGIN = "home/.claude/plugins/cache/m/p/1"

Calls = Callable[[skilldb.Index, Path], object]


def lines(*records: object) -> str:
    return "".join(json.dumps(record) + "\n" for record in records)


def plugins(index: skilldb.Index, repo: Path) -> object:
    return index.list(repo), index.doctor(repo), index.provenance(cwd=repo)


def gate(index: skilldb.Index, repo: Path) -> object:
    return plugins(index, repo), index.lock(repo)


def records(index: skilldb.Index, repo: Path) -> object:
    return index.provenance("a", repo), index.doctor(repo), index.export(cwd=repo)


def transcripts(index: skilldb.Index, repo: Path) -> object:
    return index.usage(repo)


def history(index: skilldb.Index, repo: Path) -> object:
    return index.log(cwd=repo), index.provenance("a", repo), index.where(name="a", cwd=repo)


def exports(_: skilldb.Index, repo: Path) -> object:
    database = repo.parent / "fleet.db"
    database.unlink(missing_ok=True)
    with skilldb.Fleet(database) as fleet:
        return fleet.add(repo.parent / "export.jsonl"), fleet.where(name="a"), fleet.report()


def samples(root: Path) -> dict[str, tuple[str, Calls]]:
    """Each file, with a sound content and the calls that read it."""
    repo, skill = str(root / "repo"), str(root / "repo/.agents/skills/a/SKILL.md")
    said = {"sessionId": "s", "cwd": repo, "timestamp": TIME}
    call = {"type": "tool_use", "id": "1", "name": "Skill", "input": {"skill": "a"}}
    entry = {"name": "k", "source": "./kit", "skills": ["./skills"], "strict": False}
    installed = {"scope": "user", "installPath": str(root / PLUGIN), "gitCommitSha": "0" * 40}
    known = {"source": {"source": "github", "repo": "o/m"}, "installLocation": f"{root}/home/m"}
    locked = {"source": "o/r", "sourceType": "github", "skillPath": "a", "computedHash": "0"}
    manifest = {"name": "k", "skills": "./skills", "hooks": "./h.json", "license": "MIT"}
    return {
        "repo/kit/.claude-plugin/plugin.json": (lines(manifest), gate),
        "repo/.claude-plugin/marketplace.json": (
            lines({"name": "own", "owner": {"name": "o"}, "plugins": [entry]}),
            gate,
        ),
        f"{PLUGIN}/.claude-plugin/plugin.json": (lines(manifest | {"name": "p"}), plugins),
        "home/.claude/plugins/installed_plugins.json": (
            lines({"version": 2, "plugins": {"p@m": [installed]}}),
            plugins,
        ),
        "home/.claude/plugins/known_marketplaces.json": (lines({"m": known}), plugins),
        "home/m/.claude-plugin/marketplace.json": (
            lines(
                {"name": "m", "owner": {"name": "o"}, "plugins": [{"name": "p", "source": "./p"}]}
            ),
            plugins,
        ),
        "home/.claude/settings.json": (lines({"enabledPlugins": {"p@m": True}}), plugins),
        "repo/skills-lock.json": (lines({"version": 1, "skills": {"a": locked}}), records),
        "repo/.agents/skills/a/.openskills.json": (
            lines({"repoUrl": "u", "subpath": "a"}),
            records,
        ),
        "repo/apm.lock.yaml": (
            lines({"dependencies": [{"repo_url": "o/r", "deployed_files": [".agents/skills/a"]}]}),
            records,
        ),
        "repo/agents.lock": ('[skills.a]\nsource = "path:x"\ncommit = "1"\n', records),
        "repo/skilldb.toml": (
            '[policy]\nforbid = ["shell"]\norigins = ["o/*"]\n[[ignore]]\npath = "a/**"\n',
            records,
        ),
        "home/.claude/projects/r/s.jsonl": (
            lines(
                said | {"type": "assistant", "message": {"content": [call]}},
                said
                | {"type": "user", "isMeta": True, "sourceToolUseID": "1"}
                | {"message": {"content": [{"text": "Base directory for this skill: /a\n"}]}},
            ),
            transcripts,
        ),
        "home/.copilot/session-state/s/events.jsonl": (
            lines(
                {"type": "session.start", "timestamp": TIME, "data": {"context": {"cwd": repo}}},
                {"type": "skill.invoked", "id": "1", "timestamp": TIME}
                | {"data": {"name": "a", "path": skill}},
            ),
            transcripts,
        ),
        "export.jsonl": ("", exports),
        "message": ("Add a\n\nCo-authored-by: Test <test@example.com>\n", history),
    }


def with_wrong_value(value: Any, dice: random.Random) -> Any:
    """The JSON value, with one part of it replaced."""
    if not isinstance(value, dict | list) or not value or dice.random() < 0.1:
        return dice.choice(WRONG)
    key = dice.choice(list(value)) if isinstance(value, dict) else dice.randrange(len(value))
    value[key] = with_wrong_value(value[key], dice)
    return value


def spoiled(text: str, dice: random.Random) -> bytes:
    if not text.startswith("{") or dice.random() < 0.3:
        return mutated(text.encode(), dice)
    values = [json.loads(line) for line in text.splitlines()]
    position = dice.randrange(len(values))
    values[position] = with_wrong_value(values[position], dice)
    return lines(*values).encode()


def commit(root: Path, env: dict[str, str], message: bytes) -> None:
    """Commit an edit with any bytes for a message, as `git commit` would not."""

    def git(*arguments: str, given: bytes = b"") -> str:
        options = {"cwd": root / "repo", "env": env, "input": given}
        return subprocess.check_output(["git", *arguments], **options).decode().strip()

    with open(root / "repo/.agents/skills/a/SKILL.md", "a") as file:
        file.write("More\n")
    git("add", "-A")
    author = b"T" + message[:20].translate(None, b"\n\0") + b" <t@example.com> 1700000000 +0000"
    parents = [f"parent {each}\n" for each in git("rev-list", "--all", "-1").split()]
    head = f"tree {git('write-tree')}\n{''.join(parents)}".encode()
    text = head + b"author " + author + b"\ncommitter " + author + b"\n\n" + message
    made = git("hash-object", "-w", "-t", "commit", "--literally", "--stdin", given=text)
    git("update-ref", "HEAD", made)


def write(file: Path, data: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data)


def run(root: Path, seed: int, inputs: int) -> None:
    env = {"PATH": os.environ["PATH"], "HOME": str(root / "home")}
    repo, files = root / "repo", samples(root)
    for folder in ("repo/.agents", "repo/kit", PLUGIN):
        write(root / folder / "skills/a/SKILL.md", SKILL.encode())
    for name, (text, _) in files.items():
        write(root / name, text.encode())
    subprocess.run(["git", "init", "-q", repo], env=env, check=True)
    commit(root, env, b"First\n")
    with skilldb.Index(env=env, offline=True, on_warning=str) as index:
        assert "p:a" in {skill.name for skill in index.list(repo)}, "the samples are not read"
        files["export.jsonl"] = (index.export(cwd=repo).text, exports)

    for name, (text, calls) in files.items():
        dice = random.Random(f"{seed} {name}")
        for _ in range(inputs):
            data = spoiled(text, dice)
            write(root / name, data)
            if calls is history:
                commit(root, env, data)
            with skilldb.Index(env=env, offline=True, on_warning=str) as index:
                try:
                    with suppress(skilldb.SkilldbError):
                        repr(calls(index, repo))
                except Exception as error:
                    error.add_note(f"{name} held {data[:2000]!r} ({len(data)} bytes)")
                    raise
        write(root / name, text.encode())
        print(f"{name}: {inputs} inputs", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--inputs", type=int, default=200, help="for each file")
    with tempfile.TemporaryDirectory() as scratch:
        run(Path(scratch).resolve(), **vars(parser.parse_args()))
