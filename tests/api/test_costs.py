"""What a call costs must not grow with what is alive. These count Python's steps, not time."""

import sys

import pytest

from clpy_runtime.api import *


def steps(action):
    """Lines run and functions called, with a C method of a container counted by its length."""
    total = 0

    def on_line(frame, event, argument):
        nonlocal total
        total += 1
        return on_line

    def on_call(frame, event, function):
        nonlocal total
        if event == "c_call" and function.__name__ in ("copy", "remove", "index", "insert"):
            total += len(function.__self__)

    before = sys.gettrace(), sys.getprofile()
    sys.settrace(on_line)
    sys.setprofile(on_call)
    try:
        action()
    finally:
        sys.settrace(before[0])
        sys.setprofile(before[1])
    return total


def maps_for_writing(w, count):
    buffer = w.buffer(128 * count)
    flags = CL_MAP_WRITE
    maps = [clEnqueueMapBuffer(w.queue, buffer, True, flags, 128 * n, 128) for n in range(count)]
    for each in maps:
        clEnqueueUnmapMemObject(w.queue, buffer, each.address)


def maps_of_the_same_bytes(w, count):
    buffer = w.buffer()
    for each in [clEnqueueMapBuffer(w.queue, buffer, True, CL_MAP_READ) for _ in range(count)]:
        clEnqueueUnmapMemObject(w.queue, buffer, each.address)


def shared_memory(w, count):
    kernel = w.kernel()
    pointers = [clSVMAlloc(w.context, 0, 64 << n % 3) for n in range(count)]
    for each in pointers:
        clSetKernelArgSVMPointer(kernel, 0, each + 4)
    for each in reversed(pointers):
        clSVMFree(w.context, each)


@pytest.mark.parametrize("job", [maps_for_writing, maps_of_the_same_bytes, shared_memory])
def test_ten_times_as_many_cost_ten_times_as_much(w, job):
    job(w, 1)
    few, many = (steps(lambda count=count: job(w, count)) for count in (100, 1000))
    assert many < 11 * few
