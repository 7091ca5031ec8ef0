"""Tell a user at a terminal why the program is standing still."""

import _thread
import contextlib
import os
from collections.abc import Iterator

from clpy_runtime._toolchain import services

_SECONDS = 2.0
_STANDARD_ERROR = 2
_STACK_SIZE = 1 << 20


@contextlib.contextmanager
def waiting_for(what: str) -> Iterator[None]:
    """If the `with` takes long, print one line."""

    def say_so_later(seconds: float = _SECONDS) -> None:
        if not is_over.acquire(timeout=seconds):
            with contextlib.suppress(OSError):
                os.write(_STANDARD_ERROR, f"clpy: still compiling {what}\n".encode())

    is_over = _thread.allocate_lock()
    with is_over:
        if os.isatty(_STANDARD_ERROR):
            services.start_thread(say_so_later, _STACK_SIZE)
        yield
