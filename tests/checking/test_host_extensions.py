"""The checker on USM, semaphores, device addresses and command-buffers.

As in `test_host_races`, each mistake runs as it is, and again mended.
"""

import numpy as np
import pytest

from clpy_runtime import api as cl
from tests.checking import test_host_races as races
from tests.checking.test_host_races import ONE, Host, launch

CASES = []


def planted(kind):
    return lambda case: CASES.append(pytest.param(case, kind, id=case.__name__))


def unified(h):
    pointer = cl.clDeviceMemAllocINTEL(h.lab.context, h.first.device, None, 256)
    cl.clEnqueueMemFillINTEL(h.first, pointer, ONE, 256)
    cl.clFinish(h.first)
    return pointer


def semaphores(h):
    kind = [cl.CL_SEMAPHORE_TYPE_KHR, cl.CL_SEMAPHORE_TYPE_BINARY_KHR]
    return [[h.own(cl.clCreateSemaphoreWithPropertiesKHR(h.lab.context, kind))] for _ in range(2)]


def addressed(lab, flags=0):
    properties = [cl.CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, cl.CL_TRUE]
    data, flags = np.zeros(64, "i4"), flags | cl.CL_MEM_COPY_HOST_PTR
    buffer = lab.own(cl.clCreateBufferWithProperties(lab.context, properties, flags, None, data))
    return cl.clGetMemObjectInfo(buffer, cl.CL_MEM_DEVICE_ADDRESS_EXT)[0]


@planted("use-after-free")
def a_free_of_usm_that_does_not_wait(h, mended):
    pointer = unified(h)
    h.own(launch(*h.args(h.first, "twice", pointer)))  # there
    (cl.clMemBlockingFreeINTEL if mended else cl.clMemFreeINTEL)(h.lab.context, pointer)  # here


@planted("use-after-free")
def a_copy_from_freed_usm(h, mended):
    pointer, other = unified(h), unified(h)
    cl.clMemBlockingFreeINTEL(h.lab.context, other if mended else pointer)  # there
    cl.clEnqueueMemcpyINTEL(h.first, True, h.array, pointer + 8, 16)  # here


@planted("host-race")
def a_blocking_free_of_other_memory(h, mended):
    used, unused = unified(h), unified(h)
    h.own(launch(*h.args(h.first, "load", used, h.a)))  # there
    cl.clMemBlockingFreeINTEL(h.lab.context, used if mended else unused)
    cl.clEnqueueReadBuffer(h.second, h.a, True, 0, None, h.array)  # here


@planted("host-race")
def a_copy_of_usm_on_another_queue(h, mended):
    pointer = unified(h)
    done = h.own(launch(*h.args(h.first, "twice", pointer)))  # there
    cl.clEnqueueMemcpyINTEL(h.second, True, h.array, pointer, 256, [done] * mended)  # here


@planted("host-race")
def a_signal_that_comes_too_early(h, mended):
    early, late = semaphores(h)
    cl.clEnqueueSignalSemaphoresKHR(h.first, early)
    h.own(launch(*h.args(h.first, "twice", h.a)))  # there
    cl.clEnqueueSignalSemaphoresKHR(h.first, late)
    cl.clEnqueueWaitSemaphoresKHR(h.second, late if mended else early)
    cl.clEnqueueReadBuffer(h.second, h.a, True, 0, None, h.array)  # here


@planted("host-race")
def a_wait_that_is_enqueued_before_its_signal(h, mended):
    early, late = semaphores(h)
    cl.clEnqueueWaitSemaphoresKHR(h.second, late if mended else early)
    cl.clEnqueueCopyBuffer(h.second, h.a, h.b, 0, 0, 256)  # there
    cl.clEnqueueSignalSemaphoresKHR(h.first, early)
    h.own(launch(*h.args(h.first, "twice", h.a)))  # here
    cl.clEnqueueSignalSemaphoresKHR(h.first, late)


@planted("host-race")
def a_read_beside_a_replay(h, mended):
    recording = h.own(cl.clCreateCommandBufferKHR([h.first]))
    _, kernel, *_ = h.args(h.first, "twice", h.a)
    cl.clCommandNDRangeKernelKHR(recording, None, None, kernel, None, (32,))
    cl.clFinalizeCommandBufferKHR(recording)
    done = h.own(cl.clEnqueueCommandBufferKHR(None, recording, None, True))  # there
    cl.clEnqueueReadBuffer(h.second, h.a, True, 0, None, h.array, [done] * mended)  # here


@pytest.mark.parametrize(("case", "kind"), CASES)
def test_a_mistake_is_reported_and_its_twin_is_silent(lab, case, kind):
    races.test_its_mended_twin_is_silent(lab, case, kind)
    races.test_a_mistake_is_reported_at_its_lines(lab, case, kind)


def test_a_free_that_is_refused_frees_nothing(open_lab):
    h = Host(open_lab("memory"))
    pointer = unified(h)
    with pytest.raises(cl.CLError):
        cl.clSVMFree(h.lab.context, pointer)
    cl.clEnqueueMemcpyINTEL(h.first, True, h.array, pointer, 16)
    assert h.lab.reports() == []


def test_a_kernel_that_uses_freed_usm_is_reported_at_its_line(lab):
    h = Host(lab)
    pointer = unified(h)
    arguments = h.args(h.first, "twice", pointer)
    cl.clMemBlockingFreeINTEL(lab.context, pointer)
    h.own(launch(*arguments))
    assert {(each.kind, each.place.line) for each in lab.reports()} == {("use-after-free", 4)}


def test_the_host_may_fill_device_memory_directly(lab):
    """oneMKL does so on a CPU."""
    h = Host(lab)
    pointer = cl.clDeviceMemAllocINTEL(lab.context, h.first.device, None, 128)
    pointer.view(128)[:] = 0
    h.own(launch(*h.args(h.first, "twice", pointer)))
    cl.clEnqueueMemcpyINTEL(h.first, True, h.array, pointer, 128)
    assert lab.reports() == []


@pytest.mark.parametrize(
    ("index", "flags", "kinds"),
    [
        ("i", 0, []),
        ("i + 1", 0, ["out-of-bounds"]),
        ("i / 2", 0, ["race"]),
        ("i", cl.CL_MEM_READ_ONLY, ["read-only"]),
    ],
)
@pytest.mark.parametrize("type", ["global int *", "ulong"])
def test_a_device_address_is_known_as_its_buffer(lab, type, index, flags, kinds):
    body = f"int i = get_global_id(0); ((global int *)a)[{index}] = i;"
    kernel, address = lab.kernel(f"kernel void k({type} a) {{ {body} }}"), addressed(lab, flags)
    if type == "ulong":
        cl.clSetKernelArg(kernel, 0, np.uint64(address))
    else:
        cl.clSetKernelArgDevicePointerEXT(kernel, 0, address)
    assert [report.kind for report in lab.launch(kernel)] == kinds


def test_a_skipped_write_to_a_read_only_buffer_leads_to_no_second_report(lab):
    writer = lab.kernel("kernel void k(global int *a) { a[get_global_id(0)] = 1; }")
    reader = lab.kernel("kernel void k(global int *a, global int *b) { if (*a) *b = 1; }")
    with cl.clCreateBuffer(lab.context, cl.CL_MEM_READ_ONLY, 4096) as buffer:
        assert [report.kind for report in lab.launch(writer, buffer)] == ["read-only"]
        assert lab.launch(reader, buffer, lab.buffer(np.zeros(1, "i4")), size=1, group=1) == []


def test_a_skipped_write_to_a_mapped_buffer_leads_to_no_second_report(lab):
    writer = lab.kernel("kernel void k(global int *a) { a[get_global_id(0)] = 1; }")
    reader = lab.kernel("kernel void k(global int *a, global int *b) { if (*a) *b = 1; }")
    with cl.clCreateBuffer(lab.context, 0, 4096) as buffer:
        mapped = cl.clEnqueueMapBuffer(lab.queue, buffer, True, cl.CL_MAP_READ, 0, 4096)
        assert len(lab.launch(writer, buffer)) == 1
        cl.clEnqueueUnmapMemObject(lab.queue, buffer, mapped)
        assert lab.launch(reader, buffer, lab.buffer(np.zeros(1, "i4")), size=1, group=1) == []


def test_a_write_to_an_immutable_buffer_is_reported(lab):
    kernel = lab.kernel("kernel void k(global const int *a) { *(global int *)a = 1; }")
    buffer = lab.buffer(np.zeros(1, "i4"), cl.CL_MEM_IMMUTABLE_EXT)
    assert [report.kind for report in lab.launch(kernel, buffer)] == ["read-only"]
