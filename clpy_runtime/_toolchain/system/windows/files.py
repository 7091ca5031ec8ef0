"""The user's cache folder, and files that several processes share."""

import contextlib
import ctypes
import msvcrt
import os
import re

from clpy_runtime._toolchain.system.windows import winapi

_READ, _APPEND = 0x80000000, 0x100084  # The second is to append, read attributes and synchronise.
_SHARE_ALL = 7
_OPEN_EXISTING, _OPEN_ALWAYS = 3, 4


def cache_home() -> str:
    """Where this user's programs keep their caches. It is relative if the user has no profile."""
    return os.environ.get("LOCALAPPDATA") or os.path.expanduser(r"~\AppData\Local")


def protect_separators(options: str) -> str:
    """As on a Windows command line, backslashes in build options escape only before a quote."""
    return re.sub(r'\\+(?![\\"])', lambda run: 2 * run[0], options)


def open_for_appending(path: str) -> int:
    """A descriptor whose every write lands whole at the file's end, whoever else is writing."""
    return _open(path, _APPEND, _OPEN_EXISTING)


class PrivateFolder:
    """A folder that only this user can write to, for use in `with`. Failures raise OSError.

    It must lie in `cache_home()`, whose access rights it inherits.
    """

    def __init__(self, path: str, *, create: bool = False) -> None:
        if not os.path.isabs(path):
            raise PermissionError("the user has no profile, and LOCALAPPDATA is not set")
        if create:
            os.makedirs(path, exist_ok=True)
        os.stat(path)
        self._path = path

    def __enter__(self) -> "PrivateFolder":
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def read(self, name: str) -> bytes:
        """Reading a file also sets its time of modification, as a record of its last use."""
        with contextlib.suppress(OSError):  # A read-only folder still serves.
            os.utime(self._to(name))
        with open(_open(self._to(name), _READ, _OPEN_EXISTING), "rb") as file:
            return file.read()

    def append(self, name: str, data: bytes) -> int:
        """Create the file if need be, and return its new size."""
        with open(_open(self._to(name), _APPEND, _OPEN_ALWAYS), "wb") as file:
            file.write(data)
            file.flush()
            return os.fstat(file.fileno()).st_size

    def rename(self, old: str, new: str) -> None:
        """Any file that has the new name is replaced atomically."""
        os.replace(self._to(old), self._to(new))

    def remove(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError):  # Another process was quicker.
            os.unlink(self._to(name))

    def names(self) -> list[str]:
        return os.listdir(self._path)

    def status(self, name: str) -> os.stat_result:
        return os.lstat(self._to(name))

    def _to(self, name: str) -> str:
        return os.path.join(self._path, name)


def _open(path: str, access: int, how: int) -> int:
    """Python's own `open` keeps others from deleting the file, and doesn't append atomically."""
    handle = winapi.call(
        "CreateFileW", path, access, _SHARE_ALL, 0, how, 0, 0, result=ctypes.c_int64
    )
    if handle == -1:
        raise ctypes.WinError(ctypes.get_last_error())
    return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)
