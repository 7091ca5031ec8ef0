"""Our side of immutable objects, and of buffers with a device address."""

import numpy as np

from clpy_runtime.api import *
from tests.api.world import ADD, eventually

ADDRESSED = [CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, CL_TRUE]


def test_a_launch_keeps_the_buffer_behind_an_address_and_an_argument_does_not(w):
    data, gate, kernel, gone = np.zeros(4, np.int32), w.gate(), w.kernel(ADD, None, 3), []
    buffer = clCreateBufferWithProperties(w.context, ADDRESSED, CL_MEM_USE_HOST_PTR, None, data)
    clSetMemObjectDestructorCallback(buffer, lambda *_: gone.append(data.tolist()))
    (address,) = clGetMemObjectInfo(buffer, CL_MEM_DEVICE_ADDRESS_EXT)
    clSetKernelArgDevicePointerEXT(kernel, 0, address + 4)
    w.launch(kernel, 2, after=[gate])
    clReleaseMemObject(buffer)
    assert not gone
    clSetUserEventStatus(gate, CL_COMPLETE)
    eventually(lambda: gone == [[0, 3, 3, 0]])


def test_a_buffer_on_part_of_an_array_sets_no_bound_on_the_array(w):
    data = np.arange(64, dtype=np.int32)
    clCreateBufferWithProperties(w.context, ADDRESSED, CL_MEM_USE_HOST_PTR, 16, data)
    assert (w.read(w.buffer(data)) == data).all()


def test_every_device_of_the_context_has_an_address(w):
    buffer = clCreateBufferWithProperties(w.halves.context, ADDRESSED, 0, 16)
    first, second = clGetMemObjectInfo(buffer, CL_MEM_DEVICE_ADDRESS_EXT)
    assert first == second != 0


def test_bytes_can_back_an_immutable_buffer(w):
    buffer = clCreateBuffer(w.context, CL_MEM_IMMUTABLE_EXT | CL_MEM_USE_HOST_PTR, None, b"abcd")
    assert w.read(buffer).tobytes() == b"abcd"
