"""What buffers and images share: flags, storage, lifetimes, queries and migration."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from clpy_runtime.api._commands import WaitList, enqueue
from clpy_runtime.api._errors import CLError, require
from clpy_runtime.api._host import HostMemory
from clpy_runtime.api._info import answer
from clpy_runtime.api._registry import Query, entry_point
from clpy_runtime.api._validate import (
    Properties,
    add_destructor,
    live,
    member,
    parse_properties,
    release,
    require_known_bits,
)
from clpy_runtime.core import limits
from clpy_runtime.core.address import Address
from clpy_runtime.core.commands import NoWork
from clpy_runtime.core.constants import *
from clpy_runtime.core.event import Event
from clpy_runtime.core.memory import Buffer, MemObject, Storage, allocate
from clpy_runtime.core.queue import CommandQueue
from clpy_runtime.core.svm import SVM, Allocation

KERNEL_ACCESS = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY
HOST_ACCESS = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS
HOST_POINTER = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR
NO_HOST_READS = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS
NO_HOST_WRITES = CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS | CL_MEM_IMMUTABLE_EXT
FOR_WRITING = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_HOST_WRITE_ONLY


def has_device_address(memory: MemObject) -> bool:
    """A sub-buffer has one if its buffer does."""
    owner = memory.parent if isinstance(memory, Buffer) and memory.parent else memory
    return owner.properties[:2] == (CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, CL_TRUE)


def _device_addresses(memory: MemObject) -> list[Address]:
    require(
        has_device_address(memory),
        CL_INVALID_OPERATION,
        "memobj was not created with the property CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT",
    )
    return [Address(memory.address)] * len(memory.context.devices)


_QUERIES = {
    CL_MEM_TYPE: Query("cl_uint", lambda memory: memory.type),
    CL_MEM_FLAGS: Query("cl_ulong", lambda memory: memory.flags),
    CL_MEM_SIZE: Query("size_t", lambda memory: memory.size),
    CL_MEM_HOST_PTR: Query(
        "void*", lambda memory: Address(memory.address if memory.flags & CL_MEM_USE_HOST_PTR else 0)
    ),
    CL_MEM_MAP_COUNT: Query("cl_uint", lambda memory: len(memory.maps or ())),
    CL_MEM_REFERENCE_COUNT: Query("cl_uint", lambda memory: memory.references),
    CL_MEM_CONTEXT: Query("handle", lambda memory: memory.context),
    CL_MEM_ASSOCIATED_MEMOBJECT: Query("handle", lambda memory: memory.parent),
    CL_MEM_OFFSET: Query("size_t", lambda memory: memory.offset),
    CL_MEM_USES_SVM_POINTER: Query(
        "cl_bool", lambda memory: isinstance(memory.owner, Allocation) and memory.owner.kind == SVM
    ),
    CL_MEM_PROPERTIES: Query("properties[]", lambda memory: memory.properties),
    CL_MEM_DEVICE_ADDRESS_EXT: Query("size_t[]", _device_addresses),
}


def validate_properties(properties: Properties | None) -> tuple[int, ...]:
    """Of an object other than a buffer. We have no extension that defines any."""
    return parse_properties(properties, (), CL_INVALID_PROPERTY)[1]


@functools.cache  # few combinations are valid, and an exception is not remembered
def validate_flags(flags: int) -> None:
    require_known_bits(
        flags, KERNEL_ACCESS | HOST_ACCESS | HOST_POINTER | CL_MEM_IMMUTABLE_EXT, "flags"
    )
    require(
        (flags & KERNEL_ACCESS).bit_count() <= 1,
        CL_INVALID_VALUE,
        "flags may have only one of CL_MEM_READ_WRITE, CL_MEM_READ_ONLY and CL_MEM_WRITE_ONLY",
    )
    require(
        (flags & HOST_ACCESS).bit_count() <= 1,
        CL_INVALID_VALUE,
        "flags may have only one of the CL_MEM_HOST_* bits",
    )
    require(
        not flags & CL_MEM_USE_HOST_PTR or flags & HOST_POINTER == CL_MEM_USE_HOST_PTR,
        CL_INVALID_VALUE,
        "flags can't have CL_MEM_USE_HOST_PTR with CL_MEM_ALLOC_HOST_PTR or CL_MEM_COPY_HOST_PTR",
    )
    require(
        not (flags & CL_MEM_IMMUTABLE_EXT and flags & FOR_WRITING),
        CL_INVALID_VALUE,
        "flags can't have CL_MEM_IMMUTABLE_EXT with a bit that allows writing",
    )


def inherit_flags(flags: int, parent: MemObject) -> int:
    """An object that shares a buffer's bytes may allow less than the buffer does, never more."""
    require(
        not flags & HOST_POINTER,
        CL_INVALID_VALUE,
        "flags can't have a *_HOST_PTR bit, since the memory is the buffer's",
    )
    kernel, host = flags & KERNEL_ACCESS, flags & HOST_ACCESS
    parent_kernel, parent_host = parent.flags & KERNEL_ACCESS, parent.flags & HOST_ACCESS
    require(
        kernel in (0, parent_kernel) or parent_kernel in (0, CL_MEM_READ_WRITE),
        CL_INVALID_VALUE,
        "flags gives kernels an access that the buffer denies them",
    )
    require(
        host in (0, parent_host, CL_MEM_HOST_NO_ACCESS) or not parent_host,
        CL_INVALID_VALUE,
        "flags gives the host an access that the buffer denies it",
    )
    require(
        not (parent.flags & CL_MEM_IMMUTABLE_EXT and flags & FOR_WRITING),
        CL_INVALID_VALUE,
        "flags allows writing, and the buffer is immutable",
    )
    if immutable := (flags | parent.flags) & CL_MEM_IMMUTABLE_EXT:
        parent_kernel, parent_host = parent_kernel & ~FOR_WRITING, parent_host & ~FOR_WRITING
    access = (kernel or parent_kernel) | (host or parent_host) | immutable
    return access | parent.flags & HOST_POINTER


def validate_host_ptr(flags: int, host_ptr: HostMemory | None) -> None:
    require(
        not flags & CL_MEM_IMMUTABLE_EXT or flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR),
        CL_INVALID_VALUE,
        "with CL_MEM_IMMUTABLE_EXT, flags needs CL_MEM_USE_HOST_PTR or _COPY_HOST_PTR",
    )
    require(
        (host_ptr is not None) == bool(flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)),
        CL_INVALID_HOST_PTR,
        "host_ptr must be given if and only if flags has CL_MEM_USE_HOST_PTR or _COPY_HOST_PTR",
    )


def writes_to_host_ptr(flags: int) -> bool:
    """Read-only memory, such as `bytes`, can back only an object that nobody may write to."""
    frozen = flags & (CL_MEM_READ_ONLY | CL_MEM_IMMUTABLE_EXT) and flags & NO_HOST_WRITES
    return bool(flags & CL_MEM_USE_HOST_PTR and not frozen)


def validate_size(size: int) -> int:
    if not 0 < size <= limits.max_allocation():
        raise CLError(
            CL_INVALID_BUFFER_SIZE,
            f"size is {size}, and must be from 1 to CL_DEVICE_MAX_MEM_ALLOC_SIZE",
        )
    return int(size)


def new_storage(size: int) -> Storage:
    try:
        return allocate(size)
    except MemoryError:
        reason = f"the system would not give {size} bytes"
        raise CLError(CL_MEM_OBJECT_ALLOCATION_FAILURE, reason) from None


def require_mutable(memory: MemObject) -> None:
    if memory.flags & CL_MEM_IMMUTABLE_EXT:
        reason = "the command would write to an object that has CL_MEM_IMMUTABLE_EXT"
        raise CLError(CL_INVALID_OPERATION, reason)


def require_host_access(memory: MemObject, denying_flags: int) -> None:
    if memory.flags & denying_flags:
        if denying_flags & CL_MEM_IMMUTABLE_EXT:
            require_mutable(memory)
        verb = "read" if memory.flags & denying_flags & NO_HOST_READS else "write"
        verb = "touch" if memory.flags & CL_MEM_HOST_NO_ACCESS else verb
        raise CLError(
            CL_INVALID_OPERATION, f"the object's CL_MEM_HOST_* flag forbids the host to {verb} it"
        )


def validate_migration_flags(flags: int) -> None:
    known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED
    require_known_bits(flags, known, "flags")


@entry_point(since="1.0", spec="5.5.1")
def clRetainMemObject(memobj: MemObject) -> None:
    """Add a reference. Setting an object as a kernel's argument does not."""
    live(MemObject, memobj).retain()


@entry_point(since="1.0", spec="5.5.1")
def clReleaseMemObject(memobj: MemObject) -> None:
    """Give up a reference. The memory lasts until the commands that use it have ended."""
    release(MemObject, memobj)


@entry_point(since="1.1", spec="5.5.1")
def clSetMemObjectDestructorCallback(
    memobj: MemObject, pfn_notify: Callable[[MemObject, Any], object], user_data: object = None
) -> None:
    """Have `pfn_notify(memobj, user_data)` called when the object is destroyed, newest first.

    Only then may the application free the memory that it lent with CL_MEM_USE_HOST_PTR.
    """
    add_destructor(live(MemObject, memobj), pfn_notify, user_data)


@entry_point(since="1.0", spec="5.5.5", queries=_QUERIES)
def clGetMemObjectInfo(memobj: MemObject, param_name: int) -> Any:
    """Answer a CL_MEM_* query."""
    return answer(_QUERIES, param_name, live(MemObject, memobj))


@entry_point(since="1.2", spec="5.5.4")
def clEnqueueMigrateMemObjects(
    command_queue: CommandQueue,
    mem_objects: Sequence[MemObject],
    flags: int = 0,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Move objects to the queue's device ahead of their use. On a CPU they are there already."""
    queue = live(CommandQueue, command_queue)
    require(mem_objects, CL_INVALID_VALUE, "mem_objects is empty")
    memories = [member(MemObject, m, queue.context, "an entry of mem_objects") for m in mem_objects]
    validate_migration_flags(flags)
    command = NoWork(CL_COMMAND_MIGRATE_MEM_OBJECTS, [memory.lease for memory in memories])
    return enqueue(queue, command, event_wait_list, event)
