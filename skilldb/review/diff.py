"""What happens to the skills between two commits, read from git's objects."""

import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory

from skilldb import limits
from skilldb.audit.differences import Difference, compare, text_diff
from skilldb.audit.git import Git
from skilldb.discovery import agents
from skilldb.discovery.context import upward
from skilldb.discovery.header import parse
from skilldb.discovery.walk import ROOT, SKILL_FILE
from skilldb.errors import SkilldbError
from skilldb.lookup.view import Asker
from skilldb.review.blobs import read_blobs
from skilldb.review.commit import LINK, SUBMODULE, CommitTree, list_commit
from skilldb.review.gate import repository_root
from skilldb.text import decode

_NAMES_WORTH_A_SEARCH = 100


def diff(asker: Asker, base: str, head: str | None) -> list[Difference]:
    git = Git(repository_root(asker.context), asker.context.env)
    commits = _commits(git, base, head)
    with TemporaryDirectory(prefix="skilldb-") as scratch, ThreadPoolExecutor() as pool:
        listings = list(pool.map(lambda commit: list_commit(git, commit), commits))
        old, new = (
            CommitTree(os.path.join(os.path.realpath(scratch), side), git, blobs)
            for side, blobs in zip(("old", "new"), listings, strict=True)
        )
        changed = {path for path, _ in old.blobs.items() ^ new.blobs.items()}
        for path in changed:
            if any(
                path in tree.blobs and tree.blobs[path].mode == SUBMODULE for tree in (old, new)
            ):
                new.unseen_folders[path] = "it changed, so review it in its own repository"
        wanted = _files_that_matter(git, old, new, changed)
        manifests = []
        for tree, commit in zip((old, new), commits, strict=True):
            tree.copy_out(wanted)
            try:
                manifests.append(tree.manifest(contactable=()))
            except SkilldbError as error:
                raise SkilldbError(
                    str(error).replace(tree.root + os.sep, f"{commit[:12]}:")
                ) from None
    asker.warn(each for each in new.problems if each.unseen)
    differences = compare(*manifests)
    files = [list(_files_of(each, old, new)) for each in differences]
    return _with_authors(git, commits, _with_diffs(git, differences, files, old, new), files)


def _commits(git: Git, base: str, head: str | None) -> tuple[str, str]:
    """One revision, or `A...B`, compares from where the two parted, as a pull request does."""
    from_fork = head is None
    if head is None and (ends := re.fullmatch(r"(.*?)(\.\.\.?)(.*)", base)):
        base, head, from_fork = ends[1] or "HEAD", ends[3], ends[2] == "..."

    def fail(cause: str) -> SkilldbError:
        if git.attempt("rev-parse", "--is-shallow-repository") == "true":
            cause += "; this clone is shallow, so run `git fetch --unshallow` (fetch-depth: 0)"
        return SkilldbError(f"{git.folder}: {cause}")

    git.run("rev-parse", "--git-dir")  # So that a broken repository is not blamed on a revision.
    commits = []
    for revision in (base, head or "HEAD"):
        commit = git.attempt(
            "rev-parse", "-q", "--verify", "--end-of-options", revision + "^{commit}"
        )
        if not re.fullmatch("[0-9a-f]+", commit):
            raise fail(f"unknown revision '{revision}'")
        commits.append(commit)
    start = git.attempt("merge-base", *commits) if from_fork else commits[0]
    if not start:
        raise fail(f"'{base}' and '{head or 'HEAD'}' have no common commit")
    return start, commits[1]


def _files_that_matter(git: Git, old: CommitTree, new: CommitTree, changed: set[str]) -> set[str]:
    """Config files, the SKILL.md of each skill that is touched, and those of its namesakes."""
    markers = "|".join(re.escape(m) for agent in agents.every() for m in agent.markers)
    is_config = re.compile(rf"(?:^|/)(?:{markers})(?:/[^/]+)?$").search
    paths = old.blobs.keys() | new.blobs.keys()
    skills = {path for path in paths if path.endswith(SKILL_FILE)}
    dotted = (path for path in paths if path[0] == "." or "/." in path or "opencode" in path)
    configs = {path for path in dotted if path not in skills and is_config(path)}
    touched = {folder for path in changed for folder in upward(path)}
    wanted = {path for path in skills if os.path.dirname(path) in touched}

    for tree in (old, new):
        for link in tree.links:
            target = tree.resolve(link)
            if target is None:
                continue
            if link.endswith(SKILL_FILE):
                skills.add(target)
                wanted.add(target)
            elif link in configs:  # A config file or folder, or a source, by another name.
                configs.add(target)
                configs.update(p for p in tree.below(target) if "/" not in p[len(target) + 1 :])
            if target in touched or link in touched:
                wanted.update(os.path.join(folder, SKILL_FILE) for folder in upward(link)[1:])
    relinked = any(
        tree.blobs[p].mode == LINK for tree in (old, new) for p in changed & tree.blobs.keys()
    )
    if relinked or changed & configs:
        return configs | skills
    return configs | wanted | _namesakes(git, (old, new), wanted & skills, skills)


def _namesakes(
    git: Git, trees: tuple[CommitTree, CommitTree], touched: set[str], skills: set[str]
) -> set[str]:
    """At least the skills that share a name with a touched one, found without parsing them all."""
    own = {tree.blobs[path].id for tree in trees for path in touched if path in tree.blobs}
    names = {parse(data).name or "" for _, data in read_blobs(git, own, limits.SKILL_BYTES)}
    names |= {os.path.basename(os.path.dirname(path)) for path in touched}
    if not touched or len(names) > _NAMES_WORTH_A_SEARCH:
        return skills if touched else set()
    # However a header spells a name, its words are there in order, unless they are escaped.
    words = [
        re.findall(rb"[A-Za-z0-9\x80-\xff]+", os.fsencode(n.replace("\ufffd", " ")))
        for n in names
        if n
    ]
    spellings = (
        rb"(?:\\[a-zA-Z0]|[^A-Za-z0-9])+?".join(each) + rb"(?![A-Za-z0-9])" for each in words
    )
    patterns = [re.compile(pattern) for pattern in (rb"\\[xuU\r\n]", rb"\0", *spellings)]
    others = {trees[1].blobs[path].id for path in skills - touched if path in trees[1].blobs}
    matching = set()
    for blob, data in read_blobs(git, others, limits.SKILL_BYTES):
        end = data.find(b"\n---", data.find(b"---") + 3)
        head = data[:end] if end > 0 else data
        if any(pattern.search(head) for pattern in patterns):
            matching.add(blob)
    linked = {tree.resolve(link) for tree in trees for link in tree.links}
    return {
        path
        for path in skills & trees[1].blobs.keys()
        if trees[1].blobs[path].id in matching
        or os.path.basename(os.path.dirname(path)) in names
        or os.path.dirname(path) in linked  # Named by its link, where the folder gives the name.
    }


def _files_of(
    difference: Difference, old: CommitTree, new: CommitTree
) -> Iterator[tuple[str | None, str | None]]:
    """The real paths, before and after, of each file that the difference is about."""
    if difference.kind == "config":
        yield old.resolve(difference.path), new.resolve(difference.path)
    elif difference.kind != "winner" and difference.item:
        whole = difference.kind in ("added", "removed")
        names = sorted(difference.item.files) if whole else [f.path for f in difference.files]
        for name in names or [SKILL_FILE]:
            before = old.resolve(f"{difference.previous or difference.path}/{name}")
            after = new.resolve(f"{difference.path}/{name}")
            if name != ROOT:
                yield (
                    before if difference.kind != "added" else None,
                    after if difference.kind != "removed" else None,
                )


def _with_diffs(
    git: Git,
    differences: list[Difference],
    files: list[list[tuple[str | None, str | None]]],
    old: CommitTree,
    new: CommitTree,
) -> list[Difference]:
    def blob(tree: CommitTree, path: str | None) -> str:
        return tree.blobs[path].id if path in tree.blobs else ""

    # A config file holds keys that are not ours to show, and a removal needs no text.
    shown = [
        [pair for pair in pairs if blob(old, pair[0]) != blob(new, pair[1])]
        if each.kind not in ("config", "removed")
        else []
        for each, pairs in zip(differences, files, strict=True)
    ]
    ids = {
        blob(t, p)
        for pairs in shown
        for pair in pairs
        for t, p in zip((old, new), pair, strict=True)
    }
    contents = {"": b""} | dict(read_blobs(git, ids - {""}, limits.SKILL_BYTES))

    def patch(before: str | None, after: str | None) -> str:
        sides = contents[blob(old, before)], contents[blob(new, after)]
        texts = [decode(data)[0] for data in sides]
        if max(map(len, sides)) > limits.SKILL_BYTES or (
            any("\0" in text for text in texts) and not (after or "").endswith(SKILL_FILE)
        ):
            return f"{after or before}: binary or too large to show\n"
        labels = (
            f"a/{before}" if sides[0] else "/dev/null",
            f"b/{after}" if sides[1] else "/dev/null",
        )
        return text_diff(*texts, *labels)  # type: ignore[call-arg]

    return [
        each._replace(diff="".join(patch(*pair) for pair in pairs) or None)
        for each, pairs in zip(differences, shown, strict=True)
    ]


def _with_authors(
    git: Git,
    commits: tuple[str, str],
    differences: list[Difference],
    files: list[list[tuple[str | None, str | None]]],
) -> list[Difference]:
    """Name the last commit that touched each difference's files."""
    if not differences:
        return []
    form = "--format=%x00/%H %an <%ae>"  # No path starts with a slash.
    log = git.text("log", "-z", "--name-only", "--no-renames", "-c", form, "..".join(commits), "--")
    last: dict[str | None, tuple[int, str, str]] = {}
    commit = author = ""
    for position, word in enumerate(log.split("\0")):
        if word.startswith("/"):
            commit, _, author = word[1:].partition(" ")
        elif word:
            last.setdefault(word.removeprefix("\n"), (position, commit, author))
    named = []
    for each, pairs in zip(differences, files, strict=True):
        paths = [path for pair in pairs for path in pair] + [each.path, f"{each.path}/{SKILL_FILE}"]
        own = [last[path] for path in paths[:-2] if path in last]
        touches = own or [last[path] for path in paths if path in last]
        named.append(
            each._replace(commit=min(touches)[1], author=min(touches)[2]) if touches else each
        )
    return named
