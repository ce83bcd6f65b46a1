"""Measure search on a corpus folder, by words and with --model by meaning too."""

import argparse
import json
import shutil
import tarfile
import tempfile
from pathlib import Path

import skilldb
from skilldb.parse.header import parse

# In percent: right in first place, and in the top five. By words alone, and with the model.
TARGETS = {
    "queries.jsonl": ((55, 80), (66, 87)),
    "outside-queries.jsonl": ((64, 86), (67, 89)),
    "long tasks": ((87, 0), (87, 0)),
}
COPIES_OUTSIDE = "alirezarezvani"  # It has copies of the outside skills, so it is left out there.


def lines(path: Path) -> list[dict]:
    with path.open(encoding="utf-8") as stream:
        return [json.loads(line) for line in stream]


def lay_out(corpus: Path, repo: Path, with_outside: bool = False) -> None:
    """One skill for each distinct name; the last path in sorted order wins."""
    rows = sorted(lines(corpus / "expected.jsonl"), key=lambda row: row["path"])
    if with_outside:
        rows = [row for row in rows if not row["path"].startswith(COPIES_OUTSIDE)]
    winners = set({row["name"]: row["path"] for row in rows if row["loaded"]}.values())
    (repo / ".git").mkdir(parents=True)
    for name in ("skills", "outside")[: 1 + with_outside]:
        with tarfile.open(corpus / f"{name}.tar.xz") as archive:
            for number, member in enumerate(archive):
                is_outside = name == "outside" and member.name.endswith("/SKILL.md")
                if member.name in winners or is_outside:
                    folder = repo / ".zeroxzero/skills" / f"{'z' * is_outside}{number}"
                    folder.mkdir(parents=True)
                    (folder / "SKILL.md").write_bytes(archive.extractfile(member).read())


def lay_out_tasks(tasks: Path, repo: Path) -> list[dict]:
    """Add the skills of SkillsBench's tasks. A task's own skills are the right ones for it."""
    queries = []
    for task in sorted(tasks.glob("*/instruction.md")):
        names = []
        for file in sorted(task.parent.glob("environment/skills/*/SKILL.md")):
            folder = repo / ".zeroxzero/skills" / f"task-{file.parent.name}"
            folder.mkdir(exist_ok=True)
            shutil.copy(file, folder)
            names += filter(None, [parse(file.read_bytes()).name])
        if names:
            queries.append({"query": task.read_text(encoding="utf-8"), "relevant": names})
    return queries


def measure(index: skilldb.Index, repo: Path, queries: list[dict], lexical: bool) -> list[float]:
    first = top = 0
    for query in queries:
        hits = index.search(query["query"], repo, limit=5, lexical=lexical)
        are_right = [hit.skill.name in query["relevant"] for hit in hits]
        first += any(are_right[:1])
        top += any(are_right)
    return [100 * count / len(queries) for count in (first, top)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", type=Path, help="a folder that has the model's files")
    parser.add_argument("--tasks", type=Path, help="the tasks folder of a clone of SkillsBench")
    options = parser.parse_args()
    missed = False
    for name, targets in TARGETS.items():
        if name == "long tasks" and not options.tasks:
            continue
        with tempfile.TemporaryDirectory() as home, skilldb.Index(env={"HOME": home}) as index:
            repo = Path(home, "repo")
            lay_out(options.corpus, repo, with_outside=name.startswith("outside"))
            is_listed = name.endswith(".jsonl")
            queries = (
                lines(options.corpus / name) if is_listed else lay_out_tasks(options.tasks, repo)
            )
            if options.model:
                index.search_setup(options.model)
            for lexical, target in zip(
                (True, False)[: 1 + bool(options.model)], targets, strict=False
            ):
                first, top = measure(index, repo, queries, lexical)
                is_short = round(first) < target[0] or round(top) < target[1]
                how = "by words" if lexical else "with the model"
                scores = f"{first:.1f} / {top:.1f}{'  MISSED' * is_short}"
                print(f"{name:<23}{len(queries):<5}{how:<16}{scores}")
                missed |= is_short
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
