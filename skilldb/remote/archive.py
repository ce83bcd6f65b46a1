"""Unpacking a skill's archive: regular files only, inside its folder, within the limits."""

import gzip
import os
import stat
import tarfile
import zipfile
import zlib
from typing import IO

from skilldb import limits
from skilldb.remote.cache import checked_path
from skilldb.remote.client import Budget
from skilldb.remote.state import RemoteError


def unpack(archive: str, folder: str) -> None:
    with open(archive, "rb") as file:
        is_zip = file.read(2) == b"PK"
    try:
        (_unzip if is_zip else _untar)(archive, folder, _Tally())
    except (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error):
        raise RemoteError("the archive is not a valid .tar.gz or .zip") from None
    except (EOFError, RuntimeError, ValueError):
        raise RemoteError("the archive is cut off, encrypted or malformed") from None


class _Tally:
    """Checks each member before anything of it is written."""

    def __init__(self) -> None:
        self._bytes = Budget(limits.REMOTE_SKILL_BYTES, "the unpacked skill")
        self._files = self._folders = 0

    def admit(self, name: str, size: int, is_file: bool, is_folder: bool) -> str | None:
        """The path to unpack a file to. None for a folder, which comes with its files."""
        self._files += is_file
        self._folders += is_folder
        if max(self._files, self._folders) > limits.REMOTE_SKILL_FILES:
            raise RemoteError(f"it is over the limit of {limits.REMOTE_SKILL_FILES:,} files")
        if is_folder and name.strip("/") in ("", "."):
            return None
        path = checked_path(name)
        if not (is_file or is_folder):
            raise RemoteError(f"the archive holds a link or a special file, {path!a}")
        self._bytes.spend(size)
        return path if is_file else None


class _Bounded:
    """The decompressed stream, which tarfile would otherwise read without end for a header."""

    def __init__(self, stream: IO[bytes] | gzip.GzipFile) -> None:
        self._stream = stream
        self.allow(0)

    def allow(self, size: int) -> None:
        self._budget = Budget(size + limits.MIB, "a header in the archive")

    def read(self, size: int) -> bytes:
        self._budget.spend(size)
        return self._stream.read(size)


def _untar(archive: str, folder: str, tally: _Tally) -> None:
    with gzip.open(archive) as stream:
        bounded = _Bounded(stream)
        with tarfile.open(fileobj=bounded, mode="r|") as tar:  # type: ignore[call-overload]
            # Python before 3.11.4 has no filter. `admit` refuses all that the filter would.
            tar.extraction_filter = getattr(tarfile, "data_filter", None)
            for member in tar:
                path = tally.admit(member.name, member.size, member.isfile(), member.isdir())
                bounded.allow(member.size)
                if path:
                    member.name = path
                    tar.extract(member, folder, set_attrs=False)
                    _set_mode(os.path.join(folder, path), member.mode)


def _unzip(archive: str, folder: str, tally: _Tally) -> None:
    with zipfile.ZipFile(archive) as bundle:
        for member in bundle.infolist():
            mode, is_folder = member.external_attr >> 16, member.filename.endswith("/")
            is_file = not is_folder and stat.S_IFMT(mode) in (0, stat.S_IFREG)
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise RemoteError("the archive uses a compression other than deflate")
            if tally.admit(member.orig_filename, member.file_size, is_file, is_folder):
                _set_mode(bundle.extract(member, folder), mode)


def _set_mode(path: str, mode: int) -> None:
    os.chmod(path, 0o755 if mode & stat.S_IXUSR else 0o644)
