"""Command-queues, and the commands that only order other commands.

A command is on its way as soon as it is enqueued. In an in-order queue it follows the one before
it; in an out-of-order queue it follows only its wait list and the latest barrier.
"""

from collections.abc import Sequence
from typing import Any, cast

from clpy_runtime.api._commands import WaitList, enqueue
from clpy_runtime.api._device_info import QUEUE_PROPERTIES
from clpy_runtime.api._errors import CLError, require
from clpy_runtime.api._info import answer
from clpy_runtime.api._registry import Query, entry_point
from clpy_runtime.api._validate import (
    Properties,
    device_of,
    live,
    member,
    parse_properties,
    release,
    require_known_bits,
)
from clpy_runtime.core.commands import BARRIER, MARKER
from clpy_runtime.core.constants import *
from clpy_runtime.core.context import Context
from clpy_runtime.core.device import Device
from clpy_runtime.core.device_queue import MAX_SIZE, PREFERRED_SIZE, DeviceQueue, default_queue
from clpy_runtime.core.event import Event
from clpy_runtime.core.names import name_of
from clpy_runtime.core.queue import CommandQueue
from clpy_runtime.core.submission import submit

_ON_DEVICE = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT


_PRIORITIES = {
    CL_QUEUE_PRIORITY_HIGH_KHR: 1,
    CL_QUEUE_PRIORITY_MED_KHR: 0,
    CL_QUEUE_PRIORITY_LOW_KHR: -1,
}
_HINTS = {
    CL_QUEUE_PRIORITY_KHR: tuple(_PRIORITIES),
    # The operating system decides how fast a core runs, so this one changes nothing.
    CL_QUEUE_THROTTLE_KHR: (
        CL_QUEUE_THROTTLE_HIGH_KHR,
        CL_QUEUE_THROTTLE_MED_KHR,
        CL_QUEUE_THROTTLE_LOW_KHR,
    ),
}

AnyQueue = CommandQueue | DeviceQueue


def _any_queue(command_queue: object) -> AnyQueue:
    """Only the calls that ask this take a queue on the device."""
    if isinstance(command_queue, DeviceQueue):
        return live(DeviceQueue, command_queue)
    return live(CommandQueue, command_queue)


def _device_queue_size(queue: AnyQueue) -> int:
    if isinstance(queue, DeviceQueue):
        return queue.size
    raise CLError(CL_INVALID_COMMAND_QUEUE, "only an on-device command_queue has a CL_QUEUE_SIZE")


_QUERIES = {
    CL_QUEUE_CONTEXT: Query("handle", lambda queue: queue.context),
    CL_QUEUE_DEVICE: Query("handle", lambda queue: queue.device),
    CL_QUEUE_REFERENCE_COUNT: Query("cl_uint", lambda queue: queue.references),
    CL_QUEUE_PROPERTIES: Query("cl_ulong", lambda queue: queue.flags),
    CL_QUEUE_PROPERTIES_ARRAY: Query("properties[]", lambda queue: queue.properties),
    CL_QUEUE_SIZE: Query("cl_uint", _device_queue_size),
    CL_QUEUE_DEVICE_DEFAULT: Query("handle", lambda q: default_queue(q.context, q.device)),
}


def _validate_flags(flags: int) -> None:
    require_known_bits(flags, QUEUE_PROPERTIES | _ON_DEVICE, "properties")
    require(
        not flags & _ON_DEVICE
        or (flags & CL_QUEUE_ON_DEVICE and flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
        CL_INVALID_VALUE,
        "in properties, an on-device queue needs CL_QUEUE_ON_DEVICE and out-of-order execution",
    )


def _validate_host_flags(flags: int) -> None:
    _validate_flags(flags)
    require(
        not flags & _ON_DEVICE,
        CL_INVALID_QUEUE_PROPERTIES,
        "properties asks for an on-device queue, which needs clCreateCommandQueueWithProperties",
    )


def _device_queue(
    context: Context, device: Device, values: dict[int, int], as_given: tuple[int, ...]
) -> DeviceQueue:
    flags, size = values[CL_QUEUE_PROPERTIES], values.get(CL_QUEUE_SIZE, PREFERRED_SIZE)
    require(
        values.keys().isdisjoint(_HINTS),
        CL_INVALID_QUEUE_PROPERTIES,
        "properties can't give an on-device queue a priority or a throttle",
    )
    require(
        0 <= size <= MAX_SIZE,
        CL_INVALID_VALUE,
        f"CL_QUEUE_SIZE in properties is {size}, and the most is {MAX_SIZE}",
    )
    if flags & CL_QUEUE_ON_DEVICE_DEFAULT and (existing := default_queue(context, device)):
        existing.retain()
        return existing
    return DeviceQueue(context, device, flags, size or PREFERRED_SIZE, as_given)


@entry_point(since="2.0", spec="5.1")
def clCreateCommandQueueWithProperties(
    context: Context, device: Device, properties: Properties | None = None
) -> CommandQueue:
    """Create a queue for one of the context's devices.

    It runs in order and keeps no times, unless `[CL_QUEUE_PROPERTIES, bits]` says otherwise.
    With CL_QUEUE_ON_DEVICE it is for kernels to enqueue on, and takes no command from the host.
    """
    device_of(live(Context, context).devices, device, "context")
    known = (CL_QUEUE_PROPERTIES, CL_QUEUE_SIZE, *_HINTS)
    values, as_given = parse_properties(properties, known, CL_INVALID_VALUE)
    flags = values.get(CL_QUEUE_PROPERTIES, 0)
    _validate_flags(flags)
    for hint, levels in _HINTS.items():
        require(
            values.get(hint, levels[0]) in levels,
            CL_INVALID_VALUE,
            f"{name_of(hint)} in properties must be its HIGH, MED or LOW constant",
        )
    if flags & CL_QUEUE_ON_DEVICE:  # Most callers want a host queue, so the result keeps that type.
        return cast(CommandQueue, _device_queue(context, device, values, as_given))
    require(
        CL_QUEUE_SIZE not in values,
        CL_INVALID_VALUE,
        "CL_QUEUE_SIZE in properties is only for on-device queues",
    )
    priority = _PRIORITIES[values.get(CL_QUEUE_PRIORITY_KHR, CL_QUEUE_PRIORITY_MED_KHR)]
    return CommandQueue(context, device, flags, as_given, priority)


@entry_point(since="2.1", spec="5.1")
def clSetDefaultDeviceCommandQueue(
    context: Context, device: Device, command_queue: AnyQueue
) -> None:
    """Choose the queue that `get_default_queue` gives to the kernels enqueued from now on."""
    device_of(live(Context, context).devices, device, "context")
    queue = live(DeviceQueue, command_queue, "command_queue")
    require(
        (queue.context, queue.device) == (context, device),
        CL_INVALID_COMMAND_QUEUE,
        "command_queue belongs to another context or device",
    )
    queue.make_default()


@entry_point(since="1.0", spec="5.1")
def clCreateCommandQueue(context: Context, device: Device, properties: int = 0) -> CommandQueue:
    """The deprecated form of clCreateCommandQueueWithProperties, which takes just the bits."""
    device_of(live(Context, context).devices, device, "context")
    _validate_host_flags(properties)
    return CommandQueue(context, device, properties, ())


@entry_point(since="1.0", spec="5.1")
def clSetCommandQueueProperty(command_queue: CommandQueue, properties: int, enable: bool) -> int:
    """Turn bits on or off, and return the old ones. A change of order waits for the queue.

    Deprecated since OpenCL 1.1, as it isn't safe while other threads use the queue.
    """
    old = live(CommandQueue, command_queue).flags
    _validate_host_flags(properties)
    command_queue.change_flags(old | properties if enable else old & ~properties)
    return old


@entry_point(since="1.0", spec="5.1")
def clRetainCommandQueue(command_queue: AnyQueue) -> None:
    """Add a reference."""
    _any_queue(command_queue).retain()


@entry_point(since="1.0", spec="5.1")
def clReleaseCommandQueue(command_queue: AnyQueue) -> None:
    """Give up a reference. The queue's commands still run, and this doesn't wait for them."""
    if isinstance(command_queue, DeviceQueue):
        release(DeviceQueue, command_queue)
    else:
        release(CommandQueue, command_queue)


@entry_point(since="1.0", spec="5.1", queries=_QUERIES)
def clGetCommandQueueInfo(command_queue: AnyQueue, param_name: int) -> Any:
    """Answer a CL_QUEUE_* query."""
    return answer(_QUERIES, param_name, _any_queue(command_queue))


@entry_point(since="1.0", spec="5.15")
def clFlush(command_queue: CommandQueue) -> None:
    """Send the queued commands to the device. Here they are all on their way already."""
    live(CommandQueue, command_queue)


@entry_point(since="1.0", spec="5.15")
def clFinish(command_queue: CommandQueue) -> None:
    """Wait until every command enqueued so far has ended. Only its event says if one failed."""
    live(CommandQueue, command_queue).stream.finish()


@entry_point(since="1.2", spec="5.12")
def clEnqueueMarkerWithWaitList(
    command_queue: CommandQueue, event_wait_list: WaitList = None, event: bool = False
) -> Event | None:
    """Enqueue a command that completes after the listed events, or after all earlier commands."""
    return enqueue(live(CommandQueue, command_queue), MARKER, event_wait_list, event)


@entry_point(since="1.2", spec="5.12")
def clEnqueueBarrierWithWaitList(
    command_queue: CommandQueue, event_wait_list: WaitList = None, event: bool = False
) -> Event | None:
    """Enqueue a marker that also holds back every later command of the queue."""
    return enqueue(live(CommandQueue, command_queue), BARRIER, event_wait_list, event)


@entry_point(since="1.0", spec="5.12")
def clEnqueueMarker(command_queue: CommandQueue) -> Event:
    """The deprecated form of clEnqueueMarkerWithWaitList. It always returns an event."""
    queue = live(CommandQueue, command_queue)
    return Event(queue, CL_COMMAND_MARKER, submit(queue, MARKER, ()))


@entry_point(since="1.0", spec="5.12")
def clEnqueueBarrier(command_queue: CommandQueue) -> None:
    """The deprecated form of clEnqueueBarrierWithWaitList, with no list."""
    submit(live(CommandQueue, command_queue), BARRIER, ())


@entry_point(since="1.0", spec="5.12")
def clEnqueueWaitForEvents(command_queue: CommandQueue, event_list: Sequence[Event]) -> None:
    """The deprecated form of clEnqueueBarrierWithWaitList, with a list."""
    queue = live(CommandQueue, command_queue)
    require(event_list, CL_INVALID_VALUE, "event_list is empty")
    events = [member(Event, e, queue.context, "an entry of event_list") for e in event_list]
    submit(queue, BARRIER, tuple(event.execution for event in events))
