"""Queues on the device, to which only kernels can add commands.

Those commands travel in the outbox of the launch that makes them (see `family.py`), and run in any
order that their events allow. So a queue holds nothing, and is little more than a permit.
"""

from clpy_runtime.compiler.contract.outbox import COMMAND_BYTES
from clpy_runtime.core.constants import CL_QUEUE_ON_DEVICE_DEFAULT
from clpy_runtime.core.context import Context, ContextObject
from clpy_runtime.core.device import Device

PREFERRED_SIZE = MAX_SIZE = COMMAND_BYTES
MOST_QUEUES = 16  # More work too, but programs make as many as the device says.

_defaults: dict[tuple[Context, Device], "DeviceQueue"] = {}


def default_queue(context: Context, device: Device) -> "DeviceQueue | None":
    return _defaults.get((context, device))


class DeviceQueue(ContextObject):
    __slots__ = ("device", "flags", "properties", "size")

    def __init__(
        self, context: Context, device: Device, flags: int, size: int, properties: tuple[int, ...]
    ) -> None:
        super().__init__(context)
        self.device = device
        self.flags = flags
        self.size = size
        self.properties = properties
        if flags & CL_QUEUE_ON_DEVICE_DEFAULT:
            self.make_default()

    def make_default(self) -> None:
        _defaults[self.context, self.device] = self

    def _destroy(self) -> None:
        if default_queue(self.context, self.device) is self:
            del _defaults[self.context, self.device]
        super()._destroy()

    def _describe(self) -> str:
        is_default = default_queue(self.context, self.device) is self
        return "on the device, the default" if is_default else "on the device"
