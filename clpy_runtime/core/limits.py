"""The device's limits: those that we choose, and those that the machine sets."""

import contextlib
import functools
import os
import resource
from typing import NamedTuple

from clpy_runtime._toolchain import cpu
from clpy_runtime.compiler.contract import features

LOCAL_MEMORY_SIZE = 512 << 10
MAX_CONSTANT_BUFFER_SIZE = 2 << 20
MAX_PARAMETER_SIZE = 4096
MAX_GLOBAL_VARIABLE_SIZE = 64 << 10  # larger ones work, and cost build time if they have values
MAX_SUB_GROUPS = features.MAX_WORK_GROUP_SIZE // features.SUB_GROUP_SIZE
MAX_IMAGE_2D = 16384
MAX_IMAGE_3D = 2048
MAX_IMAGE_LAYERS = 2048
MAX_IMAGE_BUFFER = 1 << 24  # pixels; a float coordinate can name every one

_PCI_VENDORS = {"GenuineIntel": 0x8086, "AuthenticAMD": 0x1022}
_PCI_VENDOR_ARM = 0x13B5
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_CPU0 = "/sys/devices/system/cpu/cpu0"


class Cache(NamedTuple):
    size: int
    line: int


@functools.cache
def global_memory_size() -> int:
    """The machine's memory, or as much of it as this process is allowed."""
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    sizes += map(_read_number, _CGROUP_LIMITS)
    sizes.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    return min(size for size in sizes if size > 0)


@functools.cache
def max_allocation() -> int:
    """Half of the memory, in whole megabytes: the host usually has a copy of the data."""
    return global_memory_size() >> 21 << 20


def float_lanes() -> int:
    return cpu.vector_bytes() // 4


def vendor_id() -> int:
    if cpu.architecture() == "aarch64":
        return _PCI_VENDOR_ARM
    return _PCI_VENDORS.get(cpu.description().get("vendor_id", ""), 0)


def clock_megahertz() -> int:
    highest = _read_number(f"{_CPU0}/cpufreq/cpuinfo_max_freq") // 1000
    return highest or round(float(cpu.description().get("cpu MHz", 0)))


@functools.cache
def last_cache() -> Cache:
    """The CPU's largest cache. Where the kernel doesn't say, a size that any CPU has."""
    folders = [f"{_CPU0}/cache/index{index}" for index in range(5)]
    found = [
        Cache(_read_number(f"{at}/size") << 10, _read_number(f"{at}/coherency_line_size") or 64)
        for at in folders
    ]
    return max(*found, Cache(32 << 10, 64))


def _read_number(path: str) -> int:
    """0 if the file is missing, or says "max"."""
    with contextlib.suppress(OSError, ValueError), open(path, "rb") as file:
        return int(file.read().rstrip(b"K\n"))
    return 0
