"""The platform, its one device, and the sub-devices that share out that device's cores."""

import itertools
from collections.abc import Sequence

from clpy_runtime import engine
from clpy_runtime._toolchain.system import machine
from clpy_runtime.core import settings
from clpy_runtime.core.objects import LIVE_OBJECTS, CLObject, count_of


class _Permanent(CLObject):
    """An object that the application doesn't create, and so can't destroy."""

    __slots__ = ()

    def __init__(self) -> None:
        CLObject.__init__(self)
        del LIVE_OBJECTS[self]

    def retain(self) -> None:
        pass

    def release(self) -> None:
        pass


class Device(CLObject):
    """A set of cores. Each is a compute unit, and has one worker thread."""

    __slots__ = ("cores", "parent", "partition")

    cores: tuple[int, ...]
    parent: "Device | None"
    partition: tuple[int, ...]  # the properties that it was split off with

    @property
    def type(self) -> int:
        return settings.device_type()

    @property
    def name(self) -> str:
        return machine.processor_name() or f"{machine.architecture()} CPU"

    @property
    def compute_units(self) -> int:
        return len(self.cores)

    def lineage(self) -> list["Device"]:
        """This device, the one that it was split from, and so on to the root."""
        return [self, *self.parent.lineage()] if self.parent else [self]

    def team(self) -> engine.Team:
        return engine.team(self.cores if self.parent else None)

    def split(self, counts: Sequence[int], partition: tuple[int, ...]) -> list["Device"]:
        cores = iter(self.cores)
        return [SubDevice(self, tuple(itertools.islice(cores, n)), partition) for n in counts]

    def _describe(self) -> str:
        return f"{self.name}, {count_of(self.compute_units, 'compute unit')}"


class SubDevice(Device):
    __slots__ = ()

    def __init__(self, parent: Device, cores: tuple[int, ...], partition: tuple[int, ...]) -> None:
        super().__init__(parent)
        self.cores, self.parent, self.partition = cores, parent, partition


class RootDevice(_Permanent, Device):
    __slots__ = ()

    def __init__(self) -> None:
        super().__init__()
        self.cores, self.parent, self.partition = engine.usable_cores(), None, ()


class Platform(_Permanent):
    __slots__ = ("device",)

    name = "clpy-runtime"

    def __init__(self) -> None:
        super().__init__()
        self.device: Device = RootDevice()

    def _describe(self) -> str:
        return self.name


PLATFORM = Platform()
