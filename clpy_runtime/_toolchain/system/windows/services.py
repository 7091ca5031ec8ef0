"""Threads with a stack of a given size, and exit. `extension.py` has the native half."""

from collections.abc import Callable
from typing import Protocol


class Extension(Protocol):
    """The module that is generated from `extension.py`."""

    def start_thread(self, function: Callable[[], object], stack_size: int, /) -> None:
        """The thread has the default floating-point mode. Raises MemoryError."""

    def allow_frames(self, count: int, /) -> None:
        """Let this new thread recurse so deeply, whatever Python's limit is."""

    def fail_at_exit(self) -> None: ...


def before_exit(native: Extension, hook: Callable[[], object]) -> None:
    """Windows ends the other threads before it destroys a DLL's tables, so no hook is needed."""


def fail_at_exit(native: Extension) -> None:
    """Make the exit status 1. This may be called while the process is already exiting."""
    native.fail_at_exit()


def emulated_features(native: Extension) -> set[str] | None:
    """`machine` asks CPUID itself, so it already describes any emulated CPU."""
    return None
