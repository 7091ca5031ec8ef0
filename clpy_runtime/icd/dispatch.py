"""The two ways in which a loader finds our functions (cl_khr_icd).

Version 1 reads them from the table that a handle's first word points to. In version 2, two slots
that no loader calls hold a tag instead. A loader that knows the tag asks for each function by name,
and finds a table of its own through the handle's second word. An older one never notices.

A loader ignores a tagged platform whose library lacks the functions of version 2, as a library that
an earlier release installed does. And a handle has room for only one loader's table. So the tags
are there only while neither has come up.
"""

import struct
from collections.abc import Callable

from clpy_runtime import engine
from clpy_runtime.core.constants import CL_INVALID_PLATFORM, CL_SUCCESS
from clpy_runtime.core.device import PLATFORM
from clpy_runtime.icd import handles, read
from clpy_runtime.icd.handles import MEMORY, TABLE, WORD, find
from clpy_runtime.icd.loader import bridge
from clpy_runtime.icd.signatures import SIGNATURES

_TAG = int.from_bytes(b"OPENCL31", "big")
_SLOTS = {signature.name: slot for slot, signature in enumerate(SIGNATURES)}
_TAGGED = ("clGetPlatformIDs", "clUnloadCompiler")
# It belongs to external semaphores, but Khronos's tests of plain ones insist on finding it.
_ONLY_REFUSES = "clGetSemaphoreHandleForTypeKHR"
_WORD = struct.Struct("Q")

_is_version_2_possible = True


def address_of(name: str) -> int:
    return int(_WORD.unpack_from(MEMORY, bridge.dispatch_table() + _SLOTS[name] * WORD)[0])


def offer_version_2(is_possible: bool) -> None:
    """Once it has been impossible, every loader uses version 1 for good."""
    global _is_version_2_possible
    _is_version_2_possible &= is_possible
    for name in _TAGGED:
        word = _TAG if _is_version_2_possible else address_of(name)
        _WORD.pack_into(MEMORY, TABLE.address + _SLOTS[name] * WORD, word)


def clIcdGetFunctionAddressForPlatformKHR(platform: int, func_name: int) -> int:
    """The function of an extension that we lack refuses every call, as the loader's own would."""
    name = read.string(func_name) or ""
    return address_of(name) if find(platform) is PLATFORM and name in _SLOTS else 0


def clIcdSetPlatformDispatchDataKHR(platform: int, dispatch_data: int) -> int:
    if find(platform) is not PLATFORM:
        return CL_INVALID_PLATFORM
    if handles.set_dispatch_data(dispatch_data) not in (0, dispatch_data):
        offer_version_2(False)
    return CL_SUCCESS


def extension_address(function: Callable[..., object] | None, func_name: int) -> int:
    """What clGetExtensionFunctionAddress* gives C, when the API has answered with `function`."""
    if function:
        return address_of(function.__name__)
    name = read.string(func_name)
    return address_of(name) if name and name in (*FUNCTIONS, _ONLY_REFUSES) else 0


# They take C's words as they are, and have no counterpart in Python.
FUNCTIONS: dict[str, Callable[[int, int], int]] = {
    each.__name__: each
    for each in (clIcdGetFunctionAddressForPlatformKHR, clIcdSetPlatformDispatchDataKHR)
}

_FOR_BOOT = struct.pack(
    "4Q", *map(address_of, ("clGetPlatformIDs", "clGetPlatformInfo", *FUNCTIONS))
)
bridge.keep_for_ever(_FOR_BOOT)
BOOT_TABLE = engine.address_of(_FOR_BOOT)  # Its first two slots are those of the dispatch table.
