"""Reading the content of many git objects through one process."""

from collections.abc import Collection, Iterator
from tempfile import TemporaryFile
from typing import IO

from skilldb.git.runner import Git, GitError

_CHUNK = 1024 * 1024


def read_blobs(
    git: Git, ids: Collection[str], limit: int | None = None, **env: str
) -> Iterator[tuple[str, bytes]]:
    """Each id with its content. Content over the limit is cut to one byte more than the limit."""
    if not ids:
        return
    # The ids go through a file, since writing to a full pipe would wait for ever.
    with TemporaryFile() as wanted:
        wanted.write("".join(f"{blob}\n" for blob in ids).encode())
        wanted.seek(0)
        with git.start("cat-file", "--batch", "--buffer", stdin=wanted, env=env) as process:
            assert process.stdout
            for blob in ids:
                header = process.stdout.readline().split()  # The id, the type and the size.
                if len(header) != 3:
                    raise GitError(f"{git.folder}: git does not have the object {blob}")
                size = int(header[-1])
                kept = size if limit is None else min(size, limit + 1)
                data = process.stdout.read(kept)
                _discard(process.stdout, size - len(data) + 1)  # A newline follows the content.
                yield blob, data


def _discard(stream: IO[bytes], count: int) -> None:
    while count:
        chunk = stream.read(min(count, _CHUNK))
        if not chunk:
            return
        count -= len(chunk)
