"""Threads with a stack of a given size, the very start of exit, and the CPU that really runs us."""

import _thread
import functools
import os
import struct
from collections.abc import Callable

from clpy_runtime._toolchain.generated import load_extension
from clpy_runtime._toolchain.system.linux import machine

__all__ = ["allow_frames", "before_exit", "emulated_features", "native", "start_thread"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clpy_runtime._toolchain.system.linux import _services as native
else:
    native = load_extension("services")

allow_frames, start_thread = native.allow_frames, native.start_thread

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


def before_exit(hook: Callable[[], object]) -> None:
    """Run `hook` before any exit handler, if this is the main thread and it goes on to call `exit`.

    Another thread's destructors can't tell its own end from that of the process.
    """
    if _thread.get_native_id() == os.getpid():
        native.at_thread_exit(hook)


@functools.cache
def emulated_features() -> set[str] | None:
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
