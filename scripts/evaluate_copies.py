"""Plant altered copies among a corpus, and measure `copies` and `provenance --upstream`."""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from evaluate_search import lay_out

import skilldb

PLANTED, VERSIONS = 200, 5
SHORTEST_BODY = 200  # In characters. Less is no text to copy.


def split(text: str) -> tuple[str, list[str]]:
    """The header, and the paragraphs of the body."""
    end = text.index("\n", text.index("\n---") + 1) + 1
    return text[:end], text[end:].split("\n\n")


def filler(rng: random.Random, words: int) -> str:
    return " ".join(f"term{rng.randrange(5000)}" for _ in range(words))


def alter(text: str, way: int, rng: random.Random) -> str:
    head, paragraphs = split(text)
    position = rng.randrange(len(paragraphs))
    if way == 0:
        head = re.sub(r"(?m)^name:.*", f"name: copy-{rng.randrange(10**9)}", head)
    elif way == 1:
        return text.replace("\n", "\r\n")
    elif way == 2:
        options = {"break_long_words": False, "break_on_hyphens": False}
        paragraphs = [textwrap.fill(each, 60, **options) for each in paragraphs]
    elif way == 3:
        head = f"---\ndescription: {filler(rng, 30)}\nname: copy-{rng.randrange(10**9)}\n---\n"
    elif way == 4:
        paragraphs.insert(position, filler(rng, len(text.split()) // 6))
    else:
        del paragraphs[position : position + len(paragraphs) // 6]
    return head + "\n\n".join(paragraphs)


def write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())


def git(folder: Path, *arguments: str) -> str:
    identity = ["-c", "user.name=Example", "-c", "user.email=dev@example.com"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True).strip()


def of_copies(index: skilldb.Index, repo: Path, texts: dict[Path, str], seed: int) -> bool:
    def families() -> dict[str, frozenset[str]]:
        groups = [frozenset(c.skill.location for c in f.copies) for f in index.copies(cwd=repo)]
        return {location: group for group in groups for location in group}

    before, rng = families(), random.Random(seed)
    original_of = {}
    for number, (file, text) in enumerate(texts.items()):
        copy = repo / f".claude/skills/planted-{number}/SKILL.md"
        write(copy, alter(text, number % 6, rng))
        original_of[str(copy)] = str(file)
    after = families()
    found = sum(original in after.get(copy, ()) for copy, original in original_of.items())
    joined = 0
    for group in set(after.values()):
        originals = {original_of.get(location, location) for location in group}
        joined += len({before.get(each, each) for each in originals}) > 1
    print(f"copies: {found} of {len(texts)} found; {joined} families join unrelated skills")
    print(f"        {len(set(before.values()))} families in the corpus itself")
    return found >= 0.98 * len(texts) and not joined


def of_upstream(index: skilldb.Index, scratch: Path, texts: list[str], seed: int) -> bool:
    """Each commit adds a sentence to every skill, and a copy is taken of one version of each."""
    upstream, repo, rng = scratch / "upstream", scratch / "downstream", random.Random(seed)
    upstream.mkdir()
    (repo / ".git").mkdir(parents=True)
    git(upstream, "init", "-q")
    taken_at = [rng.randrange(VERSIONS) for _ in texts]
    commits = []
    for version in range(VERSIONS):
        for number, text in enumerate(texts):
            head, paragraphs = split(text)
            paragraphs[rng.randrange(len(paragraphs))] += f" {filler(rng, 8)}."
            text = texts[number] = head + "\n\n".join(paragraphs)
            write(upstream / f"skills/{number}/SKILL.md", text)
            if taken_at[number] == version:
                write(repo / f".claude/skills/{number}/SKILL.md", alter(text, number % 6, rng))
        git(upstream, "add", "-A")
        git(upstream, "commit", "-qm", f"Version {version}")
        commits.append(git(upstream, "rev-parse", "HEAD"))
    right = 0
    for row in index.provenance(cwd=repo, upstream=upstream):
        number = int(Path(row.skill.location).parent.name)
        wanted = (f"skills/{number}", commits[taken_at[number]])
        right += bool(row.upstream) and row.upstream[:2] == wanted
    print(f"upstream: the right commit for {right} of {len(texts)}")
    return right >= 0.95 * len(texts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        lay_out(options.corpus, scratch / "repo")
        files = sorted((scratch / "repo").rglob("SKILL.md"))
        random.Random(options.seed).shuffle(files)
        texts = {}
        for file in files:
            text = file.read_text(encoding="utf-8")
            if len(texts) < PLANTED and len("".join(split(text)[1])) >= SHORTEST_BODY:
                texts[file] = text
        with skilldb.Index(env={"HOME": folder, "PATH": os.environ["PATH"]}) as index:
            finds_copies = of_copies(index, scratch / "repo", texts, options.seed)
            finds_commits = of_upstream(index, scratch, list(texts.values()), options.seed)
    return int(not (finds_copies and finds_commits))


if __name__ == "__main__":
    sys.exit(main())
