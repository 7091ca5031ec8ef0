"""Partitioning by affinity domain and by names, on a made-up machine of two nodes."""

import pytest

from clpy_runtime._toolchain.system import machine, topology
from clpy_runtime.api import *

BY_DOMAIN = CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN
NEXT = CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE


@pytest.fixture
def device(w, monkeypatch):
    """Cores n and n + 4 are the two threads of one core."""
    monkeypatch.setattr(w.device, "cores", tuple(range(8)))
    monkeypatch.setattr(
        topology, "neighbourhoods", lambda n: {0: n % 4 // 2, 3: n % 4 // 2, 2: n % 4, 1: n % 4}
    )
    return w.device


def test_the_next_domain_is_the_widest_that_divides_the_device(device):
    nodes = clCreateSubDevices(device, [BY_DOMAIN, NEXT])
    cores = clCreateSubDevices(nodes[1], [BY_DOMAIN, NEXT])
    assert [each.cores for each in nodes + cores] == [(0, 1, 4, 5), (2, 3, 6, 7), (2, 6), (3, 7)]
    used = [clGetDeviceInfo(each[0], CL_DEVICE_PARTITION_TYPE)[1] for each in (nodes, cores)]
    assert used == [CL_DEVICE_AFFINITY_DOMAIN_NUMA, CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE]
    assert clGetDeviceInfo(cores[0], CL_DEVICE_PARTITION_AFFINITY_DOMAIN) == 0
    assert BY_DOMAIN not in clGetDeviceInfo(cores[0], CL_DEVICE_PARTITION_PROPERTIES)
    with pytest.raises(CLError, match="CL_INVALID_VALUE"):
        clCreateSubDevices(cores[0], [BY_DOMAIN, NEXT])


def test_names_count_the_units_of_the_device_that_is_divided(device):
    _, node = clCreateSubDevices(device, [BY_DOMAIN, NEXT])
    (named,) = clCreateSubDevices(node, [CL_DEVICE_PARTITION_BY_NAMES_INTEL, 0, 3, -1])
    assert named.cores == (2, 7)


def test_the_system_names_no_other_levels_than_a_node_and_four_of_cache():
    assert {0} <= topology.neighbourhoods(machine.allowed_cores()[0]).keys() <= {0, 1, 2, 3, 4}
