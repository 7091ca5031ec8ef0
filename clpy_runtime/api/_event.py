"""Events: how the host, and other commands, learn that a command has run.

An event's status falls from CL_QUEUED through CL_SUBMITTED and CL_RUNNING to CL_COMPLETE, or to a
negative error code. A command that waits for a failed event fails too, without running.
"""

from collections.abc import Callable, Sequence
from typing import Any

from clpy_runtime.api._errors import CLError, require
from clpy_runtime.api._info import answer
from clpy_runtime.api._registry import Query, entry_point
from clpy_runtime.api._validate import live, member, release
from clpy_runtime.core.constants import *
from clpy_runtime.core.context import Context
from clpy_runtime.core.event import Event, UserEvent

_LOWEST_STATUS = -(1 << 31)

_QUERIES = {
    CL_EVENT_COMMAND_QUEUE: Query("handle", lambda event: event.queue),
    CL_EVENT_CONTEXT: Query("handle", lambda event: event.context),
    CL_EVENT_COMMAND_TYPE: Query("cl_uint", lambda event: event.command_type),
    CL_EVENT_COMMAND_EXECUTION_STATUS: Query("cl_int", lambda event: event.execution.status),
    CL_EVENT_REFERENCE_COUNT: Query("cl_uint", lambda event: event.references),
}

_TIMES = {
    CL_PROFILING_COMMAND_QUEUED: Query("cl_ulong", lambda execution: execution.queued),
    CL_PROFILING_COMMAND_SUBMIT: Query("cl_ulong", lambda execution: execution.submitted),
    CL_PROFILING_COMMAND_START: Query("cl_ulong", lambda execution: execution.started),
    CL_PROFILING_COMMAND_END: Query("cl_ulong", lambda each: each.own_work_ended or each.ended),
    # It differs from the end only for a kernel that enqueues others.
    CL_PROFILING_COMMAND_COMPLETE: Query("cl_ulong", lambda execution: execution.ended),
}


@entry_point(since="1.1", spec="5.11.1")
def clCreateUserEvent(context: Context) -> Event:
    """Create an event that stays CL_SUBMITTED until clSetUserEventStatus: a gate for commands."""
    return UserEvent(live(Context, context))


@entry_point(since="1.1", spec="5.11.1")
def clSetUserEventStatus(event: Event, execution_status: int) -> None:
    """Complete a user event, once. A negative status fails the commands that wait for it."""
    execution = live(UserEvent, event).execution
    require(
        _LOWEST_STATUS <= execution_status <= CL_COMPLETE,
        CL_INVALID_VALUE,
        "execution_status must be CL_COMPLETE, or a negative error code",
    )
    first_time = execution.complete(execution_status)
    require(first_time, CL_INVALID_OPERATION, "the status of event has been set already")


@entry_point(since="1.0", spec="5.11.1")
def clWaitForEvents(event_list: Sequence[Event]) -> None:
    """Wait until all of the events have ended. It is an error if any of them failed."""
    if not event_list:
        raise CLError(CL_INVALID_VALUE, "event_list is empty")
    context = live(Event, event_list[0], "an entry of event_list").context
    for event in event_list:
        member(Event, event, context, "an entry of event_list")
    failed = None
    for event in tuple(event_list):  # A callback may change the list meanwhile.
        if event.execution.wait() < 0:
            failed = failed or event
    if failed:
        raise CLError(
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, f"an event in event_list failed: {failed}"
        )


@entry_point(since="1.0", spec="5.11.1", queries=_QUERIES)
def clGetEventInfo(event: Event, param_name: int) -> Any:
    """Answer a CL_EVENT_* query."""
    return answer(_QUERIES, param_name, live(Event, event))


@entry_point(since="1.1", spec="5.11.1")
def clSetEventCallback(
    event: Event,
    command_exec_callback_type: int,
    pfn_notify: Callable[[Event, int, Any], object],
    user_data: object = None,
) -> None:
    """Have `pfn_notify(event, status, user_data)` called once the event reaches a status, or fails.

    It runs on a thread of the runtime's. It may call the API, and should not wait for commands.
    """
    live(Event, event)
    require(callable(pfn_notify), CL_INVALID_VALUE, "pfn_notify must be a function")
    require(
        command_exec_callback_type in (CL_SUBMITTED, CL_RUNNING, CL_COMPLETE),
        CL_INVALID_VALUE,
        "command_exec_callback_type must be CL_SUBMITTED, CL_RUNNING or CL_COMPLETE",
    )
    event.add_callback(command_exec_callback_type, lambda now: pfn_notify(event, now, user_data))


@entry_point(since="1.0", spec="5.11.1")
def clRetainEvent(event: Event) -> None:
    """Add a reference."""
    live(Event, event).retain()


@entry_point(since="1.0", spec="5.11.1")
def clReleaseEvent(event: Event) -> None:
    """Give up a reference. The command runs all the same, and so do the event's callbacks."""
    release(Event, event)


@entry_point(since="1.0", spec="5.14", queries=_TIMES)
def clGetEventProfilingInfo(event: Event, param_name: int) -> Any:
    """Tell when a complete command reached each status, in nanoseconds of clGetHostTimer."""
    require(
        live(Event, event).profiled,
        CL_PROFILING_INFO_NOT_AVAILABLE,
        "event does not come from a queue with CL_QUEUE_PROFILING_ENABLE",
    )
    require(
        event.execution.status == CL_COMPLETE,
        CL_PROFILING_INFO_NOT_AVAILABLE,
        "event is not complete",
    )
    return answer(_TIMES, param_name, event.execution)
