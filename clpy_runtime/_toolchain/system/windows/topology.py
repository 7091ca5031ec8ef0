"""Which cores share a cache, or a node of memory."""

import contextlib
import ctypes
import functools
import struct

from clpy_runtime._toolchain.system.windows import winapi

_RECORD = struct.Struct("<QI4xB7xI4x")  # Its cores and kind, and for a cache the level and type.
_NODE, _CACHE = 1, 2
_FOR_INSTRUCTIONS = 1


@functools.cache
def neighbourhoods(core: int) -> dict[int, object]:
    """For each level of cache, and for the node as level 0, what is equal for all who share it."""
    records = ctypes.create_string_buffer(1024 * _RECORD.size)
    with contextlib.suppress(OSError):
        room = ctypes.byref(ctypes.c_ulong(len(records)))
        winapi.call("GetLogicalProcessorInformation", records, room)
    return {
        level if kind == _CACHE else 0: cores
        for cores, kind, level, use in _RECORD.iter_unpack(records.raw)
        if cores >> core & 1 and (kind == _NODE or (kind == _CACHE and use != _FOR_INSTRUCTIONS))
    }
