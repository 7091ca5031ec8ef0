"""Ask the processor what it is. This must work before any library of ours has been generated."""

import ctypes
import functools
import struct

from clpy_runtime._toolchain.system.windows import winapi

# It takes a leaf and the address of four words. It calls nothing and leaves the stack alone.
_CPUID = bytes.fromhex(
    "4989d9 4989d0 89c8 31c9"  # r9 = rbx;  r8 = rdx;  eax = ecx;  ecx = 0
    "0fa2"  # cpuid
    "418900 41895804 41894808 4189500c"  # r8[0:4] = eax, ebx, ecx, edx
    "4c89cb c3"  # rbx = r9;  ret
)
_XGETBV = bytes.fromhex("31c9 0f01d0 c3")  # ecx = 0;  xgetbv;  ret
_EXTENDED_LEAVES = 0x80000000
_HAS_XGETBV = 1 << 27


@functools.cache
def registers(leaf: int) -> tuple[int, ...]:
    """EAX, EBX, ECX and EDX, which are all 0 for a leaf that the processor lacks."""
    first = leaf & _EXTENDED_LEAVES  # It gives the number of the last leaf in its range.
    words = ctypes.create_string_buffer(16)
    if leaf == first or leaf <= registers(first)[0]:
        ctypes.CFUNCTYPE(None, ctypes.c_uint, ctypes.c_void_p)(_code())(leaf, words)
    return struct.unpack("<4I", words)


def saved_state() -> int:
    """XCR0, which says which vector registers Windows saves for a thread."""
    read = ctypes.CFUNCTYPE(ctypes.c_uint)(_code() + len(_CPUID))
    return int(read()) if registers(1)[2] & _HAS_XGETBV else 0


@functools.cache
def _code() -> int:
    start = winapi.allocate(len(_CPUID + _XGETBV))
    winapi.fill_with_code(start, _CPUID + _XGETBV)
    return start
