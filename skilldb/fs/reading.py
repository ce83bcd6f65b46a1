"""Reading and hashing files that we did not write, which may be huge, or be pipes or devices.

`hashlib` is imported where it is used, since a lookup that finds nothing changed hashes nothing.
"""

import errno
import os
import stat

from skilldb import diskpath

# Without O_NONBLOCK, a file that has just become a pipe would hang the open.
_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_CHUNK = 1024 * 1024

# The errors which mean that nothing is at a path. Any other means that it cannot be seen.
ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)


class TooLargeError(OSError):
    """The file has more bytes than the caller's limit."""

    def __init__(self, limit: int) -> None:
        super().__init__(errno.EFBIG, f"the file is over the limit of {limit >> 20} MiB")


def _open(path: str) -> tuple[int, int]:
    """The descriptor and size of a regular file."""
    descriptor = os.open(path, _FLAGS)
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "not a regular file")
    return descriptor, status.st_size


def read_bytes(path: str, limit: int) -> bytes:
    """A regular file's content. Raises TooLargeError if it has more than `limit` bytes."""
    descriptor, size = _open(path)
    try:
        if size > limit:
            raise TooLargeError(limit)
        # Asking for one byte more shows, in the same call, whether the file has grown.
        data = os.read(descriptor, size + 1)
        while len(data) != size:
            more = os.read(descriptor, _CHUNK)
            if not more:
                break
            data += more
            if len(data) > limit:
                raise TooLargeError(limit)
        return data
    finally:
        os.close(descriptor)


def sha256(data: bytes) -> str:
    import hashlib

    return hashlib.sha256(data).hexdigest()


def hash_file(path: str) -> tuple[str, bool]:
    """The SHA-256 of a file of any size, and whether it holds a carriage return."""
    import hashlib

    descriptor, size = _open(path)
    chunk_size = min(max(size, 4096), _CHUNK)  # A small file needs no large buffer.
    digest = hashlib.sha256()
    has_cr = False
    try:
        while chunk := os.read(descriptor, chunk_size):
            digest.update(chunk)
            has_cr = has_cr or b"\r" in chunk
    finally:
        os.close(descriptor)
    return digest.hexdigest(), has_cr


def reason(error: OSError) -> str:
    """The cause of an error, worded to stand inside a sentence: "permission denied"."""
    cause = error.strerror or type(error).__name__
    if isinstance(error, TooLargeError):
        return cause  # Our own wording, whose "MiB" must keep its capitals.
    return cause.lower()


def names_in(folder: str) -> list[str]:
    """What is in a folder, sorted. Nothing if it cannot be listed."""
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def is_absent(path: str) -> bool:
    """Whether there is certainly nothing at a path. One that cannot be looked at may be there."""
    try:
        os.lstat(path)
    except OSError as error:
        return error.errno in ABSENT
    return False


def is_dangling(path: str) -> bool:
    return diskpath.islink(path) and not os.path.exists(path)
