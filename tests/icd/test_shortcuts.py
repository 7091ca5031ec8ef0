"""The bridge answers some calls of clSetKernelArg itself. Nobody may be able to tell."""

import ctypes
import struct

import pytest

from clpy_runtime import api as cl
from clpy_runtime.api._registry import ENTRY_POINTS
from clpy_runtime.core.observers import Observer
from clpy_runtime.icd import dispatch, handles, marshal
from clpy_runtime.icd.loader import bridge

SOURCE = "kernel void k(global long *out, long n, local int *room) { *out = n; }"
WORDS = ctypes.c_size_t, ctypes.c_uint, ctypes.c_size_t, ctypes.c_char_p


class Client:
    def __init__(self):
        bridge.connect(marshal.marshaller)
        devices = cl.clGetDeviceIDs(None, cl.CL_DEVICE_TYPE_ALL)
        self.context = cl.clCreateContext(None, devices)
        self.queue = cl.clCreateCommandQueueWithProperties(self.context, devices[0], None)
        self.program = cl.clCreateProgramWithSource(self.context, [SOURCE])
        cl.clBuildProgram(self.program, None, "")
        self.kernel = cl.clCreateKernel(self.program, "k")
        self.out, self.other = (cl.clCreateBuffer(self.context, 0, 8) for _ in range(2))
        self.call = ctypes.CFUNCTYPE(ctypes.c_int, *WORDS)(dispatch.address_of("clSetKernelArg"))
        assert self.set_all(1) == [0, 0, 0]

    def set(self, index, value, size=8):
        number = value if isinstance(value, int) else handles.handle_of(value)
        data = None if value is None else struct.pack("q", number)
        return self.call(handles.handle_of(self.kernel), index, size, data)

    def set_all(self, n):
        return [self.set(0, self.out), self.set(1, n), self.set(2, None, 64)]

    def launch(self, **options):
        return cl.clEnqueueNDRangeKernel(self.queue, self.kernel, None, (1,), **options)

    def read(self, buffer):
        data = bytearray(8)
        cl.clEnqueueReadBuffer(self.queue, buffer, True, 0, 8, data)
        return struct.unpack("q", data)[0]


@pytest.fixture
def client():
    made = Client()
    yield made
    for each in (made.out, made.other, made.kernel, made.program, made.queue, made.context):
        if each.references:
            each.release()


def test_like_calls_run_no_python_and_leave_earlier_launches_alone(client, monkeypatch):
    gate = cl.clCreateUserEvent(client.context)
    client.launch(event_wait_list=[gate])
    monkeypatch.setattr(ENTRY_POINTS["clSetKernelArg"], "call", None)
    assert client.set_all(-5) == [0, 0, 0]
    cl.clSetUserEventStatus(gate, cl.CL_COMPLETE)
    cl.clReleaseEvent(gate)
    assert client.read(client.out) == 1
    client.launch()
    assert client.read(client.out) == -5


def test_a_new_kernel_object_takes_the_values_that_another_has_accepted(client, monkeypatch):
    client.kernel.release()
    client.kernel = cl.clCreateKernel(client.program, "k")
    assert client.set(0, client.out) == client.set(2, None, 64) == 0
    assert client.set(1, 2, size=4) == cl.CL_INVALID_ARG_SIZE and client.kernel.unset == {1}
    monkeypatch.setattr(ENTRY_POINTS["clSetKernelArg"], "call", None)
    assert client.set(1, 0) == 0 and not client.kernel.unset


def test_other_calls_follow_the_rules(client):
    assert client.set(1, 2, size=4) == client.set(0, client.out, size=4) == cl.CL_INVALID_ARG_SIZE
    assert client.set(1, None) == client.set(2, 1, size=64) == cl.CL_INVALID_ARG_VALUE
    assert client.set(3, 1) == cl.CL_INVALID_ARG_INDEX
    assert client.call(handles.handle_of(client.out), 1, 8, bytes(8)) == cl.CL_INVALID_KERNEL
    assert client.set(2, None, 128) == 0 and client.kernel.local_memory_size == 128
    handle = client.out.handle
    cl.clReleaseMemObject(client.out)
    assert client.set(0, handle) == cl.CL_INVALID_MEM_OBJECT
    cl.clReleaseKernel(client.kernel)
    assert client.set(1, 2) == cl.CL_INVALID_KERNEL


def test_a_buffer_is_set_again_after_a_change_by_another_way(client):
    cl.clSetKernelArg(client.kernel, 0, client.other)
    client.set_all(7)
    client.launch()
    assert client.read(client.out) == 7


def test_a_clone_has_values_of_its_own(client):
    original = client.kernel
    with cl.clCloneKernel(original) as client.kernel:
        assert client.set_all(2) == client.set_all(3) == [0, 0, 0]
    client.kernel = original
    client.launch()
    assert client.read(client.out) == 1


def test_an_observer_sees_every_call(client):
    observer, names = Observer(), []
    observer.returned = lambda call: names.append(call.name)
    observer.start()
    try:
        client.set_all(1)
    finally:
        observer.stop()
    assert names == ["clSetKernelArg"] * 3
