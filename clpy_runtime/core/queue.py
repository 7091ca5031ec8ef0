"""A command-queue. Its stream does the ordering, natively, so there is little left to do here.

Every command keeps a tuple that starts with the queue's lease, and then says what the command is.
After those come whatever it needs alive: the leases of memory objects, host arrays, machine code.
"""

from collections.abc import Callable
from typing import Any, ClassVar

from clpy_runtime import engine
from clpy_runtime.core.constants import *
from clpy_runtime.core.context import Context, Leased, report_error
from clpy_runtime.core.device import Device
from clpy_runtime.core.names import name_of


def _new_stream(device: Device, in_order: bool) -> engine.Stream:
    return engine.Stream(device.team(), in_order)


class CommandQueue(Leased):
    __slots__ = ("device", "flags", "properties", "stream")
    new_stream: ClassVar[Callable[[Device, bool], engine.Stream]] = _new_stream  # or the checker's

    def __init__(
        self, context: Context, device: Device, flags: int, properties: tuple[int, ...]
    ) -> None:
        super().__init__(context)
        self.device = device
        self.flags = flags
        self.properties = properties
        self.stream = CommandQueue.new_stream(device, self.in_order)

    @property
    def in_order(self) -> bool:
        return not self.flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE

    def change_flags(self, flags: int) -> None:
        was_in_order = self.in_order
        self.flags = flags
        if self.in_order != was_in_order:
            self.stream.finish()
            self.stream = CommandQueue.new_stream(self.device, self.in_order)

    def _describe(self) -> str:
        order = "in order" if self.in_order else "out of order"
        return f"{order}, profiling" if self.flags & CL_QUEUE_PROFILING_ENABLE else order


def _report_fault(keep: Any, what_happened: str) -> None:
    queue_lease, command, *_ = keep
    if isinstance(command, str):
        message = f"kernel {command} {what_happened}; `clpy check -- COMMAND` finds the line"
    else:
        message = f"{name_of(command)} {what_happened}; is the host pointer still valid?"
    report_error(queue_lease.owner.context, message)


engine.on_fault(_report_fault)
