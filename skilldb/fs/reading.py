"""Reading files that may be huge, or not files at all."""

import errno
import os
import stat

# Without O_NONBLOCK, a file that has just become a pipe would hang the open.
_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_CHUNK = 1024 * 1024

ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)


class TooLargeError(OSError):
    def __init__(self, limit: int) -> None:
        super().__init__(errno.EFBIG, f"the file is over the limit of {limit >> 20} MiB")


def _open(path: str) -> tuple[int, int]:
    descriptor = os.open(path, _FLAGS)
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "not a regular file")
    return descriptor, status.st_size


def read_bytes(path: str, limit: int) -> bytes:
    descriptor, size = _open(path)
    try:
        if size > limit:
            raise TooLargeError(limit)
        data = os.read(descriptor, size + 1)
        while len(data) != size and (more := os.read(descriptor, _CHUNK)):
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
    digest, has_cr = hashlib.sha256(), False
    try:
        while chunk := os.read(descriptor, min(max(size, 4096), _CHUNK)):
            digest.update(chunk)
            has_cr = has_cr or b"\r" in chunk
    finally:
        os.close(descriptor)
    return digest.hexdigest(), has_cr


def reason(error: OSError) -> str:
    return (error.strerror or type(error).__name__).lower().replace("mib", "MiB")
