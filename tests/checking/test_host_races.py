"""Planted mistakes of the host program. Each case runs as it is, and again mended.

A line that a report must name ends with `# here`, and the other party's with `# there`.
"""

import inspect
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from clpy_runtime import api as cl
from clpy_runtime._toolchain.system.watching import Watchpoint
from clpy_runtime.api import (
    clEnqueueCopyBuffer,
    clEnqueueFillBuffer,
    clEnqueueReadBuffer,
    clEnqueueWriteBuffer,
    clFinish,
    clWaitForEvents,
)

SOURCE = """
kernel void store(global int *a, int first, int step) { a[first + step * get_global_id(0)] = 1; }
kernel void load(global const int *a, global int *b) { b[get_global_id(0)] = a[get_global_id(0)]; }
kernel void twice(global int *a) { a[get_global_id(0)] *= 2; }
kernel void count(global int *a) { atomic_inc(a); }
kernel void follow(global ulong *a) { *(global int *)a[0] = 1; }
kernel void idle(global int *a) {}
kernel void paint(write_only image2d_t m) { write_imageui(m, (int2)(get_global_id(0), 0), 1); }
"""
ONE = np.int32(1)


class Host:
    def __init__(self, lab):
        self.lab, self.own = lab, lab.own
        self.first, self.second = lab.queue, self.queue()
        self.program = self.own(cl.clCreateProgramWithSource(lab.context, SOURCE))
        cl.clBuildProgram(self.program)
        self.a, self.b, self.c = (lab.buffer(np.ones(64, "i4")) for _ in range(3))
        self.array = np.ones(64, "i4")

    def queue(self, flags=0):
        return self.own(cl.clCreateCommandQueue(self.lab.context, self.lab.queue.device, flags))

    def unordered_queue(self):
        return self.queue(cl.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)

    def gate(self):
        return self.own(cl.clCreateUserEvent(self.lab.context))

    def lent(self):
        flags = cl.CL_MEM_USE_HOST_PTR
        return self.own(cl.clCreateBuffer(self.lab.context, flags, None, self.array))

    def shared(self):
        pointer = cl.clSVMAlloc(self.lab.context, 0, 256)
        pointer.view(256)[:] = 0
        return pointer

    def free(self, pointer):
        return self.lab.context, pointer

    def args(self, queue, name, *args, items=32, after=None):
        """The arguments of clEnqueueNDRangeKernel, so that the case's own line makes the call."""
        kernel = self.own(cl.clCreateKernel(self.program, name))
        for index, arg in enumerate(args):
            is_pointer = isinstance(arg, cl.Address)
            (cl.clSetKernelArgSVMPointer if is_pointer else cl.clSetKernelArg)(kernel, index, arg)
        return queue, kernel, None, items, None, after, True


launch = cl.clEnqueueNDRangeKernel
RACES, HOST_READS, FREES = [], [], []


@RACES.append
def read_on_another_queue(h, mended):
    done = h.own(launch(*h.args(h.first, "twice", h.a)))  # there
    clEnqueueReadBuffer(h.second, h.a, True, 0, None, h.array, [done] * mended)  # here


@RACES.append
def a_sleep_orders_nothing(h, mended):
    clEnqueueFillBuffer(h.first, h.a, ONE, 0, 256)  # there
    clFinish(h.first) if mended else time.sleep(0.05)
    h.own(launch(*h.args(h.second, "load", h.a, h.b)))  # here


@RACES.append
def a_write_overtakes_a_kernel_that_reads(h, mended):
    h.own(launch(*h.args(h.first, "load", h.a, h.b)))  # there
    clEnqueueFillBuffer(h.second, h.a, ONE, 128 if mended else 124, 128)  # here


@RACES.append
def kernels_that_interleave(h, mended):
    queue = h.unordered_queue()
    h.own(launch(*h.args(queue, "store", h.a, 0, 2)))  # there
    h.own(launch(*h.args(queue, "store", h.a, 1 if mended else 2, 2, items=31)))  # here


@RACES.append
def a_marker_is_no_barrier(h, mended):
    queue = h.unordered_queue()
    clEnqueueCopyBuffer(queue, h.a, h.b, 0, 0, 256)  # there
    (cl.clEnqueueBarrierWithWaitList if mended else cl.clEnqueueMarkerWithWaitList)(queue)
    clEnqueueCopyBuffer(queue, h.b, h.c, 0, 0, 256)  # here


@RACES.append
def a_wait_for_the_wrong_event(h, mended):
    queue = h.unordered_queue()
    h.own(launch(*h.args(queue, "twice", h.a)))  # there
    other = h.own(launch(*h.args(queue, "twice", h.b)))
    clWaitForEvents([h.own(cl.clEnqueueMarker(queue)) if mended else other])
    clEnqueueReadBuffer(queue, h.a, True, 0, None, h.array)  # here


@RACES.append
def a_user_event_that_is_set_too_early(h, mended):
    gate = h.gate()
    h.own(launch(*h.args(h.second, "load", h.a, h.b, after=[gate])))  # here
    clEnqueueWriteBuffer(h.first, h.a, mended, 0, None, h.array)  # there
    cl.clSetUserEventStatus(gate, cl.CL_COMPLETE)


@RACES.append
def a_callback_that_comes_too_early(h, mended):
    done, called = h.own(launch(*h.args(h.first, "twice", h.a))), threading.Event()  # there
    status = cl.CL_COMPLETE if mended else cl.CL_SUBMITTED
    cl.clSetEventCallback(done, status, lambda *_: called.set())
    called.wait()
    clEnqueueCopyBuffer(h.second, h.a, h.b, 0, 0, 4)  # here


@RACES.append
def polling_that_never_looks(h, mended):
    done = h.own(launch(*h.args(h.first, "twice", h.a)))  # there
    while mended and cl.clGetEventInfo(done, cl.CL_EVENT_COMMAND_EXECUTION_STATUS):
        time.sleep(0.001)
    clEnqueueCopyBuffer(h.second, h.a, h.b, 0, 0, 4)  # here


@RACES.append
def a_sub_buffer_and_its_parent(h, mended):
    part = h.own(cl.clCreateSubBuffer(h.a, 0, cl.CL_BUFFER_CREATE_TYPE_REGION, (128, 128)))
    h.own(launch(*h.args(h.first, "twice", part)))  # there
    h.own(launch(*h.args(h.second, "twice", h.a, items=32 if mended else 33)))  # here


@RACES.append
def atomics_and_a_plain_read(h, mended):
    h.own(launch(*h.args(h.first, "count", h.a)))  # there
    second = ("count", h.a) if mended else ("load", h.a, h.b)
    h.own(launch(*h.args(h.second, *second)))  # here


@RACES.append
def rectangles_side_by_side(h, mended):
    left, right = ((x, 0, 0) for x in (0, 8 if mended else 7))
    rest = (0, 0, 0), (8, 4, 1), 16, 0, 0, 0, h.array
    cl.clEnqueueWriteBufferRect(h.first, h.a, False, left, *rest)  # there
    cl.clEnqueueWriteBufferRect(h.second, h.a, False, right, *rest)  # here


@RACES.append
def a_map_on_another_queue(h, mended):
    h.own(launch(*h.args(h.first, "twice", h.a)))  # there
    queue = h.first if mended else h.second
    h.own(cl.clEnqueueMapBuffer(queue, h.a, True, cl.CL_MAP_READ))  # here


@RACES.append
def an_image_that_is_read_while_it_is_painted(h, mended):
    shape = cl.ImageFormat(cl.CL_RGBA, cl.CL_UNSIGNED_INT8)
    image = h.own(cl.clCreateImage2D(h.lab.context, 0, shape, 32, 2))
    after = [h.own(launch(*h.args(h.first, "paint", image)))] * mended  # there
    cl.clEnqueueReadImage(h.second, image, True, (0,), (32, 2), 0, 0, h.array, after)  # here


@RACES.append
def two_reads_into_one_array(h, mended):
    clEnqueueReadBuffer(h.first, h.a, False, 0, None, h.array)  # there
    clEnqueueReadBuffer(h.first if mended else h.second, h.b, True, 0, None, h.array)  # here


@RACES.append
def a_staging_array_that_is_filled_again(h, mended):
    for value, buffer in enumerate((h.a, h.b), 5):
        h.array[40] = value
        clEnqueueWriteBuffer(h.first, buffer, mended, 0, None, h.array)  # here


@RACES.append
def a_change_after_the_write_has_surely_run(h, mended):
    clEnqueueReadBuffer(h.first, h.b, False, 0, None, h.array[1:9])
    clEnqueueWriteBuffer(h.first, h.a, False, 0, None, h.array)  # here
    clEnqueueReadBuffer(h.first, h.c, False, 0, None, h.array[20:30])
    clFinish(h.first) if mended else time.sleep(0.05)
    h.array[50] = 9


@RACES.append
def lent_memory_that_a_kernel_reads(h, mended):
    h.own(launch(*h.args(h.first, "load", h.lent(), h.b)))  # here
    h.array[32 if mended else 31] = 7


@RACES.append
def lent_memory_that_a_kernel_writes(h, mended):
    buffer = h.lent()
    for _ in range(3):
        h.own(launch(*h.args(h.first, "twice", buffer)))  # here
    if mended:
        h.own(cl.clEnqueueMapBuffer(h.first, buffer, True, cl.CL_MAP_WRITE))
    h.array[3] = 7


@RACES.append
def a_free_on_another_queue(h, mended):
    pointer = h.shared()
    done = h.own(launch(*h.args(h.first, "twice", pointer)))  # there
    cl.clEnqueueSVMFree(h.second, [pointer], None, None, [done] * mended)  # here


@HOST_READS.append
def the_first_result_is_read_too_early(h, mended):
    clEnqueueReadBuffer(h.first, h.a, mended, 0, None, h.array)  # here
    print(h.array[0])


@HOST_READS.append
def a_flush_is_no_wait(h, mended):
    results = np.zeros((3, 64), "i4")
    for row, buffer in zip(results, (h.a, h.b, h.c), strict=True):
        clEnqueueReadBuffer(h.first, buffer, False, 0, None, row)  # here
    (clFinish if mended else cl.clFlush)(h.first)
    print(results[1].sum())


@HOST_READS.append
def a_wait_for_an_earlier_read(h, mended):
    halves = h.array[:32], h.array[32:]
    first = h.own(clEnqueueReadBuffer(h.first, h.a, False, 0, None, halves[0], None, True))
    second = h.own(clEnqueueReadBuffer(h.first, h.b, False, 0, None, halves[1], None, True))  # here
    clWaitForEvents([second if mended else first])
    print(halves[0][0], halves[1][-1])


@FREES.append
def a_free_that_does_not_wait(h, mended):
    pointer = h.shared()
    h.own(launch(*h.args(h.first, "twice", pointer)))  # there
    if mended:
        clFinish(h.first)
    cl.clSVMFree(*h.free(pointer))  # here


@FREES.append
def a_copy_from_freed_memory(h, mended):
    pointer, other = h.shared(), h.shared()
    cl.clSVMFree(*h.free(other if mended else pointer))  # there
    h.shared()
    cl.clEnqueueSVMMemcpy(h.first, True, h.array, pointer + 8, 16)  # here


@FREES.append
def a_fill_after_an_enqueued_free(h, mended):
    pointer, other = h.shared(), h.shared()
    cl.clEnqueueSVMFree(h.first, [other if mended else pointer])  # there
    cl.clEnqueueSVMMemFill(h.first, pointer, ONE, 16)  # here


def has_watchpoints():
    try:
        Watchpoint(id(SOURCE)).close()
    except OSError:
        return False
    return True


needs_watchpoints = pytest.mark.skipif(not has_watchpoints(), reason="the system gives none")
CASES = [
    *(pytest.param(case, "host-race", id=case.__name__) for case in RACES),
    *(pytest.param(c, "host-race", id=c.__name__, marks=needs_watchpoints) for c in HOST_READS),
    *(pytest.param(case, "use-after-free", id=case.__name__) for case in FREES),
]


@pytest.mark.parametrize(("case", "kind"), CASES)
def test_a_mistake_is_reported_at_its_lines(lab, case, kind):
    case(Host(lab), False)
    (report,) = lab.reports()
    assert report.kind == kind
    assert report.place.source.endswith("# here"), report.text()
    assert ("# there" in inspect.getsource(case)) == bool(report.other)
    assert not report.other or report.other[0].source.endswith("# there"), report.text()


@pytest.mark.parametrize(("case", "kind"), CASES)
def test_its_mended_twin_is_silent(lab, case, kind):
    case(Host(lab), True)
    assert [report.text() for report in lab.reports()] == []


def test_a_kernel_that_uses_freed_memory_is_reported_at_its_line(lab):
    h = Host(lab)
    node, pointer = h.shared(), h.shared()
    node.view(1, "u8")[0] = pointer
    set_before = h.args(h.first, "twice", pointer)
    cl.clSVMFree(*h.free(pointer))
    for arguments, line in [
        (set_before, "twice"),
        (h.args(h.first, "store", pointer + 4, 0, 1), "store"),
        (h.args(h.first, "follow", node, items=1), "follow"),
        (h.args(h.first, "idle", pointer), None),
    ]:
        h.own(launch(*arguments))
        found = [(report.kind, report.facts["kernel"]) for report in lab.reports()]
        assert found == [("use-after-free", line)] * bool(line)


def test_a_long_queue_that_is_held_back_is_judged_when_it_is_let_go(lab):
    h = Host(lab)
    queue, gate = h.unordered_queue(), h.gate()
    cl.clEnqueueBarrierWithWaitList(queue, [gate])
    for _ in range(1500):
        clEnqueueCopyBuffer(queue, h.a, h.b, 0, 0, 4)
        cl.clEnqueueBarrierWithWaitList(queue)
    clEnqueueFillBuffer(h.first, h.b, ONE, 0, 4)
    clFinish(h.first)
    clEnqueueFillBuffer(h.first, h.a, ONE, 0, 4)
    cl.clSetUserEventStatus(gate, cl.CL_COMPLETE)
    (report,) = lab.reports()
    assert "clEnqueueCopyBuffer reads bytes that clEnqueueFillBuffer writes" in report.message


@pytest.mark.parametrize(
    ("type", "wrong", "right"),
    [
        ("float", np.int32(2), np.float32(2)),
        ("float", np.int32(1 << 30), 2),
        ("int", np.float32(np.pi), np.uint32(0x3F800000)),
        ("float", np.int32(-3).tobytes(), np.float32("nan").tobytes()),
        ("double", np.int64(640).tobytes(), np.float64(1e-300).tobytes()),
        ("int", np.float32(0.1).tobytes(), np.int32(1 << 30).tobytes()),
        ("uint", np.float32(64).tobytes(), np.uint32(0xC0A80000).tobytes()),
        ("long", np.float64(-1).tobytes(), np.int64(-1).tobytes()),
    ],
)
@pytest.mark.filterwarnings("ignore:arg_value is of type")  # the Python API warns as well
def test_a_scalar_of_another_type_is_a_warning(lab, type, wrong, right):
    kernel = lab.kernel(f"kernel void k({type} x) {{}}")
    cl.clSetKernelArg(kernel, 0, right)
    assert lab.reports() == []
    cl.clSetKernelArg(kernel, 0, wrong)
    (report,) = lab.reports()
    assert report.kind == "argument-type" and f"`{type} x`" in report.message
    assert report.place.source.strip() == "cl.clSetKernelArg(kernel, 0, wrong)"


@needs_watchpoints
def test_a_c_host(run, c_program):
    program = c_program(Path(__file__).with_name("racy_host.c"))
    check = sys.executable, "-m", "clpy_runtime._cli", "check", "--checks", "races", "--", program
    assert "0 errors" in run(*check, "mended").stderr
    printed = run(*check, status=1).stderr
    assert "the host changed the array of clEnqueueWriteBuffer before" in printed
    assert "the host used the array of clEnqueueReadBuffer before" in printed
    assert "clEnqueueCopyBuffer reads bytes that clEnqueueFillBuffer writes" in printed
    assert "3 errors" in printed
