"""Partitioning a device by the caches and the nodes of memory that its cores share, or by names."""

import numpy as np
import pytest

from conformance.harness.binding import cl, out
from conformance.harness.device import limit, needs
from conformance.harness.lab import fails_with
from conformance.harness.queries import query
from conformance.harness.rules import rule

BY_DOMAIN = cl.DEVICE_PARTITION_BY_AFFINITY_DOMAIN
BY_NAMES, END_OF_NAMES = 0x4052, -1
DOMAINS = ("NUMA", "L4_CACHE", "L3_CACHE", "L2_CACHE", "L1_CACHE", "NEXT_PARTITIONABLE")


def partition(lab, domain):
    handles, count = out(count=limit("MAX_COMPUTE_UNITS")), out(np.uint32)
    cl.CreateSubDevices(lab.device, [BY_DOMAIN, domain, 0], len(handles), handles, count)
    return handles[: count[0]].tolist()


@rule("4.3", "A domain that the device lists divides it. Any other is CL_INVALID_VALUE.")
@pytest.mark.parametrize("name", DOMAINS)
def test_domain(lab, name):
    domain, listed = (
        getattr(cl, f"DEVICE_AFFINITY_DOMAIN_{name}"),
        limit("PARTITION_AFFINITY_DOMAIN"),
    )
    assert bool(listed) == (BY_DOMAIN in limit("PARTITION_PROPERTIES"))
    if not domain & listed:
        with fails_with("INVALID_VALUE"):
            partition(lab, domain)
        return
    parts = partition(lab, domain)
    used = listed & -listed if name == "NEXT_PARTITIONABLE" else domain
    units = [query("DEVICE_MAX_COMPUTE_UNITS", each) for each in parts]
    types = [query("DEVICE_PARTITION_TYPE", each) for each in parts]
    for each in parts:
        cl.ReleaseDevice(each)
    assert len(parts) > 1 and sum(units) == limit("MAX_COMPUTE_UNITS")
    assert types == [[BY_DOMAIN, used, 0]] * len(parts)


@rule("4.3", "A list of names makes one sub-device. The first compute unit's name is 0.")
@pytest.mark.parametrize("name", [0, 1])
def test_names(lab, name):
    needs("cl_intel_device_partition_by_names", "partitions")
    handle, count = out(), out(np.uint32)
    cl.CreateSubDevices(lab.device, [BY_NAMES, name, END_OF_NAMES, 0], 1, handle, count)
    units = query("DEVICE_MAX_COMPUTE_UNITS", int(handle[0]))
    cl.ReleaseDevice(int(handle[0]))
    assert (count[0], units) == (1, 1)


@rule("4.3", "Naming a compute unit twice is CL_DEVICE_PARTITION_FAILED.")
def test_repeated_name(lab):
    needs("cl_intel_device_partition_by_names", "partitions")
    with fails_with("DEVICE_PARTITION_FAILED"):
        cl.CreateSubDevices(lab.device, [BY_NAMES, 0, 0, END_OF_NAMES, 0], 1, out(), None)
