"""A command-queue. Its stream does the ordering, natively, so there is little left to do here."""

from clpy_runtime import engine
from clpy_runtime.core.constants import (
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
    CL_QUEUE_PROFILING_ENABLE,
)
from clpy_runtime.core.context import Context, Leased
from clpy_runtime.core.device import Device


class CommandQueue(Leased):
    __slots__ = ("device", "flags", "priority", "properties", "stream")

    def __init__(
        self,
        context: Context,
        device: Device,
        flags: int,
        properties: tuple[int, ...],
        priority: int = 0,
    ) -> None:
        super().__init__(context)
        self.device = device
        self.flags = flags
        self.properties = properties
        self.priority = priority
        self.stream = engine.Stream(device.team(), self.in_order, priority)
        context.queues[self] = None

    @property
    def in_order(self) -> bool:
        return not self.flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE

    def change_flags(self, flags: int) -> None:
        was_in_order = self.in_order
        self.flags = flags
        if self.in_order != was_in_order:
            self.stream.finish()
            self.stream = engine.Stream(self.device.team(), self.in_order, self.priority)

    def _destroy(self) -> None:
        del self.context.queues[self]
        super()._destroy()

    def _describe(self) -> str:
        order = "in order" if self.in_order else "out of order"
        return f"{order}, profiling" if self.flags & CL_QUEUE_PROFILING_ENABLE else order
