"""cl_ext_buffer_device_address."""

import numpy as np
import pytest

from conformance.harness.binding import cl
from conformance.harness.device import needs
from conformance.harness.extensions import answer, call
from conformance.harness.lab import fails_with
from conformance.harness.rules import rule

HAS_ADDRESS, ADDRESS, POINTERS = range(0x5000, 0x5003)
FOLLOW = "kernel void test(ulong a) { ((global int *)a)[get_global_id(0)] = 5; }"


def address_of(buffer):
    (address,) = answer(cl.GetMemObjectInfo, buffer, ADDRESS, dtype=np.uint64)
    return address


@pytest.fixture
def buffer(lab):
    needs("cl_ext_buffer_device_address")
    data = {"flags": cl.MEM_COPY_HOST_PTR, "size": 1024, "host_ptr": np.zeros(256, np.int32)}
    return lab.call("CreateBufferWithProperties", properties=[HAS_ADDRESS, cl.TRUE, 0], **data)


@rule("5.9.2", "A pointer to any place in a buffer with a device address can be an argument.")
def test_argument(lab, buffer):
    call(lab, "SetKernelArgDevicePointerEXT", lab.kernel, 0, address_of(buffer) + 8)
    lab.launch(lab.kernel, [2])
    assert lab.download(buffer, np.int32)[:5].tolist() == [0, 0, 1, 1, 0]


@rule("5.9.2", "A kernel reaches a buffer that is no argument, once its address has been listed.")
def test_indirect_access(lab, buffer):
    kernel = lab.kernel_of(FOLLOW, np.uint64(address_of(buffer) + 4))
    cl.SetKernelExecInfo(kernel, POINTERS, 8, [address_of(buffer)])
    lab.launch(kernel, [2])
    assert lab.download(buffer, np.int32)[:4].tolist() == [0, 5, 5, 0]


@rule("5.5", "The address of a sub-buffer is that of its buffer, plus its origin.")
def test_sub_buffer(lab, buffer):
    part = lab.call("CreateSubBuffer", buffer=buffer, flags=0, buffer_create_info=[512, 16])
    assert address_of(part) == address_of(buffer) + 512


@rule("5.5", "Asking for the address of a buffer that was made without is CL_INVALID_OPERATION.")
def test_no_address(lab, buffer):
    with fails_with("INVALID_OPERATION"):
        address_of(lab.buffer)


@rule("5.9.2", "A device address for what is no global pointer is CL_INVALID_ARG_INDEX.")
@pytest.mark.parametrize("index", [1, 2])
def test_wrong_parameter(lab, buffer, index):
    with fails_with("INVALID_ARG_INDEX"):
        call(lab, "SetKernelArgDevicePointerEXT", lab.kernel, index, address_of(buffer))
