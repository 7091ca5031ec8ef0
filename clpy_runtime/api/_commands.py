"""What every clEnqueue* call shares: a wait list on the way in, and an event on the way out."""

from collections.abc import Sequence

from clpy_runtime import engine
from clpy_runtime.api._errors import CLError
from clpy_runtime.api._validate import describe
from clpy_runtime.core.commands import After, Command, Execution
from clpy_runtime.core.constants import (
    CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
    CL_INVALID_CONTEXT,
    CL_INVALID_EVENT_WAIT_LIST,
    CL_OUT_OF_RESOURCES,
)
from clpy_runtime.core.event import Event
from clpy_runtime.core.queue import CommandQueue
from clpy_runtime.core.submission import submit

WaitList = Sequence[Event] | None


def wait_for(queue: CommandQueue, event_wait_list: WaitList) -> After:
    """What a new command must follow. The events may be of any queue of the context."""
    after = []
    for event in event_wait_list or ():
        if not (isinstance(event, Event) and event.alive):
            raise CLError(
                CL_INVALID_EVENT_WAIT_LIST,
                f"an entry of event_wait_list is not a valid event: {describe(event)}",
            )
        if event.context is not queue.context:
            raise CLError(CL_INVALID_CONTEXT, "event_wait_list has an event of another context")
        after.append(event.execution)
    return tuple(after)


def enqueue(
    queue: CommandQueue, command: Command, event_wait_list: WaitList, event: bool
) -> Event | None:
    execution = submit(queue, command, wait_for(queue, event_wait_list) if event_wait_list else ())
    return Event(queue, command.type, execution) if event else None


def enqueue_map(
    queue: CommandQueue, command: Command, blocking: bool, event_wait_list: WaitList, event: bool
) -> Event | None:
    execution = submit(queue, command, wait_for(queue, event_wait_list))
    if blocking:
        _require_that_it_ran(execution)
    return Event(queue, command.type, execution) if event else None


def enqueue_transfer(
    queue: CommandQueue, command: Command, blocking: bool, event_wait_list: WaitList, event: bool
) -> Event | None:
    execution = submit(queue, command, wait_for(queue, event_wait_list) if event_wait_list else ())
    if blocking and execution.wait() < 0:
        if execution.status == engine.FAULTED:
            raise CLError(CL_OUT_OF_RESOURCES, "a pointer does not lead to enough valid memory")
        _require_that_it_ran(execution)
    return Event(queue, command.type, execution) if event else None


def _require_that_it_ran(execution: Execution) -> None:
    if execution.wait() < 0:
        raise CLError(
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            "the blocking command never ran, because an event in event_wait_list failed",
        )
