"""Semaphores (cl_khr_semaphore): one queue signals, another waits, and then it can be reused."""

import itertools
from collections.abc import Sequence
from typing import Any

from clpy_runtime.api._commands import WaitList, wait_for
from clpy_runtime.api._errors import require
from clpy_runtime.api._info import answer, fixed
from clpy_runtime.api._registry import Query, entry_point
from clpy_runtime.api._validate import (
    Properties,
    device_of,
    live,
    member,
    parse_properties,
    release,
)
from clpy_runtime.core.commands import After
from clpy_runtime.core.constants import *
from clpy_runtime.core.context import Context
from clpy_runtime.core.event import Event
from clpy_runtime.core.queue import CommandQueue
from clpy_runtime.core.semaphore import Semaphore, submit_signal, submit_wait

_EXTENSION = "cl_khr_semaphore"
_DEVICES = CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR

_QUERIES = {
    CL_SEMAPHORE_CONTEXT_KHR: Query("handle", lambda semaphore: semaphore.context),
    CL_SEMAPHORE_REFERENCE_COUNT_KHR: Query("cl_uint", lambda semaphore: semaphore.references),
    CL_SEMAPHORE_PROPERTIES_KHR: Query("properties[]", lambda semaphore: semaphore.properties),
    CL_SEMAPHORE_TYPE_KHR: fixed("cl_uint", CL_SEMAPHORE_TYPE_BINARY_KHR),
    CL_SEMAPHORE_PAYLOAD_KHR: Query("cl_ulong", lambda semaphore: int(semaphore.is_signalled)),
    _DEVICES: Query("handle[]", lambda semaphore: (semaphore.device,)),
}


def _parse(sema_props: Properties | None) -> dict[int, Any]:
    """The value of the devices' property is a list, with a 0 of its own at the end."""
    items, pairs = iter(sema_props or ()), list[Any]()
    for name in itertools.takewhile(bool, items):
        is_list = name == _DEVICES
        pairs += name, list(itertools.takewhile(bool, items)) if is_list else next(items, ...)
    return parse_properties(pairs, (CL_SEMAPHORE_TYPE_KHR, _DEVICES), CL_INVALID_PROPERTY)[0]


@entry_point(since=_EXTENSION, spec="5.13")
def clCreateSemaphoreWithPropertiesKHR(context: Context, sema_props: Properties) -> Semaphore:
    """Create a semaphore that is not signalled.

    `sema_props` is `[CL_SEMAPHORE_TYPE_KHR, CL_SEMAPHORE_TYPE_BINARY_KHR]`. In a context of several
    devices it must also have `CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR, device, 0`.
    """
    live(Context, context)
    values = _parse(sema_props)
    require(
        CL_SEMAPHORE_TYPE_KHR in values, CL_INVALID_VALUE, "sema_props lacks CL_SEMAPHORE_TYPE_KHR"
    )
    require(
        values[CL_SEMAPHORE_TYPE_KHR] == CL_SEMAPHORE_TYPE_BINARY_KHR,
        CL_INVALID_PROPERTY,
        "CL_SEMAPHORE_TYPE_KHR in sema_props must be CL_SEMAPHORE_TYPE_BINARY_KHR",
    )
    require(
        _DEVICES in values or len(context.devices) == 1,
        CL_INVALID_PROPERTY,
        "context has several devices, so sema_props needs CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR",
    )
    devices = values.get(_DEVICES, context.devices)
    require(len(devices) == 1, CL_INVALID_DEVICE, "sema_props must list exactly one device")
    device = device_of(context.devices, devices[0], "context")
    spelled = ((name, *([device, 0] if name == _DEVICES else [values[name]])) for name in values)
    return Semaphore(context, device, (*itertools.chain(*spelled), 0))


def _validate(
    queue: CommandQueue, sema_objects: Sequence[Semaphore], event_wait_list: WaitList
) -> After:
    live(CommandQueue, queue)
    require(sema_objects, CL_INVALID_VALUE, "sema_objects is empty")
    for each in sema_objects:
        require(
            live(Semaphore, each, "an entry of sema_objects").device is queue.device,
            CL_INVALID_COMMAND_QUEUE,
            "the device of command_queue is not the one that a semaphore was created for",
        )
        member(Semaphore, each, queue.context, "an entry of sema_objects")
    after = wait_for(queue, event_wait_list)
    require(
        all(each.status >= CL_COMPLETE for each in after),
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
        "an event in event_wait_list has failed",
    )
    return after


@entry_point(since=_EXTENSION, spec="5.13")
def clEnqueueSignalSemaphoresKHR(
    command_queue: CommandQueue,
    sema_objects: Sequence[Semaphore],
    sema_payload_list: Sequence[int] | None = None,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Signal semaphores in the command's turn. Binary ones, which ours are, need no payload."""
    after = _validate(command_queue, sema_objects, event_wait_list)
    execution = submit_signal(command_queue, sema_objects, after)
    return Event(command_queue, CL_COMMAND_SEMAPHORE_SIGNAL_KHR, execution) if event else None


@entry_point(since=_EXTENSION, spec="5.13")
def clEnqueueWaitSemaphoresKHR(
    command_queue: CommandQueue,
    sema_objects: Sequence[Semaphore],
    sema_payload_list: Sequence[int] | None = None,
    event_wait_list: WaitList = None,
    event: bool = False,
) -> Event | None:
    """Enqueue a command that ends once all the semaphores are signalled, and resets them."""
    after = _validate(command_queue, sema_objects, event_wait_list)
    execution = submit_wait(command_queue, sema_objects, after)
    return Event(command_queue, CL_COMMAND_SEMAPHORE_WAIT_KHR, execution) if event else None


@entry_point(since=_EXTENSION, spec="5.13")
def clRetainSemaphoreKHR(sema_object: Semaphore) -> None:
    """Add a reference."""
    live(Semaphore, sema_object).retain()


@entry_point(since=_EXTENSION, spec="5.13")
def clReleaseSemaphoreKHR(sema_object: Semaphore) -> None:
    """Give up a reference. With the last one, a wait for which no signal is enqueued fails."""
    release(Semaphore, sema_object)


@entry_point(since=_EXTENSION, spec="5.13", queries=_QUERIES)
def clGetSemaphoreInfoKHR(sema_object: Semaphore, param_name: int) -> Any:
    """Answer a CL_SEMAPHORE_* query. The payload is 1 from a signal's end to its wait's."""
    return answer(_QUERIES, param_name, live(Semaphore, sema_object))
