"""Unpacks a skill's .tar.gz or .zip as regular files, inside its folder and within the limits."""

import gzip
import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from typing import IO

from skilldb import limits
from skilldb.remote.budget import Budget
from skilldb.remote.cache import on_disk
from skilldb.remote.members import LONGEST_PATH, Members
from skilldb.remote.state import RemoteError


def unpack(archive: str, folder: str) -> None:
    """Unpack into an empty folder. A link becomes a copy of what it leads to."""
    with open(archive, "rb") as file:
        is_zip = file.read(2) == b"PK"
    members = Members()
    try:
        if is_zip:
            _unzip(archive, folder, members)
        else:
            _untar(archive, folder, members)
    except tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error:
        raise RemoteError("the archive is not a valid .tar.gz or .zip") from None
    except EOFError, RuntimeError, ValueError:
        raise RemoteError("the archive is cut off, encrypted or malformed") from None
    # Links come last, because one may lead to a member that comes after it.
    for original, copy in members.copies():
        with open(on_disk(folder, original), "rb") as file:
            _write(file, on_disk(folder, copy), os.fstat(file.fileno()).st_mode)


class _BoundedStream:
    """Limits what tarfile reads, as it would load a header of any size into memory."""

    def __init__(self, stream: gzip.GzipFile) -> None:
        self._stream = stream
        self.allow(0)

    def allow(self, size: int) -> None:
        """Allow `size` bytes of a file's content, and the next member's header."""
        self._budget = Budget(size + limits.MIB, "a header in the archive")

    def read(self, size: int) -> bytes:
        self._budget.spend(size)
        return self._stream.read(size)


def _untar(archive: str, folder: str, members: Members) -> None:
    with gzip.open(archive) as stream:
        bounded = _BoundedStream(stream)
        # Without `encoding`, the members' names would depend on the locale.
        with tarfile.open(fileobj=bounded, mode="r|", encoding="utf-8") as tar:  # type: ignore[call-overload]
            for member in tar:
                bounded.allow(0)
                if member.isdir():
                    members.add_folder(member.name)
                elif member.issym() or member.islnk():
                    members.add_link(member.name, member.linkname, is_hard=member.islnk())
                elif member.isfile():
                    path = members.add_file(member.name, member.size)
                    bounded.allow(member.size)
                    _write(tar.extractfile(member), on_disk(folder, path), member.mode)
                else:
                    raise _special_file(member.name)


def _unzip(archive: str, folder: str, members: Members) -> None:
    with zipfile.ZipFile(archive) as bundle:
        for member in bundle.infolist():
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise RemoteError("the archive uses a compression other than deflate")
            name = member.orig_filename  # As stored. `filename` is cut short at a NUL.
            mode = member.external_attr >> 16  # The Unix mode. It is 0 in a zip from Windows.
            if name.endswith("/"):
                members.add_folder(name)
            elif stat.S_ISLNK(mode):
                # A link's content is its target. One byte too many shows that it is too long.
                with bundle.open(member) as content:
                    target = content.read(LONGEST_PATH + 1)
                members.add_link(name, target.decode("utf-8", "surrogateescape"))
            elif stat.S_IFMT(mode) in (0, stat.S_IFREG):
                path = members.add_file(name, member.file_size)
                with bundle.open(member) as content:
                    _write(content, on_disk(folder, path), mode)
            else:
                raise _special_file(name)


def _write(content: IO[bytes], path: str, mode: int) -> None:
    """Write a file. Of its `mode`, only whether it is executable is kept."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        shutil.copyfileobj(content, file)
    os.chmod(path, 0o755 if mode & stat.S_IXUSR else 0o644)


def _special_file(name: str) -> RemoteError:
    return RemoteError(f"the archive holds a special file, {name[:200]!a}")
