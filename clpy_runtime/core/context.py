"""A context: the devices that may share objects, and the place where errors are reported."""

from collections.abc import Callable
from typing import Any

from clpy_runtime.core import log, settings
from clpy_runtime.core.constants import CL_CONTEXT_MEMORY_INITIALIZE_KHR
from clpy_runtime.core.device import Device
from clpy_runtime.core.objects import CLObject, Lease, call_back, count_of
from clpy_runtime.core.svm import Allocation, SharedHeap


class Context(CLObject):
    __slots__ = (
        "_notify",
        "devices",
        "heap",
        "lease_holders",
        "properties",
        "queues",
        "zeroes_memory",
    )

    def __init__(
        self,
        devices: tuple[Device, ...],
        properties: tuple[object, ...],
        notify: Callable[[str], object] | None,
    ) -> None:
        super().__init__()
        for device in devices:
            device.hold()
        self.devices = devices
        self.properties = properties
        given = dict(zip(properties[::2], properties[1::2], strict=False))
        self.zeroes_memory = bool(given.get(CL_CONTEXT_MEMORY_INITIALIZE_KHR))
        self.heap = SharedHeap()
        self.lease_holders: dict[Any, None] = {}  # the kernels that may have gathered `owners`
        self.queues: dict[Any, None] = {}  # those of the host that have not been destroyed
        self._notify = notify

    def notify(self, message: str) -> None:
        if self.alive and self._notify:
            call_back(self._notify, message)

    def free(self, allocation: Allocation) -> None:
        """Its memory lasts until the commands that name it have ended."""
        self.heap.discard(allocation.address, allocation.size)
        self.recall_leases()

    def recall_leases(self) -> None:
        """An argument is no reference, so no kernel may go on keeping memory that is given up."""
        for kernel in self.lease_holders.copy():
            self.lease_holders.pop(kernel, None)
            kernel.owners = kernel.launch = None

    def _destroy(self) -> None:
        super()._destroy()
        self.heap.clear()
        for device in self.devices:
            device.drop()

    def _describe(self) -> str:
        return count_of(len(self.devices), "device")


class ContextObject(CLObject):
    """An object that belongs to a context, and keeps it alive, if only through its parent."""

    __slots__ = ("context",)

    def __init__(self, context: Context, parent: "ContextObject | None" = None) -> None:
        CLObject.__init__(self, parent or context)
        self.context = context


class Leased(ContextObject):
    """An object that outlasts its handle until every command that keeps its `lease` has ended."""

    __slots__ = ("lease",)

    def __init__(self, context: Context, parent: "ContextObject | None" = None) -> None:
        ContextObject.__init__(self, context, parent)
        self.lease: Lease | None = Lease(self)

    def _expire(self) -> None:
        assert self.lease
        self.lease.on_end = self._destroy
        self.lease = None


def report_error(context: Context | None, message: str) -> None:
    if settings.logs_errors():
        log.print_once(message)
    if context:
        context.notify(message)
