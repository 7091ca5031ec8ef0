"""Load a kernel's machine code into the process."""

import _thread
import os
from collections.abc import Callable
from typing import ClassVar

from clpy_runtime._toolchain.system import libraries, process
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

    __slots__ = ("__weakref__", "_is_watched", "_mapped", "_replacement", "handle")
    # These are still there when the interpreter has cleared this module.
    _close = native.close_kernel
    _listed: ClassVar[set[int]] = set()
    _watchers: ClassVar[dict[int, Callable[[], object]]] = {}
    _orphaned: ClassVar[list[Callable[[], object]]] = []

    def __init__(self, library: bytes, symbol: str) -> None:
        self.handle = 0
        self._is_watched = False
        self._replacement: Code | None = None
        if len(self._listed) < libraries.MOST_LISTED:
            with libraries.as_file(library) as path:
                self.handle = native.open_kernel(os.fsencode(path), symbol.encode(), len(library))
            self._listed.add(self.handle)
        else:
            from clpy_runtime._toolchain.system.linker import MappedLibrary

            mapped = self._mapped = MappedLibrary(library)
            self.handle = native.adopt_kernel(mapped.find(symbol), mapped.start, len(library))

    @property
    def is_provisional(self) -> bool:
        return self._is_watched and self._replacement is None

    def when_hot(self, seconds: float, callback: Callable[[], object]) -> None:
        """Call back once it has run for so long on all threads together, even if it has gone since.

        `callback` must hold no reference to this object.
        """
        if self._replacement is None:
            self._is_watched, self._watchers[self.handle] = True, callback
            native.watch_kernel(self.handle, int(seconds * 1e9))

    def replace(self, better: "Code", more_scratch: int) -> None:
        """Have its launches run `better`, even those that have begun. Only the first call counts.

        `better` needs `more_scratch` bytes beyond what those launches ask for.
        """
        if self._replacement is None:
            self._replacement = better
            self._watchers.pop(self.handle, None)
            native.replace_kernel(self.handle, better.handle, more_scratch)

    def __del__(self) -> None:
        if self.handle:
            self._listed.discard(self.handle)
            callback = self._watchers.pop(self.handle, None)
            if type(self)._close(self.handle) and callback:
                self._orphaned.append(callback)


def report_hot_code() -> None:
    """Make the callbacks of `Code.when_hot` that are due. The notifier does so when it wakes."""
    with _reporting:
        while handle := native.next_hot_kernel():
            Code._watchers.pop(handle, int)()
        while Code._orphaned:
            Code._orphaned.pop()()


def _renew_lock() -> None:
    global _reporting
    _reporting = _thread.allocate_lock()


_reporting = _thread.allocate_lock()  # A second caller returns only when the first one's are done.
process.on_fork(in_child=_renew_lock)
