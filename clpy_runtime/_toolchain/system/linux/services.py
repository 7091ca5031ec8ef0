"""Threads with a stack of a given size, the very start of exit, and the CPU that really runs us."""

import _thread
import os
import struct
from collections.abc import Callable
from typing import Protocol

from clpy_runtime._toolchain.system.linux import machine

_BASIC_LEAF, _EXTENDED_LEAF = 0, 1  # These are glibc's numbers for CPUID's leaves 1 and 7.
# The bits of leaf 1's ECX, and of leaf 7's EBX.
_BASIC_BITS = {"fma": 12, "movbe": 22, "f16c": 29}
_EXTENDED_BITS = {
    "bmi1": 3,
    "avx2": 5,
    "bmi2": 8,
    "avx512f": 16,
    "avx512dq": 17,
    "avx512cd": 28,
    "avx512bw": 30,
    "avx512vl": 31,
}


class Extension(Protocol):
    """The module that is generated from `extension.py`."""

    def start_orphan(
        self, words: tuple[bytes, ...], environment: tuple[bytes, ...], first: int, second: int, /
    ) -> bool:
        """Start a program that is not our child.

        `first` and `second` become its descriptors 0 and 1. It starts with every signal blocked.
        """

    def adopts_orphans(self) -> bool:
        """Whether an orphan would become our child after all."""

    def start_thread(self, function: Callable[[], object], stack_size: int, /) -> None:
        """It takes no signals, and has the default floating-point mode. Raises MemoryError."""

    def allow_frames(self, count: int, /) -> None:
        """Let this new thread recurse so deeply, whatever Python's limit is."""

    def at_thread_exit(self, function: Callable[[], object], /) -> None:
        """Call `function` when this thread ends, or before all exit handlers if it calls `exit`."""

    def cpuid(self, index: int, /) -> bytes:
        """glibc's record of a leaf of CPUID. It is empty before glibc 2.33, and on AArch64."""


def before_exit(native: Extension, hook: Callable[[], object]) -> None:
    """Run `hook` before any exit handler, if this is the main thread and it goes on to call `exit`.

    Another thread's destructors can't tell its own end from that of the process.
    """
    if _thread.get_native_id() == os.getpid():
        native.at_thread_exit(hook)


def fail_at_exit(native: Extension) -> None:
    """Make the exit status 1. This may be called while the process is already exiting."""
    import ctypes

    # Called as an exit handler, `exit` changes the status and still runs the other handlers.
    libc = ctypes.CDLL(None)
    libc["__cxa_atexit"](libc.exit, 1, None)


def emulated_features(native: Extension) -> set[str] | None:
    """The features that we may use, if CPUID describes another CPU than /proc/cpuinfo does.

    That is so under valgrind and QEMU.
    """
    if not (basic := native.cpuid(_BASIC_LEAF)):
        return None
    signature, basic_bits = struct.unpack("=I20xI4x", basic)
    (extended_bits,) = struct.unpack("=20xI8x", native.cpuid(_EXTENDED_LEAF))
    features = {name for name, bit in _BASIC_BITS.items() if basic_bits >> bit & 1}
    features |= {name for name, bit in _EXTENDED_BITS.items() if extended_bits >> bit & 1}
    family = (signature >> 8 & 0xF) + (signature >> 20 & 0xFF)
    model = signature >> 4 & 0xF | signature >> 12 & 0xF0
    listed = {*_BASIC_BITS, *_EXTENDED_BITS}.intersection(machine.processor_features())
    is_same = features == listed and f"/{family}/{model}/" in machine.processor_model()
    return None if is_same else {"sse2", *features}
