"""Devices. The CPU is one device, and its cores can be shared out among sub-devices."""

import itertools
import time
from collections.abc import Sequence
from typing import Any

from clpy_runtime.api._device_info import DEVICE_QUERIES
from clpy_runtime.api._errors import require
from clpy_runtime.api._info import answer
from clpy_runtime.api._platform import platform_or_default
from clpy_runtime.api._registry import entry_point
from clpy_runtime.api._validate import live, release
from clpy_runtime.core.constants import *
from clpy_runtime.core.device import Device, Platform, SubDevice

_DEVICE_TYPES = (
    CL_DEVICE_TYPE_DEFAULT
    | CL_DEVICE_TYPE_CPU
    | CL_DEVICE_TYPE_GPU
    | CL_DEVICE_TYPE_ACCELERATOR
    | CL_DEVICE_TYPE_CUSTOM
)
# Java's bindings hold CL_DEVICE_TYPE_ALL in an int, and extend its sign to 64 bits.
_ALL_TYPES = (CL_DEVICE_TYPE_ALL, (1 << 64) - 1)
_PARTITION_SCHEMES = (
    CL_DEVICE_PARTITION_EQUALLY,
    CL_DEVICE_PARTITION_BY_COUNTS,
    CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
    CL_DEVICE_PARTITION_BY_NAMES_INTEL,
)


def find_devices(platform: Platform | None, device_type: int) -> list[Device]:
    device = platform_or_default(platform).device
    require(
        device_type in _ALL_TYPES or (device_type and not device_type & ~_DEVICE_TYPES),
        CL_INVALID_DEVICE_TYPE,
        f"device_type {device_type:#x} is not a union of CL_DEVICE_TYPE_* bits",
    )
    require(
        device_type & (device.type | CL_DEVICE_TYPE_DEFAULT),
        CL_DEVICE_NOT_FOUND,
        "no device matches device_type (CLPY_DEVICE_TYPE sets the type that the CPU reports)",
    )
    return [device]


@entry_point(since="1.0", spec="4.2")
def clGetDeviceIDs(
    platform: Platform | None = None, device_type: int = CL_DEVICE_TYPE_ALL
) -> list[Device]:
    """List the devices of the given types. Finding none is an error, not an empty list."""
    return find_devices(platform, device_type)


@entry_point(since="1.0", spec="4.2", queries=DEVICE_QUERIES)
def clGetDeviceInfo(device: Device, param_name: int) -> Any:
    """Answer a CL_DEVICE_* query."""
    return answer(DEVICE_QUERIES, param_name, live(Device, device))


@entry_point(since="2.1", spec="4.2")
def clGetDeviceAndHostTimer(device: Device) -> tuple[int, int]:
    """Read the device's clock and the host's, in nanoseconds. On a CPU they are one clock."""
    live(Device, device)
    now = time.perf_counter_ns()
    return now, now


@entry_point(since="2.1", spec="4.2")
def clGetHostTimer(device: Device) -> int:
    """Read the clock that profiling times use, in nanoseconds."""
    live(Device, device)
    return time.perf_counter_ns()


def _split_by_domain(device: Device, domains: Sequence[int]) -> list[Device]:
    groups = device.cores_by_domain()
    if domains == [CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE]:
        domains = list(groups)[:1]
    require(
        len(domains) == 1 and domains[0] in groups,
        CL_INVALID_VALUE,
        "properties must name one of the domains in CL_DEVICE_PARTITION_AFFINITY_DOMAIN",
    )
    partition = CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, domains[0], 0
    return [SubDevice(device, cores, partition) for cores in groups[domains[0]]]


def _split_by_names(device: Device, values: Sequence[int]) -> list[Device]:
    """The name of a compute unit is its index. Since that may be 0, the list ends with -1."""
    end = CL_PARTITION_BY_NAMES_LIST_END_INTEL
    names = list(itertools.takewhile(lambda name: name != end, values))
    require(
        end in values and not any(values[len(names) + 1 :]),
        CL_INVALID_VALUE,
        "properties must end with CL_PARTITION_BY_NAMES_LIST_END_INTEL",
    )
    require(
        names and len({*names} & {*range(device.compute_units)}) == len(names),
        CL_DEVICE_PARTITION_FAILED,
        f"properties must name different compute units, from 0 to {device.compute_units - 1}",
    )
    partition = CL_DEVICE_PARTITION_BY_NAMES_INTEL, *names, end, 0
    return [SubDevice(device, tuple(device.cores[name] for name in names), partition)]


@entry_point(since="1.2", spec="4.3")
def clCreateSubDevices(in_device: Device, properties: Sequence[int]) -> list[Device]:
    """Share the device's compute units out among new devices, which the caller must release.

    `[CL_DEVICE_PARTITION_EQUALLY, n]` makes as many devices of n units as fit.
    `[CL_DEVICE_PARTITION_BY_COUNTS, a, b]` makes one of a units and one of b.
    `[CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, domain]` makes one for each such cache or node.
    `[CL_DEVICE_PARTITION_BY_NAMES_INTEL, 0, 2, -1]` makes one of the first unit and the third.
    """
    units = live(Device, in_device, "in_device").compute_units
    scheme, *values = properties or [0]
    require(
        scheme in _PARTITION_SCHEMES,
        CL_INVALID_VALUE,
        "properties must start with one of the CL_DEVICE_PARTITION_* schemes",
    )
    require(units > 1, CL_INVALID_VALUE, "in_device has one compute unit, and can't be partitioned")
    if scheme == CL_DEVICE_PARTITION_BY_NAMES_INTEL:
        return _split_by_names(in_device, values)
    counts = list(itertools.takewhile(bool, values))
    require(not any(values[len(counts) :]), CL_INVALID_VALUE, "properties may name one scheme only")
    if scheme == CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN:
        return _split_by_domain(in_device, counts)
    if scheme == CL_DEVICE_PARTITION_EQUALLY:
        require(
            len(counts) == 1 and counts[0] > 0,
            CL_INVALID_VALUE,
            "CL_DEVICE_PARTITION_EQUALLY takes one positive count of compute units",
        )
        require(
            counts[0] != units,
            CL_DEVICE_PARTITION_FAILED,
            "properties asks for devices as large as in_device, which partitions nothing",
        )
    require(
        counts and min(counts) > 0 and sum(counts) <= units,
        CL_INVALID_DEVICE_PARTITION_COUNT,
        f"the counts in properties must be positive, and add up to at most {units}",
    )
    if scheme == CL_DEVICE_PARTITION_EQUALLY:
        return in_device.split(counts * (units // counts[0]), (scheme, *counts, 0))
    return in_device.split(counts, (scheme, *counts, CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0))


@entry_point(since="1.2", spec="4.3")
def clRetainDevice(device: Device) -> None:
    """Add a reference to a sub-device. The root device lives for ever, and keeps no count."""
    live(Device, device).retain()


@entry_point(since="1.2", spec="4.3")
def clReleaseDevice(device: Device) -> None:
    """Give up a reference to a sub-device. It lasts as long as a context uses it."""
    release(Device, device)
