"""Fork and exit."""

import os
from collections.abc import Callable

Hook = Callable[[], object]


def on_fork(*, before: Hook = int, in_parent: Hook = int, in_child: Hook = int) -> None:
    os.register_at_fork(before=before, after_in_parent=in_parent, after_in_child=in_child)


def fail_at_exit() -> None:
    """Make the exit status 1. This may be called while the process is already exiting."""
    import ctypes

    # Called as an exit handler, `exit` changes the status and still runs the other handlers.
    libc = ctypes.CDLL(None)
    libc["__cxa_atexit"](libc.exit, 1, None)
