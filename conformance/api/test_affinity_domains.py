"""Partitioning a device by the caches and the nodes of memory that its cores share."""

import numpy as np
import pytest

from conformance.harness.binding import cl, out
from conformance.harness.device import limit
from conformance.harness.lab import fails_with
from conformance.harness.queries import query
from conformance.harness.rules import rule

BY_DOMAIN = cl.DEVICE_PARTITION_BY_AFFINITY_DOMAIN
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
