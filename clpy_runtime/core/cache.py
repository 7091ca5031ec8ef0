"""The disk cache: one folder of checksummed files, shared by all the processes of one user.

The cache only ever saves time. An entry that is missing, damaged, or open to writing by somebody
else is a miss, and a disk that refuses a write is ignored. Entries appear by an atomic rename, so
nothing is locked, and a process that dies leaves at worst a temporary file, which is evicted like
any other.
"""

import contextlib
import functools
import os
import stat
from _blake2 import blake2b  # `hashlib` would load OpenSSL, which takes longer than a warm build
from collections.abc import Iterator
from importlib.machinery import PathFinder
from typing import NamedTuple

import clpy_runtime
from clpy_runtime._toolchain import cpu
from clpy_runtime._toolchain.system import files
from clpy_runtime.core import settings

_ENTRY_NAME = r"[0-9a-f]{64}(\.[0-9a-f]+\.tmp)?"
_CHECKSUM_SIZE = 32
# This file has one byte for each block that the entries fill. Appending to it is atomic, and spares
# every writer a scan of the folder.
_TALLY = "tally"
_BLOCK = 4096
_FULLNESS_AFTER_EVICTION = 0.75
_CODE_MAKERS = ("compiler", "_toolchain")
_ENTRY_WRITER = "core/build.py"
_LIBRARIES = ("llvmlite", "pycparser")


class Entry(NamedTuple):
    last_used: float
    name: str
    size: int


def directory() -> str:
    return os.path.join(files.cache_home(), "clpy")


def debug_directory() -> str:
    """The libraries and sources that gdb and perf read are kept here, until `clear`."""
    return directory() + "-debug"


def digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=_CHECKSUM_SIZE).digest()


def make_key(*parts: bytes) -> str:
    """A name for what this compiler, on this CPU, makes of `parts`."""
    return digest(b"".join([_fingerprint(), *map(digest, (cpu.identity().encode(), *parts))])).hex()


def load(key: str) -> bytes | None:
    if not settings.cache_enabled():
        return None
    try:
        with files.PrivateFolder(directory()) as folder:
            data = folder.read(key)
    except OSError:
        return None
    payload = data[_CHECKSUM_SIZE:]
    return payload if data[:_CHECKSUM_SIZE] == _checksum(key, payload) else None


def store(key: str, payload: bytes) -> bool:
    """Whether it could be stored."""
    if not settings.cache_enabled():
        return False
    is_stored = False
    data = _checksum(key, payload) + payload
    with contextlib.suppress(OSError), files.PrivateFolder(directory(), create=True) as folder:
        # Counted first, so that what a dying process leaves behind is counted too.
        used = folder.append(_TALLY, bytes(_blocks(len(data)))) * _BLOCK
        temporary = f"{key}.{os.urandom(8).hex()}.tmp"
        try:
            folder.append(temporary, data)
            folder.rename(temporary, key)
            is_stored = True
        except OSError:
            folder.remove(temporary)
        if used > settings.cache_limit():
            _evict(folder, int(settings.cache_limit() * _FULLNESS_AFTER_EVICTION))
    return is_stored


def entries() -> list[Entry]:
    """Raises OSError if the cache exists and can't be used."""
    with contextlib.suppress(FileNotFoundError), files.PrivateFolder(directory()) as folder:
        return _scan(folder)
    return []


def clear() -> None:
    import shutil

    shutil.rmtree(debug_directory(), ignore_errors=True)
    with contextlib.suppress(FileNotFoundError), files.PrivateFolder(directory()) as folder:
        _evict(folder, 0)


def _checksum(key: str, payload: bytes) -> bytes:
    return digest(key.encode() + payload)


def _blocks(size: int) -> int:
    return max(-(-size // _BLOCK), 1)


def _scan(folder: files.PrivateFolder) -> list[Entry]:
    import re

    found = []
    for name in filter(re.compile(_ENTRY_NAME).fullmatch, folder.names()):
        with contextlib.suppress(FileNotFoundError):
            status = folder.status(name)
            if not stat.S_ISDIR(status.st_mode):
                found.append(Entry(status.st_mtime, name, status.st_size))
    return found


def _evict(folder: files.PrivateFolder, room: int) -> None:
    """Keep the most recently used entries that fit in `room` bytes."""
    folder.remove(_TALLY)  # before the scan, so that no other process's write goes uncounted
    kept = 0
    for entry in sorted(_scan(folder), reverse=True):
        if (kept + _blocks(entry.size)) * _BLOCK <= room:
            kept += _blocks(entry.size)
        else:
            folder.remove(entry.name)
    folder.append(_TALLY, bytes(kept))


@functools.cache
def _fingerprint() -> bytes:
    """Changes with our version, any edit to our compiler, and the libraries under it."""
    root = os.path.dirname(clpy_runtime.__file__)
    paths = [path for package in _CODE_MAKERS for path in _sources(os.path.join(root, package))]
    paths.append(os.path.join(root, _ENTRY_WRITER))
    specs = map(PathFinder.find_spec, _LIBRARIES)
    paths += [spec.origin for spec in specs if spec and spec.origin]
    stamps = []
    for path in paths:
        with contextlib.suppress(OSError):
            status = os.stat(path)
            stamps.append((status.st_size, status.st_mtime_ns))
    return digest(repr((clpy_runtime.__version__, stamps)).encode())


def _sources(folder: str) -> Iterator[str]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.endswith((".py", ".cl", ".h")):
            yield entry.path
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from _sources(entry.path)
