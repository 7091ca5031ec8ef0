"""What every clEnqueue* call shares: a wait list on the way in, and an event on the way out."""

from collections.abc import Sequence

from clpy_runtime import engine
from clpy_runtime.api._errors import CLError
from clpy_runtime.api._validate import describe
from clpy_runtime.core.constants import *
from clpy_runtime.core.event import Event
from clpy_runtime.core.memory import Box
from clpy_runtime.core.queue import CommandQueue

WaitList = Sequence[Event] | None
After = tuple[engine.Command, ...]


def wait_for(queue: CommandQueue, event_wait_list: WaitList) -> After:
    """The commands that a new one must follow. They may be on any queue of the context."""
    if not event_wait_list:
        return ()
    commands = []
    for event in event_wait_list:
        if not (isinstance(event, Event) and event.alive):
            raise CLError(
                CL_INVALID_EVENT_WAIT_LIST,
                f"an entry of event_wait_list is not a valid event: {describe(event)}",
            )
        if event.context is not queue.context:
            raise CLError(CL_INVALID_CONTEXT, "event_wait_list has an event of another context")
        commands.append(event.command)
    return tuple(commands)


def block_on(command: engine.Command) -> None:
    if command.wait() < 0:
        raise CLError(
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            "the blocking command never ran, because an event in event_wait_list failed",
        )


def block_on_transfer(command: engine.Command) -> None:
    status = command.wait()
    if status == engine.FAULTED:
        raise CLError(CL_OUT_OF_RESOURCES, "a pointer does not lead to enough valid memory")
    if status < 0:
        block_on(command)


def event_if(wanted: bool, queue: CommandQueue, kind: int, command: engine.Command) -> Event | None:
    return Event(queue, kind, command) if wanted else None


def copy_box(
    queue: CommandQueue, kind: int, after: After, target: Box, source: Box, *keep: object
) -> engine.Command:
    return queue.stream.copy_rect(
        after,
        (queue.lease, kind, *keep),
        target.address,
        source.address,
        *target.size,
        target.row_pitch,
        target.slice_pitch,
        source.row_pitch,
        source.slice_pitch,
    )
