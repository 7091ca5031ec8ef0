"""Give the dynamic loader a shared library that exists only in memory."""

import contextlib
import os
from collections.abc import Iterator

from clpy_runtime._toolchain.system.linux import files

SUFFIX = ".so"
SUIT_EVERY_PYTHON = True
CAN_BE_DEBUGGED = True
MOST_LISTED = 512  # `dlopen` and `dlclose` take time in proportion to the libraries that are open.
_LONGEST_NAME = 48  # In characters, of up to four bytes each.


def kernel_file(library: bytes, name: str, folder: str) -> contextlib.AbstractContextManager[str]:
    """Like `as_file`, but a real file in `folder` if one is named, or if perf has started us.

    gdb opens a library again to read its DWARF, and perf reads it after the program has ended.
    """
    if not folder and "PERF_BUILDID_DIR" in os.environ:
        folder = os.path.join(files.cache_home(), "clpy-debug", "perf")
    if folder:
        from hashlib import sha256

        file = f"{_file_name(name)}-{sha256(library).hexdigest()[:16]}{SUFFIX}"
        with contextlib.suppress(OSError):
            path = store(folder, file, library)
            if not os.statvfs(path).f_flag & os.ST_NOEXEC:
                return contextlib.nullcontext(path)
    return as_file(library, name)


def store(folder: str, name: str, data: bytes) -> str:
    """Write a file for a debugger to read, and return its path. Raises OSError."""
    with (
        files.PrivateFolder(os.path.dirname(folder), create=True),
        files.PrivateFolder(folder, create=True) as opened,
    ):
        opened.provide(name, data)
    return os.path.join(folder, name)


def line_at(library: bytes, address: int) -> tuple[str, int] | None:
    """The file and line of the code that lies so far into the library, if its DWARF has them."""
    from clpy_runtime._toolchain.system.linux import lines

    return lines.line_at(library, address)


def _file_name(name: str) -> str:
    return "".join(each if each.isalnum() else "_" for each in name[:_LONGEST_NAME])


@contextlib.contextmanager
def as_file(library: bytes, name: str = "clpy") -> Iterator[str]:
    """A path that leads to the library until the `with` ends, and nowhere afterwards.

    The process's memory map shows `name`, and so does a profiler that can't read the library.

    A debugger opens the path in its own process, and the main thread may have exited, so it names
    this thread by number. A debugger that attaches later must not find a pipe that has inherited
    the descriptor's number, so the path also goes through a descriptor of a folder.
    """
    descriptors = f"/proc/{os.readlink('/proc/thread-self')}/fd"
    with contextlib.ExitStack() as opened:
        opened.callback(os.close, file := _anonymous_file(library, _file_name(name)))
        opened.callback(os.close, folder := os.open(descriptors, os.O_PATH))
        # `dlopen` answers a path that it has seen with the old library, so each spells a number.
        # A counter would start again in each of the process's interpreters.
        serial = "".join(".//" if bit == "1" else "./" for bit in f"{os.fstat(file).st_ino:b}")
        yield f"{descriptors}/{folder}/{serial}{file}"


def as_lasting_file(library: bytes) -> str:
    """A path that leads to the library for as long as the calling thread lives."""
    return f"/proc/{os.readlink('/proc/thread-self')}/fd/{_anonymous_file(library)}"


def _anonymous_file(data: bytes, name: str = "clpy") -> int:
    descriptor = os.memfd_create(name) if hasattr(os, "memfd_create") else _memfd_from_libc(name)
    try:
        with open(descriptor, "wb", closefd=False) as file:
            file.write(data)
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


def _memfd_from_libc(name: str) -> int:
    """A Python that was built against an old glibc, as conda's is, lacks `os.memfd_create`."""
    import ctypes

    close_on_exec = 1
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(name.encode(), close_on_exec)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor
