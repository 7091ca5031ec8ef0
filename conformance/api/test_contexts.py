"""Platforms, devices, sub-devices and contexts."""

import time

import numpy as np
import pytest

from conformance.harness.binding import cl, out
from conformance.harness.calls import SOURCE
from conformance.harness.device import limit, needs
from conformance.harness.lab import eventually
from conformance.harness.queries import query
from conformance.harness.rules import rule


@rule("4.1", "A platform that the loader lists has cl_khr_icd, and no address for a made-up name.")
def test_extension_functions(lab):
    assert "cl_khr_icd" in query("PLATFORM_EXTENSIONS", lab.platform).split()
    assert query("PLATFORM_PROFILE", lab.platform) in ("FULL_PROFILE", "EMBEDDED_PROFILE")
    assert cl.GetExtensionFunctionAddressForPlatform(lab.platform, "clMadeUpKHR") is None


@rule("4.2", "A device is found under its own type, and exactly one device is the default.")
def test_finding_devices(lab):
    found, count = out(count=16), out(np.uint32)
    cl.GetDeviceIDs(lab.platform, limit("TYPE") & ~cl.DEVICE_TYPE_DEFAULT, 16, found, count)
    assert lab.device in found[: count[0]]
    cl.GetDeviceIDs(lab.platform, cl.DEVICE_TYPE_DEFAULT, 0, None, count)
    assert count[0] == 1


@rule("4.2", "Both timer calls read one host clock, in nanoseconds.")
def test_timers(lab):
    device, first, second = out(), out(), out()
    lab.call("GetDeviceAndHostTimer", device_timestamp=device, host_timestamp=first)
    time.sleep(0.01)
    lab.call("GetHostTimer", host_timestamp=second)
    assert second[0] >= first[0] + 5_000_000


def partition(lab, *properties):
    needs("partitions")
    assert properties[0] in limit("PARTITION_PROPERTIES")
    parts, count = out(count=limit("MAX_COMPUTE_UNITS")), out(np.uint32)
    cl.CreateSubDevices(lab.device, properties, len(parts), parts, count)
    return parts[: count[0]].tolist()


@rule("4.3", "Partitioning equally gives as many parts as fit, and each knows its origin.")
def test_partition_equally(lab):
    parts = partition(lab, cl.DEVICE_PARTITION_EQUALLY, 1, 0)
    assert len(parts) == limit("MAX_COMPUTE_UNITS")
    for part in parts:
        assert query("DEVICE_MAX_COMPUTE_UNITS", part) == 1
        assert query("DEVICE_PARENT_DEVICE", part) == lab.device
        assert query("DEVICE_PARTITION_TYPE", part) == [cl.DEVICE_PARTITION_EQUALLY, 1, 0]
        cl.ReleaseDevice(part)
    assert limit("PARTITION_TYPE") in ([], [0])


@rule("4.3", "A sub-device has a reference count, while that of a root device never moves.")
def test_device_reference_counts(lab):
    [part] = partition(lab, cl.DEVICE_PARTITION_BY_COUNTS, 1, 0, 0)
    for device, expected in ((part, 2), (lab.device, 1)):
        cl.RetainDevice(device)
        assert query("DEVICE_REFERENCE_COUNT", device) == expected
        cl.ReleaseDevice(device)
    cl.ReleaseDevice(part)


@rule("4.3", "The sub-devices of one context share its programs, buffers and events.")
def test_sub_devices_work_together(lab):
    parts = partition(lab, cl.DEVICE_PARTITION_BY_COUNTS, 1, 1, 0, 0)
    lab.context = lab.call("CreateContext", devices=parts)
    lab.device, waits = parts[0], None
    program = lab.unbuilt(SOURCE)
    lab.call("BuildProgram", program=program)
    kernel = lab.kernel_of(program, lab.buffer, np.int32(2), name="add")
    for part in parts:
        queue = lab.call("CreateCommandQueue", device=part)
        waits = [lab.launch(kernel, [64], command_queue=queue, event_wait_list=waits)]
        cl.Flush(queue)
    cl.WaitForEvents(1, waits)
    assert lab.download(lab.buffer, np.int32)[:65].tolist() == [4] * 64 + [0]


@rule("4.4", "A device that is named twice is in the context once.")
def test_repeated_device(lab):
    context = lab.call("CreateContext", devices=[lab.device] * 2)
    assert query("CONTEXT_DEVICES", context) == [lab.device]


@rule("4.4", "A context gives its property list back exactly as it was given.")
@pytest.mark.parametrize("function", ["CreateContext", "CreateContextFromType"])
def test_properties_come_back(lab, function):
    given = [cl.CONTEXT_INTEROP_USER_SYNC, False, cl.CONTEXT_PLATFORM, lab.platform, 0]
    assert query("CONTEXT_PROPERTIES", lab.call(function, properties=given)) == given


@rule("4.4", "A context of the default type holds one device.")
def test_default_context(lab):
    context = lab.call("CreateContextFromType", device_type=cl.DEVICE_TYPE_DEFAULT)
    assert query("CONTEXT_NUM_DEVICES", context) == 1


@rule("4.4", "Destructor callbacks run newest first, after the context's last object has gone.")
def test_destructors(lab):
    context, calls = lab.call("CreateContext"), []
    for number in (1, 2, 3):
        cl.SetContextDestructorCallback(context, lambda *given: calls.append(given), number)
    buffer = lab.call("CreateBuffer", context=context)
    lab.release(context)
    assert query("MEM_CONTEXT", buffer) == context
    assert calls == []
    lab.release(buffer)
    assert eventually(lambda: calls == [(context, 3), (context, 2), (context, 1)]), calls


@rule("5.1", "A queue gives its property list back exactly as it was given.")
def test_queue_properties_come_back(lab):
    given = [cl.QUEUE_PROPERTIES, cl.QUEUE_PROFILING_ENABLE, 0]
    queue = lab.call("CreateCommandQueueWithProperties", properties=given)
    assert query("QUEUE_PROPERTIES_ARRAY", queue) == given
    assert query("QUEUE_PROPERTIES", queue) == cl.QUEUE_PROFILING_ENABLE
