"""Reading many git objects through one process."""

from collections.abc import Collection, Iterator
from tempfile import TemporaryFile

from skilldb.git.runner import Git, GitError

_CHUNK = 1024 * 1024


def read_blobs(
    git: Git, ids: Collection[str], limit: int | None = None, **env: str
) -> Iterator[tuple[str, bytes]]:
    """Each object's content. One over the limit is cut off just past it."""
    if not ids:
        return
    with TemporaryFile() as wanted:
        wanted.write("".join(f"{blob}\n" for blob in ids).encode())
        wanted.seek(0)
        with git.start("cat-file", "--batch", "--buffer", stdin=wanted, **env) as process:
            assert process.stdout
            for blob in ids:
                header = process.stdout.readline().split()
                if len(header) != 3:
                    raise GitError(f"{git.folder}: git does not have the object {blob}")
                size = int(header[2])
                data = process.stdout.read(size if limit is None else min(size, limit + 1))
                left = size + 1 - len(data)
                while left and (skipped := process.stdout.read(min(left, _CHUNK))):
                    left -= len(skipped)
                yield blob, data
