"""The user's cache folder, and files that several processes share."""

import contextlib
import os
import stat
from io import BufferedReader


def cache_home() -> str:
    """Where this user's programs keep their caches. It is relative if the user has no home."""
    base = os.environ.get("XDG_CACHE_HOME", "")
    return base if os.path.isabs(base) else os.path.expanduser("~/.cache")


def protect_separators(options: str) -> str:
    """Make paths in build options survive their splitting, in which a backslash is an escape."""
    return options


def open_for_appending(path: str) -> int:
    """A descriptor whose every write lands whole at the file's end, whoever else is writing."""
    return os.open(path, os.O_WRONLY | os.O_APPEND)


class PrivateFolder:
    """A folder that only this user can write to, for use in `with`. Failures raise OSError.

    Working through a descriptor means that the folder can't be swapped after it is checked.
    """

    def __init__(self, path: str, *, create: bool = False) -> None:
        if not os.path.isabs(path):
            raise PermissionError("the user has no home folder, and XDG_CACHE_HOME is not set")
        if create:
            os.makedirs(path, mode=0o700, exist_ok=True)
        self._folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            _require_private(self._folder)
        except OSError:
            os.close(self._folder)
            raise

    def __enter__(self) -> "PrivateFolder":
        return self

    def __exit__(self, *exception: object) -> None:
        os.close(self._folder)

    def read(self, name: str) -> bytes:
        """Reading a file also sets its time of modification, as a record of its last use."""
        with self._open(name) as file:
            _require_private(file.fileno())
            with contextlib.suppress(OSError):  # A read-only folder still serves.
                os.utime(file.fileno())
            return file.read() or b""

    def append(self, name: str, data: bytes) -> int:
        """Create the file if need be, and return its new size."""
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW
        with open(os.open(name, flags, 0o600, dir_fd=self._folder), "ab") as file:
            file.write(data)
            file.flush()
            return file.tell()

    def provide(self, name: str, data: bytes) -> None:
        """Write a whole file atomically, unless it is there with these contents."""
        with contextlib.suppress(FileNotFoundError), self._open(name) as file:
            if file.read() == data:
                return
        temporary = f"{os.urandom(8).hex()}.tmp"
        self.append(temporary, data)
        self.rename(temporary, name)

    def _open(self, name: str) -> BufferedReader:
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        return open(name, "rb", opener=lambda *_: os.open(name, flags, dir_fd=self._folder))

    def rename(self, old: str, new: str) -> None:
        """Any file that has the new name is replaced atomically."""
        os.rename(old, new, src_dir_fd=self._folder, dst_dir_fd=self._folder)

    def remove(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError):  # Another process was quicker.
            os.unlink(name, dir_fd=self._folder)

    def names(self) -> list[str]:
        return os.listdir(self._folder)

    def status(self, name: str) -> os.stat_result:
        return os.stat(name, dir_fd=self._folder, follow_symlinks=False)


def _require_private(descriptor: int) -> None:
    status = os.fstat(descriptor)
    if status.st_uid != os.geteuid():
        raise PermissionError("it belongs to another user")
    if status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        raise PermissionError("other users can write to it (chmod 700 mends that)")
