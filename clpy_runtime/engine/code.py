"""Load a kernel's machine code into the process."""

import os

from clpy_runtime._toolchain.system import libraries
from clpy_runtime.engine.loader import native


def link(object_code: bytes) -> bytes:
    """A shared library made of an object file. It may be stored, and given to `Code` later."""
    from clpy_runtime._toolchain.system.linker import shared_library

    return shared_library(object_code)


class Code:
    """A loaded library and its kernel. It is unloaded when the last reference goes.

    Raises OSError if the library can't be loaded.
    """

    __slots__ = ("handle",)
    _close = native.close_kernel  # still there when the interpreter has cleared this module

    def __init__(self, library: bytes, symbol: str) -> None:
        self.handle = 0
        with libraries.as_file(library) as path:
            self.handle = native.open_kernel(os.fsencode(path), symbol.encode())

    def __del__(self) -> None:
        if self.handle:
            type(self)._close(self.handle)
