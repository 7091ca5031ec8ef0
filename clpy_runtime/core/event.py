"""Events. A command needs none in order to run: an event is the application's window on one."""

from collections.abc import Callable

from clpy_runtime import engine
from clpy_runtime.core.constants import (
    CL_COMMAND_USER,
    CL_COMPLETE,
    CL_QUEUE_PROFILING_ENABLE,
    CL_QUEUED,
    CL_RUNNING,
    CL_SUBMITTED,
)
from clpy_runtime.core.context import Context, ContextObject
from clpy_runtime.core.names import name_of
from clpy_runtime.core.objects import CLObject, call_back
from clpy_runtime.core.observers import OBSERVERS
from clpy_runtime.core.queue import CommandQueue

_STATUS_NAMES = {
    CL_QUEUED: "queued",
    CL_SUBMITTED: "submitted",
    CL_RUNNING: "running",
    CL_COMPLETE: "complete",
}


class Event(ContextObject):
    __slots__ = ("command_type", "execution", "profiled", "queue")

    def __init__(self, queue: CommandQueue, command_type: int, execution: engine.Command) -> None:
        CLObject.__init__(self, queue)
        self.context = queue.context
        self.queue: CommandQueue | None = queue
        self.command_type = command_type
        self.execution = execution
        self.profiled = queue.flags & CL_QUEUE_PROFILING_ENABLE

    def add_callback(self, status: int, callback: Callable[[int], object]) -> None:
        """The event stays valid until the callback has returned, even if it is released."""

        def run(reached: int) -> None:
            for observer in OBSERVERS.copy() if reached <= CL_COMPLETE else ():
                observer.calling_back(self.execution)
            call_back(callback, reached)
            self.drop()

        self.hold()
        engine.watch(self.execution, status, run)

    def _describe(self) -> str:
        status = self.execution.status
        state = _STATUS_NAMES.get(status) or f"failed with {name_of(status)}"
        return f"{name_of(self.command_type)}, {state}"


class UserEvent(Event):
    """An event that no command stands behind: the application says when it is complete."""

    __slots__ = ()

    def __init__(self, context: Context) -> None:
        ContextObject.__init__(self, context)
        self.queue = None
        self.command_type = CL_COMMAND_USER
        self.execution = engine.user_command()
        self.profiled = False

    def release(self) -> None:
        if self.references == 1:  # nobody can complete it now: fail what waits, lest it hang
            self.execution.complete(engine.ABANDONED)
        super().release()
