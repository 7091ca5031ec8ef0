"""The extension module that is generated from `extension.py`."""

from collections.abc import Callable

def start_orphan(
    words: tuple[bytes, ...], environment: tuple[bytes, ...], first: int, second: int, /
) -> bool:
    """Start a program that is not our child. `first` and `second` become its descriptors 0 and 1.

    It starts with every signal blocked.
    """

def adopts_orphans() -> bool:
    """Whether an orphan would become our child after all."""

def start_thread(function: Callable[[], object], stack_size: int, /) -> None:
    """The thread takes no signals, and has the default floating-point mode. Raises MemoryError."""

def allow_frames(count: int, /) -> None:
    """Let this thread, which has just started, recurse so deeply whatever Python's limit is."""

def at_thread_exit(function: Callable[[], object], /) -> None:
    """Call `function` when this thread ends, or before all exit handlers if it calls `exit`."""

def cpuid(index: int, /) -> bytes:
    """glibc's record of a leaf of CPUID. It is empty before glibc 2.33, and on AArch64."""
