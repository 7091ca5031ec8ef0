"""What this runtime promises of pipes and device-side enqueue, beyond the conformance suite."""

import numpy as np
import pytest

from clpy_runtime.api import *
from clpy_runtime.compiler.contract import outbox
from tests.api.world import ADD, binary_of, eventually, set_args, status_of

OPTIONS = "-cl-std=CL2.0"
MACROS = """
#define LATER(...) enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, __VA_ARGS__)
#define ONE ndrange_1D(1)
"""


@pytest.fixture(autouse=True)
def default_queue(w):
    return w.device_queue(CL_QUEUE_ON_DEVICE_DEFAULT)


def launched(w, body, outside="", options="", items=1):
    source = f"{MACROS}{outside}\nkernel void k(global int *a) {{ {body} }}"
    buffer = w.buffer(np.zeros(8, np.int32))
    event = w.launch(w.kernel(source, buffer, options=f"{OPTIONS} {options}"), items)
    values = w.read(buffer).tolist()
    return status_of(event), values


def test_neither_depth_nor_breadth_is_limited(w):
    outside = """
        void chain(global int *a, int n) { a[0]++; if (n) LATER(ONE, ^{ chain(a, n - 1); }); }
        void tree(global int *a, int n) {
            atomic_inc(a + 1);
            if (n) LATER(ndrange_1D(2), ^{ tree(a, n - 1); });
        }"""
    body = (
        "chain(a, 1200); tree(a, 8); for (int i = 5000; i--;) LATER(ONE, ^{ atomic_inc(a + 2); });"
    )
    assert launched(w, body, outside) == (CL_COMPLETE, [1201, 511, 5000, 0, 0, 0, 0, 0])


BAD_CALLS = """
    ndrange_t empty = ndrange_1D(0);
    clk_event_t none = CLK_NULL_EVENT, made;
    a[0] = enqueue_kernel(CLK_NULL_QUEUE, 0, ONE, ^{});
    a[1] = LATER(ndrange_1D(8192, 8192), ^{});
    a[2] = LATER(ndrange_1D(5, 2), ^{});
    a[3] = LATER(ONE, 1, &none, NULL, ^{});
    a[4] = enqueue_marker(get_default_queue(), 0, NULL, &made);
    a[5] = LATER(ONE, ^(local int *p) {}, 0);
    a[6] = LATER(ONE, ^(local int *p) {}, 1 << 30);
    a[7] = LATER(empty, ^{ a[7] = 1; });
"""


@pytest.mark.parametrize(
    ("options", "codes"), [("", [-101] * 7), ("-g", [-102, -160, -160, -57, -57, -51, -5])]
)
def test_a_refused_command_has_its_own_code_only_under_g(w, options, codes):
    options += " -cl-uniform-work-group-size"
    assert launched(w, BAD_CALLS, options=options) == (CL_COMPLETE, [*codes, 0])


def test_a_full_outbox_refuses_commands_and_keeps_the_earlier_ones(w, monkeypatch):
    monkeypatch.setattr(outbox, "COMMAND_BYTES", 4096)
    body = "if (LATER(ONE, ^{ atomic_inc(a); }) != CLK_SUCCESS) atomic_inc(a + 1);"
    _, (ran, refused, *_) = launched(w, body, items=100)
    assert ran > 0 and refused > 0 and ran + refused == 100


def test_events_run_out_and_come_back(w):
    outside = f"""
        void exhaust(global int *count) {{
            for (int i = 0; i <= {outbox.MOST_EVENTS}; i++) *count += is_valid_event(create_user_event());
        }}"""  # noqa: E501
    body = """
        clk_event_t spare = create_user_event();
        exhaust(a);
        release_event(spare);
        LATER(ONE, ^{ exhaust(a + 1); });"""
    assert launched(w, body, outside)[1][:2] == [outbox.MOST_EVENTS - 1, 1]


def test_a_child_that_crashes_fails_its_family_and_is_named(w):
    body = """
        clk_event_t gate = create_user_event();
        LATER(ONE, 1, &gate, NULL, ^{ a[0] = 1; });
        LATER(ONE, ^{ *(global int *)(size_t)a[1] = 1; set_user_event_status(gate, CL_COMPLETE); });"""  # noqa: E501
    status, values = launched(w, body)
    assert status < 0 and not any(values)
    assert "kernel k.block2 accessed invalid memory" in w.messages[0]


def test_a_user_event_that_is_released_unset_fails_what_waits(w):
    body = (
        "clk_event_t e = create_user_event(); LATER(ONE, 1, &e, 0, ^{ *a = 1; }); release_event(e);"
    )
    status, values = launched(w, body)
    assert status < 0 and not any(values)


def test_an_event_may_be_set_by_one_running_launch_and_last_released_by_another(w):
    if w.device.compute_units < 2:
        pytest.skip("it needs two threads")
    body = """
        volatile global int *step = a + 1;
        clk_event_t gate = create_user_event(), released;
        retain_event(gate);
        LATER(ONE, 1, &gate, NULL, ^{ a[0] = 1; });
        LATER(ONE, ^{
            set_user_event_status(gate, CL_COMPLETE), release_event(gate);
            for (*step = 1; *step != 2;) {}
        });
        LATER(ONE, 0, NULL, &released, ^{ while (!*step) {} release_event(gate); });
        LATER(ONE, 1, &released, NULL, ^{ *step = 2; });
        release_event(released);"""
    assert launched(w, body) == (CL_COMPLETE, [1, 2, 0, 0, 0, 0, 0, 0])


CHILD_USES_ALL = f"""{MACROS}
kernel void k(global int *a, read_only image2d_t image, write_only pipe uint line) {{
    LATER(ONE, ^{{
        uint width = get_image_width(image);
        LATER(ONE, ^{{ a[0] = get_image_height(image) + write_pipe(line, &width); }});
    }});
}}
kernel void take(global uint *a, pipe uint line) {{ read_pipe(line, a + 1); }}
"""


def test_a_family_keeps_its_arguments_and_lets_them_go(w):
    program = w.loaded(binary_of(w.program(CHILD_USES_ALL, OPTIONS)))
    clBuildProgram(program)
    buffer, image, pipe = w.buffer(8), w.image(image_height=3), clCreatePipe(w.context, 0, 4, 1)
    gone = []
    clSetMemObjectDestructorCallback(image, lambda *_: gone.append(True))
    with set_args(clCreateKernel(program, "k"), buffer, image, pipe) as kernel:
        w.launch(kernel, 1, after=[gate := w.gate()])
    clReleaseMemObject(image)
    clEnqueueTask(w.queue, set_args(clCreateKernel(program, "take"), buffer, pipe))
    assert not gone
    clSetUserEventStatus(gate, CL_COMPLETE)
    assert w.read(buffer).tolist() == [3, 4]
    eventually(lambda: gone)


def test_static_functions_of_two_units_keep_their_own_blocks(w):
    unit = MACROS + "static void f(global int *a) { LATER(ONE, ^{ a[N] = N + 1; }); }\n"
    first = w.compiled(unit + "void g(global int *a) { f(a); }", f"{OPTIONS} -DN=0")
    source = unit + "void g(global int *); kernel void k(global int *a) { f(a); g(a); }"
    program = clLinkProgram(w.context, None, None, [first, w.compiled(source, f"{OPTIONS} -DN=1")])
    w.launch(set_args(clCreateKernel(program, "k"), buffer := w.buffer(8)), 1)
    assert w.read(buffer).tolist() == [1, 2]


def test_a_packet_that_is_too_large_or_not_reserved_is_refused(w):
    source = """kernel void k(global long *a, write_only pipe long wide, write_only pipe int line) {
        int n = 0;
        reserve_id_t id = reserve_write_pipe(line, 1);
        a[0] = write_pipe(wide, a), a[1] = write_pipe(line, id, 1, &n);
        a[2] = write_pipe(line, CLK_NULL_RESERVE_ID, 0, &n), a[3] = get_pipe_num_packets(wide);
    }"""
    buffer, pipes = w.buffer(32), [clCreatePipe(w.context, 0, 4, 4) for _ in range(2)]
    w.launch(w.kernel(source, buffer, *pipes, options=OPTIONS), 1)
    assert w.read(buffer, np.int64).tolist() == [-1, -1, -1, 0]


def test_a_producer_and_a_consumer_can_run_at_once(w):
    if w.device.compute_units < 2:
        pytest.skip("it needs two threads")
    producer = """kernel void k(write_only pipe int line) {
        for (int i = 0; i < 20000; i++) while (write_pipe(line, &i));
    }"""
    consumer = """kernel void k(pipe int line, global int *in_order) {
        for (int i = 0, n; i < 20000; i++) { while (read_pipe(line, &n)); *in_order += n == i; }
    }"""
    pipe, buffer = clCreatePipe(w.context, 0, 4, 1000), w.buffer(4)
    w.launch(w.kernel(producer, pipe, options=OPTIONS), 1, queue=w.new_queue())
    w.launch(w.kernel(consumer, pipe, buffer, options=OPTIONS), 1)
    assert w.read(buffer).tolist() == [20000]


def test_commands_of_higher_priority_get_a_thread_first(w):
    one = type(w)(clCreateSubDevices(w.device, [CL_DEVICE_PARTITION_BY_COUNTS, 1]))
    kernel, gate = one.kernel(ADD, one.buffer(), 1), one.gate()
    clWaitForEvents([one.launch(kernel, 1)])
    low, medium, high = (
        CL_QUEUE_PRIORITY_LOW_KHR,
        CL_QUEUE_PRIORITY_MED_KHR,
        CL_QUEUE_PRIORITY_HIGH_KHR,
    )
    events = []
    for level in (high, low, medium, high):
        properties = [CL_QUEUE_PRIORITY_KHR, level, CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE]
        queue = clCreateCommandQueueWithProperties(one.context, one.device, properties)
        events.append(one.launch(kernel, 1, after=[gate], queue=queue))
    clSetUserEventStatus(gate, CL_COMPLETE)
    eventually(lambda: not any(map(status_of, events)))
    starts = [clGetEventProfilingInfo(each, CL_PROFILING_COMMAND_START) for each in events]
    assert np.argsort(starts).tolist() == [0, 3, 2, 1]
