"""Load a kernel's machine code into the process."""

import itertools
import os

from clpy_runtime._toolchain.generated import anonymous_file
from clpy_runtime.engine.loader import native

_loads = itertools.count()


def link(object_code: bytes) -> bytes:
    """A shared library made of an object file. It may be stored, and given to `Code` later."""
    from clpy_runtime._toolchain.system.linux.linker import shared_library

    return shared_library(object_code)


class Code:
    """A loaded library and its kernel. It is unloaded when the last reference goes.

    Raises OSError if the library can't be loaded.
    """

    __slots__ = ("handle",)
    _close = native.close_kernel  # still there when the interpreter has cleared this module

    def __init__(self, library: bytes, symbol: str) -> None:
        self.handle = 0
        descriptor = anonymous_file(library)
        try:
            self.handle = native.open_kernel(_fresh_path(descriptor).encode(), symbol.encode())
        finally:
            os.close(descriptor)

    def __del__(self) -> None:
        if self.handle:
            type(self)._close(self.handle)


def _fresh_path(descriptor: int) -> str:
    """`dlopen` answers a path that it has seen with the old library, and descriptors are reused.

    Keeping each one open would soon reach the limit, so the path spells out a serial number.
    """
    detour = "".join(".//" if bit == "1" else "./" for bit in f"{next(_loads):b}")
    return f"/proc/self/fd/{detour}{descriptor}"
