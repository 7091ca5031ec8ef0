"""Command-buffers (cl_khr_command_buffer): record commands once, and enqueue them all in one call.

Each clCommand* call follows the rules of its clEnqueue* counterpart. In place of events, commands
wait for *sync-points*: the numbers that the calls before them returned.
"""

from collections.abc import Sequence
from typing import Any

from clpy_runtime.api._buffer import copy_buffer, copy_buffer_rect, fill_buffer
from clpy_runtime.api._commands import WaitList, wait_for
from clpy_runtime.api._device_info import MUTABLE_FIELDS
from clpy_runtime.api._errors import CLError, require
from clpy_runtime.api._host import HostMemory
from clpy_runtime.api._image_commands import (
    copy_buffer_to_image,
    copy_image,
    copy_image_to_buffer,
    fill_image,
)
from clpy_runtime.api._info import answer, fixed
from clpy_runtime.api._launch import Sizes, executable_of, launch_to_record, require_arguments
from clpy_runtime.api._registry import Query, entry_point
from clpy_runtime.api._svm import copy_shared, fill_shared
from clpy_runtime.api._validate import (
    Properties,
    live,
    member,
    parse_properties,
    release,
    require_known_bits,
)
from clpy_runtime.compiler.contract.abi import BuildError
from clpy_runtime.core.command_buffer import CommandBuffer, MutableCommand
from clpy_runtime.core.commands import Command, NoWork
from clpy_runtime.core.constants import *
from clpy_runtime.core.context import Context
from clpy_runtime.core.event import Event
from clpy_runtime.core.image import Image
from clpy_runtime.core.kernel import Kernel
from clpy_runtime.core.memory import Buffer
from clpy_runtime.core.queue import CommandQueue

SyncPoints = Sequence[int] | None

_FLAGS = CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_MUTABLE_KHR
_ASSERTS = CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR  # nothing here relies on it
_FIRST_SYNC_POINT = 1

_extension = entry_point(since="cl_khr_command_buffer", spec="5.17")


def _state(buffer: CommandBuffer) -> int:
    if buffer.is_executable:
        return CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR
    if buffer.is_finalized:
        return CL_COMMAND_BUFFER_STATE_FINALIZED_KHR
    return CL_COMMAND_BUFFER_STATE_RECORDING_KHR


_QUERIES = {
    CL_COMMAND_BUFFER_NUM_QUEUES_KHR: fixed("cl_uint", 1),
    CL_COMMAND_BUFFER_QUEUES_KHR: Query("handle[]", lambda buffer: [buffer.queue]),
    CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR: Query("cl_uint", lambda buffer: buffer.references),
    CL_COMMAND_BUFFER_STATE_KHR: Query("cl_uint", _state),
    CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR: Query("properties[]", lambda buffer: buffer.properties),
    CL_COMMAND_BUFFER_CONTEXT_KHR: Query("handle", lambda buffer: buffer.context),
}


def _only_queue(queues: Sequence[CommandQueue] | None) -> CommandQueue:
    if not queues or len(queues) != 1:
        raise CLError(CL_INVALID_VALUE, "queues must hold exactly one command-queue")
    return live(CommandQueue, queues[0], "an entry of queues")


@_extension
def clCreateCommandBufferKHR(
    queues: Sequence[CommandQueue], properties: Properties | None = None
) -> CommandBuffer:
    """Create an empty command-buffer for one queue. If that is in order, so are the commands."""
    queue = _only_queue(queues)
    known = CL_COMMAND_BUFFER_FLAGS_KHR, CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR
    values, as_given = parse_properties(properties, known, CL_INVALID_VALUE)
    flags, asserts = (values.get(name, 0) for name in known)
    require_known_bits(flags, _FLAGS, "CL_COMMAND_BUFFER_FLAGS_KHR")
    require_known_bits(asserts, _ASSERTS, "CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR")
    return CommandBuffer(queue, as_given, bool(flags & CL_COMMAND_BUFFER_MUTABLE_KHR))


@_extension
def clRetainCommandBufferKHR(command_buffer: CommandBuffer) -> None:
    """Add a reference."""
    live(CommandBuffer, command_buffer).retain()


@_extension
def clReleaseCommandBufferKHR(command_buffer: CommandBuffer) -> None:
    """Give up a reference. Replays that are already queued still run."""
    release(CommandBuffer, command_buffer)


@entry_point(since="cl_khr_command_buffer", spec="5.17", queries=_QUERIES)
def clGetCommandBufferInfoKHR(command_buffer: CommandBuffer, param_name: int) -> Any:
    """Answer a CL_COMMAND_BUFFER_* query."""
    return answer(_QUERIES, param_name, live(CommandBuffer, command_buffer))


def _recording(command_buffer: CommandBuffer) -> CommandBuffer:
    buffer = live(CommandBuffer, command_buffer)
    require(not buffer.is_finalized, CL_INVALID_OPERATION, "command_buffer has been finalized")
    return buffer


@_extension
def clFinalizeCommandBufferKHR(command_buffer: CommandBuffer) -> None:
    """End the recording, so that the command-buffer can be enqueued."""
    _recording(command_buffer).is_finalized = True


@_extension
def clEnqueueCommandBufferKHR(
    queues: Sequence[CommandQueue] | None,
    command_buffer: CommandBuffer,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Run all of the commands, as one. `queues` may name another queue of the same device."""
    buffer = live(CommandBuffer, command_buffer)
    queue = buffer.queue
    if queues:
        queue = member(CommandQueue, _only_queue(queues), buffer.context, "an entry of queues")
        require(
            queue.device is buffer.queue.device,
            CL_INVALID_DEVICE,
            "queues has a queue of another device than command_buffer was recorded for",
        )
    if not buffer.is_executable:
        lack = "a launch that lacks arguments" if buffer.is_finalized else "not been finalized"
        raise CLError(CL_INVALID_OPERATION, f"command_buffer has {lack}")
    try:
        execution = buffer.enqueue(queue, wait_for(queue, event_wait_list))
    except (BuildError, OSError) as error:
        reason = f"a kernel could not be turned into machine code: {error}"
        raise CLError(CL_OUT_OF_RESOURCES, reason) from None
    return Event(queue, CL_COMMAND_COMMAND_BUFFER_KHR, execution) if event else None


def _context(command_buffer: CommandBuffer, command_queue: None) -> Context:
    """That of a command-buffer which can take a command."""
    context = _recording(command_buffer).context
    require(
        command_queue is None,
        CL_INVALID_COMMAND_QUEUE,
        "command_queue must be NULL, since a command-buffer has only one",
    )
    return context


def _steps(buffer: CommandBuffer, sync_point_wait_list: SyncPoints) -> list[int]:
    known = range(_FIRST_SYNC_POINT, _FIRST_SYNC_POINT + buffer.length)
    points = list(sync_point_wait_list or ())
    require(
        all(point in known for point in points),
        CL_INVALID_SYNC_POINT_WAIT_LIST_KHR,
        "an entry of sync_point_wait_list is not a sync-point of command_buffer",
    )
    return [known.index(point) for point in points]


def _record(
    buffer: CommandBuffer,
    properties: Properties | None,
    command: Command,
    sync_point_wait_list: SyncPoints,
    mutable_handle: bool,
) -> int:
    parse_properties(properties, (), CL_INVALID_VALUE)
    require(not mutable_handle, CL_INVALID_VALUE, "only a launch can have a mutable_handle")
    return _FIRST_SYNC_POINT + buffer.record(command, _steps(buffer, sync_point_wait_list))


@_extension
def clCommandNDRangeKernelKHR(
    command_buffer: CommandBuffer,
    command_queue: None,
    properties: Properties | None,
    kernel: Kernel,
    global_work_offset: Sizes | int | None,
    global_work_size: Sizes | int | None,
    local_work_size: Sizes | int | None = None,
    sync_point_wait_list: SyncPoints = None,
    mutable_handle: bool = False,
) -> int | tuple[int, MutableCommand]:
    """Record a launch, with the kernel's present arguments, and return its sync-point.

    With `mutable_handle`, also return the handle by which clUpdateMutableCommandsKHR changes it.
    Arguments that can be changed later need not be set yet.
    """
    buffer = command_buffer
    member(Kernel, kernel, _context(buffer, command_queue))
    known = CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, CL_MUTABLE_DISPATCH_ASSERTS_KHR
    values, as_given = parse_properties(properties, known, CL_INVALID_VALUE)
    fields, asserts = values.get(known[0], MUTABLE_FIELDS), values.get(known[1], 0)
    require_known_bits(fields, MUTABLE_FIELDS, "CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR")
    require_known_bits(asserts, _ASSERTS, "CL_MUTABLE_DISPATCH_ASSERTS_KHR")
    require(
        not asserts or local_work_size is not None,
        CL_INVALID_VALUE,
        "properties asserts the number of work-groups, which takes a local_work_size",
    )
    after = _steps(buffer, sync_point_wait_list)
    executable = executable_of(buffer.queue, kernel)
    if not (mutable_handle and buffer.is_mutable and fields & CL_MUTABLE_DISPATCH_ARGUMENTS_KHR):
        require_arguments(kernel)
    sizes = global_work_offset, global_work_size, local_work_size
    work, command = launch_to_record(buffer.queue, kernel, sizes, executable)
    index = buffer.record(command, after)
    buffer.keep(kernel)
    if not mutable_handle:
        return _FIRST_SYNC_POINT + index
    return _FIRST_SYNC_POINT + index, MutableCommand(buffer, index, kernel, work, fields, as_given)


@_extension
def clCommandBarrierWithWaitListKHR(
    command_buffer: CommandBuffer,
    command_queue: None = None,
    properties: Properties | None = None,
    sync_point_wait_list: SyncPoints = None,
    mutable_handle: bool = False,
) -> int:
    """Record a barrier. With no list it follows all earlier commands. All later ones follow it."""
    _context(command_buffer, command_queue)
    command = NoWork(CL_COMMAND_BARRIER)
    return _record(command_buffer, properties, command, sync_point_wait_list, mutable_handle)


@_extension
def clCommandCopyBufferKHR(
    command_buffer: CommandBuffer,
    command_queue: None,
    properties: Properties | None,
    src_buffer: Buffer,
    dst_buffer: Buffer,
    src_offset: int,
    dst_offset: int,
    size: int,
    sync_point_wait_list: SyncPoints = None,
    mutable_handle: bool = False,
) -> int:
    """Record what clEnqueueCopyBuffer does, and return its sync-point."""
    context = _context(command_buffer, command_queue)
    command = copy_buffer(context, src_buffer, dst_buffer, src_offset, dst_offset, size)
    return _record(command_buffer, properties, command, sync_point_wait_list, mutable_handle)


@_extension
def clCommandCopyBufferRectKHR(
    command_buffer: CommandBuffer,
    command_queue: None,
    properties: Properties | None,
    src_buffer: Buffer,
    dst_buffer: Buffer,
    src_origin: Sequence[int],
    dst_origin: Sequence[int],
    region: Sequence[int],
    src_row_pitch: int = 0,
    src_slice_pitch: int = 0,
    dst_row_pitch: int = 0,
    dst_slice_pitch: int = 0,
    sync_point_wait_list: SyncPoints = None,
    mutable_handle: bool = False,
) -> int:
    """Record what clEnqueueCopyBufferRect does, and return its sync-point."""
    context = _context(command_buffer, command_queue)
    command = copy_buffer_rect(
        context,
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
    return _record(command_buffer, properties, command, sync_point_wait_list, mutable_handle)


@_extension
def clCommandFillBufferKHR(
    command_buffer: CommandBuffer,
    command_queue: None,
    properties: Properties | None,
    buffer: Buffer,
    pattern: HostMemory,
    offset: int,
    size: int,
    sync_point_wait_list: SyncPoints = None,
    mutable_handle: bool = False,
) -> int:
    """Record what clEnqueueFillBuffer does, and return its sync-point."""
    context = _context(command_buffer, command_queue)
    command = fill_buffer(context, buffer, pattern, offset, size)
    return _record(command_buffer, properties, command, sync_point_wait_list, mutable_handle)


@_extension
def clCommandCopyImageKHR(
    command_buffer: CommandBuffer,
    command_queue: None,
    properties: Properties | None,
    src_image: Image,
    dst_image: Image,
    src_origin: Sequence[int],
    dst_origin: Sequence[int],
    region: Sequence[int],
    sync_point_wait_list: SyncPoints = None,
    mutable_handle: bool = False,
) -> int:
    """Record what clEnqueueCopyImage does, and return its sync-point."""
    context = _context(command_buffer, command_queue)
    command = copy_image(context, src_image, dst_image, src_origin, dst_origin, region)
    return _record(command_buffer, properties, command, sync_point_wait_list, mutable_handle)


@_extension
def clCommandCopyImageToBufferKHR(
    command_buffer: CommandBuffer,
    command_queue: None,
    properties: Properties | None,
    src_image: Image,
    dst_buffer: Buffer,
    src_origin: Sequence[int],
    region: Sequence[int],
    dst_offset: int = 0,
    sync_point_wait_list: SyncPoints = None,
    mutable_handle: bool = False,
) -> int:
    """Record what clEnqueueCopyImageToBuffer does, and return its sync-point."""
    context = _context(command_buffer, command_queue)
    command = copy_image_to_buffer(context, src_image, dst_buffer, src_origin, region, dst_offset)
    return _record(command_buffer, properties, command, sync_point_wait_list, mutable_handle)


@_extension
def clCommandCopyBufferToImageKHR(
    command_buffer: CommandBuffer,
    command_queue: None,
    properties: Properties | None,
    src_buffer: Buffer,
    dst_image: Image,
    src_offset: int,
    dst_origin: Sequence[int],
    region: Sequence[int],
    sync_point_wait_list: SyncPoints = None,
    mutable_handle: bool = False,
) -> int:
    """Record what clEnqueueCopyBufferToImage does, and return its sync-point."""
    context = _context(command_buffer, command_queue)
    command = copy_buffer_to_image(context, src_buffer, dst_image, src_offset, dst_origin, region)
    return _record(command_buffer, properties, command, sync_point_wait_list, mutable_handle)


@_extension
def clCommandFillImageKHR(
    command_buffer: CommandBuffer,
    command_queue: None,
    properties: Properties | None,
    image: Image,
    fill_color: Sequence[float] | HostMemory,
    origin: Sequence[int],
    region: Sequence[int],
    sync_point_wait_list: SyncPoints = None,
    mutable_handle: bool = False,
) -> int:
    """Record what clEnqueueFillImage does, and return its sync-point."""
    context = _context(command_buffer, command_queue)
    command = fill_image(context, image, fill_color, origin, region)
    return _record(command_buffer, properties, command, sync_point_wait_list, mutable_handle)


@_extension
def clCommandSVMMemcpyKHR(
    command_buffer: CommandBuffer,
    command_queue: None,
    properties: Properties | None,
    dst_ptr: HostMemory,
    src_ptr: HostMemory,
    size: int,
    sync_point_wait_list: SyncPoints = None,
    mutable_handle: bool = False,
) -> int:
    """Record what clEnqueueSVMMemcpy does, and return its sync-point."""
    context = _context(command_buffer, command_queue)
    command = copy_shared(context, dst_ptr, src_ptr, size)
    return _record(command_buffer, properties, command, sync_point_wait_list, mutable_handle)


@_extension
def clCommandSVMMemFillKHR(
    command_buffer: CommandBuffer,
    command_queue: None,
    properties: Properties | None,
    svm_ptr: HostMemory,
    pattern: HostMemory,
    size: int,
    sync_point_wait_list: SyncPoints = None,
    mutable_handle: bool = False,
) -> int:
    """Record what clEnqueueSVMMemFill does, and return its sync-point."""
    context = _context(command_buffer, command_queue)
    command = fill_shared(context, svm_ptr, pattern, size)
    return _record(command_buffer, properties, command, sync_point_wait_list, mutable_handle)
