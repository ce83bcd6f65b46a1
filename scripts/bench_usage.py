"""Time `usage` on 2 GB of made-up Claude Code transcripts, with lines of very uneven length."""

import json
import os
import random
import sys
import tempfile
import time
from pathlib import Path

from bench import SETTLED, SKILLDB, Job, run
from skill_texts import write

FILES, BYTES_EACH = 1000, 2_000_000


def transcript(number: int, repo: Path, dice: random.Random) -> tuple[str, int]:
    """The text, and how many uses it has."""
    common = {"sessionId": str(number), "cwd": str(repo), "timestamp": "2027-01-01T12:00:00.000Z"}
    lines, size, uses = [], 0, 0
    while size < BYTES_EACH:
        text = 'Some "words", and\n code. ' * int(dice.paretovariate(1.2) * 10 % 40_000)
        records = [{"type": "user", "message": {"content": [{"type": "text", "text": text}]}}]
        if dice.random() < 0.003:
            uses += 1
            call = {"id": f"{number}-{uses}", "name": "Skill", "input": {"skill": "a"}}
            body = f"Base directory for this skill: {repo}/.claude/skills/a\n\n{text}"
            loaded = {"type": "user", "isMeta": True, "sourceToolUseID": call["id"]}
            records = [{"type": "assistant", "message": {"content": [call]}}]
            records.append(loaded | {"message": {"content": body}})
        for record in records:
            lines.append(json.dumps(record | common) + "\n")
            size += len(lines[-1])
    return "".join(lines), uses


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        home, dice, uses = Path(folder).resolve(), random.Random(1), 0
        write(home / "repo/.claude/skills/a/SKILL.md", "---\nname: a\ndescription: A\n---\n")
        for number in range(FILES):
            text, count = transcript(number, home / "repo", dice)
            write(home / f".claude/projects/p{number % 20}/{number}.jsonl", text)
            uses += count
        time.sleep(SETTLED)
        job = Job([SKILLDB, "usage", "--json"], home / "repo", {"HOME": folder, "PATH": os.defpath})
        for when in ("first", "again"):
            elapsed, memory = run(job, home / "output")
            print(f"{when}: {elapsed / 1000:.2f} s, {memory:.0f} MB")
        return int(json.loads((home / "output").read_text())["skills"][0]["uses"] != uses)


if __name__ == "__main__":
    sys.exit(main())
