"""Load a kernel's machine code into the process."""

import _thread
import os
from collections.abc import Callable
from typing import ClassVar

from clpy_runtime._toolchain import generated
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

    __slots__ = ("__weakref__", "_mapped", "_others", "handle", "is_provisional", "lane_dimension")
    # These are still there when the interpreter has cleared this module.
    _close = native.close_kernel
    _listed: ClassVar[set[int]] = set()
    _with_lines: ClassVar[dict[int, bytes]] = {}
    _watchers: ClassVar[dict[int, Callable[[], object]]] = {}
    _orphaned: ClassVar[list[Callable[[], object]]] = []

    def __init__(self, library: bytes, symbol: str, name: str = "kernel", folder: str = "") -> None:
        """A library with debug information names the `folder` in which debuggers find it."""
        self.handle = 0
        self.is_provisional = False  # If so, it runs in short chunks while it is watched.
        self.lane_dimension = 0  # It runs best in work-groups that are long in this one.
        self._others: tuple[Code, ...] = ()  # A launch may be running any of them.
        if folder or len(self._listed) < libraries.MOST_LISTED:
            with libraries.kernel_file(library, name, folder) as path:
                self.handle = native.open_kernel(os.fsencode(path), symbol.encode(), len(library))
            self._listed.add(self.handle)
            if folder:
                self._with_lines[self.handle] = library
        else:
            from clpy_runtime._toolchain.system.linker import MappedLibrary

            mapped = self._mapped = MappedLibrary(library, generated.library_path("services"))
            self.handle = native.adopt_kernel(mapped.find(symbol), mapped.start, len(library))
        if b"dprintf" in library:
            native.mark_printing(self.handle)

    def when_hot(self, seconds: float, callback: Callable[[], object]) -> None:
        """Call back once it has run for so long on all threads together, even if it has gone since.

        `callback` must hold no reference to this object. It takes the place of any earlier one.
        """
        self._watchers[self.handle] = callback
        native.watch_kernel(self.handle, int(seconds * 1e9), self.is_provisional, 0, 0)

    def try_rival(
        self, rival: "Code", more_scratch: int, seconds: float, callback: Callable[[], object]
    ) -> None:
        """Let `rival` run some work-groups, for at most `seconds`. Then call back. See `score`."""
        self._others += (rival,)
        self._watchers[self.handle] = callback
        native.watch_kernel(self.handle, int(seconds * 1e9), True, rival.handle, more_scratch)

    def score(self) -> tuple[int, int]:
        """How often the rival was clearly faster, and how often the two were compared."""
        return native.trial_score(self.handle)

    def replace(self, better: "Code", more_scratch: int) -> None:
        """Have its launches run `better`, even those that have begun.

        `better` needs `more_scratch` bytes beyond what those launches ask for.
        """
        self._others += (better,)
        self.is_provisional, self.lane_dimension = False, better.lane_dimension
        self._watchers.pop(self.handle, None)
        native.replace_kernel(self.handle, better.handle, more_scratch)

    def __del__(self) -> None:
        if self.handle:
            self._listed.discard(self.handle)
            self._with_lines.pop(self.handle, None)
            callback = self._watchers.pop(self.handle, None)
            if type(self)._close(self.handle) and callback:
                self._orphaned.append(callback)


def line_at(handle: int, offset: int) -> tuple[str, int] | None:
    """The file and line of the instruction that lies so far into a `Code`, if those are known."""
    library = Code._with_lines.get(handle)
    return libraries.line_at(library, offset) if library else None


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
