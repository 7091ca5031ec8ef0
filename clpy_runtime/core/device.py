"""The platform, its one device, and the sub-devices that share out that device's cores."""

import itertools
from collections.abc import Sequence

from clpy_runtime import engine
from clpy_runtime._toolchain.system import machine
from clpy_runtime.core import settings
from clpy_runtime.core.constants import *
from clpy_runtime.core.objects import LIVE_OBJECTS, CLObject, count_of

# The level of each, where a node of memory is 0. The widest comes first.
AFFINITY_DOMAINS = {
    CL_DEVICE_AFFINITY_DOMAIN_NUMA: 0,
    CL_DEVICE_AFFINITY_DOMAIN_L4_CACHE: 4,
    CL_DEVICE_AFFINITY_DOMAIN_L3_CACHE: 3,
    CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE: 2,
    CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE: 1,
}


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

    def cores_by_domain(self) -> dict[int, list[tuple[int, ...]]]:
        """For each affinity domain that divides the device, the groups of cores that share one."""
        from clpy_runtime._toolchain.system.topology import neighbourhoods

        found = {}
        for domain, level in AFFINITY_DOMAINS.items():
            groups: dict[object, list[int]] = {}
            for core in self.cores:
                groups.setdefault(neighbourhoods(core).get(level), []).append(core)
            if len(groups) > 1:
                found[domain] = [tuple(cores) for cores in groups.values()]
        return found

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
