"""Queues on the device, kernels that enqueue others, and the hints for a host's queue."""

import re

import numpy as np
import pytest

from conformance.harness.binding import cl
from conformance.harness.device import needs
from conformance.harness.lab import fails_with, status
from conformance.harness.queries import query
from conformance.harness.rules import case, rule

OPTIONS = "-cl-std=CL3.0"
PRIORITY, THROTTLE, LEVELS = 0x1096, 0x1097, (1, 2, 4)
SOURCE = """
#define LATER(...) enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, __VA_ARGS__)
#define ONE ndrange_1D(1)

kernel void captures(global int *a) {
    int i = get_global_id(0);
    struct { char c; float4 v; } s = {i, (float4)(10)};
    a[i] = 100;
    LATER(ONE, ^{ a[i] += s.c + s.v.w; });
    s.c = 0;
}
void descend(global int *a, int depth) {
    a[0] = 2 * a[0] + 1;
    if (depth) LATER(ONE, ^{ descend(a, depth - 1); });
}
kernel void nests(global int *a) { descend(a, 9); }
kernel void ranges(global int *a) {
    size_t offset[] = {5, 6, 7}, size[] = {6, 4, 2}, group[] = {3, 2, 1};
    LATER(ndrange_3D(offset, size, group), ^{
        atomic_inc(a);
        atomic_max(a + 1, get_global_id(0) * 100 + get_global_id(1) * 10 + get_global_id(2));
        atomic_max(a + 2, get_work_dim() * 100 + get_local_size(0) * 10 + get_num_groups(1));
    });
}
kernel void locals(global int *a) {
    LATER(ndrange_1D(4, 4), ^(local void *first, local void *second) {
        local int *x = first, *y = second;
        int i = get_local_id(0);
        x[i] = i, y[i] = 10 * i;
        barrier(CLK_LOCAL_MEM_FENCE);
        a[i] = x[3 - i] + y[i];
    }, 16u, 16u);
}
kernel void events(global int *a) {
    clk_event_t gate = create_user_event(), first, marker;
    LATER(ONE, 1, &gate, &first, ^{ LATER(ONE, ^{ a[0] = 10 * a[0] + 2; }); });
    enqueue_marker(get_default_queue(), 1, &first, &marker);
    LATER(ONE, 1, &marker, NULL, ^{ a[0] = 10 * a[0] + 3; });
    LATER(ONE, ^{ a[0] = 1; set_user_event_status(gate, CL_COMPLETE); release_event(gate); });
    a[1] = is_valid_event(first), a[2] = is_valid_event(CLK_NULL_EVENT);
    release_event(first), release_event(marker);
}
global ulong times[2];
kernel void profiles(global int *a) {
    clk_event_t done;
    LATER(ONE, 0, NULL, &done, ^{ LATER(ONE, ^{ a[1] = 1; }); });
    capture_event_profiling_info(done, CLK_PROFILING_COMMAND_EXEC_TIME, times);
    LATER(ONE, 1, &done, NULL, ^{ a[0] = times[0] > 0 && times[1] >= times[0]; });
    release_event(done);
}
kernel void asks(global int *a) {
    void (^block)(void) = ^{ a[3] = get_num_sub_groups(); };
    ndrange_t range = ndrange_1D(40, 40);
    a[0] = get_kernel_work_group_size(block) >= get_kernel_preferred_work_group_size_multiple(block);
    a[1] = get_kernel_max_sub_group_size_for_ndrange(range, block) > 0;
    int count = get_kernel_sub_group_count_for_ndrange(range, block);
    clk_event_t done;
    LATER(range, 0, NULL, &done, block);
    LATER(ONE, 1, &done, NULL, ^{ a[3] -= count; });
    release_event(done);
}
kernel void fails(global int *a) {
    clk_event_t gate = create_user_event();
    LATER(ONE, 1, &gate, NULL, ^{ a[0] = 1; });
    set_user_event_status(gate, -3);
    release_event(gate);
}
kernel void names_queue(global int *a, queue_t queue) {
    a[0] = enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ONE, ^{ a[1] = 7; }) == CLK_SUCCESS;
    a[2] = LATER(ONE, ^{}) == CLK_SUCCESS;
}
"""  # noqa: E501


def source_of(name):
    """Without the other kernels, so that a compiler which fails on one fails only its test."""
    return re.sub(rf"kernel void (?!{name}\()(.*}}\n|(?s:.*?)\n}}\n)", "", SOURCE)


def on_device(lab, flags=0, *more):
    needs("device queues")
    flags |= cl.QUEUE_ON_DEVICE | cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
    properties = [cl.QUEUE_PROPERTIES, flags, *more, 0]
    return lab.call("CreateCommandQueueWithProperties", properties=properties)


def default_queue(lab):
    return on_device(lab, cl.QUEUE_ON_DEVICE_DEFAULT | cl.QUEUE_PROFILING_ENABLE)


def results(lab, name, *arguments, items=1):
    data = np.zeros(4, np.int32)
    lab.run(source_of(name), data, *arguments, size=(items,), name=name, options=OPTIONS)
    return data.tolist()


def launched(lab, name):
    return lab.launch(lab.kernel_of(source_of(name), lab.buffer, name=name, options=OPTIONS), (1,))


def row(sentence, name, expected, items=1):
    return case("6.15.19", sentence, name, items, expected, id=name)


@pytest.mark.parametrize(
    ("name", "items", "expected"),
    [
        row("A block gets copies of what it captures.", "captures", [110, 111, 112, 113], 4),
        row("A kernel is complete only when all its descendants are.", "nests", [1023, 0, 0, 0]),
        row("A block runs over its ndrange_t.", "ranges", [48, 1098, 332, 0]),
        row("Each parameter of a block gets local memory.", "locals", [3, 12, 21, 30]),
        row("Blocks and markers wait for events, children included.", "events", [123, 1, 0, 0]),
        row("A command's times can be captured.", "profiles", [1, 1, 0, 0]),
        row("A kernel can ask how a block would run.", "asks", [1, 1, 0, 0]),
    ],
)
def test_kernels(lab, name, items, expected):
    default_queue(lab)
    assert results(lab, name, items=items) == expected


@rule("6.15.19", "A child that is terminated makes its parent fail.")
def test_failure(lab):
    default_queue(lab)
    event = launched(lab, "fails")
    with fails_with("EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST"):
        cl.WaitForEvents(1, [event])
    assert status(event) < 0


@rule("5.15", "CL_PROFILING_COMMAND_COMPLETE includes a kernel's children.")
def test_profiling(lab):
    default_queue(lab)
    event = launched(lab, "nests")
    cl.WaitForEvents(1, [event])
    times = [query(f"PROFILING_COMMAND_{each}", event) for each in ("START", "END", "COMPLETE")]
    assert times[0] <= times[1] < times[2]


@rule("6.15.19", "A queue may be an argument. With no default queue, enqueuing on that fails.")
def test_explicit_queue(lab):
    assert results(lab, "names_queue", on_device(lab)) == [1, 7, 0, 0]


@rule("5.8.8", "Blocks are not among a program's kernels.")
def test_blocks_are_hidden(lab):
    needs("device queues")
    assert query("PROGRAM_NUM_KERNELS", lab.built(source_of("captures"), OPTIONS)) == 1


@rule("5.1", "There is one default queue on the device. Creating it again retains it.")
def test_one_default(lab):
    queue = default_queue(lab)
    assert default_queue(lab) == queue == query("QUEUE_DEVICE_DEFAULT", lab.queue)
    assert query("QUEUE_REFERENCE_COUNT", queue) == 2
    cl.ReleaseCommandQueue(queue)


@rule("5.1", "Another queue on the device can become the default, and no host queue can.")
def test_replacing_the_default(lab):
    other = on_device(lab)
    if not lab.limit("DEVICE_ENQUEUE_CAPABILITIES") & cl.DEVICE_QUEUE_REPLACEABLE_DEFAULT:
        pytest.skip("the device lacks a replaceable default queue")
    cl.SetDefaultDeviceCommandQueue(lab.context, lab.device, other)
    assert query("QUEUE_DEVICE_DEFAULT", lab.queue) == other
    assert results(lab, "names_queue", other) == [1, 7, 1, 0]
    with fails_with("INVALID_COMMAND_QUEUE"):
        cl.SetDefaultDeviceCommandQueue(lab.context, lab.device, lab.queue)


@rule("5.1", "A queue on the device has a size within the limit, and takes no host command.")
def test_errors(lab):
    queue = on_device(lab, 0, cl.QUEUE_SIZE, 16384)
    assert query("QUEUE_SIZE", queue) == 16384
    with fails_with("INVALID_COMMAND_QUEUE"):
        lab.call("EnqueueReadBuffer", command_queue=queue)
    with fails_with("INVALID_VALUE", "INVALID_QUEUE_PROPERTIES"):
        on_device(lab, 0, cl.QUEUE_SIZE, lab.limit("QUEUE_ON_DEVICE_MAX_SIZE") + 1)


@pytest.mark.parametrize(
    ("extension", "hint"),
    [
        case("5.1", f"A host queue takes a {name} hint. One on the device doesn't.", *each, id=name)
        for name, *each in (
            ("priority", "cl_khr_priority_hints", PRIORITY),
            ("throttle", "cl_khr_throttle_hints", THROTTLE),
        )
    ],
)
def test_hints(lab, extension, hint):
    needs(extension)
    for level in LEVELS:
        queue = lab.call("CreateCommandQueueWithProperties", properties=[hint, level, 0])
        assert list(query("QUEUE_PROPERTIES_ARRAY", queue)) == [hint, level, 0]
        assert status(lab.completed(queue)) == cl.COMPLETE
    with fails_with("INVALID_VALUE"):
        lab.call("CreateCommandQueueWithProperties", properties=[hint, 3, 0])
    with fails_with("INVALID_QUEUE_PROPERTIES"):
        on_device(lab, 0, hint, LEVELS[0])
