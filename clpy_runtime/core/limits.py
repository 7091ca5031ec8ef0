"""The device's limits: those that we choose, and those that the machine sets."""

import functools
from typing import NamedTuple

from clpy_runtime._toolchain import cpu
from clpy_runtime._toolchain.system import machine
from clpy_runtime.compiler.contract import features

LOCAL_MEMORY_SIZE = 512 << 10
MAX_CONSTANT_BUFFER_SIZE = 2 << 20
MAX_PARAMETER_SIZE = 4096
MAX_GLOBAL_VARIABLE_SIZE = 64 << 10  # larger ones work, and cost build time if they have values
MAX_SUB_GROUPS = features.MAX_WORK_GROUP_SIZE // min(features.SUB_GROUP_SIZES)
MAX_IMAGE_2D = 16384
MAX_IMAGE_3D = 2048
MAX_IMAGE_LAYERS = 2048
MAX_IMAGE_BUFFER = 1 << 24  # pixels; a float coordinate can name every one

_PCI_VENDORS = {"GenuineIntel": 0x8086, "AuthenticAMD": 0x1022}
_PCI_VENDOR_ARM = 0x13B5


class Cache(NamedTuple):
    size: int
    line: int


@functools.cache
def global_memory_size() -> int:
    return machine.memory_size()


@functools.cache
def max_allocation() -> int:
    """Half of the memory, in whole megabytes: the host usually has a copy of the data."""
    return global_memory_size() >> 21 << 20


def float_lanes() -> int:
    return cpu.vector_bytes() // 4


def vendor_id() -> int:
    if machine.architecture() == "aarch64":
        return _PCI_VENDOR_ARM
    return _PCI_VENDORS.get(machine.processor_vendor(), 0)


def clock_megahertz() -> int:
    return machine.clock_megahertz()


@functools.cache
def last_cache() -> Cache:
    """The CPU's largest cache. Where the system doesn't say, a size that any CPU has."""
    found = [Cache(size, line or 64) for size, line in machine.caches()]
    return max([*found, Cache(32 << 10, 64)])
