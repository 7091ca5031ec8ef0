"""Load a kernel's machine code into the process."""

import os
from typing import ClassVar

from clpy_runtime._toolchain.system import libraries
from clpy_runtime.engine.loader import native


def link(object_code: bytes) -> bytes:
    """A shared library made of an object file. It may be stored, and given to `Code` later."""
    from clpy_runtime._toolchain.system.linker import shared_library

    return shared_library(object_code)


class Code:
    """A loaded library and its kernel. It is unloaded when the last reference goes.

    The system's loader tells debuggers about the code, but each library that it holds makes the
    next one slower to load. So it gets only so many, and we map the others ourselves.

    Raises OSError if the library can't be loaded.
    """

    __slots__ = ("_mapped", "handle")
    # These are still there when the interpreter has cleared this module.
    _close = native.close_kernel
    _listed: ClassVar[set[int]] = set()

    def __init__(self, library: bytes, symbol: str) -> None:
        self.handle = 0
        if len(self._listed) < libraries.MOST_LISTED:
            with libraries.as_file(library) as path:
                self.handle = native.open_kernel(os.fsencode(path), symbol.encode(), len(library))
            self._listed.add(self.handle)
        else:
            from clpy_runtime._toolchain.system.linker import MappedLibrary

            mapped = self._mapped = MappedLibrary(library)
            self.handle = native.adopt_kernel(mapped.find(symbol), mapped.start, len(library))

    def __del__(self) -> None:
        if self.handle:
            self._listed.discard(self.handle)
            type(self)._close(self.handle)
