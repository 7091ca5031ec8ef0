"""Shared virtual memory: pointers that mean the same to kernels and to the host.

The device has the strongest kind, fine-grained system SVM with atomics. Any memory of the process
will do, a NumPy array included, and maps only order commands.
"""

import functools
import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any

from clpy_runtime.api._buffer import require_apart, validate_pattern
from clpy_runtime.api._commands import WaitList, enqueue, enqueue_map, enqueue_transfer
from clpy_runtime.api._errors import CLError, require
from clpy_runtime.api._host import HostMemory, bytes_of, host_memory
from clpy_runtime.api._kernel import is_writable, parameter
from clpy_runtime.api._mapping import validate_map_flags
from clpy_runtime.api._memory import (
    KERNEL_ACCESS,
    validate_flags,
    validate_migration_flags,
    validate_size,
)
from clpy_runtime.api._registry import entry_point
from clpy_runtime.api._validate import live, require_known_bits
from clpy_runtime.compiler.contract.variants import HUGE
from clpy_runtime.core.address import Address
from clpy_runtime.core.commands import Command, Copy, Fill, FreeShared, HostCall, NoWork
from clpy_runtime.core.constants import *
from clpy_runtime.core.context import Context
from clpy_runtime.core.event import Event
from clpy_runtime.core.kernel import Kernel
from clpy_runtime.core.memory import line
from clpy_runtime.core.queue import CommandQueue
from clpy_runtime.core.svm import SVM, Allocation

_SHARING = CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS
_LISTS_OF_POINTERS = (
    CL_KERNEL_EXEC_INFO_SVM_PTRS,
    CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL,
    CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT,
)
_BLANKET_PERMISSIONS = (
    CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM,
    CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
    CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
    CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL,
)
_POINTER = struct.Struct("P")
_BOOL = struct.Struct("I")


def shared_range(
    context: Context, given: HostMemory, size: int, writable: bool, argument: str
) -> tuple[int, object]:
    """The address, and what keeps it valid if we know of anything."""
    address, owner = host_memory(given, size, writable, CL_INVALID_VALUE, argument)
    allocation = context.heap.shared_at(address)
    require(
        size >= 0
        and (not allocation or address + int(size) <= allocation.address + allocation.size),
        CL_INVALID_VALUE,
        f"{size} bytes from {argument} reach outside its allocation",
    )
    return address, owner or allocation


def _allocation(context: Context, given: Address, argument: str) -> Allocation:
    allocation = context.heap.at(given) if isinstance(given, int) else None
    if not allocation or allocation.kind != SVM or allocation.address != given:
        raise CLError(CL_INVALID_VALUE, f"{argument} is not a live result of clSVMAlloc in context")
    return allocation


def validate_alignment(alignment: int) -> int:
    require(
        alignment >= 0 and alignment.bit_count() <= 1,
        CL_INVALID_VALUE,
        "alignment must be 0 or a power of two",
    )
    return int(alignment)


@entry_point(since="2.0", spec="5.6.1")
def clSVMAlloc(context: Context, flags: int, size: int, alignment: int = 0) -> Address:
    """Allocate shared memory, which lasts no longer than the context. C gets NULL for an error."""
    live(Context, context)
    require_known_bits(flags, KERNEL_ACCESS | _SHARING, "flags")
    validate_flags(flags & KERNEL_ACCESS)
    require(
        flags & _SHARING != CL_MEM_SVM_ATOMICS,
        CL_INVALID_VALUE,
        "in flags, CL_MEM_SVM_ATOMICS needs CL_MEM_SVM_FINE_GRAIN_BUFFER",
    )
    size = validate_size(size)
    return Address(context.heap.allocate(SVM, size, validate_alignment(alignment), flags).address)


@entry_point(since="2.0", spec="5.6.1")
def clSVMFree(context: Context, svm_pointer: Address | None) -> None:
    """Free what clSVMAlloc returned, without waiting for commands. None does nothing."""
    live(Context, context)
    if svm_pointer is not None:
        context.free(_allocation(context, svm_pointer, "svm_pointer"))


@entry_point(since="2.0", spec="5.6.1")
def clEnqueueSVMFree(
    command_queue: CommandQueue,
    svm_pointers: Sequence[Address] | None,
    pfn_free_func: Callable[[CommandQueue, Sequence[Address], Any], object] | None = None,
    user_data: object = None,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Free shared memory in its turn, or have `pfn_free_func(queue, pointers, user_data)` do it."""
    queue = live(CommandQueue, command_queue)
    kind, pointers = CL_COMMAND_SVM_FREE, list(svm_pointers or ())
    if pfn_free_func:
        free = functools.partial(pfn_free_func, queue, pointers, user_data)
        return enqueue(queue, HostCall(kind, free), event_wait_list, event)
    doomed = {_allocation(queue.context, p, "an entry of svm_pointers") for p in pointers if p}
    made = enqueue(queue, FreeShared(list(doomed)), event_wait_list, event)
    for allocation in doomed:
        queue.context.free(allocation)
    return made


def copy_shared(
    context: Context,
    dst_ptr: HostMemory,
    src_ptr: HostMemory,
    size: int,
    kind: int = CL_COMMAND_SVM_MEMCPY,
) -> Command:
    target, target_owner = shared_range(context, dst_ptr, size, True, "dst_ptr")
    source, source_owner = shared_range(context, src_ptr, size, False, "src_ptr")
    require_apart(line(target, size), line(source, size))
    return Copy(kind, target, source, size, target_owner, source_owner)


@entry_point(since="2.0", spec="5.6.1")
def clEnqueueSVMMemcpy(
    command_queue: CommandQueue,
    blocking_copy: bool,
    dst_ptr: HostMemory,
    src_ptr: HostMemory,
    size: int,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Copy bytes between two ranges of memory that don't overlap."""
    queue = live(CommandQueue, command_queue)
    command = copy_shared(queue.context, dst_ptr, src_ptr, size)
    return enqueue_transfer(queue, command, blocking_copy, event_wait_list, event)


def fill_shared(
    context: Context,
    svm_ptr: HostMemory,
    pattern: HostMemory,
    size: int,
    kind: int = CL_COMMAND_SVM_MEMFILL,
    argument: str = "",
) -> Command:
    target, owner = shared_range(context, svm_ptr, size, True, argument or "svm_ptr")
    data = validate_pattern(pattern, target, size)
    return Fill(kind, target, size, data, owner)


@entry_point(since="2.0", spec="5.6.1")
def clEnqueueSVMMemFill(
    command_queue: CommandQueue,
    svm_ptr: HostMemory,
    pattern: HostMemory,
    size: int,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Repeat a pattern over shared memory that is aligned to the pattern's size."""
    queue = live(CommandQueue, command_queue)
    command = fill_shared(queue.context, svm_ptr, pattern, size)
    return enqueue(queue, command, event_wait_list, event)


@entry_point(since="2.0", spec="5.6.1")
def clEnqueueSVMMap(
    command_queue: CommandQueue,
    blocking_map: bool,
    flags: int,
    svm_ptr: HostMemory,
    size: int,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Let the host use coarse-grained memory. Other devices need this; a CPU only keeps order."""
    queue = live(CommandQueue, command_queue)
    shared_range(queue.context, svm_ptr, size, False, "svm_ptr")
    require(size, CL_INVALID_VALUE, "size is 0")
    validate_map_flags(flags)
    return enqueue_map(queue, NoWork(CL_COMMAND_SVM_MAP), blocking_map, event_wait_list, event)


@entry_point(since="2.0", spec="5.6.1")
def clEnqueueSVMUnmap(
    command_queue: CommandQueue,
    svm_ptr: HostMemory,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Give coarse-grained memory back to the device."""
    queue = live(CommandQueue, command_queue)
    shared_range(queue.context, svm_ptr, 0, False, "svm_ptr")
    return enqueue(queue, NoWork(CL_COMMAND_SVM_UNMAP), event_wait_list, event)


@entry_point(since="2.1", spec="5.6.1")
def clEnqueueSVMMigrateMem(
    command_queue: CommandQueue,
    svm_pointers: Sequence[HostMemory],
    sizes: Sequence[int] | None = None,
    flags: int = 0,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Move shared memory to the queue's device ahead of its use. On a CPU it is there already."""
    queue = live(CommandQueue, command_queue)
    require(svm_pointers, CL_INVALID_VALUE, "svm_pointers is empty")
    for pointer, size in zip(svm_pointers, sizes or [0] * len(svm_pointers), strict=False):
        shared_range(queue.context, pointer, size, False, "an entry of svm_pointers")
    validate_migration_flags(flags)
    return enqueue(queue, NoWork(CL_COMMAND_SVM_MIGRATE_MEM), event_wait_list, event)


def _may_reach_far(owner: object) -> bool:
    """Code that knows all its offsets to be small is faster. Of unknown memory we can't tell."""
    if isinstance(owner, Allocation):
        return owner.size >= HUGE
    return not isinstance(owner, memoryview) or owner.nbytes >= HUGE


def _point_at(kernel: Kernel, index: int, address: int, owner: object) -> None:
    kernel.set_pointer(index, kernel.args[index], address, owner)
    if _may_reach_far(owner):
        kernel.allow_huge_offsets()


def set_pointer(kernel: Kernel, arg_index: int, arg_value: HostMemory | None) -> None:
    arg = parameter(kernel, arg_index)
    require(
        arg.kind == "buffer",
        CL_INVALID_ARG_VALUE,
        "arg_value is a pointer, and the parameter is not a global or constant one",
    )
    if arg_value is None:
        kernel.set_buffer(arg_index, arg, None)
        return
    address, owner = host_memory(arg_value, 0, is_writable(arg), CL_INVALID_ARG_VALUE, "arg_value")
    _point_at(kernel, arg_index, address, kernel.context.heap.shared_at(address) or owner)


@entry_point(since="2.0", spec="5.9.2")
def clSetKernelArgSVMPointer(kernel: Kernel, arg_index: int, arg_value: HostMemory | None) -> None:
    """Set a `global` or `constant` pointer to any place in shared memory."""
    set_pointer(kernel, arg_index, arg_value)


@entry_point(since="cl_ext_buffer_device_address", spec="5.9.2")
def clSetKernelArgDevicePointerEXT(kernel: Kernel, arg_index: int, arg_value: int | None) -> None:
    """Set a `global` pointer to any place in a buffer, by its CL_MEM_DEVICE_ADDRESS_EXT."""
    arg = parameter(kernel, arg_index)
    require(
        arg.kind == "buffer" and arg.address_space == "global",
        CL_INVALID_ARG_INDEX,
        "arg_index names a parameter that is not a global pointer",
    )
    if arg_value:
        address = operator.index(arg_value)
        _point_at(kernel, arg_index, address, kernel.context.heap.at(address))
    else:
        kernel.set_buffer(arg_index, arg, None)


@entry_point(since="2.0", spec="5.9.2")
def clSetKernelExecInfo(
    kernel: Kernel, param_name: int, param_value: Sequence[Address] | bool | HostMemory | None
) -> None:
    """Say what memory a kernel reaches through pointers that it loads from memory.

    The settings with PTRS in their names take a list of addresses, and the others a bool.
    """
    heap = live(Kernel, kernel).context.heap
    listing = param_name in _LISTS_OF_POINTERS
    require(
        listing or param_name in _BLANKET_PERMISSIONS,
        CL_INVALID_VALUE,
        "param_name must be one of the CL_KERNEL_EXEC_INFO_* values",
    )
    values = _numbers(param_value, _POINTER if listing else _BOOL)
    require(listing or len(values) == 1, CL_INVALID_VALUE, "param_value must be one cl_bool")
    owners = [heap.at(int(pointer)) for pointer in values] if listing else [None] * bool(values[0])
    kernel.set_indirect(param_name, tuple(owners))
    if owners and not listing:
        heap.is_reached_indirectly = True
    if any(map(_may_reach_far, owners)):
        kernel.allow_huge_offsets()


def _numbers(given: Any, item: struct.Struct) -> list[int]:
    if given is None or isinstance(given, int | list | tuple):
        return [given] if isinstance(given, int) else list(given or ())
    data = bytes_of(given, CL_INVALID_VALUE, "param_value")
    require(len(data) % item.size == 0, CL_INVALID_VALUE, "param_value ends inside a value")
    return [number for (number,) in item.iter_unpack(data)]
