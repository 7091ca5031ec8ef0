"""Handles: the addresses by which C knows our objects.

A handle points to two words for the loader: the dispatch table, and data of its own. We only ever
look a handle up in a dict, so a released or made-up one can do no harm. The words are never freed,
and a released handle rests for a long time, so using it gives an error and not another object.
"""

import struct
from collections import deque
from typing import Any

from clpy_runtime import engine
from clpy_runtime.core.kernel import Kernel
from clpy_runtime.core.objects import DESTRUCTION_HOOKS, CLObject
from clpy_runtime.core.observers import CHANGE_HOOKS, OBSERVERS
from clpy_runtime.icd.loader import bridge
from clpy_runtime.icd.signatures import SIGNATURES

WORD = 8
# The whole address space. A debug build of Python can't make a view at NULL, but can slice to it.
MEMORY = engine.view(-WORD, 1 << 62)[WORD:]

# It is a copy, so that `dispatch` can put tags in it.
TABLE = engine.Memory(len(SIGNATURES) * WORD)
engine.view(TABLE.address, TABLE.size)[:] = engine.view(bridge.dispatch_table(), TABLE.size)

_BATCH = 1024
_HEADER = struct.Struct("2Q")
_RESTING = 32 * _BATCH

_header = [TABLE.address, 0]
_objects: dict[int, Any] = {0: None}
_batches: list[engine.Memory] = []
_unused: deque[int] = deque()
_released: deque[int] = deque()

# Shutdown empties our modules, but the host's destructors use their handles and memory after that.
bridge.keep_for_ever((_objects, _batches, TABLE))

# `find(handle, handle)` leaves an unknown handle as it is, for the API to refuse.
find = _objects.get


def handle_of(target: CLObject | None) -> int:
    if target is None:
        return 0
    if not target.handle:
        handle = _take()
        _objects[handle] = target
        target.handle = target.handle or handle  # another thread may have been quicker
    return target.handle


def _take() -> int:
    while True:
        try:
            return (_released if len(_released) > _RESTING else _unused).popleft()
        except IndexError:
            _batches.append(batch := engine.Memory(_BATCH * _HEADER.size))
            _write_headers(batch)
            _unused.extend(range(batch.address, batch.address + batch.size, _HEADER.size))


def _write_headers(batch: engine.Memory) -> None:
    engine.view(batch.address, batch.size)[:] = _HEADER.pack(*_header) * _BATCH


def set_dispatch_data(data: int) -> int:
    """Put it in every handle, now and to come. Returns what was there."""
    previous, _header[1] = _header[1], data
    for batch in _batches:
        _write_headers(batch)
    return previous


def _forget(target: CLObject) -> None:
    del _objects[target.handle]
    _released.append(target.handle)


def _route_shortcuts() -> None:
    """An observer must see every call."""
    bridge.allow_shortcuts(None if OBSERVERS else _objects, Kernel)


DESTRUCTION_HOOKS.append(_forget)
CHANGE_HOOKS.append(_route_shortcuts)
_route_shortcuts()
