"""Pipes: first-in, first-out channels between kernels. The host can't read or write one."""

from typing import Any

from clpy_runtime.api._errors import require
from clpy_runtime.api._info import answer
from clpy_runtime.api._memory import new_storage
from clpy_runtime.api._registry import Query, entry_point
from clpy_runtime.api._validate import Properties, live
from clpy_runtime.core import limits
from clpy_runtime.core.constants import *
from clpy_runtime.core.context import Context
from clpy_runtime.core.pipe import MAX_PACKET_SIZE, Pipe, storage_size

_FLAGS = CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS
_MOST_PACKETS = 0xFFFF_FFFF

_QUERIES = {
    CL_PIPE_PACKET_SIZE: Query("cl_uint", lambda pipe: pipe.packet_size),
    CL_PIPE_MAX_PACKETS: Query("cl_uint", lambda pipe: pipe.capacity),
    CL_PIPE_PROPERTIES: Query("properties[]", lambda pipe: pipe.properties),
}


@entry_point(since="2.0", spec="5.4.1")
def clCreatePipe(
    context: Context,
    flags: int,
    pipe_packet_size: int,
    pipe_max_packets: int,
    properties: Properties | None = None,
) -> Pipe:
    """Create an empty pipe, for a kernel's `read_only pipe` or `write_only pipe` parameter."""
    live(Context, context)
    require(
        not flags & ~_FLAGS,
        CL_INVALID_VALUE,
        "flags may have only CL_MEM_READ_WRITE and CL_MEM_HOST_NO_ACCESS",
    )
    require(properties is None, CL_INVALID_VALUE, "properties must be NULL, as a pipe has none")
    require(
        0 < pipe_packet_size <= MAX_PACKET_SIZE,
        CL_INVALID_PIPE_SIZE,
        f"pipe_packet_size is {pipe_packet_size}, and must be from 1 to {MAX_PACKET_SIZE}",
    )
    require(
        0 < pipe_max_packets <= _MOST_PACKETS,
        CL_INVALID_PIPE_SIZE,
        f"pipe_max_packets is {pipe_max_packets}, and must be from 1 to {_MOST_PACKETS}",
    )
    shape = int(pipe_packet_size), int(pipe_max_packets)
    size = storage_size(*shape)
    require(
        size <= limits.max_allocation(),
        CL_MEM_OBJECT_ALLOCATION_FAILURE,
        f"pipe_max_packets would take {size} bytes, which is over CL_DEVICE_MAX_MEM_ALLOC_SIZE",
    )
    return Pipe(context, flags or _FLAGS, *shape, new_storage(size))


@entry_point(since="2.0", spec="5.4.2", queries=_QUERIES)
def clGetPipeInfo(pipe: Pipe, param_name: int) -> Any:
    """Answer a CL_PIPE_* query."""
    return answer(_QUERIES, param_name, live(Pipe, pipe))
