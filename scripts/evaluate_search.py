"""Measure search on a corpus folder: skills.tar.xz, expected.jsonl and queries.jsonl."""

import argparse
import json
import tarfile
import tempfile
from collections import defaultdict
from pathlib import Path

import skilldb


def lines(path: Path) -> list[dict]:
    with path.open(encoding="utf-8") as stream:
        return [json.loads(line) for line in stream]


def lay_out(corpus: Path, repo: Path) -> None:
    """One skill for each distinct name; the last path in sorted order wins."""
    rows = sorted(lines(corpus / "expected.jsonl"), key=lambda row: row["path"])
    winners = set({row["name"]: row["path"] for row in rows if row["loaded"]}.values())
    (repo / ".git").mkdir(parents=True)
    with tarfile.open(corpus / "skills.tar.xz") as archive:
        for number, member in enumerate(archive):
            if member.name in winners:
                folder = repo / ".zeroxzero/skills" / str(number)
                folder.mkdir(parents=True)
                (folder / "SKILL.md").write_bytes(archive.extractfile(member).read())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--queries", type=Path, help="another file of queries")
    parser.add_argument("--at-least", type=float, default=0.78)
    options = parser.parse_args()
    ranks: dict[str, list[int | None]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        repo = Path(scratch, "repo")
        lay_out(options.corpus, repo)
        with skilldb.Index(env={"HOME": scratch}, no_home=True) as index:
            for query in lines(options.queries or options.corpus / "queries.jsonl"):
                names = [hit.skill.name for hit in index.search(query["query"], repo)]
                rank = next(
                    (n for n, name in enumerate(names, 1) if name in query["relevant"]), None
                )
                ranks[query["kind"]].append(rank)
    ranks["all"] = [rank for kind in ranks.values() for rank in kind]
    for kind, found in ranks.items():
        top = sum(rank is not None and rank <= 5 for rank in found)
        mrr = sum(1 / rank for rank in found if rank) / len(found)
        print(f"{kind:<12} in the top 5: {top:3} of {len(found):<3}  MRR@10: {mrr:.2f}")
    return int(top / len(found) < options.at_least)


if __name__ == "__main__":
    raise SystemExit(main())
