"""The checker follows memory through the host's commands, and from one launch to the next."""

import numpy as np
import pytest

from clpy_runtime import api as cl

BRANCH = "kernel void k(global int *a) { if (a[get_global_id(0)] == 5) a[get_global_id(0)]++; }"
ZEROS = np.zeros(64, np.int32)


def undefined_ints(lab, buffer, count=64):
    reports = lab.launch(lab.kernel(BRANCH), buffer, size=(count,))
    assert {report.kind for report in reports} <= {"uninitialised"}
    return sum(report.times for report in reports)


def test_writes_and_fills_define_just_their_bytes(lab):
    buffer = lab.buffer()
    cl.clEnqueueWriteBuffer(lab.queue, buffer, False, 0, None, ZEROS[:10])
    cl.clEnqueueFillBuffer(lab.queue, buffer, np.int32(1), 80, 22 * 4)
    assert undefined_ints(lab, buffer) == 32


def test_a_rectangle_leaves_its_gaps_undefined(lab):
    buffer = lab.buffer()
    geometry = (0, 0, 0), (0, 0, 0), (8, 4, 1), 64, 0, 0, 0
    cl.clEnqueueWriteBufferRect(lab.queue, buffer, True, *geometry, ZEROS)
    assert undefined_ints(lab, buffer) == 56


def test_a_copy_carries_undefined_bytes_along(lab):
    target = lab.buffer(ZEROS)
    cl.clEnqueueCopyBuffer(lab.queue, lab.buffer(), target, 0, 16, 12)
    assert undefined_ints(lab, target) == 3


def test_a_kernel_passes_on_what_it_wrote_and_what_it_only_copied(lab):
    target = lab.buffer()
    source = """kernel void k(global int *to, global int *from) {
        int i = get_global_id(0);
        to[i] = i < 60 ? i : from[i];
    }"""
    assert lab.launch(lab.kernel(source), target, lab.buffer()) == []
    assert undefined_ints(lab, target) == 4


def test_what_was_mapped_for_writing_counts_as_written(lab):
    buffer = lab.buffer()
    with cl.clEnqueueMapBuffer(lab.queue, buffer, True, cl.CL_MAP_WRITE, 0, 40) as mapping:
        mapping.view(np.int32)[:] = 0
    assert undefined_ints(lab, buffer) == 54


def test_a_pinned_buffer_is_a_source_like_any_host_memory(lab):
    buffer, pinned = lab.buffer(), lab.buffer(flags=cl.CL_MEM_ALLOC_HOST_PTR)
    with cl.clEnqueueMapBuffer(lab.queue, pinned, True, cl.CL_MAP_WRITE) as mapping:
        mapping.view()[:] = 0
        cl.clEnqueueWriteBuffer(lab.queue, buffer, True, 0, None, mapping.view())
    assert undefined_ints(lab, buffer) == 0


def test_shadows_change_when_a_command_runs_and_not_when_it_is_enqueued(lab):
    buffer, gate = lab.buffer(), lab.own(cl.clCreateUserEvent(lab.context))
    other = lab.own(cl.clCreateCommandQueue(lab.context, lab.queue.device, 0))
    cl.clEnqueueWriteBuffer(other, buffer, False, 0, None, ZEROS, [gate])
    kernel = lab.kernel(BRANCH)
    cl.clSetKernelArg(kernel, 0, buffer)
    cl.clEnqueueNDRangeKernel(lab.queue, kernel, None, (64,))
    cl.clFinish(lab.queue)
    cl.clSetUserEventStatus(gate, cl.CL_COMPLETE)
    assert [report.times for report in lab.reports()] == [64]
    assert undefined_ints(lab, buffer) == 0


def test_a_sub_buffer_has_its_own_bounds_and_its_parents_shadow(lab):
    parent = lab.buffer()
    low, high = (
        lab.own(cl.clCreateSubBuffer(parent, 0, cl.CL_BUFFER_CREATE_TYPE_REGION, (at, 128)))
        for at in (0, 128)
    )
    (report,) = lab.launch(
        lab.kernel("kernel void k(global int *a) { a[get_global_id(0)] = 0; }"), low
    )
    assert (report.kind, report.times, report.facts["object_size"]) == ("out-of-bounds", 32, 128)
    assert undefined_ints(lab, low, 32) == 0
    assert undefined_ints(lab, high, 32) == 32


@pytest.mark.parametrize("checks", ["memory", "all"])
def test_a_bad_access_is_skipped_and_the_rest_is_done(open_lab, checks):
    lab = open_lab(checks)
    source = """kernel void k(global int *a, global int *b) {
        int i = get_global_id(0);
        a[i] = 10 + b[i + 1];
        b[a - b + i] = -1;
    }"""
    a, b = lab.buffer(ZEROS), lab.buffer(ZEROS + 1)
    assert len(lab.launch(lab.kernel(source), a, b)) == 2
    assert lab.read(a, ZEROS).tolist() == [11] * 63 + [10]


def test_a_list_in_shared_virtual_memory_is_followed_node_by_node(lab):
    source = """struct Node { global struct Node *next; long value; };
    kernel void k(global struct Node *node) {
        while (node->next) node = node->next;
        node->value = 7;
        node[1].value = 8;
    }"""
    nodes = [cl.clSVMAlloc(lab.context, cl.CL_MEM_SVM_FINE_GRAIN_BUFFER, 16) for _ in range(3)]
    for node, following in zip(nodes, [*nodes[1:], 0], strict=True):
        node.view(2, np.int64)[:] = following, 0
    kernel = lab.kernel(source, "-cl-std=CL2.0")
    cl.clSetKernelArgSVMPointer(kernel, 0, nodes[0])
    (report,) = lab.launch(kernel, size=(1,), group=None)
    assert (report.kind, report.place.line) == ("out-of-bounds", 5)
    assert report.facts["object"] == hex(nodes[2])
    assert nodes[2].view(2, np.int64)[1] == 7


def test_a_check_that_was_not_chosen_says_nothing(open_lab):
    lab = open_lab("divergence")
    source = "kernel void k(global int *a) { a[0] = a[99] + get_global_id(0); }"
    assert lab.launch(lab.kernel(source), lab.buffer()) == []


def test_a_failed_call_is_a_warning_at_the_callers_line(lab):
    with pytest.raises(cl.CLError):
        cl.clCreateBuffer(lab.context, 0, 0)
    (report,) = lab.reports()
    assert "warning: clCreateBuffer failed with CL_INVALID_BUFFER_SIZE: size is 0" in report.text()
    assert report.place.source.strip() == "cl.clCreateBuffer(lab.context, 0, 0)"


def test_a_search_that_runs_off_the_end_for_ever_is_stopped(lab, monkeypatch):
    monkeypatch.setattr("clpy_runtime.debug.checking.launch._PATIENCE", 1000)
    source = "kernel void k(global int *a) { ulong n = 0; while (a[n] != 5) n++; a[0] = n; }"
    (report,) = lab.launch(lab.kernel(source), lab.buffer(ZEROS), size=(1,), group=None)
    assert report.facts["index"] == 64
    assert "The launch was stopped" in report.text()


def test_a_buffer_that_is_released_while_mapped_is_forgotten(lab):
    with cl.clCreateBuffer(lab.context, 0, ZEROS.nbytes) as old:
        cl.clEnqueueMapBuffer(lab.queue, old, True, cl.CL_MAP_WRITE)
    new = lab.buffer(ZEROS)
    assert new.address == old.address
    assert undefined_ints(lab, new) == 0


def test_checks_can_start_and_stop_while_a_queue_and_a_kernel_are_in_use(lab):
    lab.checker.stop()
    queue = lab.queue = lab.own(cl.clCreateCommandQueue(lab.context, lab.queue.device, 0))
    source = "kernel void k(global int *a) { if (a[1] != 77) a[0] = get_global_id(0); }"
    kernel, old = lab.kernel(source), lab.buffer()
    assert lab.launch(kernel, old) == []
    for _ in range(2):
        lab.checker.start()
        assert [report.kind for report in lab.launch(kernel, old)] == ["race"]
        lab.checker.stop()
        assert lab.launch(kernel, old) == []
    lab.checker.start()
    cl.clFinish(queue)


def test_a_buffer_that_was_written_while_checks_were_off_counts_as_written(lab):
    buffer = lab.buffer()
    lab.checker.stop()
    cl.clEnqueueWriteBuffer(lab.queue, buffer, True, 0, None, ZEROS)
    lab.checker.start()
    assert undefined_ints(lab, buffer) == 0
