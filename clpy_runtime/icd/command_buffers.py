"""Read the lists and the structs that command-buffers take from C."""

import struct
from typing import Any

from clpy_runtime.api import Address, MutableCommand, MutableDispatchConfig
from clpy_runtime.core.constants import (
    CL_INVALID_SYNC_POINT_WAIT_LIST_KHR,
    CL_INVALID_VALUE,
    CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR,
)
from clpy_runtime.icd import read, write
from clpy_runtime.icd.handles import MEMORY, find, handle_of

_NUMBER = struct.Struct("I")
_POINTER = struct.Struct("Q")
_CONFIG = struct.Struct("Q4I6Q")
_ENTRY = struct.Struct("IQQ")  # an index or a name, a size, and the address of a value


def _array(
    item: struct.Struct, count: int, address: int, name: str, code: int = CL_INVALID_VALUE
) -> list[tuple[int, ...]]:
    read.require_count_matches(count, address, name, code)
    return list(item.iter_unpack(MEMORY[address : address + count * item.size]))


def sync_points(count: int, address: int) -> list[int]:
    code = CL_INVALID_SYNC_POINT_WAIT_LIST_KHR
    return [point for (point,) in _array(_NUMBER, count, address, "sync_point_wait_list", code)]


def store_recorded(result: Any, sync_point: int, mutable_handle: int) -> None:
    point, command = result if mutable_handle else (result, None)
    write.ints(sync_point, [point])
    write.word(mutable_handle, handle_of(command))


def updates(count: int, types: int, configs: int) -> tuple[list[int], list[Any]]:
    """A config that is NULL, or of an unknown type, becomes None."""
    kinds = [kind for (kind,) in _array(_NUMBER, count, types, "config_types")]
    addresses = _array(_POINTER, count, configs, "configs")
    known = CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR
    return kinds, [
        _config(address) if address and kind == known else None
        for kind, (address,) in zip(kinds, addresses, strict=True)
    ]


def _config(address: int) -> MutableDispatchConfig:
    handle, args, pointers, infos, work_dim, *places = _CONFIG.unpack_from(MEMORY, address)
    command = find(handle, handle)
    if not isinstance(command, MutableCommand) or work_dim not in (0, command.work.dimensions):
        return MutableDispatchConfig(command, work_dim)  # which the API refuses
    return MutableDispatchConfig(
        command,
        work_dim,
        [
            (index, read.kernel_argument(command.kernel, index, size, value), size)
            for index, size, value in _array(_ENTRY, args, places[0], "arg_list")
        ],
        [
            (index, Address(value) if value else None)
            for index, _, value in _array(_ENTRY, pointers, places[1], "arg_svm_list")
        ],
        [
            (name, read.small_block(value, size))
            for name, size, value in _array(_ENTRY, infos, places[2], "exec_info_list")
        ],
        *(read.words(place, command.work.dimensions) for place in places[3:]),
    )
