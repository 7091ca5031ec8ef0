"""Buffers: plain runs of bytes, and the commands that read, write, copy and fill them."""

from collections.abc import Sequence
from typing import Any

from clpy_runtime.api._commands import WaitList, enqueue, enqueue_transfer
from clpy_runtime.api._errors import CLError, require
from clpy_runtime.api._host import HostMemory, bytes_of, host_memory, host_storage, size_of
from clpy_runtime.api._memory import (
    NO_HOST_READS,
    NO_HOST_WRITES,
    has_device_address,
    inherit_flags,
    new_storage,
    require_host_access,
    require_mutable,
    validate_flags,
    validate_host_ptr,
    validate_size,
    writes_to_host_ptr,
)
from clpy_runtime.api._registry import entry_point
from clpy_runtime.api._validate import Properties, live, member, parse_properties
from clpy_runtime.compiler.contract.abi import ALIGNMENT, Size3
from clpy_runtime.core.address import Address
from clpy_runtime.core.commands import Command, Copy, CopyBox, Fill
from clpy_runtime.core.constants import *
from clpy_runtime.core.context import Context
from clpy_runtime.core.event import Event
from clpy_runtime.core.memory import Box, Buffer, MemObject, copy_now, line
from clpy_runtime.core.queue import CommandQueue

_PATTERN_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)
_HOST_RESTRICTIONS = NO_HOST_READS | NO_HOST_WRITES
_ADDRESS_SPACE = 1 << 63


def _create(
    context: Context,
    properties: tuple[int, ...],
    flags: int,
    size: int | None,
    host_ptr: HostMemory | None,
) -> Buffer:
    live(Context, context)
    validate_flags(flags)
    if size is None:
        size = 0 if host_ptr is None else size_of(host_ptr, CL_INVALID_HOST_PTR, "host_ptr")
    size = validate_size(size)
    validate_host_ptr(flags, host_ptr)
    if host_ptr is None:
        storage = new_storage(size)
    else:
        storage = given = host_storage(
            context, host_ptr, size, writes_to_host_ptr(flags), CL_INVALID_BUFFER_SIZE
        )
        if flags & CL_MEM_COPY_HOST_PTR:
            storage = new_storage(size)
            copy_now(line(storage.address, size), line(given.address, size))
    return Buffer(context, flags or CL_MEM_READ_WRITE, size, storage, None, properties)


@entry_point(since="1.0", spec="5.2.1")
def clCreateBuffer(
    context: Context,
    flags: int = CL_MEM_READ_WRITE,
    size: int | None = None,
    host_ptr: HostMemory | None = None,
) -> Buffer:
    """Create a buffer of `size` bytes, or else as large as `host_ptr`.

    CL_MEM_COPY_HOST_PTR fills it from `host_ptr`. With CL_MEM_USE_HOST_PTR it *is* that memory,
    which a portable program touches only while it is mapped. Otherwise its contents are undefined.
    """
    return _create(context, (), flags, size, host_ptr)


@entry_point(since="3.0", spec="5.2.1")
def clCreateBufferWithProperties(
    context: Context,
    properties: Properties | None,
    flags: int = CL_MEM_READ_WRITE,
    size: int | None = None,
    host_ptr: HostMemory | None = None,
) -> Buffer:
    """Like clCreateBuffer. The one property is CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT.

    If it is true, the query CL_MEM_DEVICE_ADDRESS_EXT tells where kernels find the buffer.
    """
    known = [CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT]
    values, as_given = parse_properties(properties, known, CL_INVALID_PROPERTY)
    require(
        values.get(CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, CL_FALSE) in (CL_FALSE, CL_TRUE),
        CL_INVALID_PROPERTY,
        "CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT in properties must be CL_TRUE or CL_FALSE",
    )
    buffer = _create(context, as_given, flags, size, host_ptr)
    if has_device_address(buffer):
        buffer.publish_address()
    return buffer


@entry_point(since="1.1", spec="5.2.1")
def clCreateSubBuffer(
    buffer: Buffer, flags: int, buffer_create_type: int, buffer_create_info: tuple[int, int]
) -> Buffer:
    """Create a window on `buffer`, at the `(origin, size)` of a CL_BUFFER_CREATE_TYPE_REGION.

    It shares the buffer's bytes, keeps it alive, and inherits the flags that aren't given.
    """
    require(not live(Buffer, buffer).parent, CL_INVALID_MEM_OBJECT, "buffer is itself a sub-buffer")
    validate_flags(flags)
    flags = inherit_flags(flags, buffer)
    require(
        buffer_create_type == CL_BUFFER_CREATE_TYPE_REGION,
        CL_INVALID_VALUE,
        "buffer_create_type must be CL_BUFFER_CREATE_TYPE_REGION",
    )
    require(buffer_create_info, CL_INVALID_VALUE, "buffer_create_info is NULL")
    origin, size = map(int, buffer_create_info)
    require(size, CL_INVALID_BUFFER_SIZE, "the size in buffer_create_info is 0")
    address_in(buffer, origin, size, "buffer_create_info")
    require(
        origin % ALIGNMENT == 0,
        CL_MISALIGNED_SUB_BUFFER_OFFSET,
        f"the origin in buffer_create_info must be a multiple of {ALIGNMENT} bytes, "
        "which is CL_DEVICE_MEM_BASE_ADDR_ALIGN",
    )
    return Buffer(buffer.context, flags, size, buffer.storage_at(origin), buffer)


def address_in(buffer: Buffer, offset: int, size: int, argument: str) -> int:
    if type(offset) is not int:  # a narrow NumPy integer would overflow when added to an address
        offset = int(offset)
    if offset < 0 or not 0 <= size <= buffer.size - offset:
        raise CLError(
            CL_INVALID_VALUE,
            f"{argument} puts {size} bytes at {offset}, outside a buffer of {buffer.size} bytes; "
            "sizes are in bytes, not elements",
        )
    return buffer.address + offset


def _transfer(
    kind: int,
    queue: CommandQueue,
    buffer: Buffer,
    blocking: bool,
    offset: int,
    size: int | None,
    ptr: HostMemory,
    event_wait_list: WaitList,
    event: bool,
) -> Event | None:
    reading = kind == CL_COMMAND_READ_BUFFER
    if not (  # programs call this very often, so the usual case makes no further call
        type(queue) is CommandQueue
        and type(buffer) is Buffer
        and queue.alive
        and buffer.alive
        and buffer.context is queue.context
    ):
        member(Buffer, buffer, live(CommandQueue, queue).context)
    if size is None:
        size = size_of(ptr, CL_INVALID_VALUE, "ptr")
    device = address_in(buffer, offset, size, "offset")
    host: Any = ptr
    owner = None
    if type(ptr) is not Address:
        host, owner = host_memory(ptr, size, reading, CL_INVALID_VALUE, "ptr")
    if buffer.flags & _HOST_RESTRICTIONS:
        require_host_access(buffer, NO_HOST_READS if reading else NO_HOST_WRITES)
    if reading:
        command = Copy(kind, host, device, size, owner, buffer.lease)
    else:
        command = Copy(kind, device, host, size, buffer.lease, owner)
    return enqueue_transfer(queue, command, blocking, event_wait_list, event)


@entry_point(since="1.0", spec="5.2.2")
def clEnqueueReadBuffer(
    command_queue: CommandQueue,
    buffer: Buffer,
    blocking_read: bool,
    offset: int,
    size: int | None,
    ptr: HostMemory,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Copy bytes from the buffer into `ptr`. A `size` of None fills all of `ptr`.

    Unless the read blocks, `ptr` holds nothing of use until the command is complete.
    """
    kind = CL_COMMAND_READ_BUFFER
    return _transfer(
        kind, command_queue, buffer, blocking_read, offset, size, ptr, event_wait_list, event
    )


@entry_point(since="1.0", spec="5.2.2")
def clEnqueueWriteBuffer(
    command_queue: CommandQueue,
    buffer: Buffer,
    blocking_write: bool,
    offset: int,
    size: int | None,
    ptr: HostMemory,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Copy bytes from `ptr` into the buffer. A `size` of None takes all of `ptr`.

    Unless the write blocks, `ptr` must stay as it is until the command is complete.
    """
    kind = CL_COMMAND_WRITE_BUFFER
    return _transfer(
        kind, command_queue, buffer, blocking_write, offset, size, ptr, event_wait_list, event
    )


def copy_buffer(
    context: Context,
    src_buffer: Buffer,
    dst_buffer: Buffer,
    src_offset: int,
    dst_offset: int,
    size: int,
) -> Command:
    member(Buffer, src_buffer, context, "src_buffer")
    require_mutable(member(Buffer, dst_buffer, context, "dst_buffer"))
    source = address_in(src_buffer, src_offset, size, "src_offset")
    target = address_in(dst_buffer, dst_offset, size, "dst_offset")
    require_apart(line(target, size), line(source, size))
    return Copy(CL_COMMAND_COPY_BUFFER, target, source, size, dst_buffer.lease, src_buffer.lease)


@entry_point(since="1.0", spec="5.2.2")
def clEnqueueCopyBuffer(
    command_queue: CommandQueue,
    src_buffer: Buffer,
    dst_buffer: Buffer,
    src_offset: int,
    dst_offset: int,
    size: int,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Copy between buffers. The ranges must not overlap, even by way of sub-buffers."""
    queue = live(CommandQueue, command_queue)
    command = copy_buffer(queue.context, src_buffer, dst_buffer, src_offset, dst_offset, size)
    return enqueue(queue, command, event_wait_list, event)


def require_apart(target: Box, source: Box) -> None:
    require(not target.overlaps(source), CL_MEM_COPY_OVERLAP, "the source overlaps the destination")


def validate_pattern(pattern: HostMemory, start: int, size: int) -> bytes:
    data = bytes_of(pattern, CL_INVALID_VALUE, "pattern")
    if len(data) not in _PATTERN_SIZES:
        raise CLError(CL_INVALID_VALUE, "the size of pattern must be a power of two, from 1 to 128")
    if start % len(data) or size % len(data):
        reason = "the start and size must be multiples of the size of pattern"
        raise CLError(CL_INVALID_VALUE, reason)
    return data


def fill_buffer(
    context: Context, buffer: Buffer, pattern: HostMemory, offset: int, size: int
) -> Command:
    require_mutable(member(Buffer, buffer, context))
    target = address_in(buffer, offset, size, "offset")
    data = validate_pattern(pattern, offset, size)
    return Fill(CL_COMMAND_FILL_BUFFER, target, size, data, buffer.lease)


@entry_point(since="1.2", spec="5.2.3")
def clEnqueueFillBuffer(
    command_queue: CommandQueue,
    buffer: Buffer,
    pattern: HostMemory,
    offset: int,
    size: int,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Repeat `pattern`, such as `numpy.float32(1)`, over a range. The pattern is copied at once."""
    queue = live(CommandQueue, command_queue)
    command = fill_buffer(queue.context, buffer, pattern, offset, size)
    return enqueue(queue, command, event_wait_list, event)


def triple(values: Sequence[int] | None, argument: str, least: int) -> Size3:
    """An origin, whose least value is 0, or a region. Python may leave out the unused axes."""
    if values is None or not 1 <= len(values) <= 3:
        raise CLError(CL_INVALID_VALUE, f"{argument} must hold a number for each axis")
    x, y, z = (*map(int, values), least, least)[:3]
    require(min(x, y, z) >= least, CL_INVALID_VALUE, f"{argument} must be at least {least}")
    return x, y, z


def _rectangle(
    side: str, origin: Sequence[int], region: Sequence[int], row_pitch: int, slice_pitch: int
) -> Box:
    """The box that a *Rect call describes, counted from address 0."""
    x, y, z = triple(origin, f"{side}_origin", 0)
    size = width, rows, _ = triple(region, "region", 1)
    row_pitch = int(row_pitch) or width
    slice_pitch = int(slice_pitch) or rows * row_pitch
    require(row_pitch >= width, CL_INVALID_VALUE, f"{side}_row_pitch is less than region[0]")
    require(
        slice_pitch >= rows * row_pitch and slice_pitch % row_pitch == 0,
        CL_INVALID_VALUE,
        f"{side}_slice_pitch must be a multiple of the row pitch that holds region[1] rows",
    )
    box = Box(x + y * row_pitch + z * slice_pitch, size, row_pitch, slice_pitch)
    require(box.end < _ADDRESS_SPACE, CL_INVALID_VALUE, f"the {side} region fits in no memory")
    return box


def _inside(buffer: Buffer, box: Box) -> Box:
    return box._replace(address=address_in(buffer, box.address, box.span, "region"))


def transfer_box(
    kind: int,
    reading: bool,
    queue: CommandQueue,
    memory: MemObject,
    device: Box,
    host: Box,
    ptr: HostMemory,
    blocking: bool,
    event_wait_list: WaitList,
    event: bool,
) -> Event | None:
    """Read or write a box of a buffer or an image. `host` is counted from `ptr`."""
    address, owner = host_memory(ptr, host.end, reading, CL_INVALID_VALUE, "ptr")
    host = host._replace(address=address + host.address)
    require_host_access(memory, NO_HOST_READS if reading else NO_HOST_WRITES)
    if reading:
        command = CopyBox(kind, host, device, owner, memory.lease)
    else:
        command = CopyBox(kind, device, host, memory.lease, owner)
    return enqueue_transfer(queue, command, blocking, event_wait_list, event)


@entry_point(since="1.1", spec="5.2.2")
def clEnqueueReadBufferRect(
    command_queue: CommandQueue,
    buffer: Buffer,
    blocking_read: bool,
    buffer_origin: Sequence[int],
    host_origin: Sequence[int],
    region: Sequence[int],
    buffer_row_pitch: int,
    buffer_slice_pitch: int,
    host_row_pitch: int,
    host_slice_pitch: int,
    ptr: HostMemory,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Read a box. Origins and the region are (bytes, rows, slices); a pitch of 0 means packed."""
    queue = live(CommandQueue, command_queue)
    member(Buffer, buffer, queue.context)
    device = _rectangle("buffer", buffer_origin, region, buffer_row_pitch, buffer_slice_pitch)
    host = _rectangle("host", host_origin, region, host_row_pitch, host_slice_pitch)
    kind, device = CL_COMMAND_READ_BUFFER_RECT, _inside(buffer, device)
    return transfer_box(
        kind, True, queue, buffer, device, host, ptr, blocking_read, event_wait_list, event
    )


@entry_point(since="1.1", spec="5.2.2")
def clEnqueueWriteBufferRect(
    command_queue: CommandQueue,
    buffer: Buffer,
    blocking_write: bool,
    buffer_origin: Sequence[int],
    host_origin: Sequence[int],
    region: Sequence[int],
    buffer_row_pitch: int,
    buffer_slice_pitch: int,
    host_row_pitch: int,
    host_slice_pitch: int,
    ptr: HostMemory,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Write a box, described as for clEnqueueReadBufferRect."""
    queue = live(CommandQueue, command_queue)
    member(Buffer, buffer, queue.context)
    device = _rectangle("buffer", buffer_origin, region, buffer_row_pitch, buffer_slice_pitch)
    host = _rectangle("host", host_origin, region, host_row_pitch, host_slice_pitch)
    kind, device = CL_COMMAND_WRITE_BUFFER_RECT, _inside(buffer, device)
    return transfer_box(
        kind, False, queue, buffer, device, host, ptr, blocking_write, event_wait_list, event
    )


def copy_buffer_rect(
    context: Context,
    src_buffer: Buffer,
    dst_buffer: Buffer,
    src_origin: Sequence[int],
    dst_origin: Sequence[int],
    region: Sequence[int],
    src_row_pitch: int,
    src_slice_pitch: int,
    dst_row_pitch: int,
    dst_slice_pitch: int,
) -> Command:
    member(Buffer, src_buffer, context, "src_buffer")
    require_mutable(member(Buffer, dst_buffer, context, "dst_buffer"))
    source = _rectangle("src", src_origin, region, src_row_pitch, src_slice_pitch)
    target = _rectangle("dst", dst_origin, region, dst_row_pitch, dst_slice_pitch)
    source, target = _inside(src_buffer, source), _inside(dst_buffer, target)
    require(
        src_buffer is not dst_buffer
        or (source.row_pitch, source.slice_pitch) == (target.row_pitch, target.slice_pitch),
        CL_INVALID_VALUE,
        "within one buffer, the source and the destination must have the same pitches",
    )
    require_apart(target, source)
    kind = CL_COMMAND_COPY_BUFFER_RECT
    return CopyBox(kind, target, source, dst_buffer.lease, src_buffer.lease)


@entry_point(since="1.1", spec="5.2.2")
def clEnqueueCopyBufferRect(
    command_queue: CommandQueue,
    src_buffer: Buffer,
    dst_buffer: Buffer,
    src_origin: Sequence[int],
    dst_origin: Sequence[int],
    region: Sequence[int],
    src_row_pitch: int = 0,
    src_slice_pitch: int = 0,
    dst_row_pitch: int = 0,
    dst_slice_pitch: int = 0,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Copy a box. Within one buffer, the two boxes' rows may interleave but share no byte."""
    queue = live(CommandQueue, command_queue)
    command = copy_buffer_rect(
        queue.context,
        src_buffer,
        dst_buffer,
        src_origin,
        dst_origin,
        region,
        src_row_pitch,
        src_slice_pitch,
        dst_row_pitch,
        dst_slice_pitch,
    )
    return enqueue(queue, command, event_wait_list, event)
