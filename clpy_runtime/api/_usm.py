"""Unified shared memory (cl_intel_unified_shared_memory), which is how SYCL allocates.

On a GPU, host, device and shared allocations live in different places. Here all three are shared
virtual memory by another name, and differ only in what the queries say of them.
"""

from _weakref import ref  # The `weakref` module would slow a warm start.
from typing import Any

from clpy_runtime.api._commands import WaitList, enqueue, enqueue_transfer
from clpy_runtime.api._errors import CLError, require
from clpy_runtime.api._host import HostMemory, host_memory
from clpy_runtime.api._info import answer
from clpy_runtime.api._memory import validate_migration_flags, validate_size
from clpy_runtime.api._registry import Query, entry_point
from clpy_runtime.api._svm import (
    copy_shared,
    fill_shared,
    set_pointer,
    shared_range,
    validate_alignment,
)
from clpy_runtime.api._validate import Properties, device_of, live, parse_properties
from clpy_runtime.core.address import Address
from clpy_runtime.core.commands import NoWork
from clpy_runtime.core.constants import *
from clpy_runtime.core.context import Context
from clpy_runtime.core.device import Device
from clpy_runtime.core.event import Event
from clpy_runtime.core.kernel import Kernel
from clpy_runtime.core.queue import CommandQueue
from clpy_runtime.core.svm import Allocation

_EXTENSION = "cl_intel_unified_shared_memory"

# For each kind of allocation, the flags of shared virtual memory that mean the same.
_CONCURRENT = CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS
_KINDS = {
    CL_MEM_TYPE_HOST_INTEL: _CONCURRENT,
    CL_MEM_TYPE_DEVICE_INTEL: 0,
    CL_MEM_TYPE_SHARED_INTEL: _CONCURRENT,
}
_PLACEMENTS = (
    CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL
)
_UNKNOWN = Allocation(CL_MEM_TYPE_UNKNOWN_INTEL, 0, 0, None)

_QUERIES = {
    CL_MEM_ALLOC_TYPE_INTEL: Query("cl_uint", lambda allocation: allocation.kind),
    CL_MEM_ALLOC_BASE_PTR_INTEL: Query("void*", lambda allocation: Address(allocation.address)),
    CL_MEM_ALLOC_SIZE_INTEL: Query("size_t", lambda allocation: allocation.size),
    CL_MEM_ALLOC_DEVICE_INTEL: Query("handle", lambda allocation: allocation.device),
    CL_MEM_ALLOC_FLAGS_INTEL: Query("cl_ulong", lambda allocation: allocation.hints),
}


def _validate_hints(kind: int, properties: Properties | None) -> int:
    values, _ = parse_properties(properties, [CL_MEM_ALLOC_FLAGS_INTEL], CL_INVALID_PROPERTY)
    hints: int = values.get(CL_MEM_ALLOC_FLAGS_INTEL, 0)
    require(
        not hints & ~(CL_MEM_ALLOC_WRITE_COMBINED_INTEL | _PLACEMENTS),
        CL_INVALID_PROPERTY,
        "CL_MEM_ALLOC_FLAGS_INTEL in properties has unknown bits",
    )
    require(
        (hints & _PLACEMENTS).bit_count() <= (kind == CL_MEM_TYPE_SHARED_INTEL),
        CL_INVALID_PROPERTY,
        "properties may name only one initial placement, and only for a shared allocation",
    )
    return int(hints)


def _allocate(
    kind: int,
    context: Context,
    device: Device | None,
    properties: Properties | None,
    size: int,
    alignment: int,
) -> Address:
    # The extension allows no more than a `long16` has, but SYCL passes on whatever it is asked for.
    alignment = validate_alignment(alignment)
    hints = _validate_hints(kind, properties)
    allocation = context.heap.allocate(kind, validate_size(size), alignment, _KINDS[kind])
    allocation.hints, allocation.device = hints, device
    return Address(allocation.address)


@entry_point(since=_EXTENSION, spec="5.6")
def clHostMemAllocINTEL(
    context: Context, properties: Properties | None, size: int, alignment: int = 0
) -> Address:
    """Allocate memory that stays with the host, and that every device can use."""
    live(Context, context)
    return _allocate(CL_MEM_TYPE_HOST_INTEL, context, None, properties, size, alignment)


@entry_point(since=_EXTENSION, spec="5.6")
def clDeviceMemAllocINTEL(
    context: Context, device: Device, properties: Properties | None, size: int, alignment: int = 0
) -> Address:
    """Allocate memory for one device. A portable host reaches it only by commands."""
    device_of(live(Context, context).devices, device, "context")
    return _allocate(CL_MEM_TYPE_DEVICE_INTEL, context, device, properties, size, alignment)


@entry_point(since=_EXTENSION, spec="5.6")
def clSharedMemAllocINTEL(
    context: Context,
    device: Device | None,
    properties: Properties | None,
    size: int,
    alignment: int = 0,
) -> Address:
    """Allocate memory that the host shares with `device`, or with all devices if that is None."""
    live(Context, context)
    if device is not None:
        device_of(context.devices, device, "context")
    return _allocate(CL_MEM_TYPE_SHARED_INTEL, context, device, properties, size, alignment)


def _find(context: Context, address: int) -> Allocation:
    allocation = context.heap.at(address)
    return allocation if allocation and allocation.kind in _KINDS else _UNKNOWN


def _free(context: Context, ptr: Address) -> Allocation:
    allocation = _find(context, ptr) if isinstance(ptr, int) else _UNKNOWN
    if allocation is _UNKNOWN or allocation.address != ptr:
        raise CLError(CL_INVALID_VALUE, "ptr is not a live result of cl*MemAllocINTEL in context")
    context.free(allocation)
    return allocation


@entry_point(since=_EXTENSION, spec="5.6")
def clMemFreeINTEL(context: Context, ptr: Address | None) -> None:
    """Free an allocation, without waiting for commands. None does nothing."""
    live(Context, context)
    if ptr is not None:
        _free(context, ptr)


@entry_point(since=_EXTENSION, spec="5.6")
def clMemBlockingFreeINTEL(context: Context, ptr: Address | None) -> None:
    """Free an allocation once the commands that may use it have ended. None does nothing."""
    live(Context, context)
    if ptr is None:
        return
    allocation: Allocation | None = _free(context, ptr)
    # Commands keep the allocations that they name, so one that nothing keeps has no users left.
    # A kernel with indirect access names none, and for its sake we keep it ourselves.
    is_kept = ref(allocation)
    if not context.heap.is_reached_indirectly:
        allocation = None
    for queue in context.queues.copy():
        if is_kept():
            queue.stream.finish()


@entry_point(since=_EXTENSION, spec="5.6", queries=_QUERIES)
def clGetMemAllocInfoINTEL(context: Context, ptr: HostMemory | None, param_name: int) -> Any:
    """Answer a CL_MEM_ALLOC_* query about the allocation that `ptr` points into, if any."""
    live(Context, context)
    address = 0 if ptr is None else host_memory(ptr, 0, False, CL_INVALID_VALUE, "ptr")[0]
    return answer(_QUERIES, param_name, _find(context, address))


@entry_point(since=_EXTENSION, spec="5.9.2")
def clSetKernelArgMemPointerINTEL(
    kernel: Kernel, arg_index: int, arg_value: HostMemory | None
) -> None:
    """Set a `global` or `constant` pointer to any address."""
    set_pointer(kernel, arg_index, arg_value)


@entry_point(since=_EXTENSION, spec="5.6")
def clEnqueueMemFillINTEL(
    command_queue: CommandQueue,
    dst_ptr: HostMemory,
    pattern: HostMemory,
    size: int,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Repeat a pattern over memory that is aligned to the pattern's size."""
    queue, kind = live(CommandQueue, command_queue), CL_COMMAND_MEMFILL_INTEL
    command = fill_shared(queue.context, dst_ptr, pattern, size, kind, "dst_ptr")
    return enqueue(queue, command, event_wait_list, event)


@entry_point(since=_EXTENSION, spec="5.6")
def clEnqueueMemsetINTEL(
    command_queue: CommandQueue,
    dst_ptr: HostMemory,
    value: int,
    size: int,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """The deprecated form of clEnqueueMemFillINTEL. Its pattern is the lowest byte of `value`."""
    queue, kind = live(CommandQueue, command_queue), CL_COMMAND_MEMFILL_INTEL
    command = fill_shared(queue.context, dst_ptr, bytes([value % 256]), size, kind, "dst_ptr")
    return enqueue(queue, command, event_wait_list, event)


@entry_point(since=_EXTENSION, spec="5.6")
def clEnqueueMemcpyINTEL(
    command_queue: CommandQueue,
    blocking: bool,
    dst_ptr: HostMemory,
    src_ptr: HostMemory,
    size: int,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Copy bytes between two ranges of any memory that don't overlap."""
    queue = live(CommandQueue, command_queue)
    command = copy_shared(queue.context, dst_ptr, src_ptr, size, CL_COMMAND_MEMCPY_INTEL)
    return enqueue_transfer(queue, command, blocking, event_wait_list, event)


@entry_point(since=_EXTENSION, spec="5.6")
def clEnqueueMigrateMemINTEL(
    command_queue: CommandQueue,
    ptr: HostMemory,
    size: int,
    flags: int = 0,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Move memory to the queue's device ahead of its use. On a CPU it is there already."""
    queue = live(CommandQueue, command_queue)
    _, owner = shared_range(queue.context, ptr, size, False, "ptr")
    validate_migration_flags(flags)
    return enqueue(queue, NoWork(CL_COMMAND_MIGRATEMEM_INTEL, [owner]), event_wait_list, event)


@entry_point(since=_EXTENSION, spec="5.6")
def clEnqueueMemAdviseINTEL(
    command_queue: CommandQueue,
    ptr: HostMemory,
    size: int,
    advice: int = 0,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Say how memory will be used. A CPU has no use for any advice, and ignores it."""
    queue = live(CommandQueue, command_queue)
    _, owner = shared_range(queue.context, ptr, size, False, "ptr")
    return enqueue(queue, NoWork(CL_COMMAND_MEMADVISE_INTEL, [owner]), event_wait_list, event)
