"""Give the dynamic loader a shared library that exists only in memory."""

import contextlib
import os
from collections.abc import Iterator

SUFFIX = ".so"
SUIT_EVERY_PYTHON = True
MOST_LISTED = 512  # `dlopen` and `dlclose` take time in proportion to the libraries that are open.


@contextlib.contextmanager
def as_file(library: bytes) -> Iterator[str]:
    """A path that leads to the library until the `with` ends, and nowhere afterwards.

    A debugger opens the path in its own process, and the main thread may have exited, so it names
    this thread by number. A debugger that attaches later must not find a pipe that has inherited
    the descriptor's number, so the path also goes through a descriptor of a folder.
    """
    descriptors = f"/proc/{os.readlink('/proc/thread-self')}/fd"
    with contextlib.ExitStack() as opened:
        opened.callback(os.close, file := _anonymous_file(library))
        opened.callback(os.close, folder := os.open(descriptors, os.O_PATH))
        # `dlopen` answers a path that it has seen with the old library, so each spells a number.
        # A counter would start again in each of the process's interpreters.
        serial = "".join(".//" if bit == "1" else "./" for bit in f"{os.fstat(file).st_ino:b}")
        yield f"{descriptors}/{folder}/{serial}{file}"


def as_lasting_file(library: bytes) -> str:
    """A path that leads to the library for as long as the calling thread lives."""
    return f"/proc/{os.readlink('/proc/thread-self')}/fd/{_anonymous_file(library)}"


def _anonymous_file(data: bytes) -> int:
    descriptor = os.memfd_create("clpy") if hasattr(os, "memfd_create") else _memfd_from_libc()
    try:
        with open(descriptor, "wb", closefd=False) as file:
            file.write(data)
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


def _memfd_from_libc() -> int:
    """A Python that was built against an old glibc, as conda's is, lacks `os.memfd_create`."""
    import ctypes

    close_on_exec = 1
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"clpy", close_on_exec)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor
