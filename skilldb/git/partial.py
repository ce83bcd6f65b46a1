"""Partial clones, which fetch an object when it is first read: one request for each."""

from collections.abc import Collection, Iterable

from skilldb.git.runner import Git

_FETCH = (
    *("-c", "fetch.negotiationAlgorithm=noop", "-c", "gc.auto=0", "-c", "maintenance.auto=false"),
    *("fetch", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no"),
    *("--filter=blob:none", "--stdin", "--"),
)


class Supply:
    """Knows which files of some commits the clone lacks, and fetches many in one request."""

    def __init__(self, git: Git, commits: Iterable[str], offline: bool) -> None:
        self._git = git
        self._offline = offline
        self._remote = promising_remote(git)
        self.missing: set[str] = set()
        self.refused: set[str] = set()  # Those that were wanted while offline.
        if offline:
            git.env["GIT_ALLOW_PROTOCOL"] = ""  # Even a clone that lacks folders asks nobody.
        if self._remote:
            listed = git.text("rev-list", "--objects", "--no-walk", "--missing=print", *commits)
            self.missing = {line[1:] for line in listed.split("\n") if line.startswith("?")}

    def prefetch(self, ids: Collection[str]) -> None:
        """Fetch in one request what is likely to be read. Offline, nothing is missed yet."""
        if not self._offline:
            self.get(ids)

    def get(self, ids: Collection[str]) -> set[str]:
        """Those of the objects that can be read, once the missing ones are fetched."""
        lacking = self.missing.intersection(ids)
        if self._offline:
            self.refused |= lacking
            return set(ids) - lacking
        if lacking and self._remote:
            self._git.run(*_FETCH, self._remote, feed="\n".join(sorted(lacking)).encode() + b"\n")
            self.missing -= lacking
        return set(ids)


def promising_remote(git: Git) -> str | None:
    pattern = r"^(remote\..*\.promisor|extensions\.partialclone)$"
    for line in git.attempt("config", "--get-regexp", pattern).splitlines():
        key, _, value = line.partition(" ")
        if key == "extensions.partialclone":
            return value
        if value == "true":
            return key.removeprefix("remote.").removesuffix(".promisor")
    return None
