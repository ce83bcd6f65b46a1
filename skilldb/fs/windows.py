"""`os.stat` with the time of the last change, where Windows gives the time of creation."""

import ctypes
import os
import sys
from ctypes import wintypes

assert sys.platform == "win32"

_READ_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING, _FOLDERS_TOO = 0x80, 7, 3, 0x02000000
_BASIC_INFO = 0  # Four times, then the attributes.
_CHANGE_TIME = 3
_TICKS_BEFORE_1970 = 116_444_736_000_000_000  # Of 100 ns each, from 1601.
_NO_HANDLE = wintypes.HANDLE(-1).value

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateFileW.restype = wintypes.HANDLE


def status_of(path: str | bytes, dir_fd: int | None = None) -> os.stat_result:
    status = os.stat(path)
    times = {"st_mtime_ns": status.st_mtime_ns, "st_ctime_ns": _change_time(os.fsdecode(path))}
    return os.stat_result(status[:10], times)


def _change_time(path: str) -> int:
    opened = _kernel.CreateFileW(
        path, _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, _FOLDERS_TOO, None
    )
    if opened == _NO_HANDLE:
        raise ctypes.WinError(ctypes.get_last_error())
    handle, info = wintypes.HANDLE(opened), (ctypes.c_int64 * 5)()
    try:
        if not _kernel.GetFileInformationByHandleEx(handle, _BASIC_INFO, info, ctypes.sizeof(info)):
            raise ctypes.WinError(ctypes.get_last_error())
    finally:
        _kernel.CloseHandle(handle)
    return int(info[_CHANGE_TIME] - _TICKS_BEFORE_1970) * 100
